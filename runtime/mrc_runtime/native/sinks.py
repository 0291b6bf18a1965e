"""The sinks that gather pairs for the reducer: a pile of them all, or the tables of a fold."""

import os
from array import array
from collections.abc import Callable
from typing import Any

from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.task import Task
from mrc_runtime.native.crew import Work, pass_on
from mrc_runtime.native.ordering import Ordering
from mrc_runtime.native.pile import Pile
from mrc_runtime.native.plant import Plant
from mrc_runtime.native.table import FoldingWorkspace
from mrc_runtime.native.threads import in_order
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.buffers import Scratch

# Emits the pairs of one item into the workspace that it was made for.
Feed = Callable[[Any, Tally], None]

SHARED_FOLD_BYTES = 8 << 20  # of input, from which an ordered fold is worth several tables
_BATCH_BYTES = 4 << 20


class Outgrown(Exception):
    """An ordered fold does not fit in memory. Its totals cannot be merged, so it cannot spill."""


class Appending:
    """Keeps every pair, in input order."""

    def __init__(self, plant: Plant) -> None:
        ordering = Ordering.of_job(plant.built, plant.budget)
        self.plant = plant
        self._pile = Pile(plant.run, ordering, plant.budget.gathered, plant.workers)

    def gather(self, work: Work, task: str, feed_for: Callable[[Workspace], Feed]) -> None:
        def worker() -> Callable[[Any, Tally], Any]:
            workspace, prepare = self.plant.workspace(Workspace, task), self._preparer()
            workspace.drain = lambda segments: pass_on(prepare(segments))
            feed = feed_for(workspace)

            def run(item: Any, tally: Tally) -> Any:
                feed(item, tally)
                return prepare(workspace.cut())

            return run

        workers = [worker() for _ in range(self.plant.workers)]
        self.plant.crew.each(work, workers, lambda run, item, tally: run(item, tally), self._add)

    def accept(self, pairs: list[Pair]) -> None:
        """Pairs that CPython made."""
        if pairs:
            workspace = self.plant.workspace(Workspace, "accept")
            workspace.accept(pairs)
            self._add(self._preparer()(workspace.cut()))

    def finish(self) -> Pile:
        return self._pile

    def _preparer(self) -> Callable[[list[Segment]], Any]:
        return list

    def _add(self, prepared: Any) -> None:
        self._pile.add(prepared)


class OrderedFolding(Appending):
    """Each key belongs to one table, which folds its pairs in input order."""

    def __init__(self, plant: Plant, size: int) -> None:
        super().__init__(plant)
        shared = size >= SHARED_FOLD_BYTES and not plant.built.manifest.dense_slots
        count = plant.workers if shared else 1
        self._tables = [plant.workspace(FoldingWorkspace, "accept") for _ in range(count)]
        for table in self._tables:
            table.limit, table.overflow = plant.budget.gathered // count, self._give_up
        self._waiting: list[list[Segment]] = []  # each has a part for each table
        self._weight, self._seed = 0, int.from_bytes(os.urandom(7))

    def _give_up(self, table: FoldingWorkspace) -> None:
        raise Outgrown

    def _preparer(self) -> Callable[[list[Segment]], Any]:
        task, scratch, count = Task.new(), Scratch(self.plant.budget.buffer), len(self._tables)
        task.seed, ends = self._seed, array("q", [0] * (count + 1))

        def scatter(whole: Segment) -> list[Segment]:
            if count == 1:
                return [whole]
            room, (start, stop, owners, heap) = scratch.of(whole.size).start, whole
            entry = self.plant.built.entries("scatter").scatter
            entry(task, start, stop, count, room, ends.buffer_info()[0])
            spans = zip([0, *ends], ends[:count])
            return [Segment(start + a, Ptr(start + b), owners, heap // count) for a, b in spans]

        return lambda segments: [*map(scatter, segments)]

    def _add(self, prepared: list[list[Segment]]) -> None:
        self._waiting += prepared
        self._weight += sum(part.weight for parts in prepared for part in parts)
        if len(self._tables) == 1 or self._weight > min(_BATCH_BYTES, self.plant.budget.working):
            self._fold_waiting()

    def _fold_waiting(self) -> None:
        waiting, self._waiting, self._weight = self._waiting, [], 0

        def fold(_: object, number: int) -> None:
            for parts in waiting:
                self._tables[number].fold(parts[number])

        if waiting:
            in_order(self._tables, range(len(self._tables)), fold, lambda _: None)

    def finish(self) -> Pile:
        self._fold_waiting()
        return _with_rows(self._pile, self._tables)


class Folding(Appending):
    """Each worker folds into a table of its own, and spills it whenever it is full."""

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        self._tables: list[FoldingWorkspace] = []
        self.pairs_folded = 0  # by `gather`; known after `finish`

    def _table(self, task: str) -> FoldingWorkspace:
        table, pile = self.plant.workspace(FoldingWorkspace, task), self._pile
        table.overflow = lambda full: pile.spill([full.take_rows()])
        self._tables.append(table)
        return table

    def gather(self, work: Work, task: str, feed_for: Callable[[Workspace], Feed]) -> None:
        feeds = [feed_for(self._table(task)) for _ in range(self.plant.workers)]
        self.plant.crew.each(work, feeds, lambda feed, *given: feed(*given), lambda _: None)

    def accept(self, pairs: list[Pair]) -> None:
        if pairs:
            self._table("accept").accept(pairs)
            self.pairs_folded -= len(pairs)

    def finish(self) -> Pile:
        tables = list(self._tables)
        _with_rows(self._pile, self._tables)
        self.pairs_folded += sum(table.pairs_folded for table in tables)
        return self._pile


def _with_rows(pile: Pile, tables: list[FoldingWorkspace]) -> Pile:
    rows: list[Segment] = []
    if tables:
        in_order(tables, tables, lambda _, table: table.rows(), rows.append)
    tables.clear()
    pile.add(rows)
    return pile


def sink_for(plant: Plant, size: int) -> Appending:
    manifest = plant.built.manifest
    if manifest.sink == "append":
        return Appending(plant)
    return OrderedFolding(plant, size) if manifest.ordered else Folding(plant)
