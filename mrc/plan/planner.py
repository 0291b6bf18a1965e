"""The plan of one job, decided in the order that this file reads."""

import ast
from dataclasses import dataclass
from functools import cached_property

from mrc.analysis.facts import Facts
from mrc.diagnostics import Diagnostic
from mrc.lowering.entries import Lowering
from mrc.lowering.folds import Terms, lower_finish, lower_terms
from mrc.lowering.tasks import lower_mapper, lower_reducer
from mrc.lowering.types import NONE, Type
from mrc.plan.cell import CellPlan
from mrc.plan.functions import FAULT, Attempt, attempt
from mrc.plan.layouts import BOXED, can_group, dense_range, outside_ranges
from mrc_runtime.kernels.forms import Layout
from mrc_runtime.kernels.totals import Folding
from mrc_runtime.program.derived import define
from mrc_runtime.program.job import Job
from mrc_runtime.program.plain import identity
from mrc_runtime.tasks.built import Request
from mrc_runtime.tasks.manifest import Manifest


@dataclass
class Plan:
    """Each property is one decision, made when it is first needed."""

    job: Job
    facts: Facts
    request: Request

    @cached_property
    def mapper(self) -> Attempt[Lowering]:
        if not self.request.compile:
            return Attempt()
        lower = lambda: lower_mapper(self.job.mapper, self.request.shapes, self.job.groups)  # noqa: E731
        return self._unless_state_changes(("combiner",), "mapper") or attempt(
            lower, self.facts.effects["mapper"]
        )

    def _unless_state_changes(
        self, writers: tuple[str, ...], role: str
    ) -> Attempt[Lowering] | None:
        """Compiled code has captured values as they were before the first record."""
        for writer in writers:
            if (effects := self.facts.effects.get(writer)) and (cause := effects.writes_state):
                message = f"the {writer} writes state that the {role} may read"
                return Attempt(refusal=Diagnostic("M107", message, cause.span))
        return None

    @property
    def types(self) -> tuple[Type, Type]:
        return self.mapper.lowered.emitted if self.mapper.lowered else (NONE, NONE)

    @cached_property
    def _fits(self) -> bool:
        """Whether the emitted pairs can be grouped as they are."""
        # A misfit starts the job over, which it cannot after an effect.
        repeatable = self.mapper.stage(self.facts.effects["mapper"]).pure
        finish = self.facts.effects.get("mapper_finish")
        repeatable &= not (finish and finish.writes_state)
        return (
            bool(self.mapper.lowered)
            and repeatable
            and not self.request.boxed
            and can_group(self.types[0])
        )

    @cached_property
    def _stale_reducer(self) -> Attempt[Lowering] | None:
        return self._unless_state_changes(
            ("mapper", "combiner", "mapper_finish", "reducer_setup"), "reducer"
        )

    @cached_property
    def terms(self) -> Terms | None:
        fold, reducer = self.facts.folds.get("reducer"), self.job.reducer
        if not (fold and reducer and self._fits) or self._stale_reducer:
            return None
        if not self.facts.effects["reducer"].writes_state:
            return attempt(
                lambda: lower_terms(
                    define(fold.source, reducer)["terms"], fold.accumulators, self.types
                )
            ).lowered
        return None

    @cached_property
    def keeps_combiner(self) -> bool:
        """It is dropped where it and the reducer are the same exact fold."""
        if not self.job.combiner:
            return False
        partial, whole = self.facts.folds.get("combiner"), self.facts.folds.get("reducer")
        effects = self.facts.effects["combiner"]
        if (
            not (partial and whole and partial.bare and self.terms)
            or self.terms.ordered
            or effects.other
        ):
            return True
        kinds = [
            {"add": "sum"}.get(a.kind, a.kind)
            for fold in (partial, whole)
            for a in fold.accumulators
        ]
        plain = all(
            a.start == 0 and not a.by_component for a in partial.accumulators + whole.accumulators
        )
        return not (
            kinds == kinds[:1] * 2
            and kinds[0] != "count"
            and plain
            and _takes_values_whole(whole.source)
        )

    @cached_property
    def boxed(self) -> bool:
        return self.job.groups and (not self._fits or self.keeps_combiner)

    @cached_property
    def emitted(self) -> Layout:
        return Layout(
            self.types[0].form, self.types[1].form, grouped=self.job.groups and not self.boxed
        )

    @property
    def pair(self) -> Layout:
        return BOXED if self.boxed else self.emitted

    @cached_property
    def folding(self) -> Folding | None:
        if not self.terms or self.boxed or not self.request.fold:
            return None
        if self.cell and not self.cell.may_fold and self.reducer.lowered:
            return None
        folding = Folding(self.pair, self.terms.totals, self.terms.groups)
        lowest, slots = dense_range(self.types[0], folding.size)
        if self.cell and not self.cell.holds_dense(folding, slots):
            return folding
        return folding._replace(lowest_key=lowest, dense_slots=slots)

    @property
    def sorts_rows(self) -> bool:
        """The Cell's designs choose for themselves, so there the pairs are always at hand too."""
        return self.folding is not None and self.request.target != "cell"

    @property
    def fold_sink(self) -> str | None:
        """Of the map task that folds as it goes, which only an exact fold can."""
        if not (self.folding and self.terms and self.mapper.lowered) or self.terms.ordered:
            return None
        if self.cell and not self.cell.may_fold:
            return None
        may_fail = self.mapper.lowered.fails_after_emit or self.job.emits_per_record is not None
        return "direct" if self.folding.dense_slots and not may_fail else "staged"

    @property
    def range_checks(self) -> list[str]:
        """A fold relies on the ranges that the compiled mapper keeps to; CPython's pairs may not."""
        parts = zip(self.types, ("key", "value")) if self.folding else ()
        return [condition for part in parts for condition in outside_ranges(*part)]

    @cached_property
    def reducer(self) -> Attempt[Lowering]:
        if not self.job.groups or not self.request.compile:
            return Attempt()
        if self.boxed:
            cause = "the mapper's pairs are Python objects" if self.job.reducer else ""
            return Attempt(refusal=Diagnostic("M108", cause) if cause else None)
        lower = lambda: lower_reducer(self.job.reducer or identity, self.types)  # noqa: E731
        return self._stale_reducer or attempt(lower, self.facts.effects.get("reducer"))

    @cached_property
    def finish(self) -> Attempt[Lowering]:
        terms, reducer = self.terms, self.job.reducer
        if not (self.folding and terms and reducer):
            return Attempt()
        finish = define(self.facts.folds["reducer"].source, reducer)["finish"]
        made = attempt(lambda: lower_finish(finish, terms, self.types[0]))
        # The reducer's own refusal points into the user's file.
        return (
            made
            if made.lowered or not self.reducer.refusal
            else Attempt(refusal=self.reducer.refusal)
        )

    @property
    def reducing(self) -> Attempt[Lowering]:
        return self.finish if self.sorts_rows or (self.cell and self.cell.finishes) else self.reducer

    @cached_property
    def cell(self) -> CellPlan | None:
        return CellPlan(self) if self.request.target == "cell" else None

    @property
    def values_keep_order(self) -> bool:
        """Only an exact fold of the values themselves cannot show their order, even by failing."""
        exact = self.terms and not self.terms.ordered and not self.boxed
        return not (exact and _takes_values_whole(self.facts.folds["reducer"].source))

    @cached_property
    def runahead(self) -> Attempt[Lowering]:
        if not (self.cell and self.cell.clone):
            return Attempt()
        clone = define(self.cell.clone, self.job.mapper)["runahead"]
        return attempt(lambda: lower_mapper(clone, self.request.shapes, grouped=True))

    @cached_property
    def manifest(self) -> Manifest:
        job, effects, count, folding = self.job, self.facts.effects, self.facts.count, self.folding
        tasks = {"map": self.mapper, "finish": self.finish} | (
            {} if self.sorts_rows else {"reduce": self.reducer}
        )
        lowered = {name: task.lowered for name, task in tasks.items() if task.lowered}
        widths = {name: output_layout(each).width for name, each in lowered.items()}
        widths |= {
            "pair": self.pair.width,
            "key": self.pair.key.size,
            "slot": folding.slot_width if folding else 0,
        }
        widths["sorted"] = folding.row.width if folding and self.sorts_rows else self.pair.width
        stateful = any(
            each.writes_state for role, each in effects.items() if role in ("mapper", "combiner")
        )
        declared = job.emits_per_record
        bare_key = self.pair.words == self.pair.key.words and not self.sorts_rows
        return Manifest(
            target=self.request.target,
            shapes=[repr(shape) for shape in self.request.shapes],
            mapper=self.mapper.stage(effects["mapper"], stateful),
            combiner=self.combiner.stage(effects["combiner"], stateful)
            if self.keeps_combiner
            else None,
            reducer=self.reducing.stage(effects.get("reducer")) if job.groups else None,
            boxed=self.boxed,
            keyed=not self.mapper.lowered or _reads_key(job),
            sink="append" if not folding else "dense" if folding.dense_slots else "hash",
            ordered=bool(folding and self.terms and self.terms.ordered),
            sizing=self.facts.sizing,
            emits=str(declared) if declared is not None else count.exact if count.static else None,
            arguments=list(count.arguments),
            counters={name: list(each.counters) for name, each in lowered.items()},
            widths=widths,
            fold=self.facts.folds["reducer"].source if folding else None,
            fold_origins=list(self.facts.folds["reducer"].origins) if folding else [],
            dense_slots=folding.dense_slots if folding else 0,
            has_heap=bool(self.pair.tails),
            sorts_as={"i": "i8", "u": "u8"}.get(self.pair.words, "") if bare_key else "",
            faults=[
                t.refusal.message for t in tasks.values() if t.refusal and t.refusal.code == FAULT
            ],
            cell=self.cell.summary if self.cell else {},
        )

    @property
    def combiner(self) -> Attempt[Lowering]:
        return Attempt(refusal=Diagnostic("M109", "it is not the same exact fold as the reducer"))


def output_layout(lowering: Lowering) -> Layout:
    return Layout(lowering.emitted[0].form, lowering.emitted[1].form, grouped=False)


def _takes_values_whole(fold_source: str) -> bool:
    """Whether a fold's only term is the value itself."""
    terms = next(
        node for node in ast.parse(fold_source).body if getattr(node, "name", "") == "terms"
    )
    match terms:
        case ast.FunctionDef(
            args=ast.arguments(args=[_, value]), body=[ast.Return(ast.Tuple([ast.Name(name)]))]
        ):
            return name == value.arg
    return False


def _reads_key(job: Job) -> bool:
    """Where it does not, splits need not know how many records come before them."""
    from mrc.lowering.names import parameters_of, read_names
    from mrc_runtime.jit.source import definition_of

    node = definition_of(job.mapper) if type(job.mapper).__name__ == "function" else None  # type: ignore[arg-type]
    if node is None or len(node.args.posonlyargs + node.args.args) < 2:
        return True
    return parameters_of(node)[0] in read_names(
        node.body if isinstance(node.body, list) else [node.body]
    )
