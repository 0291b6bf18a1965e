"""Pairs as a design carries them through the sort, where that is not as the mapper made them."""

from typing import NamedTuple

from mrc_runtime.cell.context import Cursor
from mrc_runtime.jit.intrinsics import copy_bytes, load_int, shift_down, store
from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.forms import NONE, WORD, Layout
from mrc_runtime.kernels.keys import key_hash
from mrc_runtime.kernels.merging import copy_pair
from mrc_runtime.kernels.pairs import each_pair, move_heap_addresses

_HASH_BITS = 16


class Carriage(NamedTuple):
    """A hashed pair ends in a word of its hash. With values apart, their addresses share it."""

    pair: Layout
    stores_constant: bool = False  # a value that needs no room takes a word all the same
    hashed: bool = False
    values_apart: bool = False

    @property
    def value_width(self) -> int:
        return max(self.pair.value.size, WORD * self.stores_constant)

    @property
    def layout(self) -> Layout:
        if self.values_apart:
            return Layout(self.pair.key, NONE, padding=WORD)
        padding = self.value_width - self.pair.value.size + WORD * self.hashed
        return Layout(self.pair.key, self.pair.value, padding=padding)

    @property
    def repacks(self) -> bool:
        return self.hashed or self.layout.width != self.pair.width


def pack(carriage: Carriage, start: Ptr, count: int, moved: int, values: Ptr, far: Ptr) -> None:
    """Turn emitted pairs into carried ones in place, pointing them at a heap that has `moved`.

    Values that go apart are gathered at `values`, on their way to `far`.
    """
    pair, width = carriage.pair, carriage.layout.width
    if not carriage.repacks:
        return move_heap_addresses(pair, start, start + count * width, moved)
    # Wider pairs are made from the back, and narrower ones from the front.
    for step in range(count):
        position = count - 1 - step if width > pair.width else step
        source, target = start + position * pair.width, start + position * width
        last = shift_down(key_hash(pair, source), 64 - _HASH_BITS) if carriage.hashed else 0
        move_heap_addresses(pair, source, source + pair.width, moved)
        if carriage.values_apart:
            place = position * carriage.value_width
            copy_bytes(values + place, source + pair.key.size, carriage.value_width)
            copy_bytes(target, source, pair.key.size)
            last |= int(far + place) << _HASH_BITS
        else:
            copy_pair(pair, target, source)
        store(target + width - WORD, last)


def unpack(carriage: Carriage, start: Ptr, stop: Ptr, target: Ptr) -> None:
    """Join keys with their values again."""
    pair = carriage.pair
    for carried in each_pair(carriage.layout, start, stop):
        if carriage.values_apart:
            value = Ptr(shift_down(load_int(carried + pair.key.size), _HASH_BITS))
            copy_bytes(target, carried, pair.key.size)
            copy_bytes(target + pair.key.size, value, pair.value.size)
        else:
            copy_pair(pair, target, carried)
        target += pair.width


def scatter(layout: Layout, start: Ptr, stop: Ptr, cursors: Ptr, partitions: int) -> Ptr:
    """Copy hashed pairs to their partitions' `Cursor`s, and stop at one that has no room."""
    for pair in each_pair(layout, start, stop):
        cursor = Cursor.at(cursors + partition_of(layout, pair, partitions) * Cursor.SIZE)
        if cursor.head == cursor.end:
            return pair
        copy_pair(layout, cursor.head, pair)
        cursor.head += layout.width
    return stop


def partition_of(layout: Layout, pair: Ptr, partitions: int) -> int:
    return (load_int(pair + layout.width - WORD) & (1 << _HASH_BITS) - 1) % partitions
