"""One thread's memory for one compiled task: its arena, its counters, and what it emits."""

import os

from mrc_runtime.errors import DataError
from mrc_runtime.jit.language import Full, Misfit, Replay
from mrc_runtime.jit.loader import Entry
from mrc_runtime.kernels.task import Task
from mrc_runtime.program.calls import Pair
from mrc_runtime.tasks.bridge import ARENA, Segment, marshalled
from mrc_runtime.tasks.buffers import Buffer, Pool, Slab
from mrc_runtime.tasks.built import Built


class Workspace:
    def __init__(self, built: Built, name: str, pool: Pool, memory: int) -> None:
        """`name` is the task's: "map", "reduce" or "finish"."""
        self.built, self.task = built, Task.new()
        self._pool, self._memory, self._slab_size = pool, memory, Pool.SLAB
        self.counters = built.manifest.counters.get(name, [])
        self._tables = built.captured(name)
        # Loaded tables take a few times the room of their marshalled form.
        self._arena = Buffer(ARENA + 32 * len(self._tables or b""), huge=False)
        self._counts = Buffer(16 * len(self.counters))
        task = self.task
        task.arena_start, task.arena_end, task.counters = (
            self._arena.start,
            self._arena.end,
            self._counts.start,
        )
        task.seed = int.from_bytes(os.urandom(7))
        self._pairs, self._heap = self._new_pairs(), self._new_heap()
        self._loaded: Buffer | None = None
        self.segments: list[Segment] = []

    def load_tables(self, entry: Entry) -> None:
        if self._tables and not self._loaded:
            self._loaded = Buffer.holding(self._tables)  # whose text the tables point into
            entry(self.task, self._loaded.start)

    def _new_pairs(self) -> Slab:
        slab, task = self._pool.take(self._slab_size), self.task
        task.pairs_start = task.pairs = task.unfolded = slab.buffer.start
        task.pairs_end = slab.buffer.end
        return slab

    def _new_heap(self) -> Slab:
        slab, task = self._pool.take(self._slab_size), self.task
        task.heap_start, task.heap, task.heap_end = (
            slab.buffer.start,
            slab.buffer.start,
            slab.buffer.end,
        )
        return slab

    def cut(self) -> list[Segment]:
        """Take all that was emitted since the last time."""
        self._close_segment()
        segments, self.segments = self.segments, []
        return segments

    def _close_segment(self) -> None:
        task = self.task
        if task.pairs != task.pairs_start:
            self.segments.append(Segment(task.pairs_start, task.pairs, (self._pairs, self._heap)))
            task.pairs_start = task.pairs

    def make_room(self) -> None:
        """After `Full`. Pairs never move, so this starts new slabs, larger ones if need be."""
        self._close_segment()
        task, half = self.task, self._slab_size // 2
        short = task.pairs_end - task.pairs < half, task.heap_end - task.heap < half
        if not any(short):
            self._slab_size *= 4
            if self._slab_size > 4 * max(self._memory, 1 << 30):
                raise DataError("one record or key emits more than fits in memory")
        if short[0] or not any(short):
            self._pairs = self._new_pairs()
        if short[1] or not any(short):
            self._heap = self._new_heap()

    def accept(self, pairs: list[Pair]) -> None:
        """Emit pairs that CPython made. Raises `Misfit`."""
        for first in range(0, len(pairs), 8192):
            data = marshalled(pairs[first : first + 8192])
            while True:
                try:
                    self.built.entries("accept").accept(self.task, data.start)
                    break
                except Full:
                    self.make_room()
                except Replay:
                    raise Misfit from None
