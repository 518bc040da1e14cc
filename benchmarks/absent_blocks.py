"""Held-out loss with one block absent at prediction, over that of a fit that never had the block.

The loss is the squared error or the deviance, by cross-validation. A ratio's standard error is over the
individuals. For a numeric response, the last column has the 95% intervals' coverage without the block.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from events import RESPONSE_FLAGS, fit_command
from fits import attempt_all
from harness import ALB, data_sets, header, row, run, scratch
from outcomes import read_data_set
from pooling import read_table
from real_prediction import Split, Task, mean_losses, ratio


def without_each(task: Task, split: Split) -> dict[str, list[pd.DataFrame]]:
    """For each block, the predictions of the full fit and of the refit, for those who have another block."""
    with scratch() as folder:
        train, test = task.write(folder, split)
        run(*fit_command(task.family, train, folder / "full", "--threads", 1))
        found = {}
        for block in task.lines:
            others, new = ([path for path in files if path.stem != block] for files in (train, test))
            run(*fit_command(task.family, others, folder / "refit", "--threads", 1))
            found[block] = [predict(task, folder / model, new, split) for model in ("full", "refit")]
    return found


def predict(task: Task, model: Path, files: list[Path], split: Split) -> pd.DataFrame:
    run(ALB, "predict", model, *files, "--interval", "--threads", 1, "--out", model / "predictions.csv")
    table = read_table(model / "predictions.csv")
    known = Split(split.training, split.test[split.test.isin(table.index)])
    return task.scored(known, table.loc[known.test, "prediction"]).join(table[["low", "high"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data sets, or folders of them")
    parser.add_argument("--families", nargs="+", choices=list(RESPONSE_FLAGS), default=list(RESPONSE_FLAGS))
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    header("data", "response", "absent block", "folds", "loss of the refit", "loss over that", "coverage, %")
    for data in (data for folder in arguments.data for data in data_sets(folder)):
        parties, outcomes = read_data_set(data)
        for outcome in (outcome for outcome in outcomes if outcome.family in arguments.families):
            task, rng = Task(parties, outcome), np.random.default_rng(arguments.seed)
            ids = task.response.index
            deal = rng.permutation(len(ids)) % arguments.folds
            splits = [task.split(ids[deal == fold], 0, rng) for fold in range(arguments.folds)]
            folds, count = attempt_all(partial(without_each, task), splits)
            for block in parties if folds else []:
                full, refit = ([fold[block][model] for fold in folds] for model in (0, 1))
                loss, reference = (mean_losses(scored, task.family) for scored in (full, refit))
                everyone, coverage = pd.concat(full), ""
                if task.family == "gaussian":
                    coverage = f"{100 * everyone['y'].between(everyone['low'], everyone['high']).mean():.1f}"
                row(data.name, outcome.name, block, count, reference.mean(), ratio(loss, reference), coverage)


if __name__ == "__main__":
    main()
