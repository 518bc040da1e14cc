"""Times adelie or hidimstat on the matrix that speed.py pooled: FOLDER CORES BUDGET PEER.

FOLDER has the doubles `x`, by columns, and `y`. It gets `version`, `timings` (threads, wall and CPU seconds
for each run) and, for a lasso, `path` (penalty, intercept and coefficients for each fit).
"""

import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def cv_grpnet(x: Floats, y: Floats, threads: int) -> None:
    import adelie

    adelie.cv_grpnet(x, adelie.glm.gaussian(y), n_threads=threads, min_ratio=0.01, seed=1, progress_bar=False)


def grpnet_path(x: Floats, y: Floats) -> Floats:
    """cv_grpnet leaves out the fit on all rows, so its time does too."""
    import adelie

    fit = adelie.grpnet(x, adelie.glm.gaussian(y), min_ratio=0.01, early_exit=False, progress_bar=False)
    return np.column_stack([fit.lmdas, fit.intercepts, fit.betas.toarray()])


def desparsified_lasso(x: Floats, y: Floats, threads: int) -> None:
    from hidimstat import DesparsifiedLasso

    DesparsifiedLasso(n_jobs=threads, random_state=1).fit(x, y).importance()


def cpu_seconds() -> float:
    """Counts the living children too, since joblib keeps its workers."""
    children = [
        child
        for task in Path("/proc/self/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    ticks = [Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:13] for child in children]
    return time.process_time() + sum(int(user) + int(system) for user, system in ticks) / 100


def main() -> None:
    folder, cores, budget, peer = Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), sys.argv[4]
    y = np.fromfile(folder / "y")
    x = np.fromfile(folder / "x").reshape(-1, len(y)).T
    job: Callable[[Floats, Floats, int], None] = {"adelie": cv_grpnet, "hidimstat": desparsified_lasso}[peer]
    timings = []
    for threads in sorted({1, cores}):
        job(x[:, :5], y, threads)  # loads the code and starts the workers
        begun = time.perf_counter()
        for _ in range(9):
            wall, cpu = time.perf_counter(), cpu_seconds()
            job(x, y, threads)
            timings.append((threads, time.perf_counter() - wall, cpu_seconds() - cpu))
            if time.perf_counter() - begun >= budget:
                break
    np.array(timings).tofile(folder / "timings")
    if peer == "adelie":
        grpnet_path(x, y).tofile(folder / "path")
    (folder / "version").write_text(version(peer))


if __name__ == "__main__":
    main()
