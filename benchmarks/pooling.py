"""Pools the parties' files, as the peers need them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd


def read_parties(files: Sequence[Path]) -> tuple[dict[str, pd.DataFrame], pd.Series]:
    """The features of each party that has any, indexed by the first column, and the known responses `y`."""
    tables = {
        path.stem: pd.read_csv(path, index_col=0, converters={0: str}).rename_axis("id") for path in files
    }
    responses = pd.concat([table.pop("y") for table in tables.values() if "y" in table])
    parties = {party: table.copy() for party, table in tables.items() if len(table.columns)}
    return parties, responses.dropna().groupby("id").first()


def pooled(parties: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One matrix, with an indicator for each category of a text column, and NaN wherever nothing is known."""
    blocks = []
    for party, table in parties.items():
        numeric = table.select_dtypes("number")
        blocks.append(numeric.add_prefix(f"{party}:"))
        for name in table.columns.difference(numeric.columns):
            blocks.append(pd.get_dummies(table[name].dropna(), prefix=f"{party}:{name}", dtype=float))
    return pd.concat(blocks, axis=1).astype(float)
