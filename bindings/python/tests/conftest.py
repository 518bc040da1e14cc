import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alb

# Each outcome of the example, with the options that fit it.
OUTCOMES = {
    "cognition": {"response": "cognition"},
    "diagnosis": {"response": "dementia"},
    "onset": {"response": "years", "event": "diagnosed"},
}
FIXTURES = Path(__file__).parents[3] / "fixtures"
PROGRAM = os.environ.get("ALB", "alb")


def run(*words, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    subprocess.run([PROGRAM, *map(str, words), *flags, "--quiet"], check=True, timeout=600)


def write(frames):
    for name, frame in frames.items():
        frame.to_csv(f"{name}.csv", index=False)
    return [f"{name}.csv" for name in frames]


def assert_is_file(table, path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert list(table.columns) == header
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        read = float if table[name].dtype == float else str
        expected = [read(cell) if cell else None for cell in cells]
        assert [None if pd.isna(cell) else cell for cell in table[name]] == expected, name


def numbers(fit):
    return dict(zip(fit.coefficients["feature"], fit.coefficients["coefficient"], strict=True))


def matrix(rows, columns):
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns))
    return x, 2 * x[:, 0] - x[:, -1] + random.normal(size=rows)


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def study():
    return alb.example()


@pytest.fixture
def wide(study):
    keys = ["participant", "cognition"]
    return study["csf"].merge(study["mri"], "outer", keys).merge(study["pet"], "outer", keys)


@pytest.fixture(scope="session")
def fitted():
    return alb.fit(alb.example(), "cognition", infer="all")
