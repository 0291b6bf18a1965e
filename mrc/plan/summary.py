"""A plan in words, for `mrc analyze`."""

from dataclasses import dataclass

from mrc.analysis.facts import Facts
from mrc.diagnostics import Diagnostic
from mrc.lowering.entries import Lowering
from mrc.lowering.types import Int
from mrc.plan.functions import Attempt
from mrc.plan.planner import Plan
from mrc_runtime.program.job import Job
from mrc_runtime.tasks.built import Request


@dataclass(frozen=True)
class FunctionSummary:
    compiled: bool
    refusal: Diagnostic | None
    types: dict[int, dict[str, str]]  # by line of the function's own file, then by variable


@dataclass(frozen=True)
class PlanSummary:
    functions: dict[str, FunctionSummary]
    pair: str
    pair_width: int | None
    key_range: tuple[int, int] | None
    constant_key: bool
    sink: str
    steps: list[str]


def likeliest_plan(job: Job, facts: Facts, target: str) -> Plan:
    """For the first of the format's likely shapes on which the mapper compiles and may emit."""
    plans = [Plan(job, facts, Request([shape], target)) for shape in job.input.likely_shapes()]
    return next(
        (plan for plan in plans if plan.mapper.lowered and plan.mapper.lowered.emits), plans[0]
    )


def summarize(job: Job, facts: Facts) -> PlanSummary:
    plan = likeliest_plan(job, facts, "native")
    functions = {"mapper": _function(plan.mapper, plan.mapper, job.mapper)}
    if job.combiner:
        kept = plan.combiner if plan.keeps_combiner else plan.reducing
        functions["combiner"] = _function(kept, Attempt(), job.combiner)
    if job.reducer:
        functions["reducer"] = _function(plan.reducing, plan.reducer, job.reducer)
    key, value = plan.types
    known = plan.mapper.lowered is not None
    return PlanSummary(
        functions,
        pair=f"({key}, {value})" if known else "Python objects",
        pair_width=plan.emitted.width if known else None,
        key_range=(key.low, key.high) if isinstance(key, Int) else None,
        constant_key=known and not key.form.words,
        sink=plan.manifest.sink,
        steps=_steps(plan),
    )


def _function(
    attempt: Attempt[Lowering], whole: Attempt[Lowering], function: object
) -> FunctionSummary:
    path = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = whole.lowered.line_types.items() if whole.lowered else ()
    types = {
        line: {name: str(type_) for name, type_ in names.items() if name != "items__"}
        for (file, line), names in lines
        if file == path
    }
    return FunctionSummary(attempt.lowered is not None, attempt.refusal, types)


def _steps(plan: Plan) -> list[str]:
    manifest = plan.manifest
    steps = [f"map {'natively' if manifest.mapper.compiled else 'in CPython'}"]
    if manifest.mapper.sequential:
        steps[0] += ", as one sequence"
    if plan.job.combiner:
        steps.append(
            "combine each section"
            if manifest.combiner
            else "drop the combiner: it is the reducer's exact fold"
        )
    if manifest.reducer is None:
        return [*steps, "write the pairs in input order"]
    table = (
        f"a dense table of {manifest.dense_slots}" if manifest.sink == "dense" else "a hash table"
    )
    if manifest.sink == "append":
        steps.append(f"keep every pair{', boxed,' * manifest.boxed} and sort by key")
    elif manifest.ordered:
        steps.append(f"fold into {table} in input order, since floats round")
    else:
        steps.append(f"fold into {table} for each worker, then merge them by key")
    verb = "reduce" if manifest.sink == "append" else "finish"
    return [*steps, f"{verb} each key {'natively' if manifest.reducer.compiled else 'in CPython'}"]
