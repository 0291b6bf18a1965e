"""The map stage: every split through the sink that the plan picked."""

from collections.abc import Callable, Iterator
from typing import Any

from mrc_runtime.formats.batch import Batch, ListBatch
from mrc_runtime.formats.source import SECTION_BYTES, Split
from mrc_runtime.native.mapping import Mapper
from mrc_runtime.native.plant import Plant
from mrc_runtime.native.table import FoldingWorkspace
from mrc_runtime.native.threads import in_order
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.plain import map_split
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.bridge import NativeBatch, Segment
from mrc_runtime.tasks.replay import as_planned, combined

# Small enough to stay in a cache between the read and the map, and large enough that workers
# seldom wait for each other's turn in the interpreter.
SPLIT_BYTES = 2 << 20
_SMALLEST_SPLIT = 4 << 10


def _splits(plant: Plant) -> Iterator[Split]:
    total = sum(split.stop - split.start for split in plant.splits)
    # A small input may still be much work, so every worker gets a few parts of it.
    size = min(max(total // (8 * plant.workers), _SMALLEST_SPLIT), SPLIT_BYTES)
    size = SECTION_BYTES if plant.built.manifest.combiner else size
    keyed = plant.built.manifest.keyed
    return (part for split in plant.splits for part in split.cut(size, keyed))


def _each_split(
    plant: Plant,
    workers: list[Any],
    work: Callable[[Any, Split, Tally], Any],
    commit: Callable[[Any], object],
) -> None:
    def counted(worker: Any, split: Split) -> tuple[Tally, Any, Exception | None]:
        tally = Tally(plant.run.settings.skip_bad)
        try:
            with plant.run.timeline.span("map", split.stop - split.start):
                return tally, work(worker, split, tally), None
        except Exception as error:  # an earlier skipped record may be the one to report
            return tally, None, error

    def absorb(result: tuple[Tally, Any, Exception | None]) -> None:
        plant.run.tally.absorb(result[0])
        if result[2]:
            raise result[2]
        commit(result[1])

    in_order(workers, _splits(plant), counted, absorb)


def _mappers(plant: Plant, kind: type[Workspace] = Workspace, module: str = "map") -> list[Mapper]:
    return [
        Mapper(plant.run.job, plant.workspace(kind, "map"), module) for _ in range(plant.workers)
    ]


def map_to_batches(
    plant: Plant, work: Callable[[list[Batch], Tally], Any], commit: Callable[[Any], object]
) -> None:
    """For pairs that need no common layout: those of a job that does not group, or is boxed."""
    built, job = plant.built, plant.run.job

    def compiled(mapper: Mapper, split: Split, tally: Tally) -> Any:
        batches: list[Batch] = []

        def take(replayed: list[Pair]) -> None:
            native = [NativeBatch(built, "map", segment) for segment in mapper.workspace.cut()]
            tally.emitted += sum(map(len, native))
            batches.extend([*native, ListBatch(replayed)] if replayed else native)

        mapper.map(split, tally, take)
        take([])
        return work(batches, tally)

    def interpreted(_: None, split: Split, tally: Tally) -> Any:
        return work([ListBatch(map_split(job, split, tally))], tally)

    if not built.manifest.mapper.compiled:
        _each_split(plant, [None], interpreted, commit)
    else:
        in_parallel = built.manifest.combiner is None or built.manifest.combiner.pure
        _each_split(plant, _mappers(plant)[: None if in_parallel else 1], compiled, commit)


def map_to_segments(plant: Plant) -> list[Segment]:
    """All that is to be sorted, in order: pairs, boxed pairs, or the rows of a fold's tables."""
    manifest, run = plant.built.manifest, plant.run
    gathered = plant.workspace(Workspace if manifest.sink == "append" else FoldingWorkspace, "map")
    segments: list[Segment] = []

    def take_pairs(pairs: list[Pair]) -> None:
        gathered.accept(pairs)
        if isinstance(gathered, FoldingWorkspace):
            gathered.fold_staged()
        else:
            segments.extend(gathered.cut())

    def take_segments(emitted: list[Segment]) -> None:
        if isinstance(gathered, FoldingWorkspace):
            for segment in emitted:
                gathered.fold(segment)
        else:
            segments.extend(emitted)

    def boxed(batches: list[Batch], tally: Tally) -> list[Pair]:
        pairs = [pair for batch in batches for pair in batch.pairs()]
        return as_planned(
            plant.built, combined(run.job, pairs, tally) if manifest.combiner else pairs
        )

    def appended(mapper: Mapper, split: Split, tally: Tally) -> list[Segment]:
        mapper.map(split, tally, mapper.workspace.accept)
        emitted = mapper.workspace.cut()
        tally.emitted = sum(segment.size for segment in emitted) // manifest.widths["pair"]
        return emitted

    take_pairs(as_planned(plant.built, plant.leading))
    tables: list[Mapper] = []
    if manifest.boxed:
        map_to_batches(plant, boxed, take_pairs)
    elif manifest.sink == "append" or manifest.ordered:
        _each_split(plant, _mappers(plant), appended, take_segments)
    else:
        tables = _mappers(plant, FoldingWorkspace, "map_fold")
        _each_split(
            plant,
            tables,
            lambda m, split, tally: m.map(split, tally, m.workspace.accept),
            lambda _: None,
        )
    take_pairs(as_planned(plant.built, run.hook("mapper_finish")))
    if isinstance(gathered, FoldingWorkspace):
        folded = [gathered, *(mapper.workspace for mapper in tables)]
        in_order(folded, folded, lambda _, table: table.rows(), segments.append)  # type: ignore[attr-defined]
        if tables:
            from_hooks = len(run.hook("mapper_setup")) + len(run.hook("mapper_finish"))
            run.tally.emitted = sum(table.pairs_folded for table in folded) - from_hooks  # type: ignore[attr-defined]
    return segments
