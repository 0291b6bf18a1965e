"""The two places where kernels take memory: a record's arena, and the output heap."""

from mrc_runtime.jit.intrinsics import copy_bytes, likely, unlikely
from mrc_runtime.jit.language import PADDING, Full, Ptr, Replay, inline
from mrc_runtime.kernels.task import task


@inline
def arena_room(size: int) -> Ptr:
    """The arena's free end, with room for `size` bytes and for `PADDING` more to be written.

    Nothing is taken until `arena_keep`, so a kernel can write a result of unknown length.
    """
    if unlikely(size > task.arena_end - task.arena):
        raise Replay
    return task.arena


@inline
def arena_keep(end: Ptr) -> None:
    task.arena = end


@inline
def allocate(size: int) -> Ptr:
    """Bytes that last until the end of the record."""
    start = arena_room(size)
    arena_keep(start + size)
    return start


@inline
def heap_room(size: int) -> Ptr:
    """As `arena_room`, on the heap. Set `task.heap` to keep what was written."""
    if unlikely(size > task.heap_end - task.heap):
        raise Full
    return task.heap


@inline
def claim(size: int) -> Ptr:
    start = heap_room(size)
    task.heap = start + size
    return start


@inline
def copy_to_end(target: Ptr, source: Ptr, size: int) -> None:
    """Copy to the free end of a buffer, where up to `PADDING` more bytes may be overwritten."""
    if likely(size <= PADDING // 2):
        copy_bytes(target, source, PADDING // 2)
    else:
        copy_bytes(target, source, size)
