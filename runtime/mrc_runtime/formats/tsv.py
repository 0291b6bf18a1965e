"""The default output: a line a pair, in tab-separated columns."""

from collections.abc import Iterable, Iterator
from typing import Any

from mrc_runtime.errors import DataError
from mrc_runtime.program.calls import Pair

_NUMBERS = frozenset({int, float, bool})


def tsv_bytes(pairs: Iterable[Pair]) -> bytes:
    lines = []
    for key, value in pairs:
        if type(key) is str and type(value) is int and value.bit_length() < 64:
            lines.append(f"{_escaped(key)}\t{value}\n")
        else:
            lines.append("\t".join([_column(cell) for cell in cells(key, value)]) + "\n")
    # A lone surrogate has no UTF-8. Its escape is unambiguous, as backslashes are doubled.
    return "".join(lines).encode(errors="backslashreplace")


def cells(key: Any, value: Any) -> list[Any]:
    """A pair's columns: tuples are spread, and a None key or value is left out."""
    row: list[Any] = []
    for part in key, value:
        if isinstance(part, tuple):
            row += _spread(part)
        elif part is not None:
            row.append(part)
    return row


def text_of(cell: Any) -> str:
    """What `str` gives, for integers of any length too."""
    try:
        return str(cell)
    except Exception as error:
        if type(cell) is int:
            from decimal import Decimal

            return str(Decimal(cell))
        raise DataError(f"cannot write a {type(cell).__name__} as text: {error}") from None


def _spread(items: tuple[Any, ...]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, tuple):
            yield from _spread(item)
        else:
            yield item


def _column(cell: Any) -> str:
    if type(cell) in _NUMBERS:
        return text_of(cell)
    return "" if cell is None else _escaped(text_of(cell))


def _escaped(text: str) -> str:
    if text.isalnum():
        return text
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")
