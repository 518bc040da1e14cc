"""Fits from data frames in Python and R against `alb fit` from CSV files: the same numbers, time and memory.

Both packages must be installed. Without DATA it fits simulated designs. R's `read.csv` can be off in the last
bit of a number with many digits, and then so are its results.
"""

import argparse
import filecmp
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from harness import ALB, HERE, RSCRIPT, data_sets, header, party_files, row, run, scratch, simulate

DESIGNS = ["factor", "factor --rows 3000 --features 3000", "factor --rows 50000 --features 60"]
MEGABYTE = 1e6


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def fit_in_python(out: str, response: str, event: str, infer: str, *files: str) -> None:
    """Prints the CPU seconds of a fit, the memory that it adds, and the bytes of its cells."""
    import pandas as pd

    import alb

    warnings.simplefilter("ignore", alb.DataWarning)
    frames = {Path(file).stem: pd.read_csv(file) for file in files}
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident("VmRSS"), time.process_time()
    fit = alb.fit(frames, response, event=event or None, infer=infer or None, quiet=True)
    print(time.process_time() - start, resident("VmHWM") - before, sum(8 * f.size for f in frames.values()))
    fit.save(out)


def jobs(data: list[Path], folder: Path) -> Iterator[tuple[str, list[Path], str, str]]:
    """Each fit's name, files, response and event."""
    for design in [] if data else DESIGNS:
        yield design, simulate(folder / design, design), "y", ""
    for source in [source for path in data for source in data_sets(path)]:
        blocks = [file for file in party_files(source) if file.stem != "response"]
        for outcome in [*source.glob("response.csv"), *sorted(source.glob("outcomes/*.csv"))]:
            is_timed = "event" in outcome.read_text().partition("\n")[0]
            names = ("time", "event") if is_timed else ("y", "")
            yield f"{source.name}, {outcome.stem}", [*blocks, outcome], *names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, metavar="DATA")
    parser.add_argument("--infer", default="", help="the features that get intervals")
    parser.add_argument("--repeats", type=int, default=3, help="the runs of which the quickest counts")
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        fit_in_python(*arguments.child)
        return
    languages = {"Python": [sys.executable, __file__, "--child"], "R": [RSCRIPT, str(HERE / "frames.R")]}
    repeats = range(arguments.repeats)
    header("fit", "from", "same bits", "CPU, s", "cells, MB", "memory added, MB")
    with scratch() as folder:
        for name, files, response, event in jobs(arguments.data, folder):
            flags = [f"--event={event}"] * bool(event) + [f"--infer={arguments.infer}"] * bool(
                arguments.infer
            )
            command = [ALB, "fit", *files, "--response", response, *flags, "--out", folder / "CSV"]
            cost = min((run(*command) for _ in repeats), key=lambda cost: cost.cpu)
            row(name, "CSV", "", cost.cpu, "", cost.peak / MEGABYTE)
            for language, program in languages.items():
                words = [*program, str(folder / language), response, event, arguments.infer, *map(str, files)]
                cpu, added, cells = min(
                    [*map(float, subprocess.check_output(words).split())] for _ in repeats
                )
                tables = [folder / source / "coefficients.csv" for source in ("CSV", language)]
                same = filecmp.cmp(tables[0], tables[1], shallow=False)
                row(name, language, "yes" if same else "NO", cpu, cells / MEGABYTE, added / MEGABYTE)


if __name__ == "__main__":
    main()
