"""The Cell's part of a plan: how the map's output is sized, and which tasks an SPE runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from mrc.analysis import clone_measuring
from mrc.lowering.entries import Lowering
from mrc.plan import local_store
from mrc.plan.layouts import heap_growth, heap_parts
from mrc_runtime.cell.designs.choices import Design
from mrc_runtime.cell.designs.sinks import Buffers
from mrc_runtime.cell.kernels.carriage import Carriage
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.kernels.forms import WORD, Layout
from mrc_runtime.kernels.totals import Folding
from mrc_runtime.program.derived import scope_of

if TYPE_CHECKING:
    from mrc.plan.planner import Plan

_SIZING = {
    "formula": "Records vary in length, so the emits are summed as the records are cut.",
    "runahead": "A runahead task counts N / in_width * emits, and measures long text.",
    "request": "Nothing counts the emits here, so the SPE asks the PPE for one buffer at a time.",
    "pool": "Nothing counts the emits here: SPEs take what they fill from one reserved range.",
}


class Region(NamedTuple):
    """The terms of equation 1."""

    in_width: int
    emits: int


@dataclass(frozen=True, slots=True)
class SpeTask:
    module: str
    kind: str  # which task's tables and counters it has
    title: str
    entry: str
    imports: list[str]
    entries: list[str]
    buffers: Buffers
    emitted_width: int
    carriage_source: str = ""  # empty where nothing is written
    shows_pair: str = ""
    window: int = 0
    reads_input_name: bool = False
    reads_all: bool = True
    region: Region | None = None
    sizing: str = ""

    @property
    def reduces(self) -> bool:
        return self.kind in ("reduce", "finish")


class CellPlan:
    def __init__(self, plan: "Plan") -> None:
        options = dict(plan.request.options)
        self._plan, self.design = plan, Design(*options["design"])
        self.data_bytes: int = options["data_bytes"]

    @property
    def may_fold(self) -> bool:
        return self.design.folding and self.design.implicit_partitioning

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
    def sort(self) -> local_store.SortPlan:
        plan = self._plan
        pair = plan.folding.row if plan.folding and self.folds else plan.pair
        ordered = plan.values_keep_order and not self.folds
        return local_store.plan_sort(pair, self.folds, ordered, self.design, self.data_bytes)

    @property
    def summary(self) -> dict[str, Any]:
        """For the manifest."""
        return {
            "folds": self.folds,
            "sizing": self.sizing,
            "heap_growth": self.heap_growth,
            "sorts": self.sort.fits,
        }

    def tasks(self) -> Iterator[SpeTask]:
        plan = self._plan
        for number, shape in enumerate(plan.request.shapes):
            suffix = str(number or "")
            if mapper := plan.mapper.lowered:
                yield self._map(mapper, shape, number)
                if self.sizing in ("formula", "runahead") and not self.region(shape):
                    title = "Counts with the whole mapper, where no clone can."
                    yield self._count(f"spe_count{suffix}", "map", title, mapper, shape, number)
            if clone := plan.runahead.lowered:
                title = "The runahead task on an SPE: the mapper's clone, which only counts."
                yield self._count(f"spe_runahead{suffix}", "runahead", title, clone, shape, number)
        if plan.job.groups:
            yield self._accept()
        kind, reducer = ("finish", plan.finish) if self.finishes else ("reduce", plan.reducer)
        if reducer.lowered:
            yield self._reduce(kind, reducer.lowered)

    def _buffers(
        self,
        input_bytes: int,
        emitted: Layout | None,
        carriage: Carriage | None,
        lowering: Lowering | None,
        folds: bool = False,
    ) -> Buffers:
        folding, counters = (
            self._plan.folding if folds else None,
            len(lowering.counters) if lowering else 0,
        )
        return local_store.plan_buffers(
            self.data_bytes,
            input_bytes,
            emitted,
            carriage,
            folding,
            counters,
            _reads_input_name(lowering),
        )

    def _to_sort(self) -> tuple[list[str], list[str]]:
        """The imports and entries of a task that feeds the sort."""
        if self.folds:
            imports = ["from .fold import fold_pairs, gather_table", "from .layout import FOLDING"]
            return imports, ["fold_pairs", "gather_table", "pack_pairs"]
        return ["from .layout import PAIR"], ["pack_pairs"]

    def _map(self, mapper: Lowering, shape: Shape, number: int) -> SpeTask:
        plan, suffix = self._plan, str(number or "")
        carriage, source = self.sort.carriage, self.sort.carriage_source
        imports, entries = self._to_sort()
        if plan.boxed or not plan.job.groups:
            carriage, source = Carriage(plan.emitted), "Carriage(EMITTED)"
            imports = ["from .layout import EMITTED"]
        window, size = local_store.input_buffer(shape, self.data_bytes)
        return SpeTask(
            f"spe_map{suffix}",
            "map",
            "The map task on an SPE.",
            "map_records",
            [
                *imports,
                f"from .map{'_fold' * self.folds}{suffix} import load_captured, map_records",
            ],
            ["map_records", "load_captured", *entries],
            self._buffers(size, plan.emitted, carriage, mapper, self.folds),
            plan.emitted.width,
            source,
            local_store.describe(carriage),
            window,
            _reads_input_name(mapper),
            region=self.region(shape),
            sizing=_SIZING[self.sizing],
        )

    def _count(
        self, module: str, kind: str, title: str, lowering: Lowering, shape: Shape, number: int
    ) -> SpeTask:
        window, size = local_store.input_buffer(shape, self.data_bytes)
        emitted = self._plan.emitted if kind == "map" else None
        return SpeTask(
            module,
            kind,
            title,
            "map_records",
            [f"from .{kind}{number or ''} import load_captured, map_records"],
            ["map_records", "load_captured"],
            self._buffers(size, emitted, None, lowering),
            emitted.width if emitted else WORD,
            window=window,
            reads_input_name=_reads_input_name(lowering),
        )

    def _accept(self) -> SpeTask:
        pair, (imports, entries) = self._plan.pair, self._to_sort()
        return SpeTask(
            "spe_accept",
            "accept",
            "Pairs from CPython, which the PPE prepares for the sort as an SPE would.",
            "accept",
            ["from .accept import accept", *imports],
            ["accept", *entries],
            self._buffers(0, pair, self.sort.carriage, None, self.folds),
            pair.width,
            self.sort.carriage_source,
        )

    def _reduce(self, kind: str, reducer: Lowering) -> SpeTask:
        output = Layout(reducer.emitted[0].form, reducer.emitted[1].form, grouped=False)
        pair, entry = self.sort.carriage.pair, "finish_keys" if self.finishes else "reduce_runs"
        size = max(local_store.input_buffer(None, self.data_bytes)[1] // pair.width, 1) * pair.width
        names = (
            "COUNTERS, load_captured, reduce_run" if self.finishes else "load_captured, reduce_runs"
        )
        imports = [f"from .{kind} import {names}", f"from .{kind}_output import OUTPUT"]
        if self.finishes:
            imports += ["from .fold import terms_of"] * (not self.folds) + [
                "from .layout import FOLDING"
            ]
        return SpeTask(
            "spe_reduce",
            kind,
            "The reduce task on an SPE, over the sorted pairs of whole keys.",
            entry,
            imports,
            [entry, "load_captured", "pack_pairs"],
            self._buffers(size, output, Carriage(output), reducer),
            output.width,
            "Carriage(OUTPUT)",
            reads_all=pair.value.size > 0,
        )


def _reads_input_name(lowering: Lowering | None) -> bool:
    return bool(lowering and any("input_name" in source.text for source in lowering.sources))
