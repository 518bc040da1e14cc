"""Estimators for scikit-learn, which take one wide table whose absent blocks are NaN."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from alb import _frames
from alb._calls import InputError, call
from alb._fit import Fit
from alb._frames import Column, Frame, Table, Vector
from alb._options import Columns
from alb._parties import column_names

__all__ = ["ALBClassifier", "ALBRegressor", "expected_failed_checks"]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """
    Parameters
    ----------
    blocks
        Each block's columns, by name, pattern or position. By default, those that are empty together.
    method, penalty
        The options `estimator` and `lambda_` of `alb.fit`, whose names mean something else in scikit-learn.
    adjust, categorical
        Columns, by name or position, as in `alb.fit`. A frame's text and categories need no encoding.
    infer, confidence, folds, tol, seed, threads
        As in `alb.fit`, whose defaults None stands for.

    Attributes
    ----------
    coef_
        The sparse coefficients in the order of the columns. A text column has one for each indicator.
    intercept_
        The linear predictor where every feature is zero.
    result_
        The `alb.Fit`, with any intervals and the report. An array's columns are called x0, x1 and so on.
    """

    def __init__(
        self,
        blocks: Mapping[str, Columns] | None = None,
        *,
        method: str = "auto",
        penalty: float | None = None,
        adjust: Columns | None = None,
        categorical: Columns | None = None,
        infer: Columns | None = None,
        confidence: float | None = None,
        folds: int | None = None,
        tol: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.blocks = blocks
        self.method = method
        self.penalty = penalty
        self.adjust = adjust
        self.categorical = categorical
        self.infer = infer
        self.confidence = confidence
        self.folds = folds
        self.tol = tol
        self.seed = seed
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _names(self) -> list[str]:
        default = [f"x{place}" for place in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", default))

    def _frame(self, X: Table, *, reset: bool) -> Frame:
        """X by position, with neither an index nor IDs."""
        is_pandas = _frames.is_from("pandas", X)
        if is_pandas or _frames.is_from("polars", X):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validate_data(
                self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
            )
        columns = _frames.pandas_columns(X) if is_pandas else _frames.frame("", X).columns
        return Frame("", len(X), list(zip(self._names(), (column for _, column in columns), strict=True)))

    def _fit(self, frame: Frame, response: NDArray[np.float64], family: str) -> Self:
        check_consistent_length(range(frame.rows), response)
        names = self._names()
        named = partial(column_names, names=names)
        target, taken = "y", {name.lower() for name in names}
        while target in taken:
            target += "_"
        categorical = named(self.categorical)
        frame.columns.append((target, response))
        options = {
            "response": target,
            "family": family,
            "row_ids": True,
            # Whether a number looks like a code or an ID must not depend on the fold.
            "numeric": [
                name for name, column in frame.columns if _is_numeric(column) and name not in categorical
            ],
            "categorical": categorical,
            "blocks": {block: named(columns) for block, columns in (self.blocks or {}).items()},
            "adjust": named(self.adjust),
            "infer": named(self.infer),
            "estimator": self.method,
            "lambda_": self.penalty,
            "quiet": True,
            **{name: getattr(self, name) for name in ("confidence", "folds", "tol", "seed", "threads")},
        }
        try:
            self.result_ = Fit(call("fit", [frame], options), "pandas")
        except InputError as error:
            raise InputError(
                str(error).replace("`estimator`", "`method`").replace("`lambda_`", "`penalty`")
            ) from None
        table = self.result_.coefficients
        order = np.argsort(_places(table["feature"], names), kind="stable")
        self.coef_, self.intercept_ = table["coefficient"].to_numpy()[order], self.result_.intercept
        return self

    def _predict(self, X: Table) -> NDArray[np.float64]:
        check_is_fitted(self)
        answer = call("predict", [self._frame(X, reset=False)], {"quiet": True}, self.result_._saved)
        return np.array(_frames.table(answer["tables"]["predictions"], "pandas")["prediction"])


def _is_numeric(column: Column) -> bool:
    return isinstance(column, np.ndarray) or callable(column)


def _places(features: Sequence[str], columns: list[str]) -> list[int]:
    """The column of each feature. An indicator is called COLUMN=LEVEL."""
    places = {name.strip(): place for place, name in enumerate(columns)}

    def place(feature: str) -> int:
        return places[feature] if feature in places else place(feature.rpartition("=")[0]) if feature else 0

    return [place(feature) for feature in features]


class ALBRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = f"A sparse linear model for data in which whole blocks are absent.\n{_Estimator.__doc__}"

    def fit(self, X: Table, y: Vector) -> Self:
        """Fits the model. A NaN in `y` is an individual without a response, whose features still count."""
        return self._fit(self._frame(X, reset=True), _target(y, np.float64), "gaussian")

    def predict(self, X: Table) -> NDArray[np.float64]:
        """The mean response of each row."""
        return self._predict(X)


class ALBClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    __doc__ = (
        f"A sparse logistic model of two classes, the second of which is the event.\n{_Estimator.__doc__}"
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Table, y: Vector) -> Self:
        """Fits the model."""
        frame, y = self._frame(X, reset=True), _target(y, None)
        check_classification_targets(y)
        if (kind := type_of_target(y)) != "binary":
            raise InputError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, events = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class")
        return self._fit(frame, events.astype(np.float64), "binomial")

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """Each row's probabilities of the two `classes_`."""
        event = self._predict(X)
        return np.column_stack([1 - event, event])

    def predict(self, X: Table) -> NDArray[Any]:
        """The likelier class of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])


def _target(y: Vector, dtype: type | None) -> NDArray[Any]:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    return np.asarray(column_or_1d(y, dtype=dtype, warn=True))


def expected_failed_checks(estimator: _Estimator) -> dict[str, str]:
    """The checks of scikit-learn's `check_estimator` that an estimator fails, each with the reason."""
    too_few = "its 10 rows have 3 of the rarer class, and a logistic fit needs 5"
    return {"check_fit2d_1feature": too_few} if isinstance(estimator, ALBClassifier) else {}
