"""Time and peak memory of the default fit on very large studies, and how both grow with rows and features.

With `alb`, memory is the whole process against all parties' allowances. With `alb-mpi`, it is the largest
rank against the least allowance. The tall study needs 3 GB in the folder for temporary files.
"""

import argparse
import json
from functools import partial
from pathlib import Path

from harness import (
    INTERFACES,
    Cost,
    RunError,
    columns,
    fit_command,
    header,
    keep_to_cores,
    median,
    row,
    run,
    scratch,
    simulate,
)

# For each run: its rows, its features, further settings of the `factor` design, and options of the fit.
RUNS = {
    "tall-tenth": (100_000, 300, "", ""),
    "tall": (1_000_000, 300, "", ""),
    "wide-tenth": (1_000, 20_000, "", ""),
    "wide": (1_000, 200_000, "", ""),
    "32-parties": (1_000, 1_600, "--parties 32 --missing-blocks 0.3", ""),
    "intervals": (5_000, 9_000, "", "--infer all"),
}


def memory_of(path: Path, parties: int, intervals: bool) -> tuple[int, float]:
    """The bytes of a party's block as doubles, and what it may take in all beyond the program itself."""
    with path.open("rb") as file:
        rows = sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b"")) - 1
    block, problems = 8 * rows * len(columns(path)), 80 if intervals else 15
    return block, 1.5 * block + rows * (300 + problems * (16 + 16 * parties))


def program_bytes(folder: Path, parties: int, interface: str) -> int:
    """The peak memory of a fit of next to nothing."""
    files = simulate(folder, f"factor --rows 100 --features {parties} --parties {parties}")
    return run(*fit_command(files, folder / "out", interface=interface)).peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--shrink", type=int, default=1, help="divides rows and features, down to 300 each")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--budget", type=float, default=90, help="seconds within which a timing is repeated")
    arguments = parser.parse_args()

    keep_to_cores(arguments.cores)
    costs: dict[tuple[str, str], Cost] = {}
    header(
        "run",
        "size",
        "through",
        "wall s",
        "CPU s",
        "peak MB",
        "blocks MB",
        "allowed MB",
        "sweeps",
        "MB in sweeps",
    )
    for name in arguments.runs:
        *size, knobs, options = RUNS[name]
        rows, features = (max(count // arguments.shrink, 300) for count in size)
        with scratch() as folder:
            files = simulate(folder, f"factor --rows {rows} --features {features} {knobs}")
            memories = [memory_of(path, len(files), bool(options)) for path in files]
            for interface in arguments.interfaces:
                label = name, f"{rows:,} x {features:,}", interface
                command = fit_command(files, folder / "out", *options.split(), interface=interface)
                try:
                    cost = median(partial(run, *command), arguments.budget)
                except RunError as error:
                    row(*label, error.report(), *[""] * 6)
                    continue
                costs[name, interface] = cost
                block, allowed = (
                    map(sum, zip(*memories, strict=True)) if interface == "alb" else min(memories)
                )
                allowed += program_bytes(folder / interface, len(files), interface)
                summary = json.loads((folder / "out/summary.json").read_text())
                memory = (round(size / 1e6) for size in (cost.peak, block, allowed))
                row(
                    *label,
                    cost.wall,
                    cost.cpu,
                    *memory,
                    summary["sweeps"],
                    round(summary["sweep_bytes"] / 1e6, 1),
                )

    header(
        "ten times as", "through", "times the wall time", "times the CPU time", "times the memory", "target"
    )
    for (name, interface), cost in costs.items():
        if tenth := costs.get((f"{name}-tenth", interface)):
            row(name, interface, cost.wall / tenth.wall, cost.cpu / tenth.cpu, cost.peak / tenth.peak, "≤ 12")


if __name__ == "__main__":
    main()
