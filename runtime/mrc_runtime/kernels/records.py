"""One record, or one run of a key, as a transaction: all that it emits and counts, or nothing."""

from typing import Any, NamedTuple

from mrc_runtime.jit.intrinsics import checked_add, fill_bytes, load_int, store, unlikely
from mrc_runtime.jit.language import Const, Ptr, Replay, inline, unrolled
from mrc_runtime.kernels.forms import WORD, Form
from mrc_runtime.kernels.marshalling import write_value
from mrc_runtime.kernels.pairs import heap_bytes
from mrc_runtime.kernels.task import task


class Mark(NamedTuple):
    pairs: Ptr
    heap: Ptr
    reserved: int
    reserved_heap: int


@inline
def begin(counters: Const[int] = 0) -> Mark:
    task.arena = task.arena_start
    fill_bytes(task.counters + WORD * counters, 0, WORD * counters)
    return Mark(task.pairs, task.heap, task.reserved, task.reserved_heap)


@inline
def commit(counters: Const[int] = 0) -> None:
    task.records += 1
    for n in range(counters):
        total = task.counters + WORD * n
        store(total, load_int(total) + load_int(total + WORD * counters))


@inline
def abandon(mark: Mark, start: Ptr, stop: Ptr, key: int = 0, next_key: int = 0) -> None:
    """Undo the record between `start` and `stop`, and tell the caller where it is."""
    task.pairs, task.heap, task.reserved, task.reserved_heap = mark
    task.input, task.failed_end, task.key, task.next_key = start, stop, key, next_key


@inline
def require_emits(mark: Mark, size: int) -> None:
    """Where `setEmitNum` is wrong, the replay says so."""
    if unlikely(task.pairs - mark.pairs != size):
        raise Replay


@inline
def count(counter: Const[int], amount: int, counters: Const[int]) -> None:
    """The caller empties the counters after each task, so they have room for any such amounts."""
    pending = task.counters + WORD * (counters + counter)
    total = checked_add(load_int(pending), amount)
    if unlikely(not -(1 << 32) < total < 1 << 32):
        raise Replay
    store(pending, total)


@inline
def reserve(pairs: int) -> None:
    task.reserved += pairs


def reserve_heap(form: Form, value: Any, pairs: int) -> None:
    if form.is_text:
        task.reserved_heap += pairs * heap_bytes(value.size)
    elif form.kind in ("tuple", "union"):
        for n in unrolled(form.positions):
            if form.kind == "tuple":
                reserve_heap(form.members[n], value[n], pairs)
            elif value[0] == n:
                reserve_heap(form.members[n], value[n + 1], pairs)
    elif form.is_container:
        task.reserved_heap += pairs * (WORD + marshalled_size(form, value))


def marshalled_size(form: Form, value: Any) -> int:
    """Found by writing the value to the arena, which stands in for the heap meanwhile."""
    heap, heap_end = task.heap, task.heap_end
    task.heap, task.heap_end = task.arena, task.arena_end
    try:
        write_value(form, value)
    except BaseException:
        task.heap_end = heap_end
        raise Replay
    size, task.heap, task.heap_end = task.heap - task.arena, heap, heap_end
    return int(size)
