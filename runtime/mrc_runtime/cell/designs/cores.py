"""Compiled code on a simulated core: it really runs, and the core is charged what the meter says."""

from collections.abc import Callable
from typing import Any, TypeVar

from mrc_runtime.cell.context import CellTask
from mrc_runtime.cell.machine.chip import Activity, Chip
from mrc_runtime.cell.machine.memory import Region
from mrc_runtime.cell.machine.ppe import Thread
from mrc_runtime.cell.machine.profile import Profile
from mrc_runtime.cell.machine.spe import Spe
from mrc_runtime.cell.meter import PARTS
from mrc_runtime.jit.language import PADDING
from mrc_runtime.tasks.built import Built, Variant

T = TypeVar("T")

# Fixed, so that the same job does the same work every time.
_SEED = 0x243F6A8885A308D3


class Code:
    """One `spe_` module: its Python, which drives the transfers, and its metered entries."""

    def __init__(self, built: Built, name: str, profile: Profile) -> None:
        self.module: Any = built.module(name)
        pipelines = profile.spu_pipeline, profile.ppe_pipeline

        def options() -> dict[str, Any]:
            from mrc_runtime.cell.meter.instrument import instrument

            return {
                "replacements": self.module.REPLACEMENTS,
                "instrument": lambda module: instrument(module, pipelines),
            }

        self.entries = built.entries(name, Variant(f"cell {pipelines}", options))
        self._misses = [round(pipeline.branch_miss * PARTS) for pipeline in pipelines]
        self.image_bytes: int = self.entries.image_bytes(CellTask.new())

    def settle(self, task: CellTask) -> float:
        """The cycles that the entries have taken since the last call, on the core of `task`."""
        parts: int = self.entries.settle(task, task.on_ppe, self._misses[task.on_ppe])
        return parts / PARTS


def new_task(on_ppe: bool) -> CellTask:
    task = CellTask.new()
    task.on_ppe, task.seed = on_ppe, _SEED
    return task


class PpeCore:
    """A PPE thread. Its costs gather until `pay`."""

    def __init__(self, chip: Chip, name: str) -> None:
        self.ppe, self.thread = chip.ppe, Thread(chip.ppe, name)
        self.task = new_task(on_ppe=True)
        self.owed = self._owed_for_memory = 0.0

    def call(self, code: Code, entry: str, *arguments: int) -> int:
        try:
            result: int = getattr(code.entries, entry)(self.task, *arguments)
            return result
        finally:
            self.owed += code.settle(self.task)

    def stream(self, size: int) -> None:
        self.owed += self.ppe.streaming(size)

    def claim(self, size: int) -> None:
        self._owed_for_memory += self.ppe.allocating(size)

    def allocate(self, size: int) -> Region:
        self.claim(size)
        return Region(size + PADDING)

    def pay(self, activity: str) -> Activity[None]:
        debts = {"allocation": self._owed_for_memory, activity: self.owed}
        self.owed = self._owed_for_memory = 0.0
        for name, cycles in debts.items():
            if cycles:
                yield self.thread.run(cycles, name)


Service = Callable[[PpeCore], Activity[T]]


class SpeCore:
    """An SPE. `ask` hands a service to the PPE, and idles until it is done."""

    def __init__(self, spe: Spe, ask: Callable[[Spe, Service[Any]], Activity[Any]]) -> None:
        self.spe, self.mfc, self.store = spe, spe.mfc, spe.store
        self.task = new_task(on_ppe=False)
        self._ask = ask

    def call(self, code: Code, entry: str, *arguments: int) -> int:
        task = self.task
        try:
            result: int = getattr(code.entries, entry)(task, *arguments)
            return result
        finally:
            self.spe.work(code.settle(task))
            if task.far_gets:
                self.mfc.account(task.far_gets, task.far_bytes)
                task.far_gets = task.far_bytes = 0

    def ask(self, service: Service[T]) -> Activity[T]:
        return self._ask(self.spe, service)
