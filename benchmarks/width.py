"""Wall and CPU seconds of every command, with and without noise, on awkward shapes and on real data."""

import argparse
from itertools import product
from pathlib import Path

from harness import (
    INTERFACES,
    RunError,
    columns,
    data_sets,
    fit_command,
    header,
    keep_to_cores,
    launcher,
    party_files,
    probe,
    row,
    run,
    scratch,
    simulate,
)

# For each shape: its rows, its features, and the rest of its design.
SHAPES = {
    "tall": (50_000, 60, "pairs --features {}"),
    "wide": (400, 15_000, "pairs --features {}"),
    "collinear": (900, 600, "factor --features {} --correlation 0.99"),
    "uneven": (3_000, 800, "pairs --widths {},40,3 --patterns 111=2,110=10,101=1,100=7"),
    "empty-cells": (900, 600, "factor --features {} --empty-cells 0.3"),
}
COMMANDS = ["check", "fit", "predict", "infer"]
OTHER_COMMANDS = [
    "example",
    "simulate factor --rows 5000 --features 9000",
    "study factor --draws 20 --methods auto",
    "study factor --draws 20 --methods auto --noise 0.5",
]
LIBRARY = "library"
MOST_TARGETS = 1000


def measure(name: str, files: list[Path], targets: str, arguments: argparse.Namespace) -> None:
    for interface, noise in product(arguments.interfaces, arguments.noise):
        if interface == LIBRARY:
            paths = [path.resolve() for path in files]
            seconds = dict(zip(COMMANDS, probe("library", noise, targets, *paths), strict=True))
            row(name, interface, noise, *(f"{seconds[command]:.2f}" for command in arguments.commands))
            continue
        with scratch() as folder:
            start, model = launcher(interface, len(files)), folder / "model"
            keys = ["--noise-keys", folder / "keys"] if noise else []
            privacy = ["--noise", noise, *keys] if noise else []
            commands = {
                "check": [*start, "check", *files, "--response", "y"],
                "fit": fit_command(files, model, *privacy, interface=interface),
                "predict": [*start, "predict", model, *files, "--out", folder / "predictions.csv", *keys],
                "infer": fit_command(
                    files, folder / "out", "--infer", targets, *privacy, interface=interface
                ),
            }
            cells = []
            for command in arguments.commands:
                try:
                    cost = run(*commands[command])
                    cells.append(f"{cost.wall:.2f} ({cost.cpu:.2f})")
                except RunError as error:
                    cells.append(error.report())
            row(name, interface, noise, *cells)


def measure_others(arguments: argparse.Namespace) -> None:
    """The commands that read no files. Under MPI each core has a rank."""
    interfaces = [interface for interface in arguments.interfaces if interface != LIBRARY]
    header("command", *interfaces)
    for line in OTHER_COMMANDS:
        cells = []
        for interface in interfaces:
            with scratch() as folder:
                out = [] if line.startswith("study") else ["--out", folder]
                cost = run(*launcher(interface, arguments.cores), *line.split(), *out)
            cells.append(f"{cost.wall:.2f} ({cost.cpu:.2f})")
        row(f"`{line}`", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, help="a data set with the response y, or a folder of them"
    )
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument(
        "--commands", nargs="+", choices=COMMANDS, default=COMMANDS, help="predict follows fit"
    )
    parser.add_argument(
        "--interfaces", nargs="+", choices=[*INTERFACES, LIBRARY], default=[*INTERFACES, LIBRARY]
    )
    parser.add_argument("--noise", nargs="+", type=float, default=[0, 0.5])
    parser.add_argument("--shrink", type=int, default=1, help="divides the shapes' rows and features")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()

    keep_to_cores(arguments.cores)
    print(
        f"Wall (CPU) seconds. Intervals are for all features, or about {MOST_TARGETS} where there are more."
    )
    header("data", "through", "noise", *arguments.commands)
    for folder in data_sets(arguments.data) if arguments.data else []:
        measure(folder.name, party_files(folder), "all", arguments)
    for shape in arguments.shapes:
        rows, width, design = SHAPES[shape]
        rows, width = max(rows // arguments.shrink, 400), max(width // arguments.shrink, 30)
        with scratch() as folder:
            files = simulate(folder, f"{design.format(width)} --rows {rows}")
            features = [name for path in files for name in columns(path)]
            step = len(features) // MOST_TARGETS
            targets = ",".join(features[::step]) if step > 1 else "all"
            measure(f"{shape}, {rows:,} x {len(features):,}", files, targets, arguments)
    measure_others(arguments)


if __name__ == "__main__":
    main()
