"""A stable merge sort of a list. Its order is total, or it raises: so any stable sort agrees."""

from typing import Any

from mrc_runtime.jit.intrinsics import copy_bytes
from mrc_runtime.jit.language import Const, Replay, inline, outline
from mrc_runtime.kernels.comparing import before
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.lists import item_at, item_size, list_reverse, new_list, set_item_at
from mrc_runtime.kernels.memory import arena_keep
from mrc_runtime.kernels.values import List

_RUN = 8


@inline
def _before(item: Form, keyed: Const[bool], a: Any, b: Any) -> bool:
    return before(item.members[0], a[0], b[0]) if keyed else before(item, a, b)


@inline
def _sort_run(item: Form, keyed: Const[bool], items: List, start: int, stop: int) -> None:
    for following in range(start + 1, stop):
        value, place = item_at(item, items, following), following
        while place > start and _before(item, keyed, value, item_at(item, items, place - 1)):
            set_item_at(item, items, place, item_at(item, items, place - 1))
            place -= 1
        set_item_at(item, items, place, value)


@inline
def _merge_runs(item: Form, keyed: Const[bool], source: List, target: List, run: int) -> None:
    size, width = source.size, item_size(item)
    for start in range(0, size, 2 * run):
        middle, stop = min(start + run, size), min(start + 2 * run, size)
        left, right = start, middle
        while left < middle and right < stop:
            a, b = item_at(item, source, left), item_at(item, source, right)
            take_right = _before(item, keyed, b, a)
            set_item_at(item, target, left + right - middle, b if take_right else a)
            left, right = left + (not take_right), right + take_right
        done, rest = left + right - middle, left if left < middle else right
        copy_bytes(target.items + done * width, source.items + rest * width, (stop - done) * width)


@outline
def list_sort(item: Form, keyed: Const[bool], items: List, reverse: bool) -> None:
    """With `keyed`, the items are tuples that are ordered by their first members alone."""
    if reverse:
        list_reverse(item, items)
    for start in range(0, items.size, _RUN):
        _sort_run(item, keyed, items, start, min(start + _RUN, items.size))
    if items.size > _RUN:
        spare = new_list(item, items.size)
        spare.size = items.size
        source, target, run = items, spare, _RUN
        while run < items.size:
            _merge_runs(item, keyed, source, target, run)
            source, target, run = target, source, 2 * run
        copy_bytes(items.items, source.items, items.size * item_size(item))
        arena_keep(spare.address)
    if reverse:
        list_reverse(item, items)


def require_no_ties(item: Form, keyed: Const[bool], items: List) -> None:
    """Among sorted items that came from a set, a tie would show the set's order."""
    for position in range(1, items.size):
        a, b = item_at(item, items, position - 1), item_at(item, items, position)
        if not (_before(item, keyed, a, b) or _before(item, keyed, b, a)):
            raise Replay
