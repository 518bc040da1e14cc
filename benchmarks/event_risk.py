"""Excess risk of the default logistic and Cox fits under seven rules for holders, against cv.glmnet.

glmnet has the pooled data, with absent blocks at their means. The risk is the variance of the error in the
linear predictor, for an individual with every block. The features' covariance comes from a large sample.
"""

import argparse
from functools import partial
from pathlib import Path

import cache
import numpy as np
import pandas as pd
from events import EVENTS, fit_command, pool
from fits import attempt_all, read_coefficients
from harness import ALB, HERE, RSCRIPT, header, party_files, row, run, scratch
from pooling import pooled, read_parties

RULES = ["random", "by-feature", "by-response", "extremes", "in-stages", "random-pairs", "pairs-by-response"]
SAMPLE = 40_000


def covariance(rule: str) -> pd.DataFrame:
    """Of the features, which do not depend on the family. The rule must hold individuals at random."""
    with scratch() as folder:
        run(ALB, "simulate", rule, "--rows", SAMPLE, "--seed", 0, "--out", folder)
        x = pooled(read_parties(party_files(folder))[0])
    return x.cov()


def glmnet_fit(family: str, files: list[Path], folder: Path) -> pd.DataFrame:
    features = pool(family, files, folder)
    run(RSCRIPT, HERE / "events_glmnet.R", folder, family, "coefficients")
    return pd.read_csv(folder / "glmnet.csv").assign(feature=features)


def draw(family: str, rule: str, sigma: pd.DataFrame, seed: int) -> list[float]:
    """The excess risks of ALB and of glmnet."""
    with scratch() as folder:
        run(ALB, "simulate", rule, "--family", family, "--seed", seed, "--out", folder / "study")
        files = party_files(folder / "study")
        run(*fit_command(family, files, folder / "out", "--threads", 1))
        ours, truth = (read_coefficients(folder / name) for name in ("out", "study/truth"))
        entry = cache.entry("glmnet-events", family, *files)
        theirs = cache.cached(entry, partial(glmnet_fit, family, files, folder)).set_index("feature")
    errors = [(fit["coefficient"] - truth["coefficient"])[sigma.columns].to_numpy() for fit in (ours, theirs)]
    return [float(error @ sigma.to_numpy() @ error) for error in errors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--families", nargs="+", choices=EVENTS, default=EVENTS)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    # All rules share one law of the features.
    sigma = cache.cached(cache.entry("covariance", RULES[0], SAMPLE), partial(covariance, RULES[0]))
    seeds = [arguments.seed << 20 | index for index in range(arguments.draws)]
    header("family", "rule", "draws", "ALB", "cv.glmnet", "ratio")
    for family in arguments.families:
        ratios = []
        for rule in arguments.rules:
            risks, count = attempt_all(partial(draw, family, rule, sigma), seeds)
            ours, theirs = np.mean(risks, axis=0) if risks else (np.nan, np.nan)
            ratios.append(ours / theirs)
            row(family, rule, count, ours, theirs, ratios[-1])
        row(family, "geometric mean", "", "", "", float(np.exp(np.mean(np.log(ratios)))))


if __name__ == "__main__":
    main()
