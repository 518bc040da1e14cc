"""Time and peak memory of the default fit on very large studies, and how both grow with rows and features.

With `alb`, memory is the whole process against all blocks as doubles. With `alb-mpi`, it is the largest rank
against the largest block. The tall study needs 3 GB in the folder for temporary files.
"""

import argparse
import json
from pathlib import Path

from harness import (
    INTERFACES,
    Cost,
    RunError,
    columns,
    fit_command,
    header,
    keep_to_cores,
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


def block_bytes(path: Path) -> int:
    with path.open("rb") as file:
        lines = sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b""))
    return 8 * (lines - 1) * len(columns(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=["alb"])
    parser.add_argument("--shrink", type=int, default=1, help="divides rows and features, down to 300 each")
    parser.add_argument("--cores", type=int, default=2)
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
        "data MB",
        "peak / data",
        "sweeps",
        "MB in sweeps",
    )
    for name in arguments.runs:
        *size, knobs, options = RUNS[name]
        rows, features = (max(count // arguments.shrink, 300) for count in size)
        with scratch() as folder:
            files = simulate(folder, f"factor --rows {rows} --features {features} {knobs}")
            blocks = [block_bytes(path) for path in files]
            for interface in arguments.interfaces:
                label = name, f"{rows:,} x {features:,}", interface
                try:
                    cost = run(*fit_command(files, folder / "out", *options.split(), interface=interface))
                except RunError as error:
                    row(*label, error.report(), *[""] * 6)
                    continue
                costs[name, interface] = cost
                data = sum(blocks) if interface == "alb" else max(blocks)
                summary = json.loads((folder / "out/summary.json").read_text())
                memory = round(cost.peak / 1e6), round(data / 1e6), cost.peak / data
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
