"""The reduce task on a thread: the compiled reducer over sorted pairs, and CPython for what it gives up."""

from collections.abc import Callable

from mrc_runtime.formats.batch import Batch, ListBatch
from mrc_runtime.jit.language import Full, Ptr
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.bridge import NativeBatch, Segment
from mrc_runtime.tasks.replay import take_counts

_REPLAYS_ALLOWED, _KEYS_FOR_A_REPLAY = 64, 32

# Runs the reducer in CPython on the sorted pairs between two addresses.
Interpret = Callable[[Ptr, Ptr, Tally], list[Pair]]


def reduce_compiled(
    workspace: Workspace, name: str, pairs: Segment, interpret: Interpret, tally: Tally
) -> list[Batch]:
    task, entries = workspace.task, workspace.built.entries(name)
    workspace.load_tables(entries.load_captured)
    task.input, task.input_end, task.records = pairs.start, pairs.stop, 0
    batches: list[Batch] = []
    replays = 0
    while task.input < task.input_end:
        failed = False
        try:
            entries.reduce_runs(task)
        except Full:
            workspace.make_room()
        except BaseException:
            failed, replays = True, replays + 1
        batches += [NativeBatch(workspace.built, name, segment) for segment in workspace.cut()]
        if failed:
            often = replays > _REPLAYS_ALLOWED + task.records // _KEYS_FOR_A_REPLAY
            start, task.input = task.input, task.input_end if often else task.failed_end
            batches.append(ListBatch(interpret(start, task.input, tally)))
    if workspace.counters:
        take_counts(task, workspace.counters, tally)
    return batches
