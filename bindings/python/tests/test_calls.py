"""Options, messages, and how a long call shares the interpreter."""

import html
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from conftest import matrix

import alb
from alb import _calls, _native, _options


@pytest.mark.parametrize(
    ("command", "typed", "own"),
    [
        ("fit", _options.FitOptions, {"response", "event"}),
        ("predict", _options.PredictOptions, set()),
        ("site fit", _options.SiteOptions, {"study", "identity", "noise"}),
        ("site predict", _options.SitePredictOptions, {"study", "identity", "noise"}),
    ],
)
def test_every_option_has_a_type(command, typed, own):
    assert set(_native.option_names(command)) == typed.__optional_keys__ | own


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"infr": "all"}, "no option 'infr'. Did you mean 'infer'"),
        ({"family": "poisson"}, "'poisson' for `family`.*binomial"),
        ({"lambda_": "small"}, "'small' for `lambda_`"),
        ({"folds": [2, 3]}, "`folds` takes one value"),
        ({"loose_ids": "no"}, "`loose_ids` is either true or false"),
        ({"confidence": 0.9}, "`infer`"),
        ({"blocks": {"a": "nothing*"}}, "`blocks`"),
        ({"noise": [1, 2]}, "`noise` is given twice"),
        ({"sheet": "one"}, "does not apply to data frames"),
    ],
)
def test_errors_name_the_arguments(study, options, message):
    with pytest.raises(alb.InputError, match=message) as refusal:
        alb.fit(study, "cognition", **options)
    assert "--" not in str(refusal.value)


def test_refusals_of_frames(study, fitted):
    with pytest.raises(ValueError, match="no data frame"):
        alb.fit({}, "y")
    with pytest.raises(TypeError, match="'csf' is a str"):
        alb.fit({"csf": "csf.csv"}, "y")
    with pytest.raises(ValueError, match="cannot be a party's name"):
        alb.fit({"pet/ct": study["pet"]}, "cognition")
    with pytest.raises(ValueError, match=r"no party 'mrt'.*Did you mean 'mri'"):
        fitted.predict({"mrt": study["mri"]})
    study["csf"].loc[4, "abeta42"] = float("inf")
    with pytest.raises(ValueError, match='csf, row 5, column "abeta42"'):
        alb.check(study, "cognition")


def test_a_warning_points_at_the_caller(study, fitted):
    study["mri"].loc[0, "scanner"] = "Z"
    with pytest.warns(alb.DataWarning, match="party 'mri'.*scanner") as caught:
        alb.fit(alb.example(), "cognition", adjust="scanner").predict(study)
    assert caught[0].filename == __file__


def test_what_a_fit_shows(study, fitted, capfd):
    assert "hippocampus_ml" in repr(fitted) and "Wrote" not in repr(fitted)
    assert fitted.notes and all(note in fitted.summary() for note in fitted.notes)
    assert html.escape(fitted.report) in fitted._repr_html_()
    assert f"{fitted.performance['value']:.3f}" in repr(fitted)
    assert "Against the 600 true responses" in fitted.predict(study).attrs["summary"]
    assert "shared individuals" in alb.check(study, "cognition")
    assert capfd.readouterr().out == "" and not any(Path().iterdir())


def test_a_panic_is_an_error(study, capfd):
    with pytest.raises(alb.Error, match="panicked"):
        _calls.call("panic")
    assert capfd.readouterr().err == ""
    assert alb.fit(study, "cognition").details["active"] > 0


def test_a_long_fit_shows_progress_lets_threads_run_and_stops(monkeypatch):
    x, y = matrix(1500, 6000)
    lines, sent = [], []
    monkeypatch.setattr(_calls, "_say", lines.append)

    def interrupt_after_a_line():
        deadline = time.monotonic() + 120
        while not lines and time.monotonic() < deadline:
            time.sleep(0.01)
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    # A shell ignores this signal in the jobs that it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_after_a_line, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        alb.fit(x, y, blocks={"a": range(3000)}, infer="all", folds=20, threads=1)
    assert time.monotonic() - sent[0] < 10
    assert "% after" in lines[0]
    before = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - before < 0.1


MEMORY = """
import alb, numpy as np, pandas as pd, re, sys
from pathlib import Path
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
x = np.random.default_rng(1).normal(size=(2000, 8000)).T
frame = pd.DataFrame(x, copy=False)
before = peak()
alb.check(frame, "0", row_ids=True, blocks={"a": "1*", "b": "2*"} if sys.argv[1] == "blocks" else None)
print((peak() - before) / x.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("shape", ["whole", "blocks"])
def test_the_data_are_copied_once(shape):
    copies = float(subprocess.check_output([sys.executable, "-c", MEMORY, shape]))
    assert 0.9 < copies < 1.4


def test_the_command_is_installed():
    command = Path(sys.executable).with_name("alb")
    subprocess.run([command, "example", "--out", "example", "--quiet"], check=True)
    fit = [command, "fit", "example/csf.csv", "example/mri.csv", "--out", "results", "--response"]
    assert subprocess.run([*fit, "nothing"], capture_output=True).returncode == 2
    assert b"Fitted 'cognition'" in subprocess.check_output([*fit, "cognition"])
    assert alb.__version__.encode() in subprocess.check_output([command, "--version"])
