"""How the Cell's tasks share out a local store, and how its design carries the pairs."""

from dataclasses import dataclass

from mrc_runtime.cell.designs.choices import Design
from mrc_runtime.cell.designs.sinks import Buffers
from mrc_runtime.cell.designs.streams import SLACK
from mrc_runtime.cell.kernels.carriage import Carriage
from mrc_runtime.cell.machine.memory import QUADWORD
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.formats.source import SECTION_BYTES
from mrc_runtime.kernels.forms import WORD, Layout
from mrc_runtime.kernels.totals import Folding

_MOST_WAYS = 8  # two tags for each run, of 32
_OVERHEAD = SLACK + 128  # of each buffer, which starts on a line
_MOST_BUFFERS = 16
_LONGEST_NAME = 4096 + WORD


@dataclass(frozen=True, slots=True)
class SortPlan:
    prefix: str  # of the names of its modules
    carriage: Carriage
    combines: bool  # it sorts a fold's rows, and makes one of those with equal keys
    radix: bool
    numbered: bool  # an unstable sort must keep values in order
    buffers: int
    buffer_bytes: int
    ways: int
    merge_pairs: int  # in all the buffers of a merge
    merge_path: bool

    @property
    def kernel(self) -> str:
        return "stable_quicksort" if self.numbered else "quicksort"

    @property
    def run_pairs(self) -> int:
        return self.buffer_bytes // (self.carriage.layout.width + WORD * self.numbered)

    @property
    def fits(self) -> bool:
        """Whether every buffer of a merge holds a pair."""
        return self.merge_pairs >= 2 * self.ways + 4

    @property
    def imports(self) -> str:
        return f"from .{self.prefix}layout import {'FOLDING' if self.combines else 'PAIR'}"

    @property
    def carriage_source(self) -> str:
        flags = [f"{name}=True" for name, flag in self.carriage._asdict().items() if flag is True]
        return f"Carriage({', '.join(['FOLDING.row' if self.combines else 'PAIR', *flags])})"

    @property
    def description(self) -> str:
        order = "\nWhile it is in the local store, a sequence number keeps values in order."
        return describe(self.carriage) + order * self.numbered


def describe(carriage: Carriage) -> str:
    parts, value = [f"a key of {carriage.pair.key.size}"], carriage.value_width
    if carriage.values_apart:
        parts.append(f"{WORD} for its hash and its value's address")
    else:
        parts.append(f"a value of {value}" if value else "no value, which is constant")
        parts += [f"a hash of {WORD}"] * carriage.hashed
    return f"A pair takes {carriage.layout.width} bytes: {', and '.join(parts)}."


def plan_sort(
    pair: Layout,
    design: Design,
    data_bytes: int,
    rows: bool = False,
    ordered: bool = True,
    prefix: str = "",
) -> SortPlan:
    hashed = not design.implicit_partitioning
    carriage = Carriage(pair, not design.constant_values, hashed, design.values_apart)
    buffers, ways = 1 if design.large_sort else 2, _MOST_WAYS if design.multiway_merge else 2
    radix = design.radix_sort and bool(pair.key.words)
    # Two thirds are the paper's 128 KB. A radix sort needs a buffer more, and takes all there is.
    size = data_bytes // (buffers + 1) - _OVERHEAD if radix else data_bytes * 2 // 3 // buffers
    return SortPlan(
        prefix,
        carriage,
        combines=rows,
        radix=radix,
        numbered=ordered and pair.value.size > 0 and not radix,
        buffers=buffers,
        buffer_bytes=size,
        ways=ways,
        merge_pairs=(data_bytes - (2 * ways + 3) * _OVERHEAD) // carriage.layout.width,
        merge_path=design.merge_path,
    )


def input_buffer(shape: Shape | None, data_bytes: int) -> tuple[int, int]:
    """The window in which a chunk's records start, and the bytes that the chunk may have."""
    # A power of two, and never so large that a chunk could cross from one section to the next.
    window = min(1 << (data_bytes // 12).bit_length() - 1, SECTION_BYTES)
    if shape is None:  # sorted pairs
        return 0, data_bytes // 3
    if not shape.stride:  # text, whose last record may end anywhere
        return window, (3 if shape.block else 2) * window
    record = shape.stride * (shape.block or 1)
    return window, min(-(-window // record) * record, data_bytes // 3)


def table_bytes(data_bytes: int) -> int:
    """What a fold's table may take, with the rows of a dense one."""
    return data_bytes // 3


def plan_buffers(
    data_bytes: int,
    input_bytes: int,
    emitted: Layout | None,
    carriage: Carriage | None,
    folding: Folding | None,
    counters: int,
    reads_input_name: bool,
) -> Buffers:
    """The arena has what input and output leave. With no room for a pair, the PPE does the work."""
    left = data_bytes - 2 * input_bytes - _MOST_BUFFERS * _OVERHEAD
    left -= 2 * WORD * counters + _LONGEST_NAME * reads_input_name
    if emitted is None:
        return Buffers(input_bytes, pair_count=int(left > 0), heap=0, arena=max(left, 0))
    slots, width, sides = 0, emitted.width, 2
    if folding:  # whose staged pairs never leave, so that one buffer is enough
        room, sides = min(table_bytes(data_bytes), left * 3 // 5), 1
        slots = folding.dense_slots or _hash_slots(folding, room)
        left -= slots * folding.slot_width
        left -= (slots + 1) * folding.row.width if folding.dense_slots else 0
    elif carriage:
        width = max(width, carriage.layout.width) + carriage.value_width * carriage.values_apart
    left = max(left, 0)
    heap = left // 12 & -QUADWORD if emitted.tails else 0
    count = max(left * 3 // 5 - 2 * heap, 0) // (sides * width)
    arena = left - sides * count * width - 2 * heap
    return Buffers(input_bytes, count, heap or QUADWORD, arena, slots)


def _hash_slots(folding: Folding, size: int) -> int:
    return 1 << max(size // folding.slot_width, 2).bit_length() - 1
