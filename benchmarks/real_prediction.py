"""Held-out squared error on real data, by repeated cross-validation around `alb fit` and `alb predict`.

The baselines are cv.glmnet (five folds, lambda.min) on the pooled, mean-filled data and on complete cases.
Blocks are removed from the training individuals only. A ratio's standard error is over the individuals.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from harness import (
    ALB,
    HERE,
    RSCRIPT,
    RunError,
    data_sets,
    fit_command,
    header,
    party_files,
    row,
    run,
    scratch,
)
from pooling import pooled, read_parties

CORES = len(os.sched_getaffinity(0))


def write_split(folder: Path, parties: dict[str, pd.DataFrame], response: pd.Series, test: pd.Index) -> None:
    for part in ("train", "test"):
        (folder / part).mkdir(parents=True)
    for party, table in parties.items():
        held_out = table.index.isin(test)
        table[~held_out].to_csv(folder / "train" / f"{party}.csv")
        if held_out.any():
            table[held_out].to_csv(folder / "test" / f"{party}.csv")
    matrix = pooled(parties)
    training = response[response.index.isin(matrix.index) & ~response.index.isin(test)]
    training.to_csv(folder / "train" / "response.csv")
    ids = training.index.append(test)
    matrix.loc[ids].to_numpy().T.copy().tofile(folder / "x")
    complete = np.all([ids.isin(table.index) for table in parties.values()], axis=0)
    pd.DataFrame({"y": training.reindex(ids), "complete": complete.astype(int)}).to_csv(folder / "rows.csv")


def our_predictions(folder: Path, estimator: str) -> pd.Series:
    model, predictions = folder / estimator, folder / f"{estimator}.csv"
    run(*fit_command(party_files(folder / "train"), model, "--estimator", estimator))
    run(ALB, "predict", model, *party_files(folder / "test"), "--out", predictions)
    return pd.read_csv(predictions, dtype={"id": str}).set_index("id")["prediction"]


def squared_errors(data: Path, removed: float, arguments: argparse.Namespace) -> pd.DataFrame:
    """For each individual and method, averaged over the repeats."""
    parties, response = read_parties(party_files(data))
    response = response[response.index.isin(pooled(parties).index)]
    rng = np.random.default_rng(arguments.seed)
    deals = [rng.permutation(len(response)) % arguments.folds for _ in range(arguments.repeats)]
    with scratch() as root, ThreadPoolExecutor(CORES) as pool:
        tests = [response.index[deal == fold] for deal in deals for fold in range(arguments.folds)]
        folders = [root / str(index) for index in range(len(tests))]
        for folder, test in zip(folders, tests, strict=True):
            kept = {
                party: table[table.index.isin(test) | (rng.random(len(table)) >= removed)]
                for party, table in parties.items()
            }
            write_split(folder, kept, response, test)
        ours = {
            estimator: pd.concat(pool.map(our_predictions, folders, [estimator] * len(folders)))
            for estimator in arguments.estimators
        }
        run(RSCRIPT, HERE / "predict_glmnet.R", CORES, *folders)
        theirs = pd.concat([pd.read_csv(folder / "glmnet.csv") for folder in folders])
    theirs.index = tests[0].append(tests[1:])
    methods = ours | {"filled": theirs["filled"], "complete": theirs["complete"]}
    errors = {name: (guess - response.loc[guess.index].to_numpy()) ** 2 for name, guess in methods.items()}
    return pd.DataFrame({name: error.groupby(level=0).mean(skipna=False) for name, error in errors.items()})


def ratio(ours: pd.Series, theirs: pd.Series) -> str:
    if theirs.isna().any():
        return "too few rows"
    value = ours.mean(skipna=False) / theirs.mean()
    return f"{value:.3f} ± {(ours - value * theirs).sem() / theirs.mean():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set with the response y, or a folder of them")
    parser.add_argument("--estimators", nargs="+", default=["auto"])
    parser.add_argument(
        "--removed", nargs="+", type=float, default=[0, 0.35], help="shares of training blocks"
    )
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    baselines = ["cv.glmnet", "complete-case"]
    header(
        "data", "blocks removed", "estimator", "error", *baselines, *[f"over {name}" for name in baselines]
    )
    for data in data_sets(arguments.data):
        for removed in arguments.removed:
            try:
                errors = squared_errors(data, removed, arguments)
            except RunError as error:
                row(data.name, f"{removed:.0%}", error.report(), *[""] * 5)
                continue
            for estimator in arguments.estimators:
                means = errors[[estimator, "filled", "complete"]].mean(skipna=False)
                ratios = [ratio(errors[estimator], errors[baseline]) for baseline in ("filled", "complete")]
                row(
                    data.name,
                    f"{removed:.0%}",
                    estimator,
                    *means.astype(object).fillna("too few rows"),
                    *ratios,
                )


if __name__ == "__main__":
    main()
