"""The matcher. Each block of a program is compiled to a function that calls the ones after it.

A position is an address, and null is failure. Only loops recurse, and they count the stack.
"""

from typing import NamedTuple

from mrc_runtime.jit.intrinsics import (
    load_ptr,
    shift_down,
    store,
    trailing_zeros,
    unlikely,
)
from mrc_runtime.jit.language import Const, Ptr, Replay, inline, outline, unrolled
from mrc_runtime.kernels.strings.charsets import Charset, has_code, members_among
from mrc_runtime.kernels.strings.regex.program import Program
from mrc_runtime.kernels.strings.regex.steps import (
    BYTES,
    UNLIMITED,
    Anchor,
    Block,
    Literal,
    Look,
    Mark,
    Repeat,
    Step,
)
from mrc_runtime.kernels.strings.runs import run_end
from mrc_runtime.kernels.strings.searching import startswith
from mrc_runtime.kernels.strings.utf8 import is_continuation, item_before, read_item
from mrc_runtime.kernels.text import Text, first_bits, literal

_FRAMES = 2000  # on the stack at once; a longer match is CPython's


class Subject(NamedTuple):
    text: Text
    marks: Ptr  # the start and the end of the match, then of each group
    barred: Ptr  # where a match may not end, since an empty one has just been found there


@inline
def _is_member(charset: Charset, text: Text, at: Ptr) -> bool:
    return at < text.end and has_code(charset, read_item(text, at)[0])


@inline
def _advance(charset: Charset, text: Text, at: Ptr, count: Const[int]) -> tuple[Ptr, bool]:
    """Past up to `count` members, and whether there were so many."""
    for _ in range(count):
        if not _is_member(charset, text, at):
            return at, False
        at += read_item(text, at)[1]
    return at, True


@inline
def _extend(repeat: Repeat, text: Text, at: Ptr) -> Ptr:
    """From the end of a repeat's shortest match to that of its longest."""
    if repeat.most == UNLIMITED:
        return run_end(repeat.charset, text, at)
    return _advance(repeat.charset, text, at, repeat.most - repeat.least)[0]


@inline
def _holds(anchor: Anchor, text: Text, at: Ptr) -> bool:
    if anchor.kind in ("start", "line_start"):
        return at == text.data or (anchor.kind == "line_start" and at[-1] == 10)
    if anchor.kind in ("end", "line_end"):
        return at == text.end or (anchor.kind == "line_end" and at[0] == 10)
    if anchor.kind == "last_line_end":
        return at == text.end or (at + 1 == text.end and at[0] == 10)
    after_word = at > text.data and _is_member(anchor.word, text, item_before(text, at))
    is_edge = after_word != _is_member(anchor.word, text, at)
    return is_edge if anchor.kind == "edge" else not is_edge and text.size > 0


@inline
def _look(look: Look, subject: Subject, at: Ptr, frames: int) -> Ptr:
    start = at
    for _ in range(look.behind):
        if start == subject.text.data:
            return Ptr(0) if look.wanted else at
        start = item_before(subject.text, start)
    end = _run(look.block, subject, start, frames)
    if look.consumes:
        return end
    return at if bool(end) == look.wanted else Ptr(0)


@inline
def _step(step: Step, subject: Subject, at: Ptr, frames: int) -> Ptr:
    text = subject.text
    if isinstance(step, Literal):
        matches = startswith(text.part(at, text.end), literal(step.data))
        return at + len(step.data) if matches else Ptr(0)
    if isinstance(step, Repeat):
        at, enough = _advance(step.charset, text, at, step.least)
        return _extend(step, text, at) if enough else Ptr(0)
    if isinstance(step, Anchor):
        return at if _holds(step, text, at) else Ptr(0)
    if isinstance(step, Mark):
        store(subject.marks + 8 * step.slot, at)
        return at
    return _look(step, subject, at, frames)


@outline
def _call(block: Block, subject: Subject, at: Ptr, frames: int) -> Ptr:
    return _run(block, subject, at, frames)


@inline
def _after_repeat(block: Block, subject: Subject, at: Ptr, frames: int) -> Ptr:
    if block.follow != BYTES and not (at < subject.text.end and has_code(block.follow, at[0])):
        return Ptr(0)
    if block.calls_next:
        return _call(block.next[0], subject, at, frames)
    return _run(block.next[0], subject, at, frames)


@inline
def _greedy(block: Block, subject: Subject, shortest: Ptr, frames: int) -> Ptr:
    at = _extend(block.repeat, subject.text, shortest)
    while True:
        end = _after_repeat(block, subject, at, frames)
        if end or at == shortest:
            return end
        at = item_before(subject.text, at)


@inline
def _lazy(block: Block, subject: Subject, at: Ptr, frames: int) -> Ptr:
    text, left = subject.text, block.repeat.most - block.repeat.least
    while True:
        if block.repeat.most == UNLIMITED and block.skip.ranges:
            at = run_end(block.skip, text, at)
        end = _after_repeat(block, subject, at, frames)
        if end or left == 0 or not _is_member(block.repeat.charset, text, at):
            return end
        at, left = at + read_item(text, at)[1], left - 1


def _run(block: Block, subject: Subject, at: Ptr, frames: int) -> Ptr:
    """The end of the match that goes on from a block."""
    if not at:  # never so, but a function must return once before it calls itself
        return at
    for step in unrolled(block.steps):
        at = _step(step, subject, at, frames)
        if not at:
            return at
    if block.then in ("accept", "done"):
        return Ptr(0) if block.then == "accept" and at == subject.barred else at
    if block.then in ("greedy", "lazy"):
        at, enough = _advance(block.repeat.charset, subject.text, at, block.repeat.least)
        if not enough:
            return Ptr(0)
        if block.then == "greedy":
            return _greedy(block, subject, at, frames)
        return _lazy(block, subject, at, frames)
    if block.then == "mark":
        slot = subject.marks + 8 * block.slot
        earlier = load_ptr(slot)
        store(slot, at)
        end = _run(block.next[0], subject, at, frames)
        if not end:
            store(slot, earlier)
        return end
    if block.then == "again" and unlikely(frames > _FRAMES):
        raise Replay
    for following in unrolled(block.next):
        end = _run(following, subject, at, frames + block.frames)
        if end:
            return end
    return Ptr(0)


@inline
def match_at(program: Program, subject: Subject, at: Ptr) -> bool:
    never = False
    if never:  # compiling the blocks last to first keeps the compiler's own stack shallow
        for block in unrolled(program.blocks):
            _run(block, subject, at, 0)
    for group in unrolled(program.optional):
        store(subject.marks + 16 * group, Ptr(0))
    end = _run(program.start, subject, at, 0)
    store(subject.marks, at)
    store(subject.marks + 8, end)
    return bool(end)


def search_from(program: Program, subject: Subject, at: Ptr) -> bool:
    text = subject.text
    if program.is_anchored:
        return at == text.data and match_at(program, subject, at)
    for done in range(0, text.end - at + 1, 64):
        block = at + done
        places = first_bits(text.end - block + 1)
        for offset, charset in unrolled(program.openings):
            places &= shift_down(members_among(charset, block), offset) | ~(2**64 - 1 >> offset)
        while places:
            place = block + trailing_zeros(places)
            places &= places - 1
            is_start = text.ascii or place == text.end or not is_continuation(place[0])
            if is_start and match_at(program, subject, place):
                return True
    return False
