"""Hands a study of any family to ALB and to the peers."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from harness import ALB
from pooling import pooled, read_table

EVENTS = ["binomial", "cox"]
COLUMNS = {"gaussian": ["y"], "binomial": ["y"], "cox": ["time", "event"]}
RESPONSE_FLAGS = {
    "gaussian": ["--response", "y"],
    "binomial": ["--response", "y", "--family", "binomial"],
    "cox": ["--response", "time", "--event", "event", "--family", "cox"],
}


def fit_command(family: str, files: Sequence[Path], out: Path, *options: object) -> list[object]:
    return [ALB, "fit", *files, *RESPONSE_FLAGS[family], "--out", out, *options]


def pool(family: str, files: Sequence[Path], folder: Path) -> pd.Index:
    """Writes the mean-filled doubles `x`, by columns, and the outcomes, rows.csv. Returns the features."""
    tables = {path.stem: read_table(path) for path in files}
    columns = COLUMNS[family]
    outcome = pd.concat(table[columns] for table in tables.values() if columns[0] in table).dropna()
    outcome = outcome.groupby("id").first()
    features = {party: table.drop(columns=columns, errors="ignore") for party, table in tables.items()}
    x = pooled({party: table for party, table in features.items() if len(table.columns)})
    x = x.reindex(outcome.index)
    x.fillna(x.mean()).fillna(0).to_numpy().T.copy().tofile(folder / "x")
    outcome.to_csv(folder / "rows.csv", index=False)
    return x.columns
