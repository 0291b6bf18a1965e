"""What `re` offers, for a constant program. A match is the address of its marks, or 0 for None."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import copy_bytes, load_int, load_ptr, store, unlikely
from mrc_runtime.jit.language import Const, Ptr, inline, unrolled
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.strings.building import begin, finish, put
from mrc_runtime.kernels.strings.regex.matching import Subject, match_at, search_from
from mrc_runtime.kernels.strings.regex.program import Program
from mrc_runtime.kernels.strings.runs import in_charset, runs
from mrc_runtime.kernels.strings.utf8 import length
from mrc_runtime.kernels.text import Text, literal

_HEADER = 16  # before the marks: the text's start, and whether it is ASCII


@inline
def new_marks(program: Program, text: Text) -> Ptr:
    header = allocate(_HEADER + 16 * (program.groups + 1))
    store(header, text.data)
    store(header + 8, text.ascii)
    return header + _HEADER


@inline
def match(program: Program, text: Text) -> int:
    marks = new_marks(program, text)
    return int(marks) if match_at(program, Subject(text, marks, Ptr(0)), text.data) else 0


@inline
def search(program: Program, text: Text) -> int:
    marks = new_marks(program, text)
    return int(marks) if search_from(program, Subject(text, marks, Ptr(0)), text.data) else 0


def matches(program: Program, text: Text, marks: Ptr) -> Iterator[Text]:
    """Each match in turn. `marks` holds its groups until the next."""
    if program.run is not None:
        for run in runs(text, in_charset, program.run):
            store(marks, run.data)
            store(marks + 8, run.end)
            yield run
        return
    at, barred = text.data, Ptr(0)
    while search_from(program, Subject(text, marks, barred), at):
        start, at = load_ptr(marks), load_ptr(marks + 8)
        barred = at if start == at else Ptr(0)
        yield text.part(start, at)


@inline
def is_set(found: int, number: int) -> bool:
    return bool(load_ptr(Ptr(found) + 16 * number))


@inline
def group(found: int, number: int) -> Text:
    """Empty if it took no part in the match."""
    start, end = load_ptr(Ptr(found) + 16 * number), load_ptr(Ptr(found) + (16 * number + 8))
    if unlikely(not start):
        return literal("")
    return Text(start, end - start, load_int(Ptr(found - 8)) != 0)


@inline
def position(found: int, number: int, of_end: int) -> int:
    """`start(number)` or `end(number)`."""
    if not is_set(found, number):
        return -1
    first, part = load_ptr(Ptr(found - _HEADER)), group(found, number)
    return length(part.part(first, part.end if of_end else part.data))


def each_match(program: Program, text: Text) -> Iterator[int]:
    """`finditer`."""
    marks = new_marks(program, text)
    for _ in matches(program, text, marks):
        kept = new_marks(program, text)
        copy_bytes(kept, marks, 16 * (program.groups + 1))
        yield int(kept)


@inline
def _first_groups(found: int, count: Const[int]) -> tuple[Text, ...]:
    return (*_first_groups(found, count - 1), group(found, count)) if count else ()


def each_found(program: Program, text: Text) -> Iterator[Any]:
    """`findall`."""
    marks = new_marks(program, text)
    for whole in matches(program, text, marks):
        if program.groups > 1:
            yield _first_groups(int(marks), program.groups)
        else:
            yield group(int(marks), 1) if program.groups else whole


@inline
def around(rest: Text, found: int) -> tuple[Text, Text]:
    """What lies before and after a match, in a part of its text that holds it."""
    whole = group(found, 0)
    return rest.part(rest.data, whole.data), rest.part(whole.end, rest.end)


def substitute(
    program: Program, template: tuple[Text | int, ...], text: Text, limit: int
) -> tuple[Text, int]:
    """`subn`. The template holds texts, and the numbers of groups."""
    marks = new_marks(program, text)
    start, rest, count, ascii = begin(), text.data, 0, text.ascii
    if limit < 0:
        return text, 0
    for found in matches(program, text, marks):
        put(text.part(rest, found.data))
        for piece in unrolled(template):
            part = group(int(marks), piece) if isinstance(piece, int) else piece
            put(part)
            ascii &= part.ascii
        rest, count = found.end, count + 1
        if count == limit:
            break
    if count == 0:
        return text, 0
    put(text.part(rest, text.end))
    return finish(start, ascii), count
