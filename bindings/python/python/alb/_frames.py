"""Data frames and arrays as the columns that the library reads, and its tables as data frames.

A column is handed over as one of these:

- an array of float64, float32 or int64, which is read where it lies;
- a function that returns one, where that takes a copy, so that only one column is held twice;
- a list of cells, which are read as they print, with None for a missing one;
- categories' names with each row's code, which is negative for a missing one;
- None, for what is neither numbers nor text.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The libraries' own types would make each of them a dependency.
Table: TypeAlias = Any
Vector: TypeAlias = Any
Column: TypeAlias = (
    NDArray[Any] | Callable[[], NDArray[Any]] | list[Any] | tuple[list[str], NDArray[Any]] | None
)

READ_IN_PLACE = frozenset(map(np.dtype, ["float64", "float32", "int64"]))
NO_AND_YES = ["FALSE", "TRUE"]
# Past this, a float drops digits of an ID.
LARGEST_EXACT = 2**53


@dataclass
class Frame:
    name: str
    rows: int
    columns: list[tuple[str, Column]]
    # Whether it is an array, whose rows can only be matched by their positions.
    is_bare: bool = False


def is_from(library: str, value: object, kind: str = "DataFrame") -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def frame(name: str, data: Table) -> Frame:
    """A data frame, an array, or a dictionary of columns."""
    if is_from("pandas", data):
        return Frame(name, len(data), [*labels(data.index, list(data.columns)), *pandas_columns(data)])
    if is_from("polars", data, "LazyFrame"):
        data = data.collect()
    if is_from("polars", data):
        return Frame(name, len(data), [(series.name, _polars(series)) for series in data.iter_columns()])
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        data = {field: data[field] for field in data.dtype.names}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        columns = [(f"x{place}", _numpy(values)) for place, values in enumerate(data.T)]
        return Frame(name, len(data), columns, is_bare=True)
    if isinstance(data, Mapping):
        rows = max(map(len, data.values()), default=0)
        return Frame(name, rows, [(str(key), column(values)) for key, values in data.items()])
    raise TypeError(
        f"'{name or 'data'}' is a {type(data).__name__}, where a pandas or polars DataFrame "
        "or a two-dimensional array is expected"
    )


def column(values: Vector) -> Column:
    """A series, an array or a list."""
    if is_from("polars", values, "Series"):
        return _polars(values)
    if is_from("pandas", values, "Series") or is_from("pandas", values, "Index"):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    elif isinstance(values, list | tuple):
        # NumPy would make text of None and NaN among strings.
        values = np.array(values, dtype=object if any(isinstance(cell, str) for cell in values) else None)
    if np.ndim(values) != 1:
        raise TypeError(f"a column has one dimension, and this {type(values).__name__} has {np.ndim(values)}")
    return _numpy(values) if isinstance(values, np.ndarray) else _extension(values)


def labels(index: Vector, taken: list[Any]) -> list[tuple[str, Column]]:
    """A pandas index as the first columns, as in a file."""
    if index.names == [None] and index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return []
    levels = [(name, level) for level, name in enumerate(index.names) if name is None or name not in taken]
    return [("" if name is None else str(name), column(index.get_level_values(at))) for name, at in levels]


def pandas_columns(data: Table) -> Iterator[tuple[str, Column]]:
    # Making a Series of each column takes longer than reading a short one.
    quick = hasattr(data, "_iter_column_arrays")
    arrays = data._iter_column_arrays() if quick else (series.array for _, series in data.items())
    for name, values in zip(data.columns.tolist(), arrays, strict=True):
        yield str(name), _numpy(values) if isinstance(values, np.ndarray) else _extension(values)


def _numpy(values: NDArray[Any]) -> Column:
    kind = values.dtype.kind
    if isinstance(values, np.ma.MaskedArray):
        return (
            (lambda: np.ma.filled(values.astype(float), np.nan))
            if kind in "fiub"
            else _cells(values.tolist())
        )
    if values.dtype in READ_IN_PLACE and values.flags.aligned:
        return values
    if kind == "b":
        return NO_AND_YES, values.astype(np.int64)
    if kind == "f":
        return lambda: values.astype(np.float32 if values.itemsize <= 4 else np.float64)
    if kind == "i" or (kind == "u" and values.max(initial=0) < LARGEST_EXACT):
        return lambda: values.astype(np.int64)
    if kind in "MmS":
        return [None if cell == "NaT" else cell for cell in values.astype(str).tolist()]
    return _cells(values.tolist()) if kind in "uUTO" else None


def _extension(values: Vector) -> Column:
    """One of pandas' own arrays, which may be backed by Arrow."""
    kind = values.dtype.kind
    if hasattr(values, "categories"):
        return [str(level) for level in values.categories], values.codes.astype(np.int64)
    if kind == "b":
        return NO_AND_YES, np.nan_to_num(values.to_numpy(dtype=float, na_value=np.nan), nan=-1).astype(
            np.int64
        )
    if kind == "f" or (kind in "iu" and _is_exact(values.dropna().to_numpy(dtype=float))):
        single = kind == "f" and getattr(values.dtype, "itemsize", 8) <= 4
        return lambda: values.to_numpy(dtype=np.float32 if single else np.float64, na_value=np.nan)
    return _cells(np.asarray(values.astype(object)).tolist())


def _polars(series: Vector) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype == polars.Boolean:
        return NO_AND_YES, series.cast(polars.Int64).fill_null(-1).to_numpy()
    if dtype in (polars.Categorical, polars.Enum):
        levels = series.drop_nulls().unique().cast(polars.String).to_list()
        codes = series.cast(polars.String).cast(polars.Enum(levels)).to_physical()
        return levels, codes.cast(polars.Int64).fill_null(-1).to_numpy()
    if (
        dtype in (polars.Float64, polars.Float32, polars.Int64)
        and series.n_chunks() == 1
        and not series.has_nulls()
    ):
        return _numpy(series.to_numpy())
    if dtype.is_float() or (
        dtype.is_integer() and _is_exact(series.cast(polars.Float64).drop_nulls().to_numpy())
    ):
        return lambda: series.cast(dtype if dtype == polars.Float32 else polars.Float64).to_numpy()
    return None if dtype.is_nested() else _cells(series.to_list())


def _is_exact(whole_numbers: NDArray[np.float64]) -> bool:
    return bool(np.abs(whole_numbers).max(initial=0) < LARGEST_EXACT)


def _cells(cells: list[Any]) -> Column:
    """NaN and pandas' NA print as the library's words for a missing value, but NaT does not."""
    kinds = set(map(type, cells))
    if any(issubclass(kind, list | tuple | set | dict | bytes | np.ndarray) for kind in kinds):
        return None
    if kinds <= {str, type(None)}:
        return cells
    import pandas

    return [None if pandas.isna(cell) else cell for cell in cells]


def table(columns: Mapping[str, bytearray | list[str | None]], library: str) -> Table:
    """Results as a new data frame of pandas or polars."""
    cells = {
        name: np.frombuffer(cells).copy() if isinstance(cells, bytearray) else cells
        for name, cells in columns.items()
    }
    if library == "polars":
        import polars

        types = {name: polars.String for name, column in cells.items() if isinstance(column, list)}
        return polars.DataFrame(cells, schema_overrides=types, nan_to_null=True)
    import pandas

    return pandas.DataFrame(cells)
