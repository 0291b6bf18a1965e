"""Sets and dicts in the arena. Each kernel takes the form of the (key, value) entries first.

A key that is only looked up comes with a form of its own, since 1.0 finds 1.
"""

from collections.abc import Iterator
from typing import Any, Final

from mrc_runtime.jit.intrinsics import fill_bytes, load_int, store, unlikely
from mrc_runtime.jit.language import Const, Ptr, Replay, inline, outline
from mrc_runtime.kernels.comparing import equal, hashed
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.lists import append, item_at, set_item_at
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.values import List, Table

_FIRST_SLOTS = 64


@inline
def _list(table: Table) -> List:
    return List.at(table.address)


@inline
def entry_at(entry: Form, table: Table, position: int) -> Any:
    return item_at(entry, _list(table), position)


@inline
def length(table: Table) -> int:
    return table.size - table.removed


@inline
def _new_index(table: Table, slots: int) -> None:
    if slots > 1 << 31:
        raise Replay
    table.slots, table.mask = allocate(4 * slots), slots - 1
    fill_bytes(table.slots, 0, 4 * slots)


def new_table() -> Table:
    table = Table.at(allocate(Table.SIZE))
    table.items, table.size, table.capacity = table.address, 0, 0
    table.removed, table.version = 0, 0
    _new_index(table, _FIRST_SLOTS)
    return table


def clear(table: Table) -> None:
    table.size, table.removed, table.version = 0, 0, table.version + 1
    table.mask = _FIRST_SLOTS - 1
    fill_bytes(table.slots, 0, 4 * _FIRST_SLOTS)


@inline
def _position_in(slot: Ptr) -> int:
    return load_int(slot, "u4") - 1


@inline
def _slot_for(entry: Form, table: Table, form: Form, key: Any) -> Ptr:
    """The slot that holds the key's position, or the empty one where that belongs."""
    index = hashed(form, task.seed, key)
    while True:
        slot = table.slots + 4 * (index & table.mask)
        position = _position_in(slot)
        if position < 0 or equal(entry.members[0], entry_at(entry, table, position)[0], form, key):
            return slot
        index += 1


def position_of(entry: Form, table: Table, form: Form, key: Any) -> int:
    """Where the key is among the entries, or -1."""
    return _position_in(_slot_for(entry, table, form, key))


@inline
def _home(entry: Form, table: Table, position: int) -> int:
    return hashed(entry.members[0], task.seed, entry_at(entry, table, position)[0]) & table.mask


@outline
def _widen_index(entry: Form, table: Table) -> None:
    old, slots = table.slots, table.mask + 1
    _new_index(table, 4 * slots)
    for number in range(slots):
        position = _position_in(old + 4 * number)
        if position >= 0:
            index = _home(entry, table, position)
            while _position_in(table.slots + 4 * index) >= 0:
                index = (index + 1) & table.mask
            store(table.slots + 4 * index, position + 1, "u4")


def insert(entry: Form, table: Table, key: Any, value: Any) -> int:
    """The key's position. A new key is added with `value`; an old one keeps its own."""
    slot = _slot_for(entry, table, entry.members[0], key)
    if _position_in(slot) >= 0:
        return _position_in(slot)
    append(entry, _list(table), (key, value))
    store(slot, table.size, "u4")
    table.version += 1
    if 2 * length(table) > table.mask:
        _widen_index(entry, table)
    return table.size - 1


@inline
def set_value_at(entry: Form, table: Table, position: int, value: Any) -> None:
    set_item_at(entry, _list(table), position, (entry_at(entry, table, position)[0], value))


@inline
def assign(entry: Form, table: Table, key: Any, value: Any) -> None:
    """The first of equal keys stays: 0.0, when -0.0 is assigned."""
    set_value_at(entry, table, insert(entry, table, key, value), value)


@inline
def _index_of(entry: Form, table: Table, position: int) -> int:
    """The number of the slot that holds a position, or -1 if that entry was removed."""
    index = _home(entry, table, position)
    while _position_in(table.slots + 4 * index) != position:
        if _position_in(table.slots + 4 * index) < 0:
            return -1
        index = (index + 1) & table.mask
    return index


def remove_at(entry: Form, table: Table, position: int) -> None:
    """Later slots of the cluster move back, so that no search stops short at the gap."""
    gap = _index_of(entry, table, position)
    index = (gap + 1) & table.mask
    while _position_in(table.slots + 4 * index) >= 0:
        moved = _position_in(table.slots + 4 * index)
        if (index - _home(entry, table, moved)) & table.mask >= (index - gap) & table.mask:
            store(table.slots + 4 * gap, moved + 1, "u4")
            gap = index
        index = (index + 1) & table.mask
    store(table.slots + 4 * gap, 0, "u4")
    table.version += 1
    if position == table.size - 1:
        table.size -= 1
    else:
        table.removed += 1
    if 2 * table.removed > table.size:
        _compact(entry, table)


@outline
def _compact(entry: Form, table: Table) -> None:
    kept = 0
    for position in range(table.size):
        index = _index_of(entry, table, position)
        if index >= 0:
            set_item_at(entry, _list(table), kept, entry_at(entry, table, position))
            kept += 1
            store(table.slots + 4 * index, kept, "u4")
    table.size, table.removed = kept, 0


@inline
def entries_of(entry: Form, table: Table) -> List:
    """In the order of insertion, with no gaps."""
    if unlikely(table.removed):
        _compact(entry, table)
    return _list(table)


def each_entry(entry: Form, part: Const[int], table: Table, version: int) -> Iterator[Any]:
    """Keys (`part` 0), values (1) or both (2), while the keys are as they were at `version`."""
    is_whole: Final = part == 2
    entries, position = entries_of(entry, table), 0
    while True:
        if unlikely(table.version != version):
            raise Replay
        if position == entries.size:
            return
        both = item_at(entry, entries, position)
        position += 1
        yield both if is_whole else both[part]
