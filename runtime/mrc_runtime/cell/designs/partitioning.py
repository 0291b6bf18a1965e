"""The reference's partition stage: the PPE copies each pair to a buffer chosen by its hash."""

import ctypes
from functools import partial

from simpy import Event

from mrc_runtime.cell.designs.cores import Code, PpeCore
from mrc_runtime.cell.designs.extents import Extent
from mrc_runtime.cell.designs.runs import Runs
from mrc_runtime.cell.designs.simulation import Simulation
from mrc_runtime.cell.machine.chip import Activity

Filled = list[tuple[int, Extent]]  # buffers, each with the number of its partition


class Partitioner:
    def __init__(self, simulation: Simulation, code: Code, partitions: list[Runs]) -> None:
        self._simulation, self._code, self._partitions = simulation, code, partitions
        self._cursors = (ctypes.c_int64 * (2 * len(partitions)))()
        self._buffers: dict[int, Extent] = {}
        self._waiting: list[Extent] = []
        self._handed_on: Event = simulation.env.event().succeed()

    def add(self, extent: Extent) -> None:
        self._waiting.append(extent)
        if not self._simulation.design.event_controller:
            self._start()

    def finish(self) -> Activity[None]:
        self._start()
        yield self._handed_on
        for number, buffer in sorted(self._buffers.items()):
            self._simulation.memory.release(buffer.end - self._cursors[2 * number])
            self._partitions[number].add(buffer.part(0, self._cursors[2 * number] - buffer.address))
        self._buffers.clear()

    def _start(self) -> None:
        for extent in self._waiting:
            copying = self._simulation.on_ppe(partial(self._scatter, extent))
            self._handed_on = self._simulation.env.process(self._hand_on(self._handed_on, copying))
        self._waiting.clear()

    def _hand_on(self, earlier: Event, copying: Event) -> Activity[None]:
        """Keeps full buffers in input order, whichever worker is done first."""
        yield earlier
        for number, buffer in (yield copying):
            self._partitions[number].add(buffer)

    def _scatter(self, extent: Extent, core: PpeCore) -> Activity[Filled]:
        code, count, size = self._code, len(self._partitions), self._code.module.RUN_BYTES
        cursors, at = ctypes.addressof(self._cursors), extent.address
        filled: Filled = []
        while (at := core.call(code, "scatter_pairs", at, extent.end, cursors, count)) < extent.end:
            number = core.call(code, "partition_number", at, count)
            if number in self._buffers:
                filled.append((number, self._buffers[number]))
            self._buffers[number] = buffer = core.allocate(size)
            self._cursors[2 * number : 2 * number + 2] = [buffer.address, buffer.end]
        core.stream(2 * extent.size)
        yield from core.pay("partition")
        self._simulation.memory.release(extent.size)
        return filled
