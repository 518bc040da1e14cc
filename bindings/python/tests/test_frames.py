"""Every kind of frame and column is read as its file would be."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import assert_is_file, matrix, numbers, run, write

import alb


def to_polars(frame):
    return pl.DataFrame({name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame})


CONVERSIONS = {
    "index": lambda frame: frame.set_index("participant"),
    "unnamed index": lambda frame: frame.set_index("participant").rename_axis(None),
    "shuffled": lambda frame: frame.sample(frac=1, random_state=1),
    "nullable": lambda frame: frame.convert_dtypes(),
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype(
        dict.fromkeys(frame.select_dtypes(exclude="number"), "category")
    ),
    "singles": lambda frame: frame.astype(dict.fromkeys(frame.select_dtypes("number"), "float32")),
    "polars": to_polars,
    "lazy": lambda frame: to_polars(frame).lazy(),
    "polars categories": lambda frame: to_polars(frame).cast({pl.String: pl.Categorical}),
    "polars NaN": lambda frame: to_polars(frame).with_columns(pl.col(pl.Float64).fill_null(np.nan)),
}


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_kinds_of_frame(kind, study, fitted):
    fit = alb.fit({name: CONVERSIONS[kind](frame) for name, frame in study.items()}, "cognition")
    assert numbers(fit) == numbers(fitted)
    assert isinstance(fit.coefficients, pl.DataFrame) == kind.startswith(("polars", "lazy"))


def test_arrow_columns(study, fitted):
    pytest.importorskip("pyarrow")
    frames = {name: frame.convert_dtypes(dtype_backend="pyarrow") for name, frame in study.items()}
    assert numbers(alb.fit(frames, "cognition")) == numbers(fitted)


@pytest.mark.parametrize("convert", [lambda frame: frame, to_polars])
def test_odd_columns(convert):
    x, y = matrix(200, 4)
    frame = pd.DataFrame(
        {
            "id": 2**60 + np.arange(200),
            "y": y,
            "=1+1": x[:, 0],
            "größe, cm": x[:, 1],
            "flag": pd.array([None, *(x[1:, 3] < 0)], dtype="boolean"),
            "count": pd.array([*(x[:-1, 2] * 9).astype(int), None], dtype="Int16"),
            "small": (x[:, 0] * 4 + 50).astype("uint8"),
            "text": np.where(x[:, 0] > 1, "high", np.where(x[:, 0] < -2, None, "low")),
        }
    )
    run("fit", *write({"data": frame}), response="y", infer='"größe, cm"', out="theirs")
    fit = alb.fit(convert(frame), "y", infer="größe, cm")
    theirs = alb.load("theirs")
    assert numbers(fit) == numbers(theirs) and "=1+1" in numbers(fit)
    assert fit.coefficients["estimate"][1] == theirs.coefficients["estimate"][1]
    assert list(fit.predict(convert(frame))["id"]) == [str(2**60 + row) for row in range(200)]


def test_a_category_of_numbers_is_a_category():
    x, y = matrix(90, 2)
    frame = pd.DataFrame({"a": x[:, 0], "centre": pd.Categorical([1, 1, 1, 2, 7] * 18), "y": y})
    assert list(numbers(alb.fit(frame, "y"))) == ["a", "centre=2", "centre=7"]


@pytest.mark.parametrize(
    ("cells", "cause"), [([[1]] * 90, "lists"), (pd.date_range("2020-01-01", periods=90), "dates")]
)
def test_other_columns_are_refused_unless_left_out(cells, cause):
    x, y = matrix(90, 2)
    frame = pd.DataFrame({"a": x[:, 0], "other": cells, "y": y})
    with pytest.raises(alb.InputError, match=f'"other".*{cause}.*`exclude`'):
        alb.fit(frame, "y")
    assert list(numbers(alb.fit(frame, "y", exclude="other"))) == ["a"]


def test_arrays_are_matched_by_position():
    x, y = matrix(150, 6)
    x[:40, :3] = np.nan
    frame = pd.DataFrame(x).add_prefix("x").assign(response=y)
    run("fit", *write({"data": frame}), "--row-ids", block="a=x0,x1,x2", response="response", out="theirs")
    for layout in (x, np.asfortranarray(x), np.ma.masked_invalid(x)):
        fit = alb.fit(layout, y, blocks={"a": range(3)})
        assert_is_file(fit.coefficients, "theirs/coefficients.csv")
    blocks = {"a": x[:, :3], "data": x[:, 3:]}
    split = alb.fit(blocks, y)
    assert list(split.coefficients["coefficient"]) == list(fit.coefficients["coefficient"])
    assert split.predict(blocks).equals(fit.predict(x))
    assert list(fit.predict(x)["id"]) == [str(row + 1) for row in range(150)]
    with pytest.raises(alb.InputError, match="matched by position"):
        alb.fit({"a": x[:, :3], "b": x[1:, 3:]}, y)
    with pytest.raises(alb.InputError, match="both have a column 'x0'"):
        split.predict(x)


def test_one_frame_is_predicted_in_its_own_order(study, wide, fitted):
    by_id = fitted.predict(study).set_index("id")["prediction"]
    shuffled = wide.sample(frac=1, random_state=1)
    shuffled["predicted"] = fitted.predict(shuffled)["prediction"]
    assert list(shuffled["predicted"]) == list(by_id[shuffled["participant"]])
    assert fitted.predict(study["mri"]).equals(fitted.predict({"mri": study["mri"]}))


def test_a_frame_without_ids(wide, fitted):
    x, y = matrix(90, 2)
    frame = pd.DataFrame({"a": x[:, 0], "income": 500 * x[:, 1].argsort().argsort(), "y": y})
    fit = alb.fit(frame, "y", infer=True)
    assert fit.coefficients["estimate"].count() == 2
    reordered = frame[["income", "a", "y"]]
    assert fit.predict(reordered).equals(fit.predict(frame))
    with pytest.warns(alb.DataWarning, match="took 'income' for the IDs.*`row_ids`"):
        assert list(numbers(alb.fit(reordered, "y"))) == ["a"]
    bare = wide.drop(columns=["participant", "cognition"])
    assert fitted.predict(bare)["prediction"].equals(fitted.predict(wide)["prediction"])


def test_the_data_and_the_fit_stay_as_they_were(study, fitted):
    alb.fit(study, "cognition", noise=0.5)
    assert all(frame.equals(study[name]) for name, frame in alb.example().items())
    table = fitted.coefficients
    table["coefficient"] *= 0
    assert fitted.coefficients["coefficient"].any()
