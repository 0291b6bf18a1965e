"""The plain loop: what a job means. Every target gives its answer, and replays through it."""

from collections.abc import Callable, Iterable, Iterator
from reprlib import repr as short
from types import GeneratorType
from typing import Any

from mrc_runtime.errors import DataError, Place, blame
from mrc_runtime.formats.source import SECTION_BYTES, Source, Split, Unreadable
from mrc_runtime.program.calls import Function, Pair, collecting, emit_yielded
from mrc_runtime.program.job import Job
from mrc_runtime.program.keys import group
from mrc_runtime.program.tally import Tally


def run_plain(job: Job, sources: Iterable[Source], tally: Tally) -> list[Pair]:
    pairs = run_hook(job, "mapper_setup", tally)
    for source in sources:
        for section in source.whole().cut(SECTION_BYTES):
            mapped = map_split(job, section, tally)
            pairs += (
                reduce_groups(job, "combiner", group(mapped), tally) if job.combiner else mapped
            )
    return reduce_plain(job, pairs, lambda name: run_hook(job, name, tally), tally)


def reduce_plain(
    job: Job, pairs: list[Pair], hook: Callable[[str], list[Pair]], tally: Tally
) -> list[Pair]:
    """All that follows the last record."""
    pairs = pairs + hook("mapper_finish")
    if not job.groups:
        return pairs
    first = hook("reducer_setup")
    return first + reduce_groups(job, "reducer", group(pairs), tally) + hook("reducer_finish")


def map_split(job: Job, split: Split, tally: Tally) -> list[Pair]:
    """What the mapper emits for the records of `split`."""
    mapper, declared, ordinal = job.mapper, job.emits_per_record, -1
    with collecting(split.source.name) as emitted:
        pairs = emitted.pairs
        for ordinal, (key, value) in enumerate(split.scan()):
            before = len(pairs)
            try:
                if type(value) is Unreadable:
                    raise DataError(value.reason)
                if type(yielded := mapper(key, value)) is GeneratorType:
                    emit_yielded(yielded)
                if declared is not None and len(pairs) - before != declared:
                    raise DataError(
                        f"setEmitNum({declared}) is wrong: "
                        f"the mapper emitted {len(pairs) - before} for this record"
                    )
            except Exception as error:
                del pairs[before:]
                split.blame(error, ordinal)
                if not tally.skip(error, split, ordinal):
                    raise
    tally.add(emitted.counters, interpreted=ordinal + 1, emitted=len(pairs))
    return pairs


def reduce_groups(
    job: Job, role: str, groups: Iterable[tuple[Any, Any]], tally: Tally
) -> list[Pair]:
    """What the job's combiner or reducer emits for `groups`."""
    reducer: Function = getattr(job, role) or identity
    with collecting() as emitted:
        for key, values in groups:
            try:
                if type(yielded := reducer(key, values)) is GeneratorType:
                    emit_yielded(yielded)
            except Exception as error:
                blame(error, Place(role, f"key {short(key)}"))
                raise
    tally.add(emitted.counters)
    return emitted.pairs


def run_hook(job: Job, name: str, tally: Tally) -> list[Pair]:
    with collecting() as emitted:
        try:
            if (hook := getattr(job, name)) and type(yielded := hook()) is GeneratorType:
                emit_yielded(yielded)
        except Exception as error:
            blame(error, Place(name))
            raise
    tally.add(emitted.counters)
    return emitted.pairs


def identity(key: Any, values: Iterable[Any]) -> Iterator[Pair]:
    for value in values:
        yield key, value
