"""What stands under the data of a CSV file."""

from mrc_runtime.errors import DataError
from mrc_runtime.formats.csv_header import Header
from mrc_runtime.formats.csv_rows import CsvSource
from mrc_runtime.formats.storage import PIECE, Extent, Storage

_TOTALS = frozenset({"total", "totals", "grand total", "sum"})


def without_footer(text: Extent, header: Header, lines: int) -> Extent:
    """The text up to its last so many lines that are not blank."""
    end = text.size
    for _ in range(lines):
        end = _last_line(text, header, end)
    return text.between(0, end)


def refuse_totals(source: CsvSource, header: Header) -> None:
    """A spreadsheet's row of totals would parse, and count everything twice."""
    text = source.storage
    start = _last_line(text, header, text.size)
    line = text.read(start, start + PIECE).split(b"\n")[0]
    try:
        cells = [cell.strip() for cell in source.value(line).values()]
    except ValueError:
        return
    label, above = next(filter(None, cells), ""), header.first_rows[:-1]
    if label.casefold().rstrip(": ") not in _TOTALS or not above:
        return
    columns = zip(cells, zip(*above))
    if any(not cell and all(map(str.strip, column)) for cell, column in columns):
        raise DataError(
            f"{source.place(start)}: the row {label!r} looks like totals, not data; "
            "leave it out with mrc.Csv(footer=1), or keep it with footer=0"
        )


def _last_line(text: Storage, header: Header, end: int) -> int:
    """Where the last line before `end` starts that is not blank."""
    blank, in_line = f"{header.delimiter} \t\r\n".encode(), False
    while end > header.end:
        start = max(end - 4096, header.end)
        piece = text.read(start, end) if in_line else text.read(start, end).rstrip(blank)
        if (found := piece.rfind(b"\n")) >= 0:
            return start + found + 1
        end, in_line = start, bool(piece)
    return header.end
