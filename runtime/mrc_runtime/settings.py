"""How to run a job. No setting changes its answer, but for how input is read."""

from typing import NamedTuple

TARGETS = ("cell", "native", "python")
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
    trace: bool = False  # keep a timeline, for a report or a trace file
    progress: bool = False
