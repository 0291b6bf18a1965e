"""The compiler as a running pipeline sees it."""

from typing import Any

from mrc.library.compiler import CachingCompiler
from mrc_runtime.pipeline.compiler import ArrayRequest, BuiltPass, Call, Pass
from mrc_runtime.program.job import Job
from mrc_runtime.tasks.built import Built, Request
from mrc_runtime.tasks.cache import cached, lookup
from mrc_runtime.tasks.fingerprint import digest, fingerprint, reached_from, toolchain


class JobsCompiler:
    def __init__(self, compiler: CachingCompiler) -> None:
        self._compiler = compiler
        self._passes: dict[str, list[BuiltPass]] = {}

    def columns(self, job: Job) -> tuple[str, ...]:
        return self._compiler.columns(job)

    def has_built(self, job: Job, request: Request) -> bool:
        return self._compiler.has_built(job, request)

    def build(self, job: Job, request: Request) -> Built:
        return self._compiler.build(job, request)

    def has_passes(self, calls: list[Call], request: ArrayRequest) -> bool:
        key = _purpose(calls, request)
        return key in self._passes or lookup(digest(key, toolchain())) is not None

    def passes(self, calls: list[Call], request: ArrayRequest) -> list[BuiltPass]:
        def generate() -> list[tuple[tuple[Any, ...], dict[str, bytes]]]:
            from mrc.codegen.passes import generate_passes

            return [(plan.to_plain(), files) for plan, files in generate_passes(calls, request)]

        key = _purpose(calls, request)
        if key not in self._passes:
            found = cached(digest(key, toolchain()), generate)
            self._passes[key] = [BuiltPass(Pass.from_plain(plan), files) for plan, files in found]
        return self._passes[key]

    def is_pure(self, job: Job) -> bool:
        def analyze() -> bool:
            from mrc.analysis import analyze_job

            return not any(e.writes_state or e.other for e in analyze_job(job).effects.values())

        return cached(digest("pure", fingerprint(job), toolchain()), analyze)

    def has_idle_combiner(self, job: Job) -> bool:
        def analyze() -> bool:
            from mrc.library.mrjob_analysis import has_idle_combiner

            return has_idle_combiner(job)

        return cached(digest("idle combiner", fingerprint(job), toolchain()), analyze)


def _purpose(calls: list[Call], request: ArrayRequest) -> str:
    return digest(reached_from(calls), request)
