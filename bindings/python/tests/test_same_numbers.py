"""Python and the command line agree to the bit, and read each other's models."""

import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import FIXTURES, OUTCOMES, assert_is_file, run, write

import alb


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_each_family(outcome):
    frames, options = alb.example(outcome), {**OUTCOMES[outcome], "infer": "all"}
    files = write(frames)
    run("fit", *files, out="theirs", **options)
    fit = alb.fit(frames, **options)
    assert_is_file(fit.coefficients, "theirs/coefficients.csv")

    fit.save("ours")
    times = {"at": 2.5} if outcome == "onset" else {}
    run("predict", "ours", *files[:2], "--interval", out="predictions.csv", **times)
    new = {name: frames[name] for name in ("csf", "mri")}
    for model in (fit, alb.load("theirs"), pickle.loads(pickle.dumps(fit))):
        assert_is_file(model.predict(new, interval=True, **times), "predictions.csv")
        assert_is_file(model.coefficients, "theirs/coefficients.csv")
        assert model.details["fit"] == fit.details["fit"] and model.performance == fit.performance


def test_an_analysis_plan(study):
    plan = ["--adjust=apoe4,scanner", "--test=pet", "--test=abeta42,abeta40", "--reference=scanner=B"]
    run("fit", *write(study), *plan, response="cognition", infer="csf", confidence=0.9, out="theirs")
    fit = alb.fit(
        study,
        "cognition",
        adjust=["apoe4", "scanner"],
        test=["pet", ["abeta42", "abeta40"]],
        reference={"scanner": "B"},
        infer="csf",
        confidence=0.9,
    )
    assert len(fit.tests) == 2
    assert_is_file(fit.tests, "theirs/tests.csv")
    assert_is_file(fit.paper_table, "theirs/paper-table.csv")
    assert_is_file(fit.coefficients, "theirs/coefficients.csv")


def test_a_wide_frame(wide):
    files = write({"data": wide})
    blocks = ["--block=mri=*_ml,*_mm,scanner", "--block=pet=amyloid_*,tau_*,fdg_*"]
    run("fit", *files, *blocks, response="cognition", out="theirs")
    pet = [name for name in wide if name.startswith(("amyloid_", "tau_", "fdg_"))]
    fit = alb.fit(wide, "cognition", blocks={"mri": ["*_ml", "*_mm", "scanner"], "pet": pet})
    assert_is_file(fit.coefficients, "theirs/coefficients.csv")
    run("predict", "theirs", *files, out="predictions.csv")
    assert_is_file(fit.predict(wide), "predictions.csv")


def test_noise(study):
    files = write(study)
    run("fit", *files, "--noise=csf=0.5", noise=0.25, noise_keys="keys", response="cognition", out="theirs")
    fit = alb.fit(study, "cognition", noise={"csf": 0.5, "mri": 0.25, "pet": 0.25}, noise_keys=Path("keys"))
    assert_is_file(fit.coefficients, "theirs/coefficients.csv")
    run("predict", "theirs", *files, noise_keys="keys", out="predictions.csv")
    assert_is_file(fit.predict(study), "predictions.csv")
    with pytest.raises(alb.InputError, match="keys are secret"):
        fit.save(".")


def test_a_model_of_the_first_release():
    model, new = FIXTURES / "model/exact", sorted(FIXTURES.glob("model/new/*.csv"))
    fit = alb.load(model)
    frames = {path.stem: pd.read_csv(path) for path in new}
    run("predict", model, *new, out="predictions.csv")
    assert_is_file(fit.predict(frames), "predictions.csv")
    assert fit.coefficients is None and "linear" in repr(fit)


def test_saving_spares_the_users_files(fitted):
    Path("results").mkdir()
    Path("results/coefficients.csv").write_text("mine")
    with pytest.raises(alb.InputError, match=r"`folder`: .* alb did not write it"):
        fitted.save("results")
    assert Path("results/coefficients.csv").read_text() == "mine"


def test_a_damaged_model_is_refused(fitted):
    fitted.save("results")
    part = Path("results/model/csf.json")
    part.write_text(part.read_text().replace("abeta42", "abeta43"))
    with pytest.raises(alb.InputError, match="checksum"):
        alb.load("results")
    shutil.rmtree("results/model")
    with pytest.raises(alb.InputError, match="no model here"):
        alb.load("results")
