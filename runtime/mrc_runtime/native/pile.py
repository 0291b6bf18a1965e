"""Pairs that wait to be sorted: in memory while they fit, and otherwise in runs on disk."""

import threading
from typing import TYPE_CHECKING

from mrc_runtime.native.ordering import KeyRanges, Ordering, Sorter
from mrc_runtime.native.shuffle import Shuffle
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.run import Run

if TYPE_CHECKING:
    from mrc_runtime.native.spill import Spill

_counting = threading.Lock()


class Pile:
    def __init__(self, run: Run, ordering: Ordering, limit: int, workers: int) -> None:
        self._run, self._ordering, self._limit, self._workers = run, ordering, limit, workers
        self._segments: list[Segment] = []
        self._weight = 0
        self._spill: Spill | None = None

    def add(self, segments: list[Segment]) -> None:
        """In input order, from one thread at a time."""
        for segment in segments:
            self._segments.append(segment)
            self._weight += segment.weight
        if self._weight > self._limit:
            self._empty()

    def spill(self, segments: list[Segment], workers: int = 1) -> None:
        """Where order does not matter, threads may call this side by side."""
        from mrc_runtime.native.spill import Spill

        with _counting:
            self._spill = self._spill or Spill(self._ordering, self._run.timeline)
            spilled = self._run.stats.setdefault("spilled", {"runs": 0, "bytes": 0})
            spilled["runs"] += 1
            spilled["bytes"] += sum(segment.weight for segment in segments)
        self._spill.write(segments, workers)

    def _empty(self) -> None:
        segments, self._segments, self._weight = self._segments, [], 0
        if segments:
            self.spill(segments, self._workers)

    def ranges(self, sorters: list[Sorter]) -> KeyRanges:
        if not self._spill:
            return Shuffle(self._ordering, self._segments, sorters, self._run.timeline)
        from mrc_runtime.native.merge import Merge

        self._empty()
        return Merge(self._spill)
