"""Coverage of 95% intervals for a simulated response on real features, through `alb fit`.

The response needs every feature, so the individuals are those with no empty cell at any party that is kept.
Each draw picks new active features among the numeric ones, with effects of 0.5 per standard deviation and
either sign, adds a standard normal error, and takes one block, chosen at random, from some individuals.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RunError, data_sets, fit_command, header, party_files, row, run, scratch
from pooling import pooled, read_parties

ACTIVE = 6
# Intervals do not depend on the estimator's tuning, so a fixed penalty saves its time.
UNTUNED = ["--estimator", "refined", "--lambda", 1]


class RealFeatures:
    def __init__(self, data: Path, least_share: float) -> None:
        parties, _ = read_parties(party_files(data))
        most = max(len(table) for table in parties.values())
        parties = {party: table for party, table in parties.items() if len(table) >= least_share * most}
        ids = pooled(parties).dropna().index
        self.parties = {party: table.loc[ids] for party, table in parties.items()}
        numeric = pooled({party: table.select_dtypes("number") for party, table in self.parties.items()})
        self.numeric = numeric.loc[ids, numeric.std() > 0]
        self.spreads = self.numeric.std(ddof=0)
        self.cells = {
            party: table.reset_index().astype(str).to_numpy(object) for party, table in self.parties.items()
        }

    def write(self, folder: Path, rng: np.random.Generator, lacking: float, empty: float) -> pd.Series:
        """Writes one draw, and returns its nonzero coefficients."""
        rows = len(self.numeric)
        spreads = self.spreads.sample(ACTIVE, random_state=rng)
        truth = 0.5 * rng.choice([-1, 1], ACTIVE) / spreads
        response = self.numeric[truth.index] @ truth + rng.normal(size=rows)
        lost = np.where(rng.random(rows) < lacking, rng.integers(len(self.parties), size=rows), -1)
        texts = response.map(repr).to_numpy(object)
        for index, (party, table) in enumerate(self.parties.items()):
            cells = np.column_stack([self.cells[party], texts])[lost != index]
            features = cells[:, 1:-1]
            features[rng.random(features.shape) < empty] = ""
            lines = [",".join(line) for line in [["id", *table.columns, "y"], *cells.tolist()]]
            (folder / f"{party}.csv").write_text("\n".join(lines) + "\n")
        return truth


def draw(
    features: RealFeatures, empty: float, arguments: argparse.Namespace, index: int
) -> pd.DataFrame | RunError:
    with scratch() as folder:
        truth = features.write(
            folder, np.random.default_rng([arguments.seed, index]), arguments.lacking, empty
        )
        try:
            run(*fit_command(party_files(folder), folder / "out", *UNTUNED, "--infer", ",".join(truth.index)))
        except RunError as error:
            return error
        results = pd.read_csv(folder / "out/coefficients.csv")
    # A name that a spreadsheet would take for a formula is written with a leading apostrophe.
    results.index = results["party"] + ":" + results["feature"].str.removeprefix("'")
    low, high = (results.loc[truth.index, end] for end in ("ci_low", "ci_high"))
    covered = ((low <= truth) & (truth <= high)).astype(float).where(low.notna())
    return pd.DataFrame(
        {"draw": index, "covered": covered, "width": (high - low) * features.spreads[truth.index]}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set, or a folder of them")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--empty", nargs="+", type=float, default=[0, 0.05], help="shares of empty cells")
    parser.add_argument(
        "--lacking", type=float, default=0.5, help="the share of individuals that lack a block"
    )
    parser.add_argument(
        "--least-share", type=float, default=0.6, help="drops parties smaller than this share of the largest"
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    header(
        "data",
        "size",
        "empty cells",
        "draws",
        "not fitted",
        "withheld %",
        "coverage %",
        "median width in SDs",
        "seconds",
    )
    for data in data_sets(arguments.data):
        features = RealFeatures(data, arguments.least_share)
        widths = "+".join(str(len(table.columns)) for table in features.parties.values())
        for empty in arguments.empty:
            start = time.perf_counter()
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                results = list(pool.map(partial(draw, features, empty, arguments), range(arguments.draws)))
            errors = [result for result in results if isinstance(result, RunError)]
            label = (
                data.name,
                f"{len(features.numeric)} x {widths}",
                f"{empty:.0%}",
                len(results),
                len(errors),
            )
            word = errors[0].report() if errors else ""
            if len(errors) == len(results):
                row(*label, word, "", "", "")
                continue
            intervals = pd.concat([result for result in results if not isinstance(result, RunError)])
            covered = 100 * intervals["covered"]
            coverage = (
                f"{covered.mean():.1f} ± {covered.groupby(intervals['draw'].to_numpy()).mean().sem():.1f}"
            )
            row(
                *label,
                100 * covered.isna().mean(),
                coverage,
                intervals["width"].median(),
                time.perf_counter() - start,
            )


if __name__ == "__main__":
    main()
