"""The merge-sort stage: a tree of merges, each started as soon as its runs are ready."""

from functools import partial

from simpy import Event

from mrc_runtime.cell.designs.cores import Code, PpeCore
from mrc_runtime.cell.designs.extents import Extent, fresh_extent
from mrc_runtime.cell.designs.runs import SORT_RANK
from mrc_runtime.cell.designs.simulation import Simulation
from mrc_runtime.cell.machine.chip import Activity

# Below this, finding a part's two ends on the merge path costs too much of what it saves.
_LEAST_PART = 64 << 10
_TOURNAMENT_CYCLES = 60  # about what one pair takes for one round


class Merger:
    def __init__(self, simulation: Simulation, code: Code) -> None:
        self._simulation, self._code, self._carriage = simulation, code, code.module.CARRIAGE

    def merge(self, runs: list[Event], partition: int) -> Activity[Extent]:
        """One partition's sorted runs as one, with the pairs as the mapper made them."""
        simulation, most = self._simulation, self._ways()
        left_for_ppe = 1 if simulation.design.merge_path else 2
        while len(runs) > left_for_ppe:
            ways = min(most, -(-len(runs) // left_for_ppe))
            groups = [runs[first : first + ways] for first in range(0, len(runs), ways)]
            parts = _parts(len(groups), simulation.setup.spes) if left_for_ppe == 1 else 1
            runs = [
                simulation.env.process(self._on_spes(group, parts, SORT_RANK + 1 + partition))
                if group[1:]
                else group[0]
                for group in groups
            ]
            del groups
        last: list[Extent] = yield from simulation.results(runs)
        if not last or (len(last) == 1 and not self._carriage.repacks):
            return last[0] if last else fresh_extent(0)
        merged: Extent = yield simulation.on_ppe(partial(self._on_ppe, last))
        return merged

    def interleave(self, partitions: list[Extent]) -> Extent:
        """Put partitions in key order. The reference leaves them apart, so this takes no time."""
        core = PpeCore(self._simulation.chip, "untimed")
        while len(partitions) > 1:
            left, right, *others = partitions
            target = fresh_extent(left.size + right.size)
            ends = left.address, left.end, right.address, right.end
            core.call(self._code, "merge_partitions", *ends, target.address)
            partitions = [*others, target]
        return partitions[0]

    def _ways(self) -> int:
        """A tournament takes more work than two-way merges, so it pays only if memory is busier."""
        chip = self._simulation.chip
        moving = 2 * self._carriage.layout.width * chip.memory_channel.cycles_per_byte
        return self._code.module.WAYS if moving > _TOURNAMENT_CYCLES / len(chip.spes) else 2

    def _on_spes(self, group: list[Event], parts: int, rank: int) -> Activity[Extent]:
        simulation, width = self._simulation, self._carriage.layout.width
        runs: list[Extent] = yield from simulation.results(group)
        group.clear()
        size = sum(run.size for run in runs)
        target = fresh_extent(size)
        share = -(-max(size // parts, _LEAST_PART) // width) * width
        body = partial(self._code.module.merge_task, code=self._code, runs=runs)
        tasks = [
            simulation.on_spe("mergesort", partial(body, target=part), rank, part.size)
            for part in target.pieces(share)
        ]
        yield from simulation.results(tasks)
        simulation.memory.release(size)
        return target

    def _on_ppe(self, runs: list[Extent], core: PpeCore) -> Activity[Extent]:
        """The last merge, and in the same pass over memory the join of keys with their values."""
        carriage, size = self._carriage, sum(run.size for run in runs)
        count = size // carriage.layout.width
        merged = target = core.allocate(count * carriage.pair.width)
        if runs[1:]:
            merged = fresh_extent(size) if carriage.repacks else target
            ends = runs[0].address, runs[0].end, runs[1].address, runs[1].end
            core.call(self._code, "merge_whole", *ends, merged.address)
        if carriage.repacks:
            source = merged if runs[1:] else runs[0]
            core.call(self._code, "unpack_pairs", source.address, source.end, target.address)
        core.stream(size + count * (carriage.pair.key.size + carriage.value_width))
        if carriage.values_apart:
            # Every partition's values are spread over all of the value buffers.
            span = count * carriage.value_width * self._simulation.setup.partitions
            core.owed += core.ppe.scattered(count, span)
        yield from core.pay("mergesort")
        self._simulation.memory.release(size)
        return target


def _parts(merges: int, spes: int) -> int:
    """Into how many parts to cut each of a level's merges, for the SPEs to end together."""
    return 1 if merges >= 8 * spes else spes
