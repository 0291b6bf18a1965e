"""Reaching main memory from compiled code on an SPE, and the Cell's versions of common kernels."""

from mrc_runtime.cell.context import cell
from mrc_runtime.jit.intrinsics import copy_bytes, load_int, stack_bytes, unlikely
from mrc_runtime.jit.language import PADDING, Ptr, Replay, inline, outline
from mrc_runtime.jit.unit import Kernel
from mrc_runtime.kernels import keys, memory, pairs
from mrc_runtime.kernels.forms import WORD
from mrc_runtime.kernels.text import Text, text_compare

_WINDOW = 256


@outline
def far_get(near: Ptr, far: Ptr, size: int) -> None:
    """A blocking get. The meter leaves it out, and the MFC is charged for it after the call."""
    copy_bytes(near, far, size)
    cell.far_gets += 1
    cell.far_bytes += size


@inline
def _far_text(tail: int) -> Text:
    """Where a heap entry's bytes lie in main memory."""
    entry, size = Ptr(tail & pairs.ADDRESS), stack_bytes(WORD)
    far_get(size, entry, WORD)
    return Text(entry + WORD, load_int(size), False)


@inline
def _located(field: Ptr) -> Text:
    tail = load_int(field + WORD)
    return Text(field, tail >> 56, False) if tail >= 0 else _far_text(tail)


@outline
def compare_far(a: Ptr, b: Ptr) -> int:
    """Order two text fields of any length, through windows on the stack."""
    left, right = _located(a), _located(b)
    one, other = stack_bytes(_WINDOW + PADDING), stack_bytes(_WINDOW + PADDING)
    shared = min(left.size, right.size)
    for done in range(0, shared, _WINDOW):
        size = min(_WINDOW, shared - done)
        far_get(one, left.data + done, size)
        far_get(other, right.data + done, size)
        decided = text_compare(Text(one, size, False), Text(other, size, False))
        if decided:
            return decided
    return left.size - right.size


def equal_far(a: Ptr, b: Ptr) -> bool:
    return compare_far(a, b) == 0


@outline
def fetched_text(tail: int) -> Text:
    """A heap entry. One in main memory is brought to the arena, until the record or key is done."""
    entry = Ptr(tail & pairs.ADDRESS)
    if cell.on_ppe or cell.store <= entry < cell.store_end:
        return Text(entry + WORD, load_int(entry), False)
    text = _far_text(tail)
    near = memory.allocate(text.size)
    far_get(near, text.data, text.size)
    return Text(near, text.size, False)


@inline
def watched_room(size: int) -> Ptr:
    """As `arena_room`, but noting that a core with more memory could go on."""
    if unlikely(size > cell.arena_end - cell.arena):
        cell.outgrown = 1
        raise Replay
    return cell.arena


# Only keys that have been written out are compared through windows.
MAPPING: dict[Kernel, Kernel] = {memory.arena_room: watched_room, pairs.heap_text: fetched_text}
SORTING: dict[Kernel, Kernel] = {keys.compare_long: compare_far, keys.equal_long: equal_far}
REDUCING = MAPPING | SORTING
