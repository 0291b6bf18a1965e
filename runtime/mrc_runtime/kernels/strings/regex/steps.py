"""The form of a compiled pattern: a graph of blocks, each a straight run of steps and a way on."""

from dataclasses import dataclass
from typing import NamedTuple

from mrc_runtime.kernels.strings.charsets import NOTHING, Charset

UNLIMITED = -1
BYTES = Charset(((0, 255),))
_LEADS = Charset(((0xC2, 0xF4),))


class Literal(NamedTuple):
    data: bytes


class Repeat(NamedTuple):
    """Characters of a set. As a step it takes all that it can, and gives none back."""

    charset: Charset
    least: int
    most: int


class Anchor(NamedTuple):
    kind: str  # "start", "line_start", "end", "line_end", "last_line_end", "edge" or "no_edge"
    word: Charset = NOTHING


class Mark(NamedTuple):
    """Note the position as the start (even slots) or the end of a group."""

    slot: int


class Look(NamedTuple):
    """Match a block apart, from `behind` characters back."""

    block: "Block"
    behind: int
    wanted: bool
    consumes: bool  # an atomic group


Step = Literal | Repeat | Anchor | Mark | Look
NO_REPEAT = Repeat(NOTHING, 0, 0)


@dataclass(eq=False)
class Block:
    """After its steps, a block does what `then` says, and is the only place that backtracks:

    accept, done    end the match, or a `Look`
    branch          try each of `next`
    again           as `branch`, in a loop
    greedy, lazy    try `next[0]` after each length of `repeat`
    mark            set `slot` and try `next[0]`, putting the old mark back if that fails
    """

    then: str
    steps: tuple[Step, ...] = ()
    next: tuple["Block", ...] = ()
    repeat: Repeat = NO_REPEAT
    follow: Charset = BYTES  # the bytes with which `next[0]` can begin
    skip: Charset = NOTHING  # the members of `repeat` with which it cannot
    calls_next: bool = False  # in place of inlining it
    slot: int = 0
    frames: int = 0  # that one turn of a loop may put on the stack


def leading_bytes(charset: Charset, binary: bool) -> Charset:
    return charset if binary or charset.is_narrow else charset.narrow.union(_LEADS)


class Openings:
    """Which bytes a block can match first, second and so on. `BYTES` also stands for the end."""

    def __init__(self, binary: bool) -> None:
        self._binary = binary
        self._known: dict[tuple[Block, int], list[Charset]] = {}

    def of(self, block: Block, count: int) -> list[Charset]:
        if (block, count) not in self._known:
            self._known[block, count] = self._from_step(block, 0, count)
        return self._known[block, count]

    def _from_step(self, block: Block, start: int, count: int) -> list[Charset]:
        steps = (*block.steps, block.repeat)
        for position, step in enumerate(steps[start:], start + 1):
            if count == 0 or (isinstance(step, Look) and step.consumes):
                return [BYTES] * count
            if isinstance(step, Literal):
                known = [Charset(((byte, byte),)) for byte in step.data[:count]]
                return known + self._from_step(block, position, count - len(known))
            if isinstance(step, Repeat) and step.most:
                first = leading_bytes(step.charset, self._binary)
                is_one_byte = self._binary or step.charset.is_narrow
                known = [first] * min(max(step.least, 1) if is_one_byte else 1, count)
                if is_one_byte and step.least == step.most:
                    return known + self._from_step(block, position, count - len(known))
                known += [BYTES] * (count - len(known))
                return (
                    known if step.least else _either(known, self._from_step(block, position, count))
                )
        if not block.next or count == 0:
            return [BYTES] * count
        return _either(*(self.of(following, count) for following in block.next))


def _either(first: list[Charset], *others: list[Charset]) -> list[Charset]:
    for other in others:
        first = [a.union(b) for a, b in zip(first, other)]
    return first
