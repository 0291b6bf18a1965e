"""A job's steps as a row of tasks, and the functions of an mrc job for each."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, cast

from mrc_runtime.errors import Place, ProgramError, blame
from mrc_runtime.mrjob import phases
from mrc_runtime.mrjob.api.step import ROLES, SHELL_PARTS, MRStep
from mrc_runtime.mrjob.phases import Phase
from mrc_runtime.mrjob.script import Script, in_the_program
from mrc_runtime.mrjob.wires import JSON, Wire, wire
from mrc_runtime.program.calls import Collector, Function, collecting
from mrc_runtime.program.derived import Adapted, define
from mrc_runtime.program.job import Job
from mrc_runtime.program.loading import MODULE_NAME

_IS_GENERATOR = 0x20  # of a code object's flags
_IDENTITY_MAPPER = "def identity(key, value):\n    yield key, value\n"
_IDENTITY_REDUCER = (
    "def identity(key, values):\n    for value in values:\n        yield key, value\n"
)
# The compiler counts and lowers yields, so a method that returns its pairs is given some.
_YIELDING = "def {name}(key, value):\n    yield from __method__(key, value) or ()\n"


class Task(NamedTuple):
    """One of a step's mapper, combiner and reducer."""

    step: int
    role: str
    source: Wire
    sink: Wire
    is_last: bool


def tasks_of(script: Script) -> list[Task]:
    job = script.instance()
    with in_the_program():
        steps = list(job.steps() or ())
        _check(script.job_class.__name__, steps)
        places = [
            (number, role)
            for number, step in enumerate(steps)
            for role in ROLES
            if step.has(role) or (role == "mapper" and not number)
        ]
        reads, writes = zip(*(job.pick_protocols(*place) for place in places))
    # The input is only read and the output only written, so each has its protocol's other half.
    first = getattr(getattr(reads[0], "__self__", None), "write", reads[0])
    last = getattr(getattr(writes[-1], "__self__", None), "read", writes[-1])
    wires = list(map(wire, (first, *writes), (*reads, last)))
    return [
        Task(*place, wires[n], wires[n + 1], n == len(places) - 1) for n, place in enumerate(places)
    ]


def _check(name: str, steps: list[Any]) -> None:
    if not steps:
        raise ProgramError(f"{name} has no steps: it needs a mapper, a reducer or steps()")
    for number, step in enumerate(steps, 1):
        if not isinstance(step, MRStep):
            raise ProgramError(f"step {number} of {name} is a {type(step).__name__}, not an MRStep")
        for part in filter(step.__getitem__, SHELL_PARTS):
            raise ProgramError(f"step {number} of {name} has a {part}; mrc runs no shell commands")
        if step["mapper_raw"] and number > 1:
            raise ProgramError(f"step {number} of {name} has a mapper_raw; only the first may")


def paired(tasks: list[Task]) -> Iterator[tuple[Task | None, Task | None]]:
    """For each job, its mapper and its combiner or reducer. It has at least one."""
    left = tasks[::-1]
    while left:
        mapper = left.pop() if left[-1].role == "mapper" else None
        yield mapper, left.pop() if left and left[-1].role != "mapper" else None


def without_idle_combiners(
    script: Script, tasks: list[Task], has_idle_combiner: Callable[[Job], bool]
) -> list[Task]:
    def is_idle(task: Task, after: Task) -> bool:
        is_json = task.source.kind == task.sink.kind == JSON
        if (task.role, after.role, after.step) != ("combiner", "reducer", task.step) or not is_json:
            return False
        combiner, reducer = Worker(script, task), Worker(script, after)
        job = Job(regrouping(task.source), reducer.function(), combiner=combiner.function())
        return not (combiner.hook("init") or combiner.hook("final")) and has_idle_combiner(job)

    return [task for task, after in pairwise(tasks) if not is_idle(task, after)] + tasks[-1:]


class Worker:
    """A task on an object of its own."""

    def __init__(self, script: Script, task: Task) -> None:
        self.task, self.job = task, script.instance()
        with in_the_program():
            self.step: MRStep = list(self.job.steps())[task.step]
            sorts = bool(self.job.sort_values())
        is_mapper = task.role == "mapper"
        takes = phases.GROUP if not is_mapper else phases.PAIR if task.step else phases.RECORD
        gives = phases.LINE if task.is_last else phases.PAIR
        self.phase = Phase(task.role, takes, task.source, gives, task.sink, sorts)

    def keyed(self) -> "Worker":
        """Let a mapper's pairs be grouped by its own job."""
        self.phase = self.phase._replace(gives=phases.KEYED)
        return self

    def function(self) -> Function:
        role, method = self.task.role, self.step[self.task.role]
        if method is None:
            method = _defined(_IDENTITY_MAPPER if role == "mapper" else _IDENTITY_REDUCER)
        elif _may_return_pairs(method):
            name = getattr(method, "__name__", "")
            name = name if name.isidentifier() else role
            method = _defined(_YIELDING.format(name=name), name, __method__=method)
        return _adapted(method, self.phase)

    def hook(self, part: str) -> Function | None:
        """`part` is "init", "final" or "raw"."""
        method = self.step[f"{self.task.role}_{part}"]
        return _adapted(method, self.phase._replace(takes=phases.NOTHING)) if method else None

    def call(self, part: str, *arguments: str) -> Collector:
        """Run a hook now, outside any job."""
        with collecting() as emitted:
            try:
                if hook := self.hook(part):
                    hook(*arguments)
            except Exception as error:
                blame(error, Place(f"{self.task.role}_{part}", *arguments[:1]))
                raise
        return emitted


def _may_return_pairs(method: Function) -> bool:
    code = getattr(method, "__code__", None)
    if code is None or code.co_flags & _IS_GENERATOR:
        return code is None
    from dis import get_instructions

    for before, each in pairwise(get_instructions(code)):
        gives_none = (before.opname, before.argval) == ("LOAD_CONST", None)
        if each.opname == "RETURN_VALUE" and (each.is_jump_target or not gives_none):
            return True
        if each.opname == "RETURN_CONST" and each.argval is not None:
            return True
    return False


def regrouping(source: Wire) -> Function:
    """The mapper that hands an earlier job's pairs to a combiner or a reducer."""
    identity = _defined(_IDENTITY_MAPPER)
    if source.kind != JSON:  # they are keyed lines already
        return identity
    return _adapted(identity, Phase("mapper", phases.PAIR, source, phases.KEYED, source))


def _adapted(function: Function, phase: Phase) -> Function:
    return cast(Function, Adapted(function, phase))


def _defined(source: str, name: str = "identity", **names: Any) -> Function:
    scope = define(source, len)
    function: Function = scope[name]
    scope |= names
    function.__module__ = MODULE_NAME  # so that it is analysed and compiled as the program's own
    return function
