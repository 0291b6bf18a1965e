"""Run a job's tasks as mrc jobs: a mapper with the combiner or reducer after it, or either alone.

The meaning is mrjob's with one map task for each input, and one of each other task. Where the
analyzer shows that it cannot be told, inputs share a job, and a combiner is left out.
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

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
from mrc_runtime.mrjob.wires import Wire
from mrc_runtime.mrjob.writing import LineBatch
from mrc_runtime.pipeline.jobs import run
from mrc_runtime.pipeline.pairs import Pairs
from mrc_runtime.pipeline.session import current
from mrc_runtime.program.calls import Collector, Function, Pair, emit
from mrc_runtime.program.job import Job

# Under `--compile auto`, less input than this is done sooner than it is analysed.
_SMALL = 256 << 10


class Lines(Pairs):
    """The job's output."""

    def __init__(self, parts: Sequence[Pairs], wire: Wire) -> None:
        super().__init__()
        self.stored = [LineBatch(batch, wire) for part in parts for batch in part.batches()]


def run_steps(script: Script, inputs: Sequence[Any]) -> Lines:
    with surroundings.of_job(script, inputs) as (script, files):
        tasks = tasks_of(script)
        return Lines(_Steps(script, files).run(tasks), tasks[-1].sink)


class _Steps:
    def __init__(self, script: Script, files: list[Any]) -> None:
        self.script, self.files, self.session = script, files, current("an mrjob program")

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
        return self.session.step("analysis", partial(question, job))

    def run(self, tasks: list[Task]) -> list[Pairs]:
        if self.analyses:
            is_idle = partial(self._ask, self.session.compiler.has_idle_combiner)
            tasks = without_idle_combiners(self.script, tasks, is_idle)
        held = self.files
        for mapper, reducer in paired(tasks):
            with surroundings.of_step(self.script, (mapper or reducer).step):  # type: ignore[union-attr]
                held = self._map(mapper, reducer, held) if mapper else self._regroup(reducer, held)
        return held

    def _regroup(self, reducer: Task | None, held: list[Pairs]) -> list[Pairs]:
        if reducer is None:
            return held
        return [run(self._with_reducer(Job(regrouping(reducer.source)), reducer), *held)]

    def _map(self, mapper: Task, reducer: Task | None, inputs: list[Any]) -> list[Pairs]:
        if mapper.step or (len(inputs) == 1 and not self._needs_each_file(mapper)):
            with surroundings.of_input(None if mapper.step else inputs[0]):
                worker = Worker(self.script, mapper)
                worker = worker.keyed() if reducer else worker
                job = self._mapping(worker, self._started(worker))
                return [run(self._with_reducer(job, reducer), *inputs)]
        mapped: list[Pairs] = []
        may_share = self.analyses and not self._needs_each_file(mapper)
        for file in inputs or [[]]:
            with surroundings.of_input(file):
                worker = Worker(self.script, mapper)
                started = self._started(worker)
                if may_share and not mapped and self._serves_all(worker, started):
                    job = self._mapping(worker.keyed() if reducer else worker, started)
                    return [run(self._with_reducer(job, reducer), *inputs)]
                mapped.append(self._map_alone(worker, started, file))
        return self._regroup(reducer, mapped)

    def _serves_all(self, worker: Worker, started: Collector) -> bool:
        shows = started.pairs or started.counters or worker.hook("final")
        return not shows and self._ask(self.session.compiler.is_pure, Job(worker.function()))

    def _needs_each_file(self, mapper: Task) -> bool:
        asks = "input_file" in self.script.text.replace(".", "_")
        return asks or bool(Worker(self.script, mapper).hook("raw"))

    def _map_alone(self, worker: Worker, started: Collector, file: Any) -> Pairs:
        if not worker.hook("raw"):
            return run(self._mapping(worker, started), file)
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

    def _mapping(self, worker: Worker, started: Collector) -> Job:
        return Job(
            worker.function(),
            input=ProtocolLines(worker.task.source),
            mapper_setup=_emitting(started.pairs),
            mapper_finish=worker.hook("final"),
        )

    def _with_reducer(self, job: Job, reducer: Task | None) -> Job:
        if reducer:
            worker = Worker(self.script, reducer)
            init = worker.hook("init")
            if init and self.analyses and self._ask(self.session.compiler.is_pure, job):
                init = _emitting(self._started(worker).pairs)
            job.reducer, job.reducer_setup = worker.function(), init
            job.reducer_finish = worker.hook("final")
        return job


def _emitting(pairs: list[Pair]) -> Function | None:
    return partial(_emit_all, pairs) if pairs else None


def _emit_all(pairs: list[Pair]) -> None:
    for key, value in pairs:
        emit(key, value)
