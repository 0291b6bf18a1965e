"""Sets and dicts in the arena. Each kernel takes the form of the (key, value) items first."""

from typing import Any

from mrc_runtime.jit.intrinsics import fill_bytes, load_int, store
from mrc_runtime.jit.language import Ptr, Replay, inline, outline
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.lists import append, item_at, set_item_at
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.values import List, Table, equal, hashed


@inline
def items_of(table: Table) -> List:
    return List.at(table.address)


def _new_index(table: Table, slots: int) -> None:
    if slots > 1 << 31:
        raise Replay
    table.slots, table.mask = allocate(4 * slots), slots - 1
    fill_bytes(table.slots, 0, 4 * slots)


def new_table() -> Table:
    table = Table.at(allocate(Table.SIZE))
    table.items, table.size, table.capacity = table.address, 0, 0
    _new_index(table, 32)
    return table


@inline
def _slot_for(item: Form, table: Table, key: Any) -> Ptr:
    """The slot that holds the key's position, or the empty one where that belongs."""
    index = hashed(item.members[0], task.seed, key)
    while True:
        slot = table.slots + 4 * (index & table.mask)
        position = load_int(slot, "u4") - 1
        if position < 0 or equal(item.members[0], item_at(item, items_of(table), position)[0], key):
            return slot
        index += 1


def position_of(item: Form, table: Table, key: Any) -> int:
    """Where the key is among the items, or -1."""
    return load_int(_slot_for(item, table, key), "u4") - 1


@outline
def _reindex(item: Form, table: Table) -> None:
    _new_index(table, 4 * (table.mask + 1))
    for position in range(table.size):
        store(
            _slot_for(item, table, item_at(item, items_of(table), position)[0]), position + 1, "u4"
        )


def insert(item: Form, table: Table, key: Any, value: Any) -> int:
    """The key's position. A new key is added with `value`; an old one keeps its own."""
    slot = _slot_for(item, table, key)
    if load_int(slot, "u4"):
        return load_int(slot, "u4") - 1
    append(item, items_of(table), (key, value))
    store(slot, table.size, "u4")
    if 2 * table.size > table.mask:
        _reindex(item, table)
    return table.size - 1


@inline
def value_at(item: Form, table: Table, position: int) -> Any:
    if position < 0:
        raise KeyError
    return item_at(item, items_of(table), position)[1]


def assign(item: Form, table: Table, key: Any, value: Any) -> None:
    position = insert(item, table, key, value)
    first_key = item_at(item, items_of(table), position)[0]  # 0.0 stays when -0.0 is assigned
    set_item_at(item, items_of(table), position, (first_key, value))
