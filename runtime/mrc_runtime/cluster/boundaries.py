"""Which elements cross between shards: as neighbours, and when they change partitions."""

from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy

from mrc_runtime.cluster.shards import Rows
from mrc_runtime.pipeline.store import Store


def halo_of(store: Store, edges: list[int], shard: int) -> Iterator[tuple[int, Rows]]:
    """Each other shard that holds neighbours of this one's elements, with their ranges."""
    _, offsets, listed = store.partitions
    first, last = store.partition_of(edges[shard]), store.partition_of(edges[shard + 1] - 1)
    near = numpy.unique(numpy.array(listed[offsets[first] : offsets[last + 1]], "i8"))
    starts = numpy.frombuffer(store.starts, "i8")
    ranges = numpy.stack([starts[near], starts[near + 1]], axis=1)
    for other, bounds in enumerate(pairwise(edges)):
        within = ranges.clip(*bounds)
        if other != shard and len(within := within[within[:, 0] < within[:, 1]]):
            yield other, within


def plan_moves(
    partitions: int, edges: list[int], bound: list[tuple[Rows, Rows]]
) -> tuple["array[int]", list[list[int]]]:
    """Where partitions now start, and where each shard is to be cut for the shards in turn.

    `bound` has, for each shard, the partitions that its elements go to and how many go to each.
    """
    sizes = numpy.zeros(partitions + 1, "i8")
    for numbers, counts in bound:
        sizes[numbers + 1] += counts
    free = sizes.cumsum()
    starts, cuts, wanted = array("q", free.tobytes()), [], numpy.array(edges)
    for numbers, counts in bound:
        places = free[numbers]
        free[numbers] += counts
        # Of this shard's stretches, the last that lands before each edge.
        last = (numpy.searchsorted(places, wanted) - 1).clip(0)
        before = (counts.cumsum() - counts)[last] + (wanted - places[last]).clip(0, counts[last])
        cuts.append(before.tolist())
    return starts, cuts
