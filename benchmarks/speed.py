"""Times ALB, as a whole process from CSV files, against peers that have the pooled matrix in memory.

Each peer runs on one thread and on all cores, and its faster setting counts.
"""

import argparse
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from harness import (
    HERE,
    RSCRIPT,
    Cost,
    RunError,
    fit_command,
    header,
    keep_to_cores,
    median,
    row,
    run,
    scratch,
    simulate,
)
from pooling import pooled, read_parties

PEERS = ["glmnet", "adelie", "hidimstat"]
LASSOS = ["glmnet", "adelie"]
# For each job: its description, the sizes it runs at, and its target.
JOBS = {
    "same-penalties": ("`mean-fill`, the peer's penalties and accuracy", ["small", "large"], "≥ 2"),
    "mean-fill": ("tuned `mean-fill`", ["small", "large"], "≥ 1"),
    "discom": ("tuned `discom`", ["small"], "≥ 1"),
    "infer": ("`--infer all`", ["small"], "≥ 30"),
    "mpi": ("`alb-mpi`, start-up aside", ["large"], "≥ 1/1.15"),
    "two-cores": ("two parties on two cores", ["large"], "≥ 1.7"),
}


@dataclass
class Rival:
    name: str
    cost: Cost
    # The largest violation of the optimality conditions on its path, over the response's spread.
    accuracy: float | None = None


NOBODY = Rival("not run", Cost(np.nan, np.nan))


class Contest:
    """One simulated study. Whatever several jobs share is measured once."""

    def __init__(self, folder: Path, size: str, cores: list[int], arguments: argparse.Namespace) -> None:
        self.folder, self.cores, self.budget, self.peers = folder, cores, arguments.budget, arguments.peers
        self.design = "factor --rows {} --features {}".format(*size.split("x"))
        self.files = simulate(folder / "study", self.design)
        self.rivals: dict[str, Rival] = {}
        self.ours = cache(self.measure_ours)

    def time(self, *command: object) -> Cost:
        return median(lambda: run(*command), self.budget)

    def measure_ours(self, options: str) -> Cost:
        return self.time(*fit_command(self.files, self.folder / "out", *options.split()))

    def pool(self) -> None:
        parties, response = read_parties(self.files)
        table = pooled(parties).loc[response.index]
        ((table - table.mean()) / table.std(ddof=0)).fillna(0).to_numpy().T.copy().tofile(self.folder / "x")
        response.to_numpy().tofile(self.folder / "y")

    def accuracy(self) -> tuple[float, int]:
        y = np.fromfile(self.folder / "y")
        columns = np.fromfile(self.folder / "x").reshape(-1, len(y))
        path = np.fromfile(self.folder / "path").reshape(-1, len(columns) + 2)
        penalty, intercept, coefficients = path[:, :1], path[:, 1:2], path[:, 2:]
        score = (y - intercept - coefficients @ columns) @ columns.T / len(y)
        violation = np.where(
            coefficients == 0, abs(score) - penalty, abs(score - penalty * np.sign(coefficients))
        )
        return float(violation.max() / y.std()), len(path)

    def measure_peer(self, peer: str) -> Rival:
        if not (self.folder / "y").exists():
            self.pool()
        program = (
            [RSCRIPT, HERE / "time_glmnet.R"]
            if peer == "glmnet"
            else [sys.executable, HERE / "time_python_peers.py"]
        )
        run(*program, self.folder, len(self.cores), self.budget, peer)
        timings = np.fromfile(self.folder / "timings").reshape(-1, 3)
        medians = [np.median(timings[timings[:, 0] == threads], axis=0) for threads in set(timings[:, 0])]
        threads, wall, cpu = min(medians, key=lambda timing: timing[1])
        version = (self.folder / "version").read_text().strip()
        name = f"{peer} {version}, {threads:.0f} of {len(self.cores)} cores"
        if peer not in LASSOS:
            return Rival(name, Cost(wall, cpu))
        accuracy, penalties = self.accuracy()
        return Rival(
            name + ("" if penalties == 100 else f", {penalties} penalties"), Cost(wall, cpu), accuracy
        )

    def fastest(self, *peers: str) -> Rival:
        for peer in peers:
            if peer in self.peers and peer not in self.rivals:
                self.rivals[peer] = self.measure_peer(peer)
        measured = [self.rivals[peer] for peer in peers if peer in self.rivals]
        return min(measured, key=lambda rival: rival.cost.wall, default=NOBODY)

    def under_mpi(self) -> tuple[Cost, Rival]:
        tiny = simulate(self.folder / "tiny", "factor --rows 100 --features 3")
        fixed = ["--estimator", "mean-fill", "--lambda", 1]
        start = self.time(*fit_command(tiny, self.folder / "out", *fixed, interface="alb-mpi"))
        whole = self.time(*fit_command(self.files, self.folder / "out", interface="alb-mpi"))
        rival = Rival(f"`alb` (start-up took {start.wall:.2f} s)", self.ours(""))
        return Cost(whole.wall - start.wall, whole.cpu - start.cpu), rival

    def on_two_cores(self) -> tuple[Cost, Rival]:
        command = fit_command(
            simulate(self.folder / "two", f"{self.design} --parties 2"), self.folder / "out"
        )
        one, two = (self.time("taskset", "-c", ",".join(map(str, self.cores[:n])), *command) for n in (1, 2))
        return two, Rival("one core", one)

    def hold(self, job: str) -> tuple[Cost, Rival]:
        match job:
            case "same-penalties":
                rival = self.fastest(*LASSOS)
                tolerance = f"--tol {min(rival.accuracy, 0.01)}" if rival.accuracy else ""
                return self.ours(
                    f"--estimator mean-fill --penalties 100 --penalty-ratio 0.01 {tolerance}"
                ), rival
            case "mean-fill" | "discom":
                return self.ours(f"--estimator {job}"), self.fastest("glmnet")
            case "infer":
                return self.ours("--infer all"), self.fastest("hidimstat")
            case "mpi":
                return self.under_mpi()
            case _:
                return self.on_two_cores()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=PEERS, help="name none to time ALB alone"
    )
    parser.add_argument("--small", default="510x900", metavar="NxP")
    parser.add_argument("--large", default="5000x9000", metavar="NxP")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--budget", type=float, default=10, help="seconds within which a timing is repeated")
    arguments = parser.parse_args()

    cores, rivals = keep_to_cores(arguments.cores), []
    header("job", "size", "wall s", "CPU s", "against", "its wall s", "its CPU s", "speed-up", "target")
    for scale in arguments.sizes:
        size = getattr(arguments, scale)
        with scratch() as folder:
            contest = Contest(folder, size, cores, arguments)
            for job in (job for job in arguments.jobs if scale in JOBS[job][1]):
                description, _, target = JOBS[job]
                try:
                    ours, rival = contest.hold(job)
                except RunError as error:
                    row(description, size, error.report(), *[""] * 5, target)
                    continue
                theirs = rival.cost
                row(
                    description,
                    size,
                    ours.wall,
                    ours.cpu,
                    rival.name,
                    theirs.wall,
                    theirs.cpu,
                    theirs.wall / ours.wall,
                    target,
                )
            rivals += [(size, rival) for rival in contest.rivals.values()]
    if rivals:
        header("peer", "size", "wall s", "CPU s", "largest violation of optimality")
    for size, rival in rivals:
        row(rival.name, size, rival.cost.wall, rival.cost.cpu, rival.accuracy or "")


if __name__ == "__main__":
    main()
