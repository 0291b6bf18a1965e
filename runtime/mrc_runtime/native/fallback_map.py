"""The map stage where CPython has a part in every pair: as the mapper, or as the combiner."""

from collections.abc import Callable, Iterator
from typing import Any

from mrc_runtime.formats.batch import Batch, ListBatch
from mrc_runtime.formats.source import SECTION_BYTES, Split
from mrc_runtime.native.crew import Crew, Outbox, pass_on
from mrc_runtime.native.head_start import HeadStart, section_of
from mrc_runtime.native.ledger import Ledger, Page
from mrc_runtime.program.plain import map_split, reduce_groups
from mrc_runtime.program.tally import Tally
from mrc_runtime.tasks.boxed import regroup
from mrc_runtime.tasks.manifest import Stage
from mrc_runtime.tasks.replay import combined

Take = Callable[[Batch], None]
MapSplit = Callable[[Split, Tally, Take], None]

_OBJECTS_FOR_A_BYTE = 128  # bytes of Python objects, where every few bytes make a pair
_FIRST_PART, _SPLIT_BYTES = 16 << 10, 512 << 10


def interpreted_mapper(crew: Crew) -> MapSplit:
    """Maps a split in parts, which are the smaller the more pairs the records make."""
    job, size, most = crew.run.job, _FIRST_PART, max(crew.budget.working // _OBJECTS_FOR_A_BYTE, 1)

    def map_parts(split: Split, tally: Tally, take: Take) -> None:
        nonlocal size
        while split.start < split.stop:
            parts = split.cut(size)
            part, following = next(parts), next(parts, None)
            pairs = map_split(job, part, tally)
            covered = part.stop - part.start
            size = max(min(covered * most // (len(pairs) + 1), 8 * size, _SPLIT_BYTES), 16)
            take(ListBatch(pairs))
            if not following:
                return
            split = following._replace(stop=split.stop)

    return map_parts


def interpret_to_output(crew: Crew, stage: Stage, splits: list[Split]) -> None:
    def task(mapper: MapSplit, split: Split, tally: Tally) -> list[Any]:
        outbox = Outbox(crew)
        mapper(split, tally, outbox.add)
        return outbox.prepared

    runner, count = crew.interpreters(stage)
    work = crew.mapping(splits, _SPLIT_BYTES, keyed=True)
    crew.each(work, [interpreted_mapper(crew)] * count, task, crew.write, runner)


def map_to_ledger(crew: Crew, stage: Stage, mapper: MapSplit, begun: HeadStart) -> Ledger:
    run, ledger = crew.run, Ledger(crew.budget.memory // 8)
    runner, count = crew.interpreters(stage)
    crew.share()
    ledger.add(Page.of_pairs(begun.pairs))

    def pages_of(mapper: MapSplit, split: Split, tally: Tally) -> list[Page]:
        pages: list[Page] = []

        def take(batch: Batch) -> None:
            pages.append(Page.of_pairs(batch.pairs()))
            if sum(len(page.data) for page in pages) > crew.budget.in_flight:
                pass_on(pages.copy())
                pages.clear()

        mapper(split, tally, take)
        return pages

    def combine(mapper: MapSplit, split: Split, tally: Tally) -> list[Page]:
        section = list(begun.uncombined) if _is_first(split, begun) else []
        mapper(split, tally, lambda batch: section.extend(batch.pairs()))
        return [Page.of_pairs(combined(run.job, section, tally))]

    def add(pages: list[Page]) -> None:
        for page in pages:
            ledger.add(page)

    work = crew.mapping(begun.splits, _SPLIT_BYTES, keyed=True)
    if not run.job.combiner:
        crew.each(work, [mapper] * count, pages_of, add, runner)
    elif count == 1 or work.total > 2 * count * SECTION_BYTES:
        work = crew.mapping(begun.splits, SECTION_BYTES, keyed=True, exact=True)
        crew.each(work, [mapper] * count, combine, add, runner)
    else:  # too few sections to go round, so workers map parts of them, and the combiner runs here
        held = [Page.of_pairs(begun.uncombined)]

        def part_of(mapper: MapSplit, item: tuple[Split, bool], tally: Tally) -> list[Page | None]:
            return [*pages_of(mapper, item[0], tally), *[None] * item[1]]

        def collect(pages: list[Page | None]) -> None:
            held.extend(filter(None, pages))
            if None in pages:
                groups = regroup(each for page in held for each in page.groups())
                held.clear()
                ledger.add(Page.of_pairs(reduce_groups(run.job, "combiner", groups, run.tally)))

        parts = _parts_of_sections(begun.splits, max(work.total // (8 * count), 16))
        work = work._replace(items=parts, size_of=lambda item: item[0].stop - item[0].start)
        crew.each(work, [mapper] * count, part_of, collect, runner)
    ledger.add(Page.of_pairs(run.hook("mapper_finish")))
    return ledger


def _is_first(split: Split, begun: HeadStart) -> bool:
    return section_of(split) == section_of(begun.splits[0])


def _parts_of_sections(splits: list[Split], size: int) -> Iterator[tuple[Split, bool]]:
    """Each with whether it is the last of its section."""
    for split in splits:
        for section in split.cut(SECTION_BYTES):
            yield from ((part, part.stop == section.stop) for part in section.cut(size))
