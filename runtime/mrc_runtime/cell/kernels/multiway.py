"""Merging several runs at once, and cutting such a merge into independent parts.

Both take an array of `Cursor`s in input order. Of equal keys, the earlier run's come first.
"""

from mrc_runtime.cell.context import Cursor
from mrc_runtime.cell.kernels.far import far_get
from mrc_runtime.jit.intrinsics import copy_bytes, load_int, load_ptr, stack_bytes, store
from mrc_runtime.jit.language import PADDING, Const, Ptr, inline, outline
from mrc_runtime.kernels.forms import WORD, Layout
from mrc_runtime.kernels.keys import key_before
from mrc_runtime.kernels.merging import copy_pair, merge_some


@inline
def _cursor(cursors: Ptr, number: int) -> Cursor:
    return Cursor.at(cursors + number * Cursor.SIZE)


def merge_runs(
    layout: Layout, ways: Const[int], cursors: Ptr, count: int, target: Ptr, target_end: Ptr
) -> Ptr:
    """Merge `count` runs, none empty, until one of them or the target runs out.

    Returns the target's cursor. `count` is at most `ways`, which is at most 8, and later runs
    lie at higher addresses.
    """
    if count == 1:
        run = _cursor(cursors, 0)
        size: int = min(run.end - run.head, target_end - target)
        copy_bytes(target, run.head, size)
        run.head += size
        return target + size
    if ways == 2 or count == 2:
        return _merge_two(layout, cursors, target, target_end)
    return _tournament(layout, ways, cursors, count, target, target_end)


def _merge_two(layout: Layout, cursors: Ptr, target: Ptr, target_end: Ptr) -> Ptr:
    left, right = _cursor(cursors, 0), _cursor(cursors, 1)
    left.head, right.head, target = merge_some(
        layout, left.head, left.end, right.head, right.end, target, target_end
    )
    return target


def _tournament(
    layout: Layout, ways: Const[int], cursors: Ptr, count: int, target: Ptr, target_end: Ptr
) -> Ptr:
    """A tree of losers. A player is the address of a run's head, plus the run's number."""
    losers, winners = stack_bytes(ways * WORD), stack_bytes(2 * ways * WORD)
    for number in range(count):
        store(winners + (count + number) * WORD, int(_cursor(cursors, number).head) + number)
    for node in range(count - 1, 0, -1):
        below = winners + 2 * node * WORD
        store(losers + node * WORD, load_int(below))
        store(winners + node * WORD, _play(layout, losers + node * WORD, load_int(below + WORD)))
    winner = load_int(winners + WORD)
    while target < target_end:
        number, head = winner % WORD, Ptr(winner & -WORD)
        run = _cursor(cursors, number)
        copy_pair(layout, target, head)
        target, run.head = target + layout.width, head + layout.width
        if run.head == run.end:
            break
        winner, node = winner + layout.width, (count + number) // 2
        while True:
            winner, node = _play(layout, losers + node * WORD, winner), node // 2
            if not node:
                break
    return target


@inline
def _play(layout: Layout, node: Ptr, player: int) -> int:
    """The winner against the player at `node`, where the loser stays. The lower address draws."""
    other = load_int(node)
    earlier, later = min(player, other), max(player, other)
    winner = later if key_before(layout, Ptr(later & -WORD), Ptr(earlier & -WORD)) else earlier
    store(node, player ^ other ^ winner)
    return winner


@outline
def _search(layout: Layout, run: Cursor, pivot: Ptr, past_equal: bool) -> Ptr:
    """Where `pivot` would go in a run in main memory."""
    low, count = run.head, (run.end - run.head) // layout.width
    probe = stack_bytes(layout.width + PADDING)
    while count:
        middle = low + count // 2 * layout.width
        far_get(probe, middle, layout.width)
        if not key_before(layout, pivot, probe) if past_equal else key_before(layout, probe, pivot):
            low, count = middle + layout.width, (count - 1) // 2
        else:
            count //= 2
    return low


def merge_path(layout: Layout, ways: Const[int], cursors: Ptr, count: int, size: int) -> None:
    """Move cursors on runs in main memory past the first `size` bytes of their merge.

    Each round ranks the middle pair of the widest cursor in all the others, and drops one side.
    """
    pivot, places = stack_bytes(layout.width + PADDING), stack_bytes(ways * WORD)
    while size:
        widest = 0
        for number in range(count):
            run, best = _cursor(cursors, number), _cursor(cursors, widest)
            widest = number if run.end - run.head > best.end - best.head else widest
        best = _cursor(cursors, widest)
        middle = best.head + (best.end - best.head) // (2 * layout.width) * layout.width
        far_get(pivot, middle, layout.width)
        before = 0
        for number in range(count):
            run = _cursor(cursors, number)
            place = middle if number == widest else _search(layout, run, pivot, number < widest)
            store(places + number * WORD, place)
            before += place - run.head
        for number in range(count):
            if before < size:
                _cursor(cursors, number).head = load_ptr(places + number * WORD)
            else:
                _cursor(cursors, number).end = load_ptr(places + number * WORD)
        if before < size:
            best.head += layout.width
            size -= before + layout.width


def run_start(layout: Layout, start: Ptr, pair: Ptr) -> Ptr:
    """The first of the sorted pairs from `start` on that has the key of `pair`."""
    first, step = pair, layout.width
    while step <= first - start and not key_before(layout, first - step, pair):
        first, step = first - step, 2 * step
    while step > layout.width:
        step //= 2
        if step <= first - start and not key_before(layout, first - step, pair):
            first -= step
    return first
