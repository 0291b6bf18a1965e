"""`mrc.analyze`: what the compiler finds out about a program, without running it on any input."""

import os
from dataclasses import asdict
from functools import cached_property
from types import ModuleType
from typing import Any

from mrc.analysis import facts_of
from mrc.analysis.facts import Count
from mrc.analysis.heap.solved import Heap
from mrc.analysis.sites import counts_by_site, function_spans
from mrc.diagnostics import Diagnostic, Span
from mrc.library.mrjob_analysis import jobs_of
from mrc.library.rehearsal import Rehearsal, rehearse
from mrc.plan.summary import summarize
from mrc_runtime.mrjob.script import Script
from mrc_runtime.program.job import Job
from mrc_runtime.program.loading import load


class JobAnalysis:
    """`facts` come from the source alone; `plan` is what the compiler makes of them."""

    def __init__(self, job: Job) -> None:
        self.job, self._heap = job, Heap(job)
        self.facts = facts_of(job, self._heap)
        self.plan = summarize(job, self.facts)
        self.count, self.sizing = self.facts.count, self.facts.sizing
        self.constant_value = self.facts.constant_value
        self.clone = self.facts.clone.source if self.facts.clone else None
        self.compiled = {role: found.compiled for role, found in self.plan.functions.items()}

    @cached_property
    def reasons(self) -> list[Diagnostic]:
        refusals = (found.refusal for found in self.plan.functions.values())
        return list(dict.fromkeys([*self.facts.reasons, *filter(None, refusals)]))

    @cached_property
    def emit_sites(self) -> dict[Span, Count]:
        return counts_by_site(self.job, self._heap)

    def functions(self) -> dict[str, list[Span]]:
        return {role: function_spans(self._heap, role) for role in self.job.functions()}

    def to_json(self) -> dict[str, Any]:
        facts, plan = self.facts, self.plan
        return {
            "count": _formulas(self.count) | {"arguments": list(self.count.arguments)},
            "sizing": self.sizing,
            "declared": self.job.emits_per_record,
            "clone": self.clone,
            "constant_value": self.constant_value,
            "constant_key": facts.constant_key or plan.constant_key,
            "compiled": self.compiled,
            "reasons": [asdict(reason) for reason in self.reasons],
            "emits": [_formulas(n) | {"span": asdict(at)} for at, n in self.emit_sites.items()],
            "sequential": [role for role, found in facts.effects.items() if found.writes_state],
            "folds": {
                role: [asdict(accumulator) for accumulator in fold.accumulators]
                for role, fold in facts.folds.items()
            },
            "identity_reducer": facts.identity_reducer,
            "columns": list(facts.columns),
            "pair": plan.pair,
            "pair_width": plan.pair_width,
            "key_range": plan.key_range and list(plan.key_range),
            "sink": plan.sink,
            "plan": plan.steps,
        }


class Analysis:
    def __init__(
        self, jobs: list[JobAnalysis], parameters: dict[str, Any], pipeline: Rehearsal | None = None
    ) -> None:
        self.jobs, self.parameters, self.pipeline = jobs, parameters, pipeline

    def to_json(self) -> dict[str, Any]:
        found = {"jobs": [job.to_json() for job in self.jobs], "parameters": self.parameters}
        if self.pipeline:
            passes = [step.to_json() for step in self.pipeline.steps]
            return found | {"passes": passes, "stopped": self.pipeline.ending or None}
        return found

    def __str__(self) -> str:
        from mrc.library.analysis_text import describe

        return describe(self)

    __repr__ = __str__


def analyze(
    program: str | os.PathLike[str] | ModuleType | Job, /, *inputs: Any, **parameters: Any
) -> Analysis:
    """`program` is a path, a module or a `Job`. Keywords set its parameters.

    A pipeline's driver is rehearsed: on `inputs`, if there are any.
    """
    loaded = load(program, **parameters)
    if isinstance(loaded.job, Job):
        jobs = [loaded.job]
    elif isinstance(loaded.job.driver, Script):
        jobs = list(jobs_of(loaded.job.driver))
    else:
        pipeline = rehearse(loaded, inputs)
        return Analysis([*map(JobAnalysis, pipeline.jobs.values())], loaded.parameters, pipeline)
    return Analysis([JobAnalysis(job) for job in jobs], loaded.parameters)


def _formulas(count: Count) -> dict[str, Any]:
    return {"exact": count.exact, "at_most": count.at_most}
