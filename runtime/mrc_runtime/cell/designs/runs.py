"""The quick-sort stage."""

from functools import partial

from simpy import Event

from mrc_runtime.cell.designs.cores import Code
from mrc_runtime.cell.designs.extents import Extent, extend, fresh_extent
from mrc_runtime.cell.designs.simulation import Simulation
from mrc_runtime.cell.machine.chip import Activity

SORT_RANK = 1  # after the map's tasks, where stages overlap


class Runs:
    """Cuts one partition's pairs into runs that fit the sort's buffers, and has them sorted."""

    def __init__(self, simulation: Simulation, code: Code) -> None:
        self._simulation, self._code = simulation, code
        self._piles: list[list[Extent]] = [[]]
        self._room: int = code.module.RUN_BYTES
        self._buffers: int = code.module.BUFFERS
        self._sorted: list[Event] = []  # each gives one sorted extent
        self.tasks: list[Event] = []

    def add(self, extent: Extent) -> None:
        while extent.size:
            taken = extent.part(0, self._room)
            extend(self._piles[-1], taken)
            extent, self._room = extent.part(taken.size, extent.size), self._room - taken.size
            if not self._room:
                self._piles.append([])
                self._room = self._code.module.RUN_BYTES
        if not self._simulation.design.event_controller:
            self._start((len(self._piles) - 1) // self._buffers * self._buffers)

    def close(self) -> None:
        self._start(len(self._piles) - (not self._piles[-1]))

    def hand_over(self) -> list[Event]:
        """The runs, in input order. Nothing here keeps their memory alive afterwards."""
        runs, self._sorted = self._sorted, []
        return runs

    def _start(self, count: int) -> None:
        piles, self._piles = self._piles[:count], self._piles[count:]
        for first in range(0, count, self._buffers):
            batch, env = piles[first : first + self._buffers], self._simulation.env
            runs = [env.event() for _ in batch]
            self._sorted += runs
            self.tasks.append(env.process(self._sort(batch, runs)))

    def _sort(self, piles: list[list[Extent]], runs: list[Event]) -> Activity[None]:
        """A run that lies in one piece is sorted in place."""
        simulation = self._simulation
        targets = [
            fresh_extent(sum(each.size for each in pile)) if pile[1:] else pile[0] for pile in piles
        ]
        copied = sum(target.size for pile, target in zip(piles, targets) if pile[1:])
        body = partial(self._code.module.sort_task, code=self._code, piles=piles, targets=targets)
        results = yield simulation.on_spe("quicksort", body, SORT_RANK, copied)
        simulation.memory.release(copied)
        for run, target, result in zip(runs, targets, results):
            simulation.memory.release(target.size - result.size)  # rows that were combined
            run.succeed(result)
