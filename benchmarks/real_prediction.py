"""Held-out loss on every response of real data sets, through `alb fit` and `alb predict`.

The loss is the squared error or the deviance, by repeated cross-validation. A data set with more features
than individuals is also fitted on small samples, and tested on everyone else. The baselines are cv.glmnet
(five folds, lambda.min) on the pooled, mean-filled data and on complete cases. Blocks are removed from the
training individuals only. A ratio's standard error is over the individuals.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cache
import numpy as np
import pandas as pd
from events import RESPONSE_FLAGS
from fits import CORES, Lines, attempt_all
from harness import ALB, HERE, RSCRIPT, data_sets, header, party_files, row, run, scratch
from outcomes import Outcome, read_data_set
from pooling import pooled
from scoring import calibration_slope, concordance, losses

SCRIPT = HERE / "predict_glmnet.R"
BASELINES = {"filled": "cv.glmnet", "complete": "cv.glmnet, complete cases"}
# As in glmnet's own deviance, so that one certain mistake is not infinite.
LEAST_PROBABILITY = 1e-5


@dataclass
class Split:
    """`training` has each party's training individuals, of which some may have no response."""

    training: dict[str, pd.Index]
    test: pd.Index


class Task:
    """One response of one data set."""

    def __init__(self, parties: dict[str, pd.DataFrame], outcome: Outcome) -> None:
        self.lines = {party: Lines(table) for party, table in parties.items()}
        self.matrix = pooled(parties)
        self.family = outcome.family
        self.response = outcome.table[outcome.table.index.isin(self.matrix.index)]
        self.digest = [pd.util.hash_pandas_object(table).sum() for table in (self.matrix, self.response)]

    def split(self, left_out: pd.Index, removed: float, rng: np.random.Generator) -> Split:
        training = {
            party: lines.ids[~lines.ids.isin(left_out) & (rng.random(len(lines.ids)) >= removed)]
            for party, lines in self.lines.items()
        }
        return Split(training, left_out[left_out.isin(self.response.index)])

    def schemes(self, removed: float, arguments: argparse.Namespace) -> Iterator[tuple[str, list[Split]]]:
        ids, folds = self.response.index, arguments.folds
        if "folds" in arguments.training:
            rng, splits = np.random.default_rng(arguments.seed), []
            for _ in range(arguments.repeats):
                deal = rng.permutation(len(ids)) % folds
                splits += [self.split(ids[deal == fold], removed, rng) for fold in range(folds)]
            yield f"{folds - 1}/{folds} of {len(ids)}", splits
        if "small" in arguments.training and arguments.small < len(ids) < self.matrix.shape[1]:
            rng = np.random.default_rng([arguments.seed, 1])
            samples = (rng.choice(ids, arguments.small, replace=False) for _ in range(arguments.samples))
            yield (
                str(arguments.small),
                [self.split(self.matrix.index.drop(sample), removed, rng) for sample in samples],
            )

    def labelled(self, split: Split) -> pd.DataFrame:
        """The responses of those that some party trains on."""
        return self.response[
            np.any([self.response.index.isin(ids) for ids in split.training.values()], axis=0)
        ]

    def scored(self, split: Split, predictions: pd.Series) -> pd.DataFrame:
        score = predictions.to_numpy(float)
        if self.family == "binomial":
            probability = score.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            score = np.log(probability / (1 - probability))
        return self.response.loc[split.test].assign(score=score)

    def write(self, folder: Path, split: Split) -> tuple[list[Path], list[Path]]:
        """The parties' files for the fit, and for the prediction."""
        train, test = folder / "train", folder / "test"
        train.mkdir()
        test.mkdir()
        for party, lines in self.lines.items():
            lines.write(train / f"{party}.csv", lines.ids.isin(split.training[party]))
            if (held_out := lines.ids.isin(split.test)).any():
                lines.write(test / f"{party}.csv", held_out)
        self.labelled(split).to_csv(train / "response.csv")
        return party_files(train), party_files(test)

    def ours(self, estimator: str, split: Split) -> pd.DataFrame:
        with scratch() as folder:
            (train, test), model, out = self.write(folder, split), folder / "model", folder / "new.csv"
            options = [*RESPONSE_FLAGS[self.family], "--estimator", estimator, "--threads", 1]
            run(ALB, "fit", *train, *options, "--out", model)
            run(ALB, "predict", model, *test, "--out", out)
            predictions = pd.read_csv(out, dtype={"id": str}).set_index("id")["prediction"]
        return self.scored(split, predictions[split.test])

    def write_pooled(self, folder: Path, split: Split) -> None:
        labelled = self.labelled(split)
        ids = labelled.index.append(split.test)
        matrix, complete = self.matrix.loc[ids].to_numpy(copy=True), np.ones(len(ids), dtype=bool)
        for party, training in split.training.items():
            held = ids.isin(training) | ids.isin(split.test)
            matrix[np.ix_(~held, self.matrix.columns.str.startswith(f"{party}:"))] = np.nan
            complete &= held
        folder.mkdir()
        matrix.T.tofile(folder / "x")
        labelled.reindex(ids).assign(complete=complete.astype(int)).to_csv(folder / "rows.csv", index=False)

    def theirs(self, splits: list[Split]) -> dict[str, list[pd.DataFrame]]:
        """A baseline that could not be fitted to every split has no results."""
        entries = [
            cache.entry(
                "glmnet",
                SCRIPT,
                self.digest,
                split.test.tolist(),
                *(ids.tolist() for ids in split.training.values()),
            )
            for split in splits
        ]
        with scratch() as root:
            missing = {
                root / entry.stem: (entry, split)
                for entry, split in zip(entries, splits, strict=True)
                if not entry.exists()
            }
            for folder, (_, split) in missing.items():
                self.write_pooled(folder, split)
            if missing:
                run(RSCRIPT, SCRIPT, self.family, CORES, *missing)
            for folder, (entry, _) in missing.items():
                cache.store(entry, pd.read_csv(folder / "glmnet.csv"))
        found = [pd.read_csv(entry) for entry in entries]
        return {
            name: [self.scored(split, table[column]) for split, table in zip(splits, found, strict=True)]
            for column, name in BASELINES.items()
            if all(table[column].notna().all() for table in found)
        }


