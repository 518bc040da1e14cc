"""Times the default fit, as a whole process from CSV files, against glmnet, adelie and scikit-learn.

The peers have the pooled, mean-filled matrix in memory, and walk a short path: 27 penalties down to 0.03 of
the first, on five folds. Their best time counts, and is cached. scikit-learn fits the linear model only.
"""

import argparse
import json
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cache
import numpy as np
import pandas as pd
from events import COLUMNS, fit_command, pool
from harness import HERE, RSCRIPT, Cost, data_sets, header, keep_to_cores, median, row, run, scratch, simulate
from outcomes import read_data_set

PEERS = ["glmnet", "adelie", "scikit-learn"]
PENALTIES, RATIO = 27, 0.03
SIZES = ["510x900", "5000x9000", "1000x20000", "100000x300", "50000x60"]
# Seconds under which a peer is run again, also on one thread.
QUICK = 2


def cv_grpnet(x: np.ndarray, rows: pd.DataFrame, family: str, threads: int) -> None:
    import adelie

    columns = [rows[name].to_numpy(copy=True) for name in COLUMNS[family]]
    if family == "cox":
        glm = adelie.glm.cox(np.full(len(rows), -1.0), *columns)
    else:
        glm = getattr(adelie.glm, family)(*columns)
    path = {"lmda_path_size": PENALTIES, "min_ratio": RATIO, "intercept": family != "cox"}
    adelie.cv_grpnet(x, glm, n_threads=threads, n_folds=5, seed=1, progress_bar=False, **path)


def lasso_cv(x: np.ndarray, rows: pd.DataFrame, family: str, threads: int) -> None:
    from sklearn.linear_model import LassoCV

    LassoCV(alphas=PENALTIES, eps=RATIO, cv=5, n_jobs=threads).fit(x, rows[COLUMNS[family][0]].to_numpy())


def read_pooled(folder: Path) -> tuple[np.ndarray, pd.DataFrame]:
    rows = pd.read_csv(folder / "rows.csv").astype(float)
    x = np.fromfile(folder / "x").reshape(-1, len(rows)).T
    return np.asfortranarray((x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1)), rows


def time_python_peer(peer: str, folder: Path, family: str, cores: int) -> pd.DataFrame:
    (x, rows), job = read_pooled(folder), {"adelie": cv_grpnet, "scikit-learn": lasso_cv}[peer]

    def seconds(x: np.ndarray, threads: int) -> float:
        start = time.perf_counter()
        job(x, rows, family, threads)
        return time.perf_counter() - start

    seconds(x[:, :5], cores)  # loads the code and starts the workers
    first = seconds(x, cores)
    again = [seconds(x, threads) for threads in (1, cores, 1, cores) if first < QUICK]
    return pd.DataFrame({"seconds": [min([first, *again])]})


def time_package(files: list[Path], family: str, budget: float) -> float:
    """The Python package, from the parties' frames in memory."""
    import alb

    frames = {path.stem: pd.read_csv(path) for path in files}
    options: dict[str, Any] = dict(zip(["response", "event"], COLUMNS[family], strict=False))
    options["family"] = family

    def measure() -> Cost:
        start = time.perf_counter()
        alb.fit(frames, **options)
        return Cost(time.perf_counter() - start, np.nan)

    return median(measure, budget).wall


def sent_over_held(out: Path) -> float:
    summary = json.loads((out / "summary.json").read_text())
    return float(
        summary["bytes"] / sum(8 * party["rows"] * party["features"] for party in summary["parties"])
    )


def time_peer(peer: str, family: str, files: list[Path], folder: Path, cores: int) -> pd.DataFrame:
    if not (folder / "x").exists():
        pool(family, files, folder)
    if peer != "glmnet":
        return time_python_peer(peer, folder, family, cores)
    run(RSCRIPT, HERE / "events_glmnet.R", folder, family, "time", cores)
    return pd.read_csv(folder / "glmnet.csv")


def studies(arguments: argparse.Namespace) -> Iterator[tuple[str, str, list[Path], Path]]:
    """Each study's name, family and files, and a folder to work in."""
    for size in arguments.sizes:
        for family in arguments.families:
            with scratch() as folder:
                design = "{} --family {} --rows {} --features {}".format(
                    arguments.design, family, *size.split("x")
                )
                yield size, family, simulate(folder / "study", design), folder
    for data in (found for given in arguments.data for found in data_sets(given)):
        parties, outcomes = read_data_set(data)
        for outcome in (outcome for outcome in outcomes if outcome.family in arguments.families):
            with scratch() as folder:
                tables = {**parties, "outcome": outcome.table}
                for name, table in tables.items():
                    table.to_csv(folder / f"{name}.csv")
                files = [folder / f"{name}.csv" for name in tables]
                yield f"{data.name}, {outcome.name}", outcome.family, files, folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, help="real data sets, whose outcomes are timed too")
    parser.add_argument("--sizes", nargs="*", default=SIZES, metavar="ROWSxFEATURES")
    parser.add_argument("--families", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--design", default="factor")
    parser.add_argument("--python", action="store_true", help="also times the installed package alb")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--budget", type=float, default=3, help="seconds in which ALB's fit is repeated")
    arguments = parser.parse_args()

    cores = len(keep_to_cores(arguments.cores))
    peers = (f"{peer}, s" for peer in arguments.peers)
    header("study", "family", "ALB, s", "from Python, s", *peers, "fastest peer over ALB", "sent over held")
    for name, family, files, folder in studies(arguments):
        ours = median(partial(run, *fit_command(family, files, folder / "out")), arguments.budget).wall
        package = time_package(files, family, arguments.budget) if arguments.python else ""
        theirs = {}
        for peer in (peer for peer in arguments.peers if peer != "scikit-learn" or family == "gaussian"):
            entry = cache.entry(f"{peer}-seconds", os.uname().nodename, cores, family, *files)
            timing = cache.cached(entry, partial(time_peer, peer, family, files, folder, cores))
            theirs[peer] = float(timing["seconds"][0])
        lead, sent = min(theirs.values(), default=np.nan) / ours, sent_over_held(folder / "out")
        row(name, family, ours, package, *(theirs.get(peer, "") for peer in arguments.peers), lead, sent)


if __name__ == "__main__":
    main()
