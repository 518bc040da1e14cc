"""Joins a study as one site, whose data stay on this machine.

Every site makes the same call with the same study file, from Python, R or the command line. A call waits for
the others. `noise` is this site's own level, in standard deviations of each column, and must be given: at 0
the other sites can reconstruct its columns. The options are those of `alb site`, with underscores.
"""

from typing import TYPE_CHECKING, Unpack

from alb import _frames, _parties
from alb._calls import Saved, Text, call
from alb._fit import Fit, predictions
from alb._frames import Table
from alb._options import Path, SiteOptions, SitePredictOptions

if TYPE_CHECKING:
    from alb._native import _Answer

__all__ = ["check", "fit", "key", "predict"]


def key(identity: Path) -> str:
    """Makes or finds this site's identity in a folder, and returns its public key for the study file."""
    return call("site key", operand=identity)["text"]


def check(data: Table, *, study: Path, identity: Path, noise: float, **options: Unpack[SiteOptions]) -> Text:
    """Matches IDs with the other sites, and shows what a fit would send, without sending any value."""
    return Text(_join("check", data, None, study=study, identity=identity, noise=noise, **options)["text"])


def fit(data: Table, *, study: Path, identity: Path, noise: float, **options: Unpack[SiteOptions]) -> Fit:
    """Fits with the other sites. The result has this site's part of the model."""
    answer = _join("fit", data, None, study=study, identity=identity, noise=noise, **options)
    return Fit(answer, _parties.library({"": data}))


def predict(
    fit: Fit, data: Table, *, study: Path, identity: Path, noise: float, **options: Unpack[SitePredictOptions]
) -> Table:
    """Predicts for this site's individuals, with the blocks that the other sites have of them."""
    answer = _join("predict", data, fit._saved, study=study, identity=identity, noise=noise, **options)
    return predictions(answer, {"": data})


def _join(task: str, data: Table, saved: Saved | None, **options: object) -> "_Answer":
    return call(f"site {task}", [_frames.frame("", data)], options, saved)
