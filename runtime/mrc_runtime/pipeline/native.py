"""A compiled pass on threads."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeVar

from mrc_runtime.errors import DataError
from mrc_runtime.jit.language import SIGNALS, Full, Ptr
from mrc_runtime.kernels.task import Task
from mrc_runtime.native.threads import in_order
from mrc_runtime.pipeline import sweeping
from mrc_runtime.pipeline.compiler import BuiltPass
from mrc_runtime.pipeline.plain import Draft, Gathered
from mrc_runtime.pipeline.session import Session
from mrc_runtime.pipeline.store import Section
from mrc_runtime.pipeline.sweeping import BLOCK, STAGED, TOTALS, WORD
from mrc_runtime.tasks.bridge import ARENA, Segment
from mrc_runtime.tasks.buffers import Buffer, Scratch, sparse

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 3e-4  # seconds of work
_SHARES_FOR_A_WORKER = 16
_FIRST_ROOM, _MOST_ROOM = 1 << 20, 1 << 40


def shared(
    workers: Sequence[T], items: Sequence[Any], work: Callable[[T, Any], R], seconds: float
) -> list[R]:
    """`work` for each item, in order. `seconds` is a guess at how long they take together."""
    if len(workers) == 1 or seconds < _WORTH_THREADS:
        return [work(workers[0], item) for item in items]
    shares = min(seconds / _WORTH_THREADS, _SHARES_FOR_A_WORKER * len(workers))
    step = -(-len(items) // max(int(shares), len(workers))) or 1
    results: list[R] = []
    in_order(
        workers,
        [items[first : first + step] for first in range(0, len(items), step)],
        lambda worker, share: [work(worker, item) for item in share],
        results.extend,
    )
    return results


class Sweeper:
    """Runs sections in main memory. It keeps its buffers from one pass to the next."""

    def __init__(self) -> None:
        self.task, self._arena, self._scratch = Task.new(), Scratch(sparse), Scratch()
        self._pairs = self._heap = Buffer(0)
        self.seconds = 0.0

    def begin(
        self, built: BuiltPass, call: Callable[..., int], tables: Buffer | None, draft: Draft
    ) -> None:
        """`call(entry, *arguments)` calls an entry of the pass with `self.task`."""
        self._built, self._call, self._store = built, call, draft.store
        task, plan, self._blank = self.task, built.plan, sweeping.blank_totals(built.plan)
        arena = self._arena.of(ARENA + 32 * (tables.size if tables else 0))
        task.arena_start, task.arena_end = arena.start, arena.end
        staged = WORD * BLOCK * plan.staged_words
        counters = 2 * WORD * len(plan.counters)
        scratch = self._scratch.of(staged + len(self._blank) + counters)
        self._totals = scratch.view(staged + len(self._blank))[staged:]
        task.counters = Ptr(scratch.start + staged + len(self._blank))
        sweeping.counted(plan, task)  # which clears them
        self._addresses = table = sweeping.addresses(plan, draft)
        table[STAGED], table[TOTALS] = scratch.start, scratch.start + staged
        task.input, self.seconds = Ptr(sweeping.address_of(table)), 0.0
        if tables:
            call("load_captured", tables.start)

    def run(self, section: Section) -> Gathered | None:
        """None if CPython must run the section."""
        task, plan, started = self.task, self._built.plan, perf_counter()
        while True:
            self._totals[:] = self._blank
            pairs, heap = task.pairs, task.heap
            try:
                self._call("sweep", *section, self._store.partition_of(section[0]))
                break
            except SIGNALS[1:] as signal:
                task.pairs, task.heap = pairs, heap
                sweeping.counted(plan, task)
                if not isinstance(signal, Full):
                    return None
                self._make_room()
        self.seconds += perf_counter() - started
        totals = sweeping.totals_in(plan, self._totals)
        segment = Segment(pairs, task.pairs, (self._pairs, self._heap))
        return Gathered(
            totals, sweeping.emitted(self._built, segment), sweeping.counted(plan, task)
        )

    def _make_room(self) -> None:
        """A section's pairs lie together, so the buffers grow until one fits."""
        task = self.task
        too_small = task.pairs == self._pairs.start
        size = max(self._pairs.size * (4 if too_small else 1), _FIRST_ROOM)
        if size > _MOST_ROOM:
            raise DataError("one section emits more than fits in memory")
        self._pairs, self._heap = Buffer(size, huge=False), Buffer(size, huge=False)
        task.pairs, task.pairs_end = self._pairs.start, self._pairs.end
        task.heap, task.heap_end = self._heap.start, self._heap.end


def sweep(
    session: Session, built: BuiltPass, tables: bytes | None, draft: Draft
) -> list[Gathered | None]:
    sweepers = session.remembered(Sweeper, lambda: [Sweeper() for _ in range(session.workers)])
    sweepers = sweepers[: 1 if built.seconds < _WORTH_THREADS else None]
    entries, loaded = built.entries("sweep", sweeping.UNROLLED), tables and Buffer.holding(tables)
    for each in sweepers:
        task = each.task
        each.begin(
            built,
            lambda name, *a, task=task: getattr(entries, name)(task, *a),
            loaded or None,
            draft,
        )

    def traced(sweeper: Sweeper, section: Section) -> Gathered | None:
        with session.timeline.span("map"):
            return sweeper.run(section)

    work = traced if session.settings.trace else Sweeper.run
    with session.clock.part("map_reduce"):
        gathered = shared(sweepers, draft.store.sections, work, built.seconds)
    built.seconds = sum(each.seconds for each in sweepers)
    return gathered
