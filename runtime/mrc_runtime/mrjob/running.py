"""Run a job's tasks as mrc jobs: a mapper with the combiner or reducer after it, or either alone.

The meaning is mrjob's with one map task for each input, and one of each other task. Where the
analyzer shows that it cannot be told, inputs share a job, and a combiner is left out.
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from mrc_runtime.errors import UsageError
from mrc_runtime.mrjob import surroundings
from mrc_runtime.mrjob.reading import ProtocolLines
from mrc_runtime.mrjob.script import Script
from mrc_runtime.mrjob.tasks import (
    Task,
    Worker,
    paired,
    regrouping,
    tasks_of,
    without_idle_combiners,
)
from mrc_runtime.mrjob.writing import LineOutput
from mrc_runtime.pipeline.jobs import run_into
from mrc_runtime.pipeline.pairs import Pairs
from mrc_runtime.pipeline.session import current
from mrc_runtime.program.calls import Collector, Function, Pair, emit
from mrc_runtime.program.job import Job

# Under `--compile auto`, less input than this is done sooner than it is analysed.
_SMALL = 256 << 10


def run_steps(script: Script, inputs: Sequence[Any]) -> None:
    if current("an mrjob program").checkpoint:  # it would not see options, nor what an init reads
        raise UsageError("a checkpoint is for a pipeline with a `driver`, not for an mrjob program")
    with surroundings.of_job(script, inputs) as (script, files):
        _Steps(script, files, tasks_of(script)).run()


class _Steps:
    def __init__(self, script: Script, files: list[Any], tasks: list[Task]) -> None:
        self.script, self.files, self.tasks = script, files, tasks
        self.session = current("an mrjob program")
        self.output = LineOutput(self.session.output, tasks[-1].sink)

    @cached_property
    def analyses(self) -> bool:
        """Whether shortcuts are looked for."""
        settings = self.session.settings
        sizes = (
            os.path.getsize(file) if isinstance(file, str) and os.path.isfile(file) else _SMALL
            for file in self.files
        )
        return settings.target != "python" and (settings.compile != "auto" or sum(sizes) >= _SMALL)

    def _ask(self, question: Callable[[Job], bool], job: Job) -> bool:
        return self.session.step("analysis", (), partial(question, job))

    def run(self) -> None:
        tasks, held = self.tasks, self.files
        if self.analyses:
            is_idle = partial(self._ask, self.session.compiler.has_idle_combiner)
            tasks = without_idle_combiners(self.script, tasks, is_idle)
        for mapper, reducer in paired(tasks):
            with surroundings.of_step(self.script, (mapper or reducer).step):  # type: ignore[union-attr]
                held = self._map(mapper, reducer, held) if mapper else self._regroup(reducer, held)
        for batch in (batch for pairs in held for batch in pairs.batches()):
            self.output.write(batch)

    def _run(self, job: Job, inputs: list[Any], last: Task, writes: bool = True) -> Pairs:
        """A job that ends with the last task writes the output itself, unless it is one of many."""
        result, name = Pairs(), f"step {last.step + 1}"
        output = self.output if writes and last.is_last else None
        self.session.step(name, inputs, partial(run_into, result, name, job, inputs, {}, output))
        return result

    def _regroup(self, reducer: Task | None, held: list[Pairs]) -> list[Pairs]:
        if reducer is None:
            return held
        job = self._with_reducer(Job(regrouping(reducer.source)), reducer)
        return [self._run(job, held, reducer)]

    def _map(self, mapper: Task, reducer: Task | None, inputs: list[Any]) -> list[Pairs]:
        def all_at_once(worker: Worker, started: Collector) -> list[Pairs]:
            job = self._with_reducer(_mapping(worker, started), reducer)
            return [self._run(job, inputs, reducer or mapper)]

        asks_for_name = "input_file" in self.script.text.replace(".", "_")
        worker = Worker(self.script, mapper)
        may_share = not asks_for_name and not worker.hook("raw")
        if mapper.step or (len(inputs) == 1 and may_share):
            with surroundings.of_input(None if mapper.step else inputs[0]):
                worker = worker.keyed() if reducer else worker
                return all_at_once(worker, self._started(worker))
        mapped: list[Pairs] = []
        for file in inputs or [[]]:
            with surroundings.of_input(file):
                worker = Worker(self.script, mapper) if mapped else worker
                started = self._started(worker)
                if may_share and not mapped and self._serves_all(worker, started):
                    return all_at_once(worker.keyed() if reducer else worker, started)
                mapped.append(self._map_alone(worker, started, file))
        return self._regroup(reducer, mapped)

    def _serves_all(self, worker: Worker, started: Collector) -> bool:
        if started.pairs or started.counters or worker.hook("final") or not self.analyses:
            return False
        return self._ask(self.session.compiler.is_pure, Job(worker.function()))

    def _map_alone(self, worker: Worker, started: Collector, file: Any) -> Pairs:
        if not worker.hook("raw"):
            return self._run(_mapping(worker, started), [file], worker.task, writes=False)
        with surroundings.as_local_file(file) as (path, uri):
            parts = [worker.call("raw", path, uri), worker.call("final")]
        for part in parts:
            self.session.tally.add(part.counters, emitted=len(part.pairs))
        result = Pairs()
        result.restore([pair for part in (started, *parts) for pair in part.pairs])
        return result

    def _started(self, worker: Worker) -> Collector:
        """An init that runs before its job is compiled leaves state that the job only reads."""
        emitted = worker.call("init")
        self.session.tally.add(emitted.counters)
        return emitted

    def _with_reducer(self, job: Job, reducer: Task | None) -> Job:
        if reducer:
            worker = Worker(self.script, reducer)
            init = worker.hook("init")
            if init and self.analyses and self._ask(self.session.compiler.is_pure, job):
                init = _emitting(self._started(worker).pairs)
            job.reducer, job.reducer_setup = worker.function(), init
            job.reducer_finish = worker.hook("final")
        return job


def _mapping(worker: Worker, started: Collector) -> Job:
    return Job(
        worker.function(),
        input=ProtocolLines(worker.task.source),
        mapper_setup=_emitting(started.pairs),
        mapper_finish=worker.hook("final"),
    )


def _emitting(pairs: list[Pair]) -> Function | None:
    return partial(_emit_all, pairs) if pairs else None


def _emit_all(pairs: list[Pair]) -> None:
    for key, value in pairs:
        emit(key, value)
