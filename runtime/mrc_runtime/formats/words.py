"""`mrc.Words`: the paper's word records, cut and padded before the job starts."""

import codecs
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, Self

from mrc_runtime.formats.lines import LineSource
from mrc_runtime.formats.opening import LONGEST_RECORD, FileFormat, Opener, too_long
from mrc_runtime.formats.shapes import WORD_CELL, Shape
from mrc_runtime.formats.source import Source, Split
from mrc_runtime.formats.storage import PIECE, Spool, Storage
from mrc_runtime.formats.text import PEEK, Span, TextSource


class Words(FileFormat):
    """The words that `str.split()` finds in a text, under their index."""

    def __init__(self, *, block: int | None = None) -> None:
        super().__init__(block)

    def likely_shapes(self) -> list[Shape]:
        return [Shape("words", block=self.block)]

    def open_file(self, name: str, stream: Any, opener: Opener) -> Source:
        text = opener.text(name, stream, in_lines=False)
        return _WordSource(name, text, self.block, opener.options.encoding, opener.spool)

    def open_values(self, name: str, values: Any, opener: Opener) -> Source:
        from mrc_runtime.formats.values import text_of_lines

        text = text_of_lines(name, values, opener.spool)
        return _WordSource(name, text, self.block, "utf-8", opener.spool)


class _WordSource(TextSource):
    def __init__(
        self, name: str, text: Storage, block: int | None, encoding: str, spool: Spool
    ) -> None:
        self._text = LineSource(name, text, Shape("lines"), encoding)
        # Where each passage begins among the cells and in the text, to find a word's line again.
        self._cell_starts, self._text_starts = [0], [0]
        cells = spool.keep(name, map(self._padded, self._passages()))
        super().__init__(name, cells, Shape("words", block=block), encoding)

    def value(self, raw: bytes) -> str:
        return raw.decode()

    def values(self, data: bytes) -> list[str]:
        return data.decode().split()

    def spans(self, data: bytes, start: int) -> list[Span]:
        words = data.split()
        return list(zip(accumulate([_width(word) for word in words], initial=start), words))

    def count(self, data: bytes) -> int:
        return data[WORD_CELL - 1 :: WORD_CELL].count(b" ")

    def boundary(self, start: int, edge: int, stop: int) -> int:
        at, reach = edge + -edge % WORD_CELL, PEEK
        while at < stop:
            cell_ends = self.storage.read(at - 1, at - 1 + reach)[::WORD_CELL]
            if (found := cell_ends.find(b" ")) >= 0:
                return at + found * WORD_CELL
            at, reach = at + reach, min(reach * 8, PIECE)
        return stop

    def place(self, offset: int) -> str:
        import re

        passage = bisect_right(self._cell_starts, offset) - 1
        ordinal = self.count(self.storage.read(self._cell_starts[passage], offset))
        start, stop = self._text_starts[passage : passage + 2]
        text = self._text.storage.read(start, stop).decode(errors="surrogateescape")
        word = next(islice(re.finditer(r"\S+", text), ordinal, None))
        return self._text.place(start + len(_bytes_of(text[: word.start()])))

    def excerpt(self, split: Split) -> Self:
        first, last = (bisect_right(self._cell_starts, at) for at in (split.start, split.stop - 1))
        part = super().excerpt(split._replace(start=self._cell_starts[first - 1]))
        passages = Split(self._text, self._text_starts[first - 1], self._text_starts[last], 0)
        part._text = self._text.excerpt(passages)
        return part

    def _passages(self) -> Iterator[str]:
        """The text, cut only between words. Bytes that do not decode stay in their word."""
        unended: list[str] = []
        for text in codecs.iterdecode(self._text.storage.pieces(), "utf-8", "surrogateescape"):
            tail = "" if text[-1].isspace() else text.rsplit(None, 1)[-1]
            if len(tail) < len(text):
                yield "".join(unended) + text[: len(text) - len(tail)]
                unended.clear()
            elif len(unended) * PIECE > LONGEST_RECORD:
                raise too_long(self._text.place(self._text_starts[-1]))
            unended.append(tail)
        yield "".join(unended)

    def _padded(self, passage: str) -> bytes:
        words = _bytes_of(" ".join(passage.split())).split()
        cells = b"".join([word.ljust(_width(word)) for word in words])
        self._cell_starts.append(self._cell_starts[-1] + len(cells))
        self._text_starts.append(self._text_starts[-1] + len(_bytes_of(passage)))
        return cells


def _width(word: bytes) -> int:
    return (len(word) // WORD_CELL + 1) * WORD_CELL


def _bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
