"""The options' types, for editors and type checkers. The library parses them, and knows their defaults."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

Path = str | PathLike[str]
Cell = str | float | bool
# One name or several, or those of each party.
Names = str | Sequence[str] | Mapping[str, str | Sequence[str]]
# Columns by name, pattern or position.
Columns = str | int | slice | Sequence[str | int]
# One value or several, or those of each column.
Cells = Cell | Sequence[Cell] | Mapping[str, Cell | Sequence[Cell]]


class CommonOptions(TypedDict, total=False):
    id: str | Mapping[str, str] | None
    missing: Cells | None
    not_missing: Cells | None
    decimal: Literal["point", "comma"] | None
    noise_keys: Path | None
    further_release: bool
    quiet: bool
    threads: int | None
    timeout: float | None


class ColumnOptions(TypedDict, total=False):
    exclude: Names | None
    categorical: Names | None
    numeric: Names | None
    reference: Mapping[str, Cell] | None
    exact_events: bool


class MatchingOptions(TypedDict, total=False):
    row_ids: bool
    loose_ids: bool


class ForecastOptions(TypedDict, total=False):
    at: float | Sequence[float] | None
    interval: bool


class FitOptions(CommonOptions, ColumnOptions, MatchingOptions, total=False):
    family: Literal["gaussian", "binomial", "cox"] | None
    event_value: Cell | None
    blocks: Mapping[str, Columns] | None
    infer: Names | bool | None
    adjust: Names | None
    test: str | Sequence[str | Sequence[str]] | None
    confidence: float | None
    estimator: Literal["auto", "refined", "discom", "mean-fill", "complete-case"] | None
    lambda_: float | None
    alpha1: float | None
    alpha2: float | None
    penalties: int | None
    penalty_ratio: float | None
    folds: int | None
    tol: float | None
    seed: int | None
    noise: float | Mapping[str, float] | None
    exact_within: bool


class PredictOptions(CommonOptions, MatchingOptions, ForecastOptions, total=False):
    pass


class SiteOptions(CommonOptions, ColumnOptions, total=False):
    records: Path | None
    wait: float | None
    listen: str | None
    proxy: str | None


class SitePredictOptions(SiteOptions, ForecastOptions, total=False):
    pass
