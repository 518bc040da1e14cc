"""Draws the paper's experiment from the file that `alb study --paper --csv FILE` wrote.

Bars are two standard errors.
"""

import argparse
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

# Colours that stay apart for colour-blind readers, and markers for print. `discom` has no line of its own:
# its fit is that of `published`, and its intervals are those of `auto`.
METHODS = {
    "auto": ("auto, with cross-fitted intervals", "#0072B2", "o"),
    "published": ("discom, with the published intervals", "#D55E00", "v"),
    "complete-case": ("complete-case lasso", "#009E73", "^"),
    "full-data": ("lasso with no block missing", "#777777", "x"),
}
PANELS = {
    "excess_risk": "Mean excess risk",
    "active": "Coverage of active features (%)",
    "width": "Median width",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draws", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()

    draws = pd.read_csv(arguments.draws)
    draws["complete"] = draws["design"].str.extract(r"(\d+)% complete", expand=False).astype(int)
    draws["active"] *= 100
    mpl.rcParams.update(
        {"svg.hashsalt": "alb", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    )
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True)
    for panel, (measure, title) in zip(panels, PANELS.items(), strict=True):
        for method, (label, colour, marker) in METHODS.items():
            groups = draws[draws["method"] == method].dropna(subset=measure).groupby("complete")[measure]
            if groups.ngroups:
                centre, bar = groups.mean(), 2 * groups.sem()
                panel.errorbar(
                    centre.index, centre, bar, label=label, color=colour, marker=marker, markersize=4
                )
        panel.set(title=title, xlabel="Complete cases (% of individuals)", xticks=draws["complete"].unique())
    risk, coverage, width = panels
    risk.set_yscale("log")
    risk.yaxis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5)))
    risk.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    risk.invert_xaxis()
    coverage.axhline(95, color="black", linewidth=0.6, linestyle=":")
    coverage.set_ylim(top=100.5)
    width.set_ylim(bottom=0)
    figure.legend(
        *risk.get_legend_handles_labels(), loc="outside lower center", ncols=len(METHODS), frameon=False
    )
    figure.savefig(arguments.svg, metadata={"Date": None})


if __name__ == "__main__":
    main()
