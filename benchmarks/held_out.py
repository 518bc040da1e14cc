"""The reported performance against that on fresh data, and the coverage of prediction intervals.

A simulated design's fresh data are one large sample. A real data set is fitted on a random third, and the
rest are fresh, so the standard error is raised for their own sampling error. Coverage is pooled over the
draws, for each pattern that 5% of the individuals have. For events it is that of the true log odds or log
hazard, with all blocks and without the last.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from events import COLUMNS, RESPONSE_FLAGS, fit_command
from fits import attempt_all, read_coefficients
from harness import ALB, data_sets, header, party_files, row, run, scratch
from outcomes import read_data_set
from pooling import pooled, read_table
from real_prediction import Task
from scoring import concordance

DESIGNS = [
    "pairs --rows 600 --features 300",
    "factor --rows 510 --features 300",
    "dense --rows 510 --features 300",
    "by-response --rows 1000 --features 60",
    "random --rows 300 --features 60 --tails 4",
    "pairs --rows 600 --features 300 --signal none",
    "random --rows 200 --features 30 --signal none",
]
COMMON = 0.05
# The simulated log odds where every feature is at its mean.
USUAL_LOG_ODDS = -1


@dataclass
class Draw:
    """`covered` says for each fresh individual whether its interval covers, by the pattern of its blocks."""

    reported: float
    std_error: float
    apparent: float
    fresh: float
    covered: pd.Series


def predict(model: Path, files: list[Path]) -> pd.DataFrame:
    out = model / "predictions.csv"
    run(ALB, "predict", model, *files, "--interval", "--threads", 1, "--out", out)
    return read_table(out).dropna(subset="blocks")


def figure(scored: pd.DataFrame, family: str) -> float:
    if family == "gaussian":
        return float(1 - ((scored["y"] - scored["score"]) ** 2).mean() / scored["y"].var(ddof=0))
    if family == "binomial":
        ranks, events = scored["score"].rank(), scored["y"] == 1
        return float((ranks[events].mean() - (events.sum() + 1) / 2) / (~events).sum())
    return concordance([scored], family)


def covered(predictions: pd.DataFrame, truth: pd.Series) -> pd.Series:
    inside = truth[predictions.index].between(predictions["low"], predictions["high"])
    return inside.set_axis(predictions["blocks"])


def judge(model: Path, files: list[Path], response: pd.DataFrame, family: str) -> Draw:
    reported = json.loads((model / "summary.json").read_text())["performance"]
    predictions = predict(model, files)
    predictions = predictions[predictions.index.isin(response.index)]
    fresh = figure(response.loc[predictions.index].assign(score=predictions["prediction"]), family)
    inside = covered(predictions, response["y"]) if family == "gaussian" else pd.Series(dtype=bool)
    return Draw(reported["value"], reported["std_error"], reported["apparent"], fresh, inside)


def simulate(folder: Path, design: list[str], family: str, seed: int) -> tuple[list[Path], pd.DataFrame]:
    run(ALB, "simulate", *design, "--family", family, "--seed", seed, "--out", folder)
    columns = COLUMNS[family]
    tables = [read_table(path) for path in party_files(folder)]
    return party_files(folder), pd.concat(table[columns] for table in tables).dropna().groupby("id").first()


def simulated(design: str, family: str, rows: int, root: Path) -> Callable[[int], Draw]:
    larger = design.split()
    larger[larger.index("--rows") + 1] = str(rows)
    files, response = simulate(root / "fresh", larger, family, 0)
    if family != "gaussian":
        larger[larger.index("--rows") + 1] = str(rows // 20)
        complete, _ = simulate(root / "complete", [*larger, "--missing-blocks", "0"], family, 0)
        effects = read_coefficients(root / "complete/truth")["coefficient"]
        truth = pooled({path.stem: read_table(path) for path in complete})[effects.index] @ effects
        truth = 1 / (1 + np.exp(-USUAL_LOG_ODDS - truth)) if family == "binomial" else truth

    def draw(seed: int) -> Draw:
        with scratch() as folder:
            run(ALB, "simulate", *design.split(), "--family", family, "--seed", seed, "--out", folder)
            run(*fit_command(family, party_files(folder), folder / "model", "--threads", 1))
            found = judge(folder / "model", files, response, family)
            if family != "gaussian":
                both = (predict(folder / "model", given) for given in (complete, complete[:-1]))
                found.covered = pd.concat(covered(predictions, truth) for predictions in both)
        return found

    return draw


def real(task: Task, seed: int) -> Draw:
    rng = np.random.default_rng(seed)
    split = task.split(task.matrix.index[rng.random(len(task.matrix)) > 1 / 3], 0, rng)
    with scratch() as folder:
        train, test = task.write(folder, split)
        run(*fit_command(task.family, train, folder / "model", "--threads", 1))
        found = judge(folder / "model", test, task.response, task.family)
    found.std_error *= np.sqrt(len(task.response) / len(split.test))
    return found


def summarize(name: str, family: str, draw: Callable[[int], Draw], arguments: argparse.Namespace) -> None:
    draws, count = attempt_all(draw, [arguments.seed << 20 | index for index in range(arguments.draws)])
    if not draws:
        row(name, family, count, *[""] * 6)
        return
    table = pd.DataFrame(draws).drop(columns="covered")
    within = ((table["reported"] - table["fresh"]).abs() <= 2 * table["std_error"] + 1e-12).mean()
    patterns = pd.concat(draw.covered for draw in draws).groupby(level=0).agg(["mean", "size"])
    common = 100 * patterns["mean"][patterns["size"] >= COMMON * patterns["size"].sum()]
    coverage = f"{common.min():.1f} to {common.max():.1f}" if len(common) else ""
    means = table[["apparent", "reported", "fresh", "std_error"]].mean().round(4)
    row(name, family, count, *means, f"{100 * within:.0f}", coverage)
    if arguments.csv:
        table.assign(data=name, family=family).to_csv(arguments.csv, mode="a", header=False, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help="data sets, in place of the designs")
    parser.add_argument("--designs", nargs="+", default=DESIGNS, help="each with its --rows")
    parser.add_argument("--families", nargs="+", choices=list(RESPONSE_FLAGS), default=list(RESPONSE_FLAGS))
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--fresh", type=int, default=10_000, help="the individuals in a fresh sample")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--csv", type=Path, help="a file to add every draw's figures to")
    arguments = parser.parse_args()

    figures = ["apparent", "reported", "fresh", "SE", "within 2 SE, %", "coverage by pattern, %"]
    header("data", "family", "draws", *figures)
    for data in (data for folder in arguments.data for data in data_sets(folder)):
        parties, outcomes = read_data_set(data)
        for outcome in (outcome for outcome in outcomes if outcome.family in arguments.families):
            draw = partial(real, Task(parties, outcome))
            summarize(f"{data.name}, {outcome.name}", outcome.family, draw, arguments)
    for family in arguments.families:
        for design in [] if arguments.data else arguments.designs:
            with scratch() as root:
                summarize(design, family, simulated(design, family, arguments.fresh, root), arguments)


if __name__ == "__main__":
    main()
