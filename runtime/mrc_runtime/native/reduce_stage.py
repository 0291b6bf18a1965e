"""The sort and reduce stages: each range of keys is gathered, sorted, reduced and formatted by one thread."""

from typing import Any

from mrc_runtime.formats.batch import Batch, ListBatch
from mrc_runtime.jit.language import Ptr
from mrc_runtime.native.plant import Plant
from mrc_runtime.native.reducing import reduce_compiled
from mrc_runtime.native.shuffle import Shuffle, Sorter
from mrc_runtime.native.threads import in_order
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.plain import reduce_groups
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.replay import finishing, groups_between, rows_between


def reduce_segments(plant: Plant, segments: list[Segment]) -> None:
    run, built = plant.run, plant.built
    stage, folded = built.manifest.reducer, built.manifest.sink != "append"
    assert stage is not None
    name = "finish" if folded else "reduce"
    sorters = [Sorter() for _ in range(plant.workers)]
    shuffle = Shuffle(built, segments, sorters, run.timeline)

    def interpret(start: Ptr, stop: Ptr, tally: Tally) -> list[Pair]:
        if folded:
            return reduce_groups(
                finishing(run.job, built), "reducer", rows_between(built, start, stop), tally
            )
        return reduce_groups(run.job, "reducer", groups_between(built, start, stop), tally)

    def work(worker: tuple[Sorter, Workspace | None], bucket: int) -> tuple[Tally, list[Any]]:
        (sorter, workspace), tally = worker, Tally()
        with run.timeline.span("sort"):
            pairs = shuffle.sorted_bucket(sorter, bucket)
            if folded:
                size = built.entries("merge").combine(sorter.task, pairs.start, pairs.stop)
                pairs = pairs._replace(stop=Ptr(pairs.start + size))
        with run.timeline.span("reduce", pairs.size):
            batches: list[Batch] = (
                reduce_compiled(workspace, name, pairs, interpret, tally)
                if workspace
                else [ListBatch(interpret(pairs.start, pairs.stop, tally))]
            )
            return tally, [run.output.prepare(batch) for batch in batches]

    def commit(result: tuple[Tally, list[Any]]) -> None:
        run.tally.absorb(result[0])
        for prepared in result[1]:
            run.output.append(prepared)

    workers: list[tuple[Sorter, Workspace | None]] = [(sorters[0], None)]
    if stage.compiled:
        workers = [
            (sorter, plant.workspace(Workspace, name)) for sorter in sorters[: shuffle.buckets]
        ]
    in_order(workers, range(shuffle.buckets), work, commit)
