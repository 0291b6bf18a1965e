"""The compiler as a running pipeline sees it."""

from mrc.library.compiler import CachingCompiler
from mrc_runtime.program.job import Job
from mrc_runtime.tasks.built import Built, Request
from mrc_runtime.tasks.cache import cached
from mrc_runtime.tasks.fingerprint import digest, fingerprint, toolchain


class JobsCompiler:
    def __init__(self, compiler: CachingCompiler) -> None:
        self._compiler = compiler

    def columns(self, job: Job) -> tuple[str, ...]:
        return self._compiler.columns(job)

    def has_built(self, job: Job, request: Request) -> bool:
        return self._compiler.has_built(job, request)

    def build(self, job: Job, request: Request) -> Built:
        return self._compiler.build(job, request)

    def is_pure(self, job: Job) -> bool:
        def analyze() -> bool:
            from mrc.analysis import analyze_job

            return not any(e.writes_state or e.other for e in analyze_job(job).effects.values())

        return cached(digest("pure", fingerprint(job), toolchain()), analyze)

    def watch_job(self, name: str, job: Job) -> None:
        pass
