"""What a pipeline needs of the compiler, which the runtime must not import."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from mrc_runtime.pipeline.aggregates import Aggregate
from mrc_runtime.pipeline.kinds import Kind
from mrc_runtime.program.calls import Function
from mrc_runtime.program.job import Job
from mrc_runtime.tasks.built import Compiler, Modules


class Call(NamedTuple):
    """One job over an array."""

    name: str
    function: Function
    arguments: Mapping[str, Any]


class ArrayRequest(NamedTuple):
    """What to build consecutive jobs for."""

    kinds: dict[str, Kind]
    partitions: int
    destination: str  # the code in which a partition's number is stored
    target: str
    fuse: bool


class Pass(NamedTuple):
    """The plan of one sweep over an array, which runs one job or several."""

    first: int  # its jobs, by their positions in the call
    last: int
    why_apart: str = ""  # from the pass before it
    refusal: str = ""  # where and why it did not compile; it then has one job, and nothing below
    reads: tuple[str, ...] = ()  # fields that it reads and does not write
    writes: tuple[str, ...] = ()
    in_place: tuple[str, ...] = ()  # those that it writes where they lie
    near: tuple[str, ...] | None = None  # the fields that it reads of neighbours, if it has any
    moves: bool = False
    totals: tuple[Aggregate, ...] = ()
    staged_words: int = 0  # for each element of a block
    pair_width: int = 0  # 0 if it emits nothing
    has_heap: bool = False
    counters: tuple[str, ...] = ()

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.writes, *self.reads, *(self.near or ()))))

    def to_plain(self) -> tuple[Any, ...]:
        totals = tuple((how, name, tuple(kind), bins) for how, name, kind, bins in self.totals)
        return tuple(self._replace(totals=totals))  # type: ignore[arg-type]

    @classmethod
    def from_plain(cls, fields: tuple[Any, ...]) -> "Pass":
        made = cls(*fields)
        totals = (Aggregate(how, name, Kind(*kind), bins) for how, name, kind, bins in made.totals)
        return made._replace(totals=tuple(totals))


class BuiltPass(Modules):
    def __init__(self, plan: Pass, files: Mapping[str, bytes]) -> None:
        super().__init__(files)
        self.plan = plan
        self.pace = 1.0  # the seconds that an element took, the last time


class PipelineCompiler(Compiler, Protocol):
    def passes(self, calls: list[Call], request: ArrayRequest) -> list[BuiltPass]: ...

    def has_passes(self, calls: list[Call], request: ArrayRequest) -> bool: ...

    def is_pure(self, job: Job) -> bool:
        """Whether the job leaves nothing behind but its pairs and counters."""

    def has_idle_combiner(self, job: Job) -> bool:
        """Whether running the combiner once on each key changes nothing."""
