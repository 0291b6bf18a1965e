"""Sorting and partitioning pairs in main memory, by the bits of their keys."""

from mrc_runtime.jit.intrinsics import (
    below,
    copy_bytes,
    fill_bytes,
    leading_zeros,
    load_int,
    load_ptr,
    prefetch,
    shift_down,
    stack_bytes,
    store,
)
from mrc_runtime.jit.language import Const, Ptr, inline, outline, unrolled
from mrc_runtime.kernels.forms import TAIL, WORD, Layout
from mrc_runtime.kernels.keys import in_order, key_before
from mrc_runtime.kernels.merging import copy_pair, insertion_sort, merge_sort
from mrc_runtime.kernels.pairs import each_pair

_FEW = 24
_DIGIT_BITS = 11
_DEEPEST = 24  # bounds the stack
_CELL_BITS = 12
_CELLS = 1 << _CELL_BITS


@inline
def _word(layout: Layout, pair: Ptr, position: int) -> int:
    word = load_int(pair + WORD * position)
    for n, kind in unrolled(enumerate(layout.key.words)):
        if n == len(layout.key.words) - 1 or n == position:
            return in_order(kind, word)
    return 0


@inline
def _extremes(layout: Layout, start: Ptr, stop: Ptr, position: int) -> tuple[int, int, bool]:
    """The lowest and highest word there, and whether any is the tail of a long text."""
    low, high, signs = -1, 0, 0
    for pair in each_pair(layout, start, stop):
        word = _word(layout, pair, position)
        low, high = word if below(word, low) else low, word if below(high, word) else high
        signs |= load_int(pair + WORD * position)
    is_tail = layout.key.words.encode()[position] == ord(TAIL)
    return low, high, is_tail and signs < 0


@outline
def radix_sort(
    layout: Layout,
    start: Ptr,
    stop: Ptr,
    scratch: Ptr,
    position: int = 0,
    depth: int = 0,
    digit_bits: Const[int] = _DIGIT_BITS,
    deepest: Const[int] = _DEEPEST,
) -> None:
    """Stable, most significant digit first. The keys agree in all words before `position`."""
    count, width = (stop - start) // layout.width, layout.width
    if count <= _FEW:
        return insertion_sort(layout, start, stop)
    while True:
        if position == len(layout.key.words):
            return None
        low, high, has_long_text = _extremes(layout, start, stop, position)
        if has_long_text or depth > deepest:
            return merge_sort(layout, start, stop, scratch)
        if low != high:
            break
        position += 1
    bits = min(digit_bits, 64 - leading_zeros(count))
    shift = max(64 - leading_zeros(high - low) - bits, 0)
    digits = shift_down(high - low, shift) + 1
    ends = stack_bytes(WORD << digit_bits)
    fill_bytes(ends, 0, WORD * digits)
    for pair in each_pair(layout, start, stop):
        end = ends + WORD * shift_down(_word(layout, pair, position) - low, shift)
        store(end, load_int(end) + width)
    largest = _to_offsets(ends, digits)
    for pair in each_pair(layout, start, stop):
        end = ends + WORD * shift_down(_word(layout, pair, position) - low, shift)
        offset = load_int(end)
        store(end, offset + width)
        copy_pair(layout, scratch + offset, pair)
    copy_bytes(start, scratch, stop - start)
    if largest <= _FEW * width:  # one pass then finishes all the small parts
        return insertion_sort(layout, start, stop)
    part = start
    for digit in range(digits):
        part_end = start + load_int(ends + WORD * digit)
        if part_end - part > width:
            radix_sort(layout, part, part_end, scratch, position, depth + 1, digit_bits, deepest)
        part = part_end
    return None


@inline
def _to_offsets(sizes: Ptr, count: int) -> int:
    """Turn sizes into the offsets where each part starts, and return the largest."""
    total, largest = 0, 0
    for n in range(count):
        size = load_int(sizes + WORD * n)
        store(sizes + WORD * n, total)
        total, largest = total + size, max(largest, size)
    return largest


