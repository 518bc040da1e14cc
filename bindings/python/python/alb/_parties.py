"""The data of a call, as one frame for each party."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from alb import _frames
from alb._calls import InputError
from alb._frames import Frame, Table, Vector
from alb._options import Columns


def named(data: Table) -> Mapping[str, Table]:
    """The library names a lone frame."""
    if isinstance(data, list | tuple):
        raise TypeError("the parties need names: give their frames in a dictionary")
    return data if isinstance(data, Mapping) else {"": data}


def library(parties: Mapping[str, Table]) -> str:
    """Results come as polars frames if all data did."""
    kinds = ("DataFrame", "LazyFrame")
    from_polars = [any(_frames.is_from("polars", data, kind) for kind in kinds) for data in parties.values()]
    return "polars" if from_polars and all(from_polars) else "pandas"


def frames(parties: Mapping[str, Table], options: dict[str, Any]) -> list[Frame]:
    """Also sets the options that follow from the data, and moves a response's values to a frame."""
    found = [_frames.frame(str(name), data) for name, data in parties.items()]
    if found and all(frame.is_bare for frame in found) and options.get("id") is None:
        options.setdefault("row_ids", True)
    if options.get("row_ids") and options.get("id") is None and len({frame.rows for frame in found}) > 1:
        rows = ", ".join(f"'{frame.name}' has {frame.rows}" for frame in found)
        raise InputError(f"rows are matched by position, but {rows}. Give an absent individual a row of NaN")
    if len(found) == 1 and found[0].is_bare and isinstance(blocks := options.get("blocks"), Mapping):
        names = [name for name, _ in found[0].columns]
        options["blocks"] = {block: column_names(columns, names) for block, columns in blocks.items()}
    outcome = {
        role: values
        for role in ("response", "event")
        if (values := options.get(role)) is not None and not isinstance(values, str | int)
    }
    if outcome and (len(found) == 1 or (found and options.get("row_ids"))):
        _check_alignment(next(iter(parties.values())), outcome)
        _append(found[0], outcome, options)
    elif outcome:
        raise InputError(
            "with several frames, `response` and `event` must name columns, so that each value has an ID"
        )
    return found


def column_names(columns: Columns | None, names: Sequence[str]) -> list[str]:
    """Columns that are given by name or by position, all by name."""
    if columns is None or isinstance(columns, slice):
        return [] if columns is None else list(names[columns])
    several = [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else columns
    try:
        return [name if isinstance(name, str) else names[name] for name in several]
    except IndexError:
        raise InputError(f"there are {len(names)} columns, so {columns} is out of range") from None


def _check_alignment(data: Table, outcome: Mapping[str, Vector]) -> None:
    for role, values in outcome.items():
        both = _frames.is_from("pandas", data) and _frames.is_from("pandas", values, "Series")
        if both and not data.index.equals(values.index):
            raise InputError(f"`{role}` has another index than the frame. Align the two, or pass an array")


def _append(frame: Frame, outcome: Mapping[str, Vector], options: dict[str, Any]) -> None:
    for role, values in outcome.items():
        if len(values) != frame.rows:
            raise InputError(f"`{role}` has {len(values)} values, and the data have {frame.rows} rows")
        name = own if isinstance(own := getattr(values, "name", None), str) and own else role
        if any(name == other for other, _ in frame.columns):
            raise InputError(f"the data have a column '{name}' already. Name it with `{role}`, or drop it")
        frame.columns.append((name, _frames.column(values)))
        options[role] = name
