"""The map stage. Tasks end in any order, but their results are taken in input order."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from simpy import Event

from mrc_runtime.cell.designs.cores import PpeCore
from mrc_runtime.cell.designs.extents import Extent
from mrc_runtime.cell.designs.map_tasks import Mapping, portions
from mrc_runtime.cell.designs.reduce_stage import ReduceStage
from mrc_runtime.cell.designs.sizing import reserve
from mrc_runtime.cell.designs.streaming import Output
from mrc_runtime.cell.designs.workshop import Workshop
from mrc_runtime.cell.machine.chip import Activity
from mrc_runtime.formats.source import SECTION_BYTES, Split
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.plain import map_split
from mrc_runtime.tasks.replay import as_planned, combined

_INTERPRETED_BYTES = 1 << 20


class MapStage:
    """`sort` takes the pairs of a job that groups. Those of any other go straight to the output."""

    def __init__(self, shop: Workshop, sort: Callable[[Extent], None] | None) -> None:
        self._shop, self._sort = shop, sort

    def run(self) -> Activity[None]:
        shop, simulation = self._shop, self._shop.simulation
        yield from self._take(shop.run.hook("mapper_setup"))
        yield from self._compiled() if shop.manifest.mapper.compiled else self._interpreted()
        yield from self._take(shop.run.hook("mapper_finish"))
        yield simulation.fault_in()
        simulation.end_stage("map")

    def _compiled(self) -> Activity[None]:
        shop = self._shop
        parts = list(portions(shop))
        tasks = []
        for portion, (spaces, size) in zip(parts, (yield from reserve(shop, parts))):
            task = Mapping(shop, shop.stage("map", f"spe_map{portion.suffix}", shop.sink), portion)
            tasks.append((task, task.start(portion.fits, spaces, size)))
        sections = [
            [*section] for _, section in groupby(tasks, lambda each: each[0].portion.section)
        ]
        if shop.map_prefix:
            yield from shop.simulation.results([done for _, done in tasks])
            shop.simulation.end_stage("map")
        for section in sections:
            if shop.manifest.boxed:
                yield from self._box(section)
            elif shop.map_prefix:
                yield from self._combine(section)
            else:
                for task, done in section:
                    self._pass_on((yield from self._outputs(task, done)))

    def _outputs(self, task: Mapping, done: Event) -> Activity[list[Output]]:
        yield done
        task.tally.compiled += task.records
        task.tally.emitted += task.pairs
        return task.hand_in(self._shop.run.tally)

    def _combine(self, section: list[tuple[Mapping, Event]]) -> Activity[None]:
        """A section is a small job of its own, whose reducer is the combiner."""
        sorter = self._shop.sorter(self._shop.map_prefix)
        for task in section:
            for output in (yield from self._outputs(*task)):
                assert isinstance(output, Extent)
                sorter.add(output)
        pairs = yield from sorter.finish()
        yield from ReduceStage(self._shop, "combiner", self._pass_on).run(pairs)

    def _box(self, section: list[tuple[Mapping, Event]]) -> Activity[None]:
        shop, combine = self._shop, self._shop.manifest.combiner is not None
        for together in [section] if combine else [[task] for task in section]:
            pairs: list[Pair] = []
            for task, done in together:
                for output in (yield from self._outputs(task, done)):
                    pairs += shop.batch("map", output).pairs()
                shop.simulation.memory.release(task.pairs * shop.manifest.widths["map"])
            yield from self._take(pairs, combine)

    def _interpreted(self) -> Activity[None]:
        """One split after another, as a mapper with state needs."""
        shop = self._shop
        combine = shop.manifest.combiner is not None
        for source in shop.run.sources:
            for split in source.whole().cut(SECTION_BYTES if combine else _INTERPRETED_BYTES):
                pairs = yield from shop.on_ppe("map", partial(self._interpret, split))
                yield from self._take(pairs, combine)

    def _interpret(self, split: Split, core: PpeCore) -> Activity[list[Pair]]:
        shop, tally = self._shop, self._shop.run.tally
        before = tally.interpreted
        pairs = map_split(shop.job, split, tally)
        shop.simulation.interpreting(core, tally.interpreted - before + len(pairs))
        yield from ()
        return pairs

    def _take(self, pairs: list[Pair], combine: bool = False) -> Activity[None]:
        """Pairs that CPython holds."""
        shop = self._shop

        def accept(core: PpeCore) -> Activity[list[Extent]]:
            shop.simulation.interpreting(core, len(pairs))
            kept = combined(shop.job, pairs, shop.run.tally) if combine else pairs
            return shop.accept(core, as_planned(shop.built, kept))

        if pairs:
            self._pass_on([*(yield from shop.on_ppe("map", accept))] if self._sort else [pairs])

    def _pass_on(self, outputs: list[Output]) -> None:
        for output in outputs:
            if self._sort and isinstance(output, Extent):
                self._sort(output)
            else:
                self._shop.run.output.write(self._shop.batch("map", output))
