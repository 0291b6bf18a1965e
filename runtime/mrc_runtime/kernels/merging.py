"""Stable merges and comparison sorts of pairs."""

from mrc_runtime.jit.intrinsics import copy_bytes, stack_bytes
from mrc_runtime.jit.language import Ptr, inline, outline
from mrc_runtime.kernels.forms import Layout
from mrc_runtime.kernels.keys import key_before

_SHORT_RUN = 8


@inline
def copy_pair(layout: Layout, target: Ptr, source: Ptr) -> None:
    copy_bytes(target, source, layout.width)


@inline
def insertion_sort(layout: Layout, start: Ptr, stop: Ptr) -> None:
    width, held = layout.width, stack_bytes(layout.width)
    for distance in range(width, stop - start, width):
        hole = start + distance
        if key_before(layout, hole, hole - width):
            copy_pair(layout, held, hole)
            while True:
                copy_pair(layout, hole, hole - width)
                hole -= width
                if hole == start or not key_before(layout, held, hole - width):
                    break
            copy_pair(layout, hole, held)


@inline
def merge_some(
    layout: Layout,
    left: Ptr,
    left_end: Ptr,
    right: Ptr,
    right_end: Ptr,
    target: Ptr,
    target_end: Ptr,
) -> tuple[Ptr, Ptr, Ptr]:
    """Merge until a side or the target runs out, and return the three cursors. Ties go left."""
    while left < left_end and right < right_end and target < target_end:
        take_right = key_before(layout, right, left)
        copy_pair(layout, target, right if take_right else left)
        left += 0 if take_right else layout.width
        right += layout.width if take_right else 0
        target += layout.width
    return left, right, target


def merge(
    layout: Layout, left: Ptr, left_end: Ptr, right: Ptr, right_end: Ptr, target: Ptr
) -> None:
    target_end = target + (left_end - left) + (right_end - right)
    left, right, target = merge_some(layout, left, left_end, right, right_end, target, target_end)
    copy_bytes(target, left, left_end - left)
    copy_bytes(target + (left_end - left), right, right_end - right)


@outline
def merge_sort(layout: Layout, start: Ptr, stop: Ptr, scratch: Ptr) -> None:
    count = (stop - start) // layout.width
    if count <= _SHORT_RUN:
        return insertion_sort(layout, start, stop)
    middle = start + count // 2 * layout.width
    merge_sort(layout, start, middle, scratch)
    merge_sort(layout, middle, stop, scratch)
    if key_before(layout, middle, middle - layout.width):
        copy_bytes(scratch, start, middle - start)
        merge(layout, scratch, scratch + (middle - start), middle, stop, start)
