"""The reduce stage: the PPE cuts the sorted pairs between keys, and the SPEs take the pieces."""

import ctypes
from functools import partial

from mrc_runtime.cell.designs.cores import Code, PpeCore
from mrc_runtime.cell.designs.extents import Extent, fresh_extent
from mrc_runtime.cell.designs.sharing import share_out
from mrc_runtime.cell.designs.sinks import Appending
from mrc_runtime.cell.designs.streaming import Chunk, Duty, Stage
from mrc_runtime.cell.designs.workshop import Workshop
from mrc_runtime.cell.machine.chip import Activity
from mrc_runtime.jit.language import Ptr
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.plain import reduce_groups
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.replay import finishing, groups_between, rows_between

_INTERPRETED_BYTES = 1 << 20
_MISSES_FOR_A_CUT = 4


class Reducing(Duty):
    def __init__(self, shop: Workshop, stage: Stage, chunks: list[Extent]) -> None:
        super().__init__(stage, Tally())
        self._shop, self._chunks = shop, chunks

    def load(self) -> list[Chunk]:
        return [Chunk(extent) for extent in self._chunks]

    def interpret(self, core: PpeCore, chunk: Chunk) -> Activity[None]:
        self.outputs.append((yield from _interpret(self._shop, chunk.extent, self.tally, core)))


def reduce_stage(shop: Workshop, merge: Code, pairs: Extent) -> Activity[None]:
    simulation, run = shop.simulation, shop.run
    if not pairs.size:
        return
    if shop.built.has("spe_reduce"):
        yield from _compiled(shop, merge, pairs)
    else:
        for piece in (
            yield from shop.on_ppe("reduce", partial(_cut, merge, pairs, _INTERPRETED_BYTES))
        ):
            emitted = yield from shop.on_ppe("reduce", partial(_interpret, shop, piece, run.tally))
            run.output.write(shop.batch("reduce", emitted))
    yield simulation.fault_in()
    simulation.end_stage("reduce")


def _compiled(shop: Workshop, merge: Code, pairs: Extent) -> Activity[None]:
    stage = shop.stage("reduce", "spe_reduce", Appending)
    room, tasks = stage.buffers.input, []
    chunks = yield from shop.on_ppe("reduce", partial(_cut, merge, pairs, room))
    for share in share_out(shop.simulation.setup, [chunk.size for chunk in chunks], room):
        task = Reducing(shop, stage, chunks[share.chunks])
        tasks.append((task, task.start(share.fits, lambda core: stage.spaces)))
    for task, done in tasks:
        yield done
        shop.simulation.fault_in()
        shop.run.tally.absorb(task.tally)
        if task.error is not None:
            raise task.error
        outputs, task.outputs = task.outputs, []
        for output in outputs:
            shop.run.output.write(shop.batch(stage.code.module.TASK, output))


def _cut(merge: Code, pairs: Extent, room: int, core: PpeCore) -> Activity[list[Extent]]:
    """Pieces of whole keys, of at most `room` bytes unless they hold only one."""
    room -= room % merge.module.CARRIAGE.pair.width
    pieces = []
    while pairs.size:
        size = core.call(merge, "keys_end", pairs.address, pairs.end, room) - pairs.address
        pieces.append(pairs.part(0, size))
        pairs = pairs.part(size, pairs.size)
    core.owed += len(pieces) * _MISSES_FOR_A_CUT * core.ppe.rules.cache_miss
    yield from ()
    return pieces


def _interpret(shop: Workshop, pairs: Extent, tally: Tally, core: PpeCore) -> Activity[list[Pair]]:
    built, job = shop.built, shop.job
    if shop.folds:
        rows = fresh_extent(pairs.size)
        ctypes.memmove(rows.address, pairs.address, pairs.size)
        size = core.call(shop.code("spe_merge"), "combine", rows.address, rows.end)
        job = finishing(job, built)
        groups = rows_between(built, Ptr(rows.address), Ptr(rows.address + size))
    else:
        groups = groups_between(built, Ptr(pairs.address), Ptr(pairs.end))
    items = sum(1 + len(values) for _, values in groups)
    emitted = reduce_groups(job, "reducer", groups, tally)
    shop.simulation.interpreting(core, items + len(emitted))
    yield from ()
    return emitted
