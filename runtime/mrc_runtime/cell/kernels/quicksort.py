"""Quick-sort in place."""

from mrc_runtime.jit.intrinsics import copy_bytes, stack_bytes, store
from mrc_runtime.jit.language import Ptr, comptime, inline, outline
from mrc_runtime.kernels.forms import UINT, WORD, Layout, tuple_of
from mrc_runtime.kernels.keys import key_before
from mrc_runtime.kernels.merging import copy_pair, insertion_sort

_SHORT_RUN = 8


@inline
def _swap(layout: Layout, a: Ptr, b: Ptr) -> None:
    held = stack_bytes(layout.width)
    copy_pair(layout, held, a)
    copy_pair(layout, a, b)
    copy_pair(layout, b, held)


@inline
def _partition(layout: Layout, start: Ptr, stop: Ptr) -> Ptr:
    """Hoare's, about a median of three. Scans stop at equal keys, which therefore split evenly."""
    width, pivot = layout.width, stack_bytes(layout.width)
    low, high = start, stop - width
    middle = start + (stop - start) // (2 * width) * width
    if key_before(layout, middle, low):
        _swap(layout, middle, low)
    if key_before(layout, high, middle):
        _swap(layout, high, middle)
        if key_before(layout, middle, low):
            _swap(layout, middle, low)
    copy_pair(layout, pivot, middle)
    while True:
        low, high = low + width, high - width
        while key_before(layout, low, pivot):
            low += width
        while key_before(layout, pivot, high):
            high -= width
        if low >= high:
            return low
        _swap(layout, low, high)


@outline
def quicksort(layout: Layout, start: Ptr, stop: Ptr) -> None:
    if stop - start <= _SHORT_RUN * layout.width:
        return insertion_sort(layout, start, stop)
    while stop - start > _SHORT_RUN * layout.width:
        cut = _partition(layout, start, stop)
        # Calling for the smaller side keeps the stack logarithmic.
        if cut - start < stop - cut:
            quicksort(layout, start, cut)
            start = cut
        else:
            quicksort(layout, cut, stop)
            stop = cut
    insertion_sort(layout, start, stop)


@comptime
def _numbered(layout: Layout) -> Layout:
    after_key = layout.width - layout.key.size
    return Layout(tuple_of(layout.key, UINT), tuple_of(), padding=after_key)


def stable_quicksort(layout: Layout, start: Ptr, stop: Ptr) -> None:
    """Each pair is given its position after its key meanwhile, so it needs a word more of room."""
    width, key, count = layout.width, layout.key.size, (stop - start) // layout.width
    for position in range(count - 1, -1, -1):
        pair, wider = start + position * width, start + position * (width + WORD)
        copy_bytes(wider + key + WORD, pair + key, layout.width - layout.key.size)
        copy_bytes(wider, pair, layout.key.size)
        store(wider + key, position)
    quicksort(_numbered(layout), start, stop + count * WORD)
    for position in range(count):
        pair, wider = start + position * width, start + position * (width + WORD)
        copy_bytes(pair, wider, layout.key.size)
        copy_bytes(pair + key, wider + key + WORD, layout.width - layout.key.size)