def mean_losses(scored: list[pd.DataFrame], family: str) -> pd.Series:
    """For each individual, over the splits that hold it out."""
    return pd.concat([losses(split, family) for split in scored]).groupby(level=0).mean(skipna=False)


def ratio(ours: pd.Series, theirs: pd.Series) -> str:
    value = ours.mean(skipna=False) / theirs.mean()
    return f"{value:.3f} ± {(ours - value * theirs).sem() / theirs.mean():.3f}"


def compare(task: Task, splits: list[Split], estimators: list[str]) -> Iterator[list[object]]:
    """A row for each method. One that missed a split gets no figures: they would rest on the easier ones."""
    theirs = task.theirs(splits)
    methods = {name: attempt_all(partial(task.ours, name), splits) for name in estimators}
    for name in BASELINES.values():
        methods[name] = (theirs[name], str(len(splits))) if name in theirs else ([], "too few rows")
    reference = mean_losses(theirs[BASELINES["filled"]], task.family)
    for name, (scored, count) in methods.items():
        if len(scored) < len(splits):
            yield [name, count, *[""] * 4]
            continue
        loss = mean_losses(scored, task.family)
        ranking = "" if task.family == "gaussian" else concordance(scored, task.family)
        over = "" if name == BASELINES["filled"] else ratio(loss, reference)
        yield [name, count, loss.mean(skipna=False), over, ranking, calibration_slope(scored, task.family)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="data sets, or folders of them")
    parser.add_argument("--families", nargs="+", choices=list(RESPONSE_FLAGS), default=list(RESPONSE_FLAGS))
    parser.add_argument("--estimators", nargs="*", default=["auto"])
    parser.add_argument("--removed", nargs="+", type=float, default=[0], help="shares of training blocks")
    parser.add_argument("--training", nargs="+", choices=["folds", "small"], default=["folds", "small"])
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--small", type=int, default=70, help="the individuals in a small sample")
    parser.add_argument("--samples", type=int, default=20, help="the number of small samples")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    figures = ["loss", "over cv.glmnet", "AUC or concordance", "calibration slope"]
    header("data", "response", "family", "training", "blocks removed", "method", "splits", *figures)
    for data in (data for folder in arguments.data for data in data_sets(folder)):
        parties, outcomes = read_data_set(data)
        wanted = [outcome for outcome in outcomes if outcome.family in arguments.families]
        for outcome, removed in itertools.product(wanted, arguments.removed):
            task = Task(parties, outcome)
            for training, splits in task.schemes(removed, arguments):
                for cells in compare(task, splits, arguments.estimators):
                    row(data.name, outcome.name, task.family, training, f"{removed:.0%}", *cells)


if __name__ == "__main__":
    main()
