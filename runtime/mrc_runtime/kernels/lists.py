"""Lists in the arena. Each kernel takes the form of the items first."""

from collections.abc import Callable, Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import below, copy_bytes, load_value, size_of, store_value, unlikely
from mrc_runtime.jit.language import Ptr, Replay, inline, outline
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.values import List, blank, equal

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
    return first, max(-((first - last) // step), 0)


def list_slice(item: Form, items: List, start: Any, stop: Any, step: int) -> List:
    first, length = slice_bounds(start, stop, step, items.size)
    part = new_list(item, length)
    for n in range(length):
        set_item_at(item, part, n, item_at(item, items, first + n * step))
    part.size = length
    return part


def list_repeat(item: Form, items: List, times: int) -> List:
    if times > _LONGEST // max(items.size, 1):
        raise Replay
    made = new_list(item, items.size * max(times, 0))
    for _ in range(times if items.size else 0):
        for value in each_item(item, items):
            append(item, made, value)
    return made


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


def list_equal(item: Form, a: List, b: List) -> bool:
    if a.size != b.size:
        return False
    for position in range(a.size):  # noqa: SIM110
        if not equal(item, item_at(item, a, position), item_at(item, b, position)):
            return False
    return True


def list_sort(item: Form, items: List, before: Callable[[Any, Any], bool], reverse: bool) -> None:
    """A stable merge sort. `before` must be a total order or raise, so that any stable sort agrees."""
    if reverse:
        list_reverse(item, items)
    source, target = items, new_list(item, items.size)
    run = 1
    while run < items.size:
        for start in range(0, items.size, 2 * run):
            middle, stop = min(start + run, items.size), min(start + 2 * run, items.size)
            left, right = start, middle
            for position in range(start, stop):
                take_right = left == middle or (
                    right < stop
                    and before(item_at(item, source, right), item_at(item, source, left))
                )
                set_item_at(
                    item, target, position, item_at(item, source, right if take_right else left)
                )
                left, right = left + (not take_right), right + take_right
        source, target, run = target, source, 2 * run
    items.items, items.capacity = source.items, source.capacity
    if reverse:
        list_reverse(item, items)
