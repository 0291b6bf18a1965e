"""Lists in the arena. Each kernel takes the form of the items first."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import below, copy_bytes, load_value, size_of, store_value, unlikely
from mrc_runtime.jit.language import Ptr, Replay, inline, outline
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.values import List, blank

_LONGEST = 1 << 40  # keeps sizes in bytes far from overflow


@inline
def item_size(item: Form) -> int:
    return int(size_of(blank(item)))


@inline
def new_list(item: Form, capacity: int = 8) -> List:
    if unlikely(capacity > _LONGEST):
        raise Replay
    made = List.at(allocate(List.SIZE + capacity * item_size(item)))
    made.items, made.size, made.capacity = made.address + List.SIZE, 0, capacity
    return made


@outline
def _grow(items: List, width: int) -> None:
    items.capacity = 2 * items.capacity + 8
    moved = allocate(items.capacity * width)
    copy_bytes(moved, items.items, items.size * width)
    items.items = moved


@inline
def item_address(item: Form, items: List, position: int) -> Ptr:
    return items.items + position * item_size(item)


@inline
def item_at(item: Form, items: List, position: int) -> Any:
    """With no check of `position`."""
    return load_value(item_address(item, items, position), blank(item))


@inline
def set_item_at(item: Form, items: List, position: int, value: Any) -> None:
    store_value(item_address(item, items, position), value)


@inline
def append(item: Form, items: List, value: Any) -> None:
    if unlikely(items.size == items.capacity):
        _grow(items, item_size(item))
    items.size += 1
    set_item_at(item, items, items.size - 1, value)


def each_item(item: Form, items: List) -> Iterator[Any]:
    """As CPython's iterator, it sees changes that the loop makes."""
    position = 0
    while position < items.size:
        position += 1
        yield item_at(item, items, position - 1)


@inline
def checked_index(index: int, size: int) -> int:
    position = index + size if index < 0 else index
    if unlikely(not below(position, size)):
        raise IndexError
    return position


@inline
def slice_bounds(start: Any, stop: Any, step: int, size: int) -> tuple[int, int]:
    """The first position of a slice and its length. An end that was left out is None."""
    if step == 0:
        raise ValueError
    lowest, highest = (0, size) if step > 0 else (-1, size - 1)
    first, last = (lowest, highest) if step > 0 else (highest, lowest)
    if start is not None:
        first = max(start + size, lowest) if start < 0 else min(start, highest)
    if stop is not None:
        last = max(stop + size, lowest) if stop < 0 else min(stop, highest)
    if step == 1:
        return first, max(last - first, 0)
    return first, max(-((first - last) // step), 0)


def list_slice(item: Form, items: List, start: Any, stop: Any, step: int) -> List:
    first, length = slice_bounds(start, stop, step, items.size)
    part = new_list(item, length)
    for n in range(length):
        set_item_at(item, part, n, item_at(item, items, first + n * step))
    part.size = length
    return part


@inline
def list_repeat(item: Form, items: List, times: int) -> List:
    if times > _LONGEST // max(items.size, 1):
        raise Replay
    size = items.size
    made = new_list(item, size * max(times, 0))
    made.size = made.capacity
    for position in range(size):
        value = item_at(item, items, position)
        for turn in range(times):
            set_item_at(item, made, turn * size + position, value)
    return made


def list_splice(item: Form, items: List, start: Any, stop: Any, others: List) -> None:
    """`items[start:stop] = others`, which must be another list."""
    first, length = slice_bounds(start, stop, 1, items.size)
    width, after = item_size(item), items.size - first - length
    while items.capacity < first + others.size + after:
        _grow(items, width)
    place = item_address(item, items, first)
    copy_bytes(place + others.size * width, place + length * width, after * width)
    copy_bytes(place, others.items, others.size * width)
    items.size = first + others.size + after


@inline
def list_extend(item: Form, items: List, others: List) -> None:
    added, width = others.size, item_size(item)
    while items.capacity < items.size + added:
        _grow(items, width)
    copy_bytes(item_address(item, items, items.size), others.items, added * width)
    items.size += added


@inline
def list_clear(items: List) -> None:
    items.size = 0


def list_pop(item: Form, items: List, index: int) -> Any:
    position = checked_index(index, items.size)
    value, place = item_at(item, items, position), item_address(item, items, position)
    items.size -= 1
    copy_bytes(place, place + item_size(item), (items.size - position) * item_size(item))
    return value


def list_insert(item: Form, items: List, index: int, value: Any) -> None:
    position, _ = slice_bounds(index, None, 1, items.size)
    append(item, items, value)
    place = item_address(item, items, position)
    copy_bytes(place + item_size(item), place, (items.size - 1 - position) * item_size(item))
    store_value(place, value)


def list_reverse(item: Form, items: List) -> None:
    for low in range(items.size // 2):
        high, held = items.size - 1 - low, item_at(item, items, low)
        set_item_at(item, items, low, item_at(item, items, high))
        set_item_at(item, items, high, held)
