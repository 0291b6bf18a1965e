"""How many partitions an array has, and which of them each may read."""

from array import array
from collections.abc import Sequence
from itertools import accumulate, chain, product
from math import prod
from operator import index
from typing import Any, NamedTuple

from mrc_runtime.errors import ProgramError

MOST_PARTITIONS = 1 << 24


class Partitions(NamedTuple):
    number: int
    offsets: "array[int]"  # partition p may read `listed[offsets[p] : offsets[p + 1]]`
    listed: "array[int]"

    def around(self, partition: int) -> Sequence[int]:
        return self.listed[self.offsets[partition] : self.offsets[partition + 1]]


def partitions_of(declared: Any) -> Partitions:
    """From a number, each partition being its own only neighbour, or from lists of neighbours."""
    try:
        number = len(declared) if hasattr(declared, "__len__") else index(declared)
        if not 1 <= number <= MOST_PARTITIONS:
            raise ValueError(f"there must be 1 to {MOST_PARTITIONS:,}, not {number:,}")
        if not hasattr(declared, "__len__"):
            return Partitions(number, array("q", range(number + 1)), array("q", range(number)))
        listed = array("q", chain.from_iterable(declared))
        if listed and not 0 <= min(listed) <= max(listed) < number:
            raise ValueError(f"a neighbour is not among the partitions 0 to {number - 1}")
        return Partitions(number, array("q", accumulate(map(len, declared), initial=0)), listed)
    except (TypeError, ValueError, OverflowError) as error:
        raise ProgramError(
            f"partitions= takes a number, or a list of neighbours for each partition: {error}"
        ) from None


def grid(*sides: int, periodic: bool = False) -> list[list[int]]:
    """For `partitions=`: cells in row-major order, each with itself and all that touch it."""
    if not sides or min(map(index, sides)) < 1 or prod(sides) > MOST_PARTITIONS:
        raise ProgramError(f"mrc.grid{sides}: it needs 1 to {MOST_PARTITIONS:,} cells")
    cells = [[0]]
    for side in sides:
        steps = [(at - 1, at, at + 1) for at in range(side)]
        rows = [sorted({n % side for n in ns if periodic or 0 <= n < side}) for ns in steps]
        cells = [[a * side + b for a in outer for b in row] for outer, row in product(cells, rows)]
    return cells
