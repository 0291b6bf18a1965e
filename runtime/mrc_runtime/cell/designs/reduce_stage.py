"""The reduce stage: the PPE cuts the sorted pairs between keys, and the SPEs take the pieces."""

import ctypes
from collections.abc import Callable
from functools import partial

from mrc_runtime.cell.designs.cores import PpeCore
from mrc_runtime.cell.designs.extents import Extent, fresh_extent
from mrc_runtime.cell.designs.sharing import share_out
from mrc_runtime.cell.designs.sinks import Appending
from mrc_runtime.cell.designs.streaming import Chunk, Duty, Output, Stage
from mrc_runtime.cell.designs.workshop import Workshop
from mrc_runtime.cell.machine.chip import Activity
from mrc_runtime.jit.language import Ptr
from mrc_runtime.program.plain import reduce_groups
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.replay import finishing, groups_between, rows_between

_INTERPRETED_BYTES = 1 << 20
_MISSES_FOR_A_CUT = 4


class ReduceStage:
    """Runs the job's "reducer" or "combiner", and gives what that emits to `take`, in order."""

    def __init__(self, shop: Workshop, role: str, take: Callable[[list[Output]], None]) -> None:
        self._shop, self._role, self._take = shop, role, take
        self._prefix = shop.map_prefix if role == "combiner" else ""
        self._merge = shop.code(f"spe_{self._prefix}merge")

    def run(self, pairs: Extent) -> Activity[None]:
        shop, module = self._shop, "spe_combine" if self._prefix else "spe_reduce"
        if not pairs.size:
            return
        if shop.built.has(module):
            yield from self._compiled(shop.stage("reduce", module, Appending), pairs)
        else:
            for piece in (yield from self._cut(pairs, _INTERPRETED_BYTES)):
                interpret = partial(self.interpret, piece, shop.run.tally)
                self._take((yield from shop.on_ppe("reduce", interpret)))
        yield shop.simulation.fault_in()
        shop.simulation.end_stage("reduce")

    def interpret(self, pairs: Extent, tally: Tally, core: PpeCore) -> Activity[list[Output]]:
        shop, job = self._shop, self._shop.job
        if shop.folds:
            rows = fresh_extent(pairs.size)
            ctypes.memmove(rows.address, pairs.address, pairs.size)
            size = core.call(self._merge, "combine", rows.address, rows.end)
            job = finishing(job, shop.built)
            groups = rows_between(shop.built, Ptr(rows.address), Ptr(rows.address + size))
        else:
            groups = groups_between(shop.built, Ptr(pairs.address), Ptr(pairs.end), self._prefix)
        items = sum(1 + len(values) for _, values in groups)
        emitted = reduce_groups(job, self._role, groups, tally)
        shop.simulation.interpreting(core, items + len(emitted))
        return [*(yield from shop.accept(core, emitted))] if self._prefix else [emitted]

    def _compiled(self, stage: Stage, pairs: Extent) -> Activity[None]:
        room, tasks = stage.buffers.input, []
        chunks = yield from self._cut(pairs, room)
        for share in share_out(stage.simulation.setup, [chunk.size for chunk in chunks], room):
            task = Reducing(self, stage, chunks[share.chunks])
            tasks.append((task, task.start(share.fits, lambda core: stage.spaces)))
        for task, done in tasks:
            yield done
            self._take(task.hand_in(self._shop.run.tally))

    def _cut(self, pairs: Extent, room: int) -> Activity[list[Extent]]:
        """Pieces of whole keys, of at most `room` bytes unless they hold only one."""
        room -= room % self._merge.module.CARRIAGE.pair.width

        def cut(core: PpeCore) -> Activity[list[Extent]]:
            pieces, rest = [], pairs
            while rest.size:
                size = (
                    core.call(self._merge, "keys_end", rest.address, rest.end, room) - rest.address
                )
                pieces.append(rest.part(0, size))
                rest = rest.part(size, rest.size)
            core.owed += len(pieces) * _MISSES_FOR_A_CUT * core.ppe.rules.cache_miss
            yield from core.pay("reduce")
            return pieces

        return self._shop.on_ppe("reduce", cut)


class Reducing(Duty):
    def __init__(self, owner: ReduceStage, stage: Stage, chunks: list[Extent]) -> None:
        super().__init__(stage, Tally())
        self._owner, self._chunks = owner, chunks

    def load(self) -> list[Chunk]:
        return [Chunk(extent) for extent in self._chunks]

    def interpret(self, core: PpeCore, chunk: Chunk) -> Activity[None]:
        self.outputs += yield from self._owner.interpret(chunk.extent, self.tally, core)
