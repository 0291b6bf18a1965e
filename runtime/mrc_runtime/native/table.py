"""The table of a fold, which grows as its keys do."""

from mrc_runtime.jit.language import Full, Ptr
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.buffers import Buffer, Pool
from mrc_runtime.tasks.built import Built

_FIRST_SLOTS = 1 << 12
_SPARSE_UP_TO = 1 << 20  # slots; a table that fits the caches may as well have few collisions


class FoldingWorkspace(Workspace):
    """Emitted pairs are only staged here, until they are folded."""

    def __init__(self, built: Built, name: str, pool: Pool, memory: int) -> None:
        super().__init__(built, name, pool, memory)
        self._width, self._dense = built.manifest.widths["slot"], built.manifest.dense_slots
        self._table = self._new_table(self._dense or _FIRST_SLOTS, 0)
        self._heaps: list[Buffer] = []
        self.pairs_folded = 0  # known once `rows` has been called

    def _new_table(self, slots: int, keys: int) -> Buffer:
        table, task = Buffer(slots * self._width), self.task
        task.table, task.table_mask = table.start, slots - 1
        task.table_room = (slots // 2 if slots <= _SPARSE_UP_TO else slots // 8 * 5) - keys
        self._capacity = task.table_room + keys
        return table

    def fold_staged(self) -> None:
        while True:
            try:
                self.built.entries("fold").fold_pairs(self.task)
                return
            except Full:
                self._grow()

    def fold(self, segment: Segment) -> None:
        """Fold pairs that another workspace holds."""
        task = self.task
        task.unfolded, task.pairs = segment.start, segment.stop
        self.fold_staged()

    def make_room(self) -> None:
        staged = self.task.pairs != self.task.pairs_start
        self.fold_staged()
        if not staged:
            super().make_room()

    def _grow(self) -> None:
        task = self.task
        if task.table_room:
            self._heaps.append(
                Buffer(
                    min(len(self._heaps), 6) * (4 << 20)
                    + (task.heap_end - task.heap_start)
                    + self._longest()
                )
            )
            task.table_heap, task.table_heap_end = self._heaps[-1].start, self._heaps[-1].end
            return
        old, slots = self._table, task.table_mask + 1
        self._table = self._new_table(
            slots * (8 if slots < _SPARSE_UP_TO // 4 else 2), self._capacity
        )
        self.built.entries("fold").rehash_table(task, old.start, slots)

    def _longest(self) -> int:
        """Doubles each time that a new heap was still too small for a key."""
        untouched = self._heaps and self.task.table_heap == self._heaps[-1].start
        return 2 * self._heaps.pop().size if untouched else 0

    def rows(self) -> Segment:
        """A row for each key. The table cannot be used afterwards."""
        self.fold_staged()
        rows = (
            Buffer((self._dense + 1) * self.built.manifest.widths["sorted"])
            if self._dense
            else self._table
        )
        size = self.built.entries("fold").gather_table(self.task, rows.start)
        self.pairs_folded = self.task.records
        return Segment(rows.start, Ptr(rows.start + size), (rows, *self._heaps))
