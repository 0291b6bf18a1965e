"""The Cell's part of a plan: how the map's output is sized, and whether it is folded."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from mrc.analysis import clone_measuring
from mrc.plan import local_store
from mrc.plan.layouts import heap_growth, heap_parts
from mrc_runtime.cell.designs.choices import Design
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.kernels.totals import Folding
from mrc_runtime.program.derived import scope_of

if TYPE_CHECKING:
    from mrc.plan.planner import Plan


class Region(NamedTuple):
    """The terms of equation 1."""

    in_width: int
    emits: int


class CellPlan:
    def __init__(self, plan: "Plan") -> None:
        options = dict(plan.request.options)
        self._plan, self.design = plan, Design(*options["design"])
        self.data_bytes: int = options["data_bytes"]

    @property
    def may_fold(self) -> bool:
        """A table's rows are written as they lie, unhashed, to a pool."""
        design = self.design
        return design.folding and design.implicit_partitioning and design.preallocation

    @property
    def finishes(self) -> bool:
        """Whether the reduce task runs the reducer as a fold."""
        return self.folds or (not self._plan.reducer.lowered and bool(self._plan.finish.lowered))

    @cached_property
    def folds(self) -> bool:
        """Only an exact fold may run on each SPE by itself."""
        return bool(self._plan.fold_sink and self._plan.finish.lowered)

    def holds_dense(self, folding: Folding, slots: int) -> bool:
        return slots * (folding.size + folding.row.width) <= local_store.table_bytes(
            self.data_bytes
        )

    @cached_property
    def heap_growth(self) -> int | None:
        growths = [heap_growth(type_) for type_ in self._plan.types]
        return None if None in growths else sum(filter(None, growths))

    @cached_property
    def sizing(self) -> str:
        sizing, design = self._plan.facts.sizing, self.design
        if not design.preallocation:
            return "request"
        if sizing in ("static", "declared") and self.heap_growth is not None and not self.folds:
            return "formula"
        if design.bounds or self.folds:
            return "pool"
        return "request" if sizing == "dynamic" else "runahead"

    @cached_property
    def clone(self) -> str | None:
        """It counts pairs, and measures text with no static bound. If None, the mapper does."""
        plan, count = self._plan, self._plan.facts.count
        if not plan.mapper.lowered or self.sizing not in ("formula", "runahead"):
            return None
        if self.sizing == "formula":
            if all(map(self.region, plan.request.shapes)):
                return None
            emits = count.exact if plan.job.emits_per_record is None else plan.job.emits_per_record
            return f"def runahead({', '.join(count.arguments)}):\n    __reserve__({emits})\n"
        if self.heap_growth is not None:
            return plan.facts.clone.source if plan.facts.clone else None
        parts = frozenset(
            part for n, each in enumerate(plan.types) for part in heap_parts(each, (n,))
        )
        clone = clone_measuring(plan.job, parts)
        return clone.source if clone else None

    def region(self, shape: Shape) -> Region | None:
        plan, count = self._plan, self._plan.facts.count
        emits = plan.job.emits_per_record
        if self.sizing != "formula" or not shape.stride or (emits is None and count.per_record):
            return None
        if emits is None:
            try:
                emits = int(eval(str(count.exact), dict(scope_of(plan.job.mapper))))
            except Exception:  # the mapper will fail too, and say why
                emits = 0
        return Region(shape.stride * (shape.block or 1), emits)

    @cached_property
    def sorts(self) -> list[local_store.SortPlan]:
        """The job's own, if it groups, and then that of a section, for a compiled combiner."""
        plan = self._plan
        sort = partial(local_store.plan_sort, design=self.design, data_bytes=self.data_bytes)
        if not plan.job.groups:
            return []
        if plan.folding and self.folds:
            return [sort(plan.folding.row, rows=True, ordered=False)]
        own = sort(plan.pair, ordered=plan.values_keep_order)
        return [own, sort(plan.emitted, prefix="section_")] if plan.combines else [own]

    @property
    def summary(self) -> dict[str, Any]:
        """For the manifest."""
        return {
            "folds": self.folds,
            "finishes": self.finishes,
            "sizing": self.sizing,
            "heap_growth": self.heap_growth,
            "sorts": all(sort.fits for sort in self.sorts),
        }
