"""What the compiled stages of one native run share."""

from typing import TypeVar

from mrc_runtime.native.crew import Crew
from mrc_runtime.native.workspace import Workspace
from mrc_runtime.tasks.buffers import Pool
from mrc_runtime.tasks.built import Built

W = TypeVar("W", bound=Workspace)


class Plant:
    def __init__(self, crew: Crew, built: Built) -> None:
        self.crew, self.run, self.budget, self.built = crew, crew.run, crew.budget, built
        self.workers = crew.budget.workers
        self._pool = Pool(
            not crew.is_tiny, min(self.budget.memory // 16 // Pool.SLAB, 16 * self.workers)
        )

    def workspace(self, kind: type[W], task: str) -> W:
        return kind(self.built, task, self._pool, self.budget)
