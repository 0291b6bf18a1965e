"""How the Cell's tasks share out a local store, and how its design carries the pairs."""

from dataclasses import dataclass

from mrc_runtime.cell.designs.choices import Design
from mrc_runtime.cell.designs.streams import SLACK
from mrc_runtime.cell.kernels.carriage import Carriage
from mrc_runtime.kernels.forms import WORD, Layout

_MOST_WAYS = 8  # two tags for each run, of 32
_OVERHEAD = SLACK + 128  # of each buffer, which starts on a line


@dataclass(frozen=True, slots=True)
class SortPlan:
    prefix: str  # of its modules' names
    layout: str  # the name of the pairs' layout in the module `layout`
    carriage: Carriage
    stable: bool
    buffers: int
    buffer_bytes: int
    ways: int
    merge_pairs: int  # in all the buffers of a merge
    merge_path: bool

    @property
    def kernel(self) -> str:
        return "stable_quicksort" if self.stable else "quicksort"

    @property
    def run_pairs(self) -> int:
        return self.buffer_bytes // (self.carriage.layout.width + WORD * self.stable)

    @property
    def carriage_source(self) -> str:
        flags = [f"{name}=True" for name, flag in self.carriage._asdict().items() if flag is True]
        return f"Carriage({', '.join([self.layout, *flags])})"

    @property
    def description(self) -> str:
        carriage, value = self.carriage, self.carriage.value_width
        parts = [f"a key of {carriage.pair.key.size}"]
        if carriage.values_apart:
            parts.append(f"{WORD} for its hash and its value's address")
        else:
            parts.append(f"a value of {value}" if value else "no value, which is constant")
            parts += [f"a hash of {WORD}"] * carriage.hashed
        order = "\nWhile it is in the local store, a sequence number keeps values in order."
        return f"A pair takes {carriage.layout.width} bytes: {', and '.join(parts)}.{order * self.stable}"


def plan_sort(
    prefix: str, name: str, pair: Layout, ordered: bool, design: Design, data_bytes: int
) -> SortPlan:
    hashed = not design.implicit_partitioning
    carriage = Carriage(pair, not design.constant_values, hashed, design.values_apart)
    buffers = 1 if design.large_sort else 2
    ways = _MOST_WAYS if design.multiway_merge else 2
    merge_bytes = data_bytes - (2 * ways + 3) * _OVERHEAD
    return SortPlan(
        prefix,
        name,
        carriage,
        stable=ordered and pair.value.size > 0,
        buffers=buffers,
        buffer_bytes=data_bytes * 2 // 3 // buffers,  # the paper's 128 KB
        ways=ways,
        merge_pairs=merge_bytes // carriage.layout.width,
        merge_path=design.merge_path,
    )