def sample_pairs(layout: Layout, start: Ptr, stop: Ptr, stride: int, target: Ptr) -> int:
    """Copy one pair from a scattered place in each `stride`, and return the bytes copied."""
    count, end = (stop - start) // layout.width, target
    for first in range(0, count, stride):
        chosen = first + shift_down((first + count) * 0x9E3779B97F4A7C15, 1) % stride
        if chosen < count:
            copy_pair(layout, end, start + chosen * layout.width)
            end += layout.width
    return int(end - target)


@inline
def _bucket_between(layout: Layout, pair: Ptr, splitters: Ptr, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if key_before(layout, pair, splitters + middle * layout.width):
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _cell(layout: Layout, pair: Ptr, lowest: int, shift: int) -> int:
    word = _word(layout, pair, 0)
    distance = 0 if below(word, lowest) else shift_down(word - lowest, shift)
    return distance if below(distance, _CELLS) else _CELLS


def partition(
    layout: Layout, start: Ptr, stop: Ptr, splitters: Ptr, count: int, scratch: Ptr, ends: Ptr
) -> None:
    """Order pairs, stably, into `count + 1` ranges of keys that end near the sorted splitters.

    `ends` gets the offset at which each range ends. `scratch` needs room for the pairs, and for two
    bytes more for each.
    """
    width, size = layout.width, stop - start
    # The top bits of a key's first word pick a cell. One with a single splitter is not cut at it,
    # so only where splitters crowd is there anything to search.
    lowest = _word(layout, splitters, 0)
    span = _word(layout, splitters + (count - 1) * width, 0) - lowest
    shift = max(64 - leading_zeros(span) - _CELL_BITS, 0)
    guide, passed = stack_bytes(4 * (_CELLS + 1)), 0
    for cell in range(_CELLS + 1):
        first = passed
        while passed < count and _cell(layout, splitters + passed * width, lowest, shift) == cell:
            passed += 1
        is_cut = passed - first > 1 or cell == 0  # which has all the keys below the splitters too
        store(guide + 4 * cell, (first if is_cut else passed) | passed << 16, "u4")
    buckets = scratch + size
    fill_bytes(ends, 0, WORD * (count + 1))
    for n in range(size // width):
        pair = start + n * width
        copy_pair(layout, scratch + n * width, pair)
        entry = load_int(guide + 4 * _cell(layout, pair, lowest, shift), "u4")
        bucket = _bucket_between(layout, pair, splitters, entry & 0xFFFF, entry >> 16)
        store(buckets + 2 * n, bucket, "u2")
        store(ends + WORD * bucket, load_int(ends + WORD * bucket) + width)
    _to_offsets(ends, count + 1)
    for n in range(size // width):
        end = ends + WORD * load_int(buckets + 2 * n, "u2")
        offset = load_int(end)
        store(end, offset + width)
        copy_pair(layout, start + offset, scratch + n * width)


@inline
def _part(runs: Ptr, run: int, bucket: int) -> tuple[Ptr, int]:
    start, ends = load_ptr(runs + 2 * WORD * run), load_ptr(runs + 2 * WORD * run + WORD)
    first = load_int(ends + WORD * (bucket - 1)) if bucket else 0
    return start + first, load_int(ends + WORD * bucket) - first


def gather_bucket(runs: Ptr, count: int, bucket: int, target: Ptr) -> int:
    """Join one bucket's part of each run, given as its address and that of its `ends`.

    With no target, only measure. Returns the bytes.
    """
    total = 0
    for run in range(count):
        part, size = _part(runs, run, bucket)
        if target:
            # Parts are too short for the processor to see the next one coming.
            following, following_size = _part(runs, min(run + 2, count - 1), bucket)
            for line in range(0, min(following_size, 1024), 64):
                prefetch(following + line)
            copy_bytes(target + total, part, size)
        total += size
    return total
