"""What every input looks like once it is open, to every target."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from mrc_runtime.formats.shapes import Shape

# A combiner runs once per key in each window of this many bytes of one input.
SECTION_BYTES = 4 << 20


class ReadOptions(NamedTuple):
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ()  # the columns that the mapper is known to read


class Format(ABC):
    """A value of `input=`."""

    block: int | None = None

    @abstractmethod
    def open(self, inputs: Sequence[Any], options: ReadOptions, cleanup: ExitStack) -> "list[Source]":
        """The sources that paths, arrays or iterables stand for, in input order."""

    @abstractmethod
    def likely_shapes(self) -> list[Shape]:
        """The shapes to plan for before any input is open, the likeliest first."""


class Source(ABC):
    """One input: bytes that can be read at any offset, from any thread or forked process."""

    name: str
    shape: Shape

    @abstractmethod
    def whole(self) -> "Split":
        """All records: the bytes after any header."""

    @abstractmethod
    def read_into(self, buffer: memoryview, start: int) -> None:
        """Fill `buffer` with the bytes from `start` on."""

    @abstractmethod
    def cut(self, split: "Split", size: int, keyed: bool) -> "Iterator[Split]": ...

    @abstractmethod
    def records(self, split: "Split") -> Iterator[tuple[Any, Any]]: ...

    @abstractmethod
    def describe(self, split: "Split", ordinal: int) -> tuple[str, str]: ...

    @abstractmethod
    def raw(self, split: "Split", ordinal: int) -> bytes: ...


class Split(NamedTuple):
    """Whole records, or whole blocks, between two offsets of a source."""

    source: Source
    start: int
    stop: int
    key: int  # of the first record

    def cut(self, size: int, keyed: bool = True) -> "Iterator[Split]":
        """Parts, none empty, each with the records that start in one window of `size` bytes.

        Windows lie at multiples of `size`, so the parts of a section never cross into the next.
        Without `keyed` a part's key may be wrong, which saves counting the records before it.
        """
        return self.source.cut(self, size, keyed)

    def records(self) -> Iterator[tuple[Any, Any]]:
        """The mapper's keys and values."""
        return self.source.records(self)

    def describe(self, ordinal: int) -> tuple[str, str]:
        """Where the record with this ordinal is ("a.txt, line 3"), and its shortened repr."""
        return self.source.describe(self, ordinal)

    def raw(self, ordinal: int) -> bytes:
        return self.source.raw(self, ordinal)
