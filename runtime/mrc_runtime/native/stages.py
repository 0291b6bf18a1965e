"""The stages of a job, in their order."""

from mrc_runtime.formats.batch import ListBatch
from mrc_runtime.native.map_stage import map_to_batches, map_to_segments
from mrc_runtime.native.plant import Plant
from mrc_runtime.native.reduce_stage import reduce_segments


def run_stages(plant: Plant) -> None:
    run, output = plant.run, plant.run.output
    if run.job.groups:
        segments = map_to_segments(plant)
        output.write(ListBatch(run.hook("reducer_setup")))
        reduce_segments(plant, segments)
        output.write(ListBatch(run.hook("reducer_finish")))
    else:
        output.write(ListBatch(plant.leading))
        map_to_batches(
            plant,
            lambda batches, _: [*map(output.prepare, batches)],
            lambda ready: [*map(output.append, ready)],
        )
        output.write(ListBatch(run.hook("mapper_finish")))
