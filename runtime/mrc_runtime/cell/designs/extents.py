"""Runs of bytes in main memory."""

from collections.abc import Iterator
from typing import NamedTuple

from mrc_runtime.cell.machine.memory import QUADWORD, Region
from mrc_runtime.jit.language import PADDING


class Extent(NamedTuple):
    region: Region
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def address(self) -> int:
        return self.region.address + self.start

    @property
    def end(self) -> int:
        return self.region.address + self.stop

    @property
    def skew(self) -> int:
        return self.start % QUADWORD

    def part(self, start: int, size: int) -> "Extent":
        return Extent(self.region, self.start + start, min(self.start + start + size, self.stop))

    def pieces(self, size: int) -> "Iterator[Extent]":
        region, start, stop = self
        return (Extent(region, at, min(at + size, stop)) for at in range(start, stop, size))


def fresh_extent(size: int) -> Extent:
    return Extent(Region(size + PADDING), 0, size)


def extend(pile: list[Extent], extent: Extent) -> None:
    """Add to a list of extents, as part of the last if it follows on."""
    if pile and pile[-1].region is extent.region and pile[-1].stop == extent.start:
        pile[-1] = Extent(extent.region, pile[-1].start, extent.stop)
    elif extent.size:
        pile.append(extent)


def holding(data: bytes) -> Extent:
    extent = fresh_extent(len(data))
    extent.region.bytes[: len(data)] = data
    return extent
