"""What a pipeline needs of the compiler, which the runtime must not import."""

from typing import Protocol

from mrc_runtime.program.job import Job
from mrc_runtime.tasks.built import Compiler


class PipelineCompiler(Compiler, Protocol):
    def is_pure(self, job: Job) -> bool:
        """Whether the job leaves nothing behind but its pairs and counters."""

    def watch_job(self, name: str, job: Job) -> None:
        """Told of each job that is about to run."""
