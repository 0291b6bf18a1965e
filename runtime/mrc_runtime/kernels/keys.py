"""Comparing and hashing the keys of pairs, word by word."""

from collections.abc import Iterator

from mrc_runtime.jit.intrinsics import below, likely, load_int, swap_bytes
from mrc_runtime.jit.language import Const, Ptr, inline, outline, unrolled
from mrc_runtime.kernels.forms import HEAD, REAL, SIGNED, TAIL, WORD, Layout
from mrc_runtime.kernels.pairs import Values, stored_text
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import mix, mix_two, text_compare, text_equal, text_hash

_SIGN = 1 << 63


@inline
def in_order(kind: str, word: int) -> int:
    """The word as an unsigned number that orders as its value does. A tail must be short."""
    if kind in HEAD + TAIL:
        return swap_bytes(word)
    if kind == REAL:
        return word ^ (word >> 63 | _SIGN)
    return word ^ _SIGN if kind == SIGNED else word


@outline
def compare_long(a: Ptr, b: Ptr) -> int:
    return text_compare(stored_text(a), stored_text(b))


@outline
def equal_long(a: Ptr, b: Ptr) -> bool:
    return text_equal(stored_text(a), stored_text(b))


@inline
def key_before(layout: Layout, a: Ptr, b: Ptr) -> bool:
    """Whether the key at `a` sorts before the one at `b`."""
    for n, kind in unrolled(enumerate(layout.key.words)):
        left, right = load_int(a + WORD * n), load_int(b + WORD * n)
        if kind == TAIL and (left | right) < 0:
            decided = compare_long(a + WORD * (n - 1), b + WORD * (n - 1))
            if decided:
                return decided < 0
        elif n == len(layout.key.words) - 1 or left != right:
            return below(in_order(kind, left), in_order(kind, right))
    return False


@inline
def key_equal(layout: Layout, a: Ptr, b: Ptr) -> bool:
    for n, kind in unrolled(enumerate(layout.key.words)):
        left, right = load_int(a + WORD * n), load_int(b + WORD * n)
        if left != right and (
            kind != TAIL
            or likely((left & right) >= 0)
            or not equal_long(a + WORD * (n - 1), b + WORD * (n - 1))
        ):
            return False
    return True


@inline
def key_hash(layout: Layout, pair: Ptr) -> int:
    state = task.seed
    for n, kind in unrolled(enumerate(layout.key.words)):
        word = load_int(pair + WORD * n)
        if kind == TAIL and likely(word >= 0):
            state = mix_two(state, load_int(pair + WORD * (n - 1)), word)
        elif kind == TAIL:
            state = text_hash(state, stored_text(pair + WORD * (n - 1)))
        elif kind != HEAD:
            state = mix(state, word)
    return state


@inline
def run_end(layout: Layout, start: Ptr, stop: Ptr) -> Ptr:
    """The end of the first run of equal keys in sorted pairs, found in logarithmic time."""
    width = layout.width
    last, step = start, width  # `last` is in the run
    while last + step < stop and key_equal(layout, start, last + step):
        last, step = last + step, 2 * step
    while step > width:
        step //= 2
        if last + step < stop and key_equal(layout, start, last + step):
            last += step
    return last + width


def each_run(layout: Layout, distinct: Const[bool] = False) -> Iterator[tuple[Values, Ptr]]:
    """Each run of equal keys from `task.input` on, and its end."""
    start = task.input
    while start < task.input_end:
        stop = start + layout.width if distinct else run_end(layout, start, task.input_end)
        yield Values(start, (stop - start) // layout.width), stop
        start = stop
    task.input = start
