"""One job on the native target."""

from copy import deepcopy

from mrc_runtime.formats.batch import ListBatch
from mrc_runtime.jit.language import Misfit
from mrc_runtime.native.head_start import head_start
from mrc_runtime.program.plain import reduce_plain
from mrc_runtime.tasks.run import Run


def run_native(run: Run) -> None:
    splits, leading = [source.whole() for source in run.sources], run.hook("mapper_setup")
    if run.settings.compile == "auto":
        interpreted, splits = head_start(run, splits)
        leading = leading + interpreted
        if not splits:
            return run.output.write(ListBatch(reduce_plain(run.job, leading, run.hook, run.tally)))
    from mrc_runtime.native.plant import Plant
    from mrc_runtime.native.stages import run_stages

    tally = deepcopy(run.tally)
    try:
        run_stages(Plant(run, run.build(), splits, leading))
    except Misfit:
        run.note("a pair did not fit the planned layout, so the job ran again with boxed pairs")
        run.start_over()
        run.tally = tally
        run_stages(Plant(run, run.build(boxed=True), splits, leading))
