"""Batches as bytes that another process can load: native pairs as parcels, and others pickled."""

from collections.abc import Callable, Iterable
from ctypes import string_at
from functools import lru_cache
from typing import Any, NamedTuple

from mrc_runtime.formats.batch import Batch, ListBatch, Output
from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.forms import Layout
from mrc_runtime.kernels.output_lines import has_lines
from mrc_runtime.kernels.task import Task
from mrc_runtime.tasks import pickling
from mrc_runtime.tasks.bridge import NativeBatch, Segment
from mrc_runtime.tasks.buffers import Buffer
from mrc_runtime.tasks.built import Modules

_LAYOUT = """
from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.exchange import write_pairs
from mrc_runtime.kernels.output_lines import write_lines
from mrc_runtime.kernels.forms import *
from mrc_runtime.kernels.pairs import move_heap_addresses
from mrc_runtime.kernels.parcels import pack_pairs, weigh_pairs

OUTPUT = {!r}
"""
_PARCELS = """
def weigh(start: Ptr, stop: Ptr, limit: int):
    return weigh_pairs(OUTPUT, start, stop, limit)

def pack(start: Ptr, stop: Ptr, target: Ptr, with_values: int):
    return pack_pairs(OUTPUT, start, stop, target, with_values)

def unpack(start: Ptr, stop: Ptr, heap: int):
    move_heap_addresses(OUTPUT, start, stop, heap)

ENTRIES = [weigh, pack, unpack]
"""
_EXPORT = """
def export_pairs(start: Ptr, stop: Ptr):
    write_pairs(OUTPUT, start, stop)

def export_lines(start: Ptr, stop: Ptr):
    write_lines(OUTPUT, start, stop)

ENTRIES = [export_pairs, export_lines][: 1 + {}]
"""


class Parcel(NamedTuple):
    """See `kernels.parcels`."""

    pair_bytes: int
    content: bytes


class Packer:
    """`entries` are those of a "parcels" module, or None where pairs have no heap."""

    def __init__(self, entries: Any) -> None:
        self._entries, self.task = entries, Task.new()
        self._room = Buffer(0)

    def pack(self, start: Ptr, stop: Ptr) -> Parcel:
        if not self._entries:
            return Parcel(stop - start, string_at(start, stop - start))
        size = self._entries.weigh(self.task, start, stop, 1 << 62) + self.task.reserved_heap
        if size > self._room.size:
            self._room = Buffer(2 * size)
        size = self._entries.pack(self.task, start, stop, self._room.start, True)
        return Parcel(stop - start, self._room.memory[:size])

    def unpack(self, parcels: Iterable[Parcel]) -> Segment:
        """All their pairs in a row."""
        parcels = list(parcels)
        size = sum(parcel.pair_bytes for parcel in parcels)
        buffer = Buffer(sum(len(parcel.content) for parcel in parcels))
        at, heap = 0, size
        for pair_bytes, content in parcels:
            view, heap_bytes = memoryview(content), len(content) - pair_bytes
            buffer.memory[at : at + pair_bytes] = view[:pair_bytes]
            if heap_bytes:
                buffer.memory[heap : heap + heap_bytes] = view[pair_bytes:]
                start = buffer.start + at
                self._entries.unpack(self.task, start, start + pair_bytes, buffer.start + heap)
            at, heap = at + pair_bytes, heap + heap_bytes
        return Segment(buffer.start, Ptr(buffer.start + size), (buffer,), heap - size)


@lru_cache(maxsize=64)
def _modules(layout: Layout) -> Modules:
    head, export = (
        _LAYOUT.format(layout),
        _EXPORT.format(has_lines(layout)),
    )
    return Modules(
        {"parcels.py": (head + _PARCELS).encode(), "output.py": (head + export).encode()}
    )


def _packer(layout: Layout) -> Packer:
    return Packer(_modules(layout).entries("parcels") if layout.tails else None)


class Packed(NamedTuple):
    layout: Layout | None  # None: the content is a pickled batch
    pairs: int
    content: bytes

    @classmethod
    def of(cls, batch: Batch, dumps: Callable[[Any], bytes] = pickling.dumps) -> "Packed":
        if isinstance(batch, NativeBatch):
            layout = batch.layout
            return cls(layout, len(batch), _packer(layout).pack(*batch.segment[:2]).content)
        return cls(None, len(batch), dumps(ListBatch(batch.pairs())))

    def batch(self) -> Batch:
        if self.layout is None:
            pickled: Batch = pickling.loads(self.content)
            return pickled
        parcel = Parcel(self.pairs * self.layout.width, self.content)
        return _Unpacked(self.layout, _packer(self.layout).unpack([parcel]))


class _Unpacked(NativeBatch):
    def __init__(self, layout: Layout, segment: Segment) -> None:
        self._built, self._module = _modules(layout), "output"  # type: ignore[assignment]
        self._segment, self._width = segment, layout.width


class Packing(Output):
    """A task's output."""

    def __init__(self) -> None:
        self.packed: list[Packed] = []

    def prepare(self, batch: Batch) -> Packed | None:
        return Packed.of(batch) if len(batch) else None

    def append(self, prepared: Packed | None) -> None:
        self.packed += [prepared] if prepared else []

    def clear(self) -> None:
        self.packed.clear()


class Contents(NamedTuple):
    """What the driver knows of a task's output."""

    pairs: int
    size: int
    layout: Layout | None  # if all its pairs are known to have one

    @classmethod
    def of(cls, packed: list[Packed]) -> "Contents":
        layouts = {each.layout for each in packed}
        pairs, size = sum(each.pairs for each in packed), sum(len(each.content) for each in packed)
        return cls(pairs, size, layouts.pop() if len(layouts) == 1 else None)
