"""`--compile auto`: interpret the first records, and so learn whether compiling would be quicker."""

from time import perf_counter

from mrc_runtime.formats.source import SECTION_BYTES, Split
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.plain import map_split
from mrc_runtime.tasks.replay import combined
from mrc_runtime.tasks.run import Run

# About what the compiled path takes to get going, in seconds: from the cache, and from nothing.
_WARM, _COLD = 0.03, 0.6
_FIRST_PART = 1 << 10
_FASTEST = 20e6  # bytes a second; a plain loop that also groups is never quicker


def head_start(run: Run, splits: list[Split]) -> tuple[list[Pair], list[Split]]:
    """The pairs of the records that were interpreted, and the splits that are left."""
    left = sum(split.stop - split.start for split in splits)
    if left > _COLD * _FASTEST:
        return [], splits
    small = left < _WARM * _FASTEST / 8  # not worth a look in the cache unless it proves slow
    budget = _WARM if not small and run.compiler.has_built(run.job, run.request()) else _COLD
    if left > budget * _FASTEST:
        return [], splits
    pairs: list[Pair] = []
    started, done = perf_counter(), 0
    while splits:
        size = SECTION_BYTES if run.job.combiner else max(_FIRST_PART, done)
        parts = splits[0].cut(size)
        part, following = next(parts, None), next(parts, None)
        splits = [following._replace(stop=splits[0].stop), *splits[1:]] if following else splits[1:]
        if part:
            mapped = map_split(run.job, part, run.tally)
            pairs += combined(run.job, mapped, run.tally) if run.job.combiner else mapped
            done, left = done + part.stop - part.start, left - (part.stop - part.start)
        # Grouping and reducing in CPython take about as long again as mapping.
        elapsed = perf_counter() - started
        if elapsed > _WARM / 10 and 2 * elapsed * left > budget * done:
            break
    return pairs, splits
