from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict

__version__: str

class _Answer(TypedDict):
    warnings: list[str]
    # Whether the input was at fault, and the message. The other entries are then absent.
    failure: NotRequired[tuple[bool, str]]
    saved: tuple[dict[str, bytes], str | None]
    # Numbers come as the bytes of doubles.
    tables: dict[str, dict[str, bytearray | list[str | None]]]
    # In JSON.
    details: str
    text: str
    notes: list[str]

def run(
    command: str,
    frames: Sequence[tuple[str, int, Sequence[tuple[str, Any]]]],
    options: dict[str, Any],
    saved: tuple[dict[str, bytes], str | None],
    operand: str,
    say: Callable[[str], object],
    terminal: bool,
) -> _Answer: ...
def option_names(command: str) -> list[str]: ...
def main(words: Sequence[str]) -> int: ...
