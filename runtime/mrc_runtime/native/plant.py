"""What the stages of one native run share."""

import os
from typing import TypeVar

from mrc_runtime.formats.source import Split
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.program.calls import Pair
from mrc_runtime.tasks.buffers import Pool
from mrc_runtime.tasks.built import Built
from mrc_runtime.tasks.run import Run

W = TypeVar("W", bound=Workspace)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2


class Plant:
    def __init__(self, run: Run, built: Built, splits: list[Split], leading: list[Pair]) -> None:
        """`leading` was emitted before `splits`: by the set-up hook, or by records already run."""
        self.run, self.built, self.splits, self.leading = run, built, splits, leading
        self.workers = run.settings.workers or usable_cores()
        self.memory = run.settings.memory or default_memory()
        self._pool = Pool()

    def workspace(self, kind: type[W], task: str) -> W:
        return kind(self.built, task, self._pool, self.memory)
