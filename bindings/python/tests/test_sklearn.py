import numpy as np
import pytest
from conftest import matrix
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import alb
from alb.sklearn import ALBClassifier, ALBRegressor, expected_failed_checks

pytestmark = pytest.mark.filterwarnings("ignore::alb.DataWarning")


@parametrize_with_checks(
    [ALBRegressor(), ALBClassifier()], expected_failed_checks=expected_failed_checks, xfail_strict=True
)
def test_conventions(estimator, check):
    check(estimator)


def test_the_estimator_is_the_fit():
    x, y = matrix(200, 12)
    x[:50, 6:] = np.nan
    model = ALBRegressor({"late": range(6, 12)}, infer=[0]).fit(x, y)
    fit = alb.fit(x, y, blocks={"late": range(6, 12)}, infer="x0")
    assert model.result_.coefficients.equals(fit.coefficients)
    assert list(model.predict(x)) == list(fit.predict(x)["prediction"])
    np.testing.assert_allclose(model.predict(x[50:]), x[50:] @ model.coef_ + model.intercept_, atol=1e-12)


def test_pipelines_with_absent_blocks(wide):
    x, y = wide.select_dtypes("number").drop(columns="cognition"), wide["cognition"]
    assert cross_val_score(make_pipeline(StandardScaler(), ALBRegressor()), x, y, cv=3).min() > 0.3
    labels = np.where(y < y.median(), "impaired", "well")
    pipeline = make_pipeline(StandardScaler(), ALBClassifier())
    assert cross_val_score(pipeline, x, labels, cv=3, scoring="roc_auc").min() > 0.7


def test_a_search_over_a_frame_with_text(wide):
    x = wide.drop(columns=["participant", "cognition"])
    search = GridSearchCV(
        ALBRegressor(method="mean-fill"), {"penalty": [0.05, 50]}, cv=3, error_score="raise"
    )
    assert search.fit(x, wide["cognition"]).best_params_ == {"penalty": 0.05}
