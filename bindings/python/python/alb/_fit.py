"""Fits in this process, and what they return."""

import html
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from alb import _frames, _parties
from alb._calls import Text, call
from alb._frames import Table, Vector
from alb._options import FitOptions, Path, PredictOptions

if TYPE_CHECKING:
    from alb._native import _Answer


class Fit:
    """A fitted model with its results, from `alb.fit`, `alb.site.fit` or `alb.load`. It can be pickled.

    Tables have the columns of the command line's files. They are pandas frames, or polars if the data were.
    A table or report is None if the fit was loaded from a folder without its file.
    """

    def __init__(self, answer: "_Answer", library: str) -> None:
        self._saved, self._text, self._library = answer["saved"], answer["text"], library
        self._tables, self._details = answer["tables"], answer["details"]
        self.notes: list[str] = answer["notes"]
        """What was filled, encoded or dropped."""

    def _table(self, name: str) -> Table:
        return _frames.table(self._tables[name], self._library) if name in self._tables else None

    @property
    def coefficients(self) -> Table:
        """A row for each feature, with its `coefficient`. `infer` adds `estimate`, `ci_low` and more."""
        return self._table("coefficients")

    @property
    def tests(self) -> Table:
        """A row for each group in `test`, or None if there was none."""
        return self._table("tests")

    @property
    def paper_table(self) -> Table:
        """The table for a paper, with counts and reference rows."""
        return self._table("paper_table")

    @property
    def details(self) -> dict[str, Any]:
        """All of `summary.json`: the family, the counts, the held-out performance and the traffic."""
        details: dict[str, Any] = json.loads(self._details)
        return details

    @property
    def performance(self) -> dict[str, Any] | None:
        """The held-out `measure` (R², AUC or concordance) with its `value`, and what each block adds."""
        return self.details.get("performance")

    @property
    def intercept(self) -> float:
        """The linear predictor where every feature is zero."""
        return float(self.details["intercept"])

    @property
    def report(self) -> str | None:
        """The report, as a page of HTML that needs no other file."""
        return self._saved[0]["report.html"].decode() if "report.html" in self._saved[0] else None

    def summary(self) -> Text:
        """What the command line prints, with every note."""
        return Text("\n".join([self._text, *(f"note: {note}" for note in self.notes)]))

    def predict(self, data: Table | Mapping[str, Table], **options: Unpack[PredictOptions]) -> Table:
        """Predicts for everyone in any of the frames, whichever blocks they have.

        The result has the columns `id`, `prediction` and `blocks`. A prediction is the mean, the
        probability of the event, or the log relative hazard. `interval=True` adds `low` and `high`, and `at`
        a Cox model's survival probabilities. Rows are in the frames' order if all list the same individuals
        alike, and else by ID. One frame may have the columns of any of the parties.

        A pandas result has `attrs["notes"]` and `attrs["summary"]`, which gives the error if the frames have
        the true responses.
        """
        parties, given = _parties.named(data), dict(options)
        return predictions(call("predict", _parties.frames(parties, given), given, self._saved), parties)

    def save(self, folder: Path) -> None:
        """Writes the folder that `alb fit` would, which the command line and R can read too."""
        call("save", saved=self._saved, operand=folder)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str | None:
        if self.report is None:
            return None
        # A frame keeps the report's styles and the notebook's apart.
        style = "width:100%;height:720px;border:0;background:white"
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'
        )


def predictions(answer: "_Answer", parties: Mapping[str, Table]) -> Table:
    table = _frames.table(answer["tables"]["predictions"], _parties.library(parties))
    if _frames.is_from("pandas", table):
        table.attrs = {"summary": Text(answer["text"]), "notes": answer["notes"]}
    first, *others = parties.values()
    if not others and _frames.is_from("pandas", first) and len(first) == len(table):
        # So that a column of it can be assigned to the frame. A name could clash with the column `id`.
        table.index = first.index.set_names([None] * first.index.nlevels)
    return table


def fit(
    data: Table | Mapping[str, Table],
    response: str | Vector,
    *,
    event: str | Vector | None = None,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fits a sparse linear, logistic or Cox model.

    Parameters
    ----------
    data
        A dictionary with a frame for each party, or one wide frame. Frames are of pandas or polars, and
        their rows are matched by ID: the first column, the index, or the column that `id` names.
        Two-dimensional NumPy arrays are matched by position.
    response
        The name of the column to predict. With one frame, or with arrays, it can be the values themselves.
    event
        For a Cox model, likewise: whether each time in `response` is an event's or is censored.
    **options
        The options of `alb fit`, with underscores. The commonest are:

        - `infer`: "all", or the features or parties that get intervals.
        - `adjust`: features that stay in the model without a penalty.
        - `test`: groups for joint tests, each a party, a text column or a list of features.
        - `blocks`: for a wide frame, each block's columns or patterns, as in `{"mri": "vol_*"}`.
        - `family`, `exclude`, `categorical`, `reference`, `missing`, `noise`, `seed` and `quiet`.

    Raises
    ------
    InputError
        If the data or the options are refused.
    """
    parties, given = _parties.named(data), {"response": response, "event": event, **options}
    answer = call("fit", _parties.frames(parties, given), given)
    return Fit(answer, _parties.library(parties))


def check(
    data: Table | Mapping[str, Table],
    response: str | Vector,
    *,
    event: str | Vector | None = None,
    **options: Unpack[FitOptions],
) -> Text:
    """Shows what `fit` would use, and refuses what it would refuse, without fitting."""
    given = {"response": response, "event": event, **options}
    return Text(call("check", _parties.frames(_parties.named(data), given), given)["text"])


def load(folder: Path, *, library: Literal["pandas", "polars"] = "pandas") -> Fit:
    """Reads a fit that Python, R or the command line has saved. `library` is that of its tables."""
    return Fit(call("load", operand=folder), library)


def example(outcome: Literal["cognition", "diagnosis", "onset"] = "cognition") -> dict[str, Table]:
    """A simulated memory study in which nobody had all three examinations, as pandas frames.

    The response is `cognition`. With "diagnosis" it is `dementia`, and with "onset" it is `years`
    until `diagnosed`.
    """
    tables = call("example", operand=outcome)["tables"]
    return {name: _frames.table(columns, "pandas") for name, columns in tables.items()}
