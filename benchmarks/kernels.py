"""The batched product X'R on one thread, in GFLOP/s: ALB's kernel against OpenBLAS."""

import statistics
import time

import numpy as np
from harness import header, keep_to_cores, probe, row
from threadpoolctl import threadpool_info, threadpool_limits

SIZES = [(360, 300), (1000, 300)]
BATCHES = [1, 5, 20]


def openblas(rows: int, features: int, vectors: int) -> float:
    """The rate of the faster way round, each the median of many calls."""
    rng = np.random.default_rng(1)
    x, r = rng.normal(size=(features, rows)), rng.normal(size=(vectors, rows))
    medians = []
    for left, right in ((x, r.T), (r, x.T)):
        out, times = left @ right, []
        for _ in range(1001):
            start = time.perf_counter()
            np.matmul(left, right, out=out)
            times.append(time.perf_counter() - start)
        medians.append(statistics.median(times))
    return 2e-9 * rows * features * vectors / min(medians)


def main() -> None:
    keep_to_cores(1)
    blas = threadpool_info()[0]
    header(
        "rows", "features", "vectors", "ALB", f"OpenBLAS {blas['version']} ({blas['architecture']})", "ratio"
    )
    with threadpool_limits(1):
        for rows, features in SIZES:
            for vectors in BATCHES:
                (ours,) = probe("kernels", rows, features, vectors)
                theirs = openblas(rows, features, vectors)
                row(rows, features, vectors, ours, theirs, ours / theirs)


if __name__ == "__main__":
    main()
