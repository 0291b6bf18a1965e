"""Compressed text that stays compressed until it is known who is to read it."""

from collections.abc import Iterator
from contextlib import ExitStack
from copy import copy
from typing import Any, NoReturn

from mrc_runtime.formats.compression import compression_of
from mrc_runtime.formats.json_lines import JsonLines
from mrc_runtime.formats.lines import Lines
from mrc_runtime.formats.opening import FileFormat, Opener
from mrc_runtime.formats.source import ReadOptions, Source, Split
from mrc_runtime.formats.storage import Excerpt, Reader, Storage
from mrc_runtime.formats.words import Words


def as_archive(format: FileFormat, name: str, opener: Opener) -> Source | None:
    """Only where a job can be built without a look at the content."""
    if isinstance(format, (Lines, JsonLines, Words)) and compression_of(name, b""):
        stored = opener.in_place(name)
        if stored and stored.size:
            return Archive(format, name, stored, opener.options.encoding)
    return None


class Archive(Source):
    """It cannot be cut, and has no records until it is `unpacked`."""

    def __init__(self, format: FileFormat, name: str, stored: Storage, encoding: str) -> None:
        self.name, self.shape, self.stored = name, format.likely_shapes()[0], stored
        self._format, self._encoding = format, encoding

    def unpacked(self, cleanup: ExitStack) -> Source:
        opener = Opener(ReadOptions(self._encoding), cleanup)
        return self._format.open_file(self.name, Reader(self.stored), opener)

    def whole(self) -> Split:
        return Split(self, 0, self.stored.size, 0)

    def cut(self, split: Split, size: int, keyed: bool) -> Iterator[Split]:
        yield split

    def excerpt(self, split: Split) -> Source:
        part = copy(self)
        part.stored = Excerpt(self.stored, 0, self.stored.size)
        return part

    def _refuse(self, *given: Any, **named: Any) -> NoReturn:
        raise TypeError(f"{self.name} has not been unpacked")

    read_into = scan = describe = raw = _refuse
