"""How to run a job. No setting changes its answer, but for how input is read."""

from typing import Any, NamedTuple

TARGETS = ("cell", "native", "dask", "python")
COMPILE_MODES = ("auto", "always", "never")


class Settings(NamedTuple):
    target: str = "cell"
    compile: str = "auto"
    workers: int | None = None  # None: the cores that the process may use
    memory: int | None = None  # bytes; None: half of what the machine or container allows
    encoding: str = "utf-8"
    skip_bad: int = 0
    machine: str = "ps3"
    spes: int | None = None  # None: all that the machine has
    design: str = "paper"
    partitions: int | None = None
    without: tuple[str, ...] = ()
    checkpoint: str | None = None  # a pipeline's folder to resume from
    scheduler: str | None = None  # None: $MRC_SCHEDULER, or a cluster of our own
    client: Any = None  # Dask's, in place of an address
    trace: bool = False  # keep a timeline, for a report or a trace file
    progress: bool = False
