"""Records of varying length: cutting, blocks and places, for all text formats."""

from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from itertools import accumulate, islice
from typing import Any, Self

from mrc_runtime.formats.opening import LONGEST_RECORD, too_long
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.formats.source import Source, Split, Unreadable, in_blocks, shortened
from mrc_runtime.formats.storage import PIECE, Excerpt, Storage

PEEK = 512

Span = tuple[int, bytes]  # a record's offset and its bytes, without the last LF


class TextSource(Source):
    """By default a record is a line, and its key is its index."""

    def __init__(
        self, name: str, storage: Storage, shape: Shape, encoding: str, first: int = 0
    ) -> None:
        self.name, self.shape, self.storage = name, shape, storage
        self._encoding, self._first = encoding, first
        # The last answers, from which the next are near: many bad records cost one pass in all.
        self._last_line = 0, 1
        self._last_found = -1, 0, 0

    @abstractmethod
    def value(self, raw: bytes) -> Any:
        """The mapper's value for one record. A `ValueError` says what is wrong with it."""

    def values(self, data: bytes) -> list[Any] | None:
        """The values of all records in `data`, if there is a quick way to them."""
        return None

    def spans(self, data: bytes, start: int) -> list[Span]:
        """The records in `data`, which was read at `start`."""
        lines = data.removesuffix(b"\n").split(b"\n")
        return list(zip(accumulate([len(line) + 1 for line in lines], initial=start), lines))

    def count(self, data: bytes) -> int:
        return len(self.spans(data, 0))

    def boundary(self, start: int, edge: int, stop: int) -> int:
        """The first place from `edge` on where a record can start. One starts at `start`."""
        at, reach = edge - 1, PEEK
        while at < stop:
            if (found := self.storage.read(at, min(at + reach, stop)).find(b"\n")) >= 0:
                return at + found + 1
            at, reach = at + reach, min(reach * 8, PIECE)
            if at - edge > LONGEST_RECORD:
                raise too_long(self.place(edge - 1))
        return stop

    def place(self, offset: int) -> str:
        known, line = self._last_line
        between = self.storage.pieces(min(known, offset), max(known, offset))
        line += sum(piece.count(b"\n") for piece in between) * (1 if offset > known else -1)
        self._last_line = offset, line
        return f"{self.name}, line {line}"

    def whole(self) -> Split:
        return Split(self, self._first, self.storage.size, 0)

    def excerpt(self, split: Split) -> Self:
        self.place(split.start)  # so that the copy counts lines from there
        part = copy(self)
        part.storage = Excerpt(self.storage, split.start, split.stop)
        return part

    def read_into(self, buffer: memoryview, start: int) -> None:
        self.storage.read_into(buffer, start)

    def cut(self, split: Split, size: int, keyed: bool) -> Iterator[Split]:
        _, start, stop, key = split
        block = self.shape.block
        while start < stop:
            edge = (start // size + 1) * size
            end = self.boundary(start, edge, stop) if edge < stop else stop
            count = 0
            if (keyed or block) and end < stop:
                count = sum(self.count(data) for _, data in self.chunks(start, end))
                if block and (lacking := -count % block):
                    end, count = self.advance(end, lacking, stop), count + lacking
            yield Split(self, start, end, key)
            start, key = end, key + count

    def scan(self, split: Split) -> Iterator[tuple[Any, Any]]:
        return in_blocks(self.single_records(split), self.shape.block)

    def single_records(self, split: Split) -> Iterator[tuple[Any, Any]]:
        key = split.key
        for start, data in self.chunks(split.start, split.stop):
            values = self.read_values(data, start)
            yield from enumerate(values, key)
            key += len(values)

    def read_values(self, data: bytes, start: int) -> list[Any]:
        try:
            if (values := self.values(data)) is not None:
                return values
        except ValueError:
            pass
        return [self._checked(raw) for _, raw in self.spans(data, start)]

    def describe(self, split: Split, ordinal: int) -> tuple[str, str]:
        start, data = self.find(split, ordinal)
        spans = self.spans(data, start)
        values = [self._checked(raw) for _, raw in spans]
        for (offset, raw), value in zip(spans, values):
            if type(value) is Unreadable:
                return self.place(offset), shortened(_legible(raw))
        return self.place(start), shortened(values if self.shape.block else values[0])

    def raw(self, split: Split, ordinal: int) -> bytes:
        start, data = self.find(split, ordinal)
        return b"".join(raw + b"\n" for _, raw in self.spans(data, start))

    def chunks(self, start: int, stop: int, reach: int = PIECE) -> Iterator[tuple[int, bytes]]:
        """Whole records, a bounded number of bytes at a time."""
        while start < stop:
            end = self.boundary(start, start + reach, stop) if start + reach < stop else stop
            yield start, self.storage.read(start, end)
            start, reach = end, min(reach * 4, PIECE)

    def advance(self, start: int, records: int, stop: int) -> int:
        """Where the record starts that comes after so many others, or `stop`."""
        chunks = self.chunks(start, stop, PEEK)
        offsets = (offset for at, data in chunks for offset, _ in self.spans(data, at))
        return next(islice(offsets, records, None), stop)

    def find(self, split: Split, ordinal: int) -> tuple[int, bytes]:
        """The offset and the bytes of one record, or of one block."""
        block = self.shape.block or 1
        origin, passed, start = self._last_found
        if origin != split.start or passed > ordinal:
            passed, start = 0, split.start
        start = self.advance(start, (ordinal - passed) * block, split.stop)
        self._last_found = split.start, ordinal, start
        return start, self.storage.read(start, self.advance(start, block, split.stop))

    def _checked(self, raw: bytes) -> Any:
        try:
            return self.value(raw)
        except UnicodeDecodeError:
            return Unreadable(undecodable(self._encoding))
        except ValueError as error:
            return Unreadable(str(error))


def undecodable(encoding: str) -> str:
    return (
        f"the text is not valid {encoding.upper()}; "
        "name its encoding with --encoding (such as cp1252 or utf-16)"
    )


def _legible(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        return raw[max(error.start - 60, 0) : error.start + 20]
