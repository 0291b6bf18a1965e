"""How a stage's input is shared out among tasks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mrc_runtime.cell.designs.choices import Setup

_TASK_BYTES = 256 << 10
_GUIDED_TASK_BYTES = 4 << 20


class Share(NamedTuple):
    chunks: slice
    fits: bool  # each chunk fits an SPE's input buffer


def share_out(
    setup: Setup, sizes: Sequence[int], room: int, families: Sequence[object] = ()
) -> Iterator[Share]:
    """Consecutive chunks of one family make a task. One that is larger than `room` stands alone.

    Guided tasks start large and shrink with what is left, so they are few and yet end together.
    """
    left = sum(sizes)
    even = min(left // (4 * setup.profile.chip.spes), _TASK_BYTES)
    first = size = 0
    for number, each in enumerate(sizes, 1):
        size += each
        guided = min(left // (4 * setup.spes), _GUIDED_TASK_BYTES)
        if (
            size >= (guided if setup.design.guided_tasks else even)
            or number == len(sizes)
            or max(each, sizes[number]) > room
            or (families and families[number] != families[number - 1])
        ):
            yield Share(slice(first, number), each <= room)
            first, left, size = number, left - size, 0
