"""Calls the library, and raises its warnings and errors as Python's."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alb import _native
from alb._frames import Frame

if TYPE_CHECKING:
    from alb._native import _Answer

# A fit's files by name, and the folder of its noise keys.
Saved = tuple[dict[str, bytes], str | None]


class Error(Exception):
    """A call ended without a result."""


class InputError(Error, ValueError):
    """The data or the options were refused."""


class DataWarning(UserWarning):
    """Something in the data may have made the result wrong."""


class Text(str):
    """Text that shows as it prints."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def call(
    command: str,
    frames: Sequence[Frame] = (),
    options: Mapping[str, object] | None = None,
    saved: Saved | None = None,
    operand: str | os.PathLike[str] = "",
) -> "_Answer":
    answer = _native.run(
        command,
        [(frame.name, frame.rows, frame.columns) for frame in frames],
        {name: _plain(value) for name, value in (options or {}).items() if value is not None},
        saved or ({}, None),
        os.fspath(operand),
        _say,
        sys.stderr is sys.__stderr__ and os.isatty(2),
    )
    for warning in answer["warnings"]:
        warnings.warn(warning, DataWarning, stacklevel=_callers_level())
    if "failure" in answer:
        is_input, message = answer["failure"]
        raise (InputError if is_input else Error)(message)
    return answer


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _plain(value: Any) -> object:  # noqa: ANN401
    """An option's value in booleans, strings, lists and dictionaries."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    return str(value)


def _callers_level() -> int:
    """The `stacklevel` of the first code outside this package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    return level
