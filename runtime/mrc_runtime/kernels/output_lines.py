"""Pairs as the lines of a text file, on the heap: the bytes that `formats` writes in CPython."""

from typing import Any, NamedTuple

from mrc_runtime.jit.intrinsics import bytes_between, unlikely
from mrc_runtime.jit.language import Const, Ptr, inline, outline, unrolled
from mrc_runtime.kernels.forms import Form, Layout
from mrc_runtime.kernels.lists import each_item
from mrc_runtime.kernels.memory import claim, copy_to_end, heap_room
from mrc_runtime.kernels.pairs import each_pair, load_field
from mrc_runtime.kernels.strings.digits import write_float, write_int, write_unsigned
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text, first_bits, literal

TAB, LF, CR, BACKSLASH = b"\t\n\r\\"
_ESCAPES = bytes(dict(zip(b"\t\n\r\\", b"tnr\\")).get(byte, 0) for byte in range(256))


class Columns(NamedTuple):
    """How a format writes its columns."""

    separator: int
    write_text: Any
    before_minus_infinity: str = ""


def has_lines(layout: Layout) -> bool:
    """Whether these kernels know the layout. Bytes and containers are left to CPython."""
    return _is_known(layout.key) and _is_known(layout.value)


def _is_known(form: Form) -> bool:
    if form.kind in ("tuple", "union", "long_tuple"):
        return all(map(_is_known, form.members))
    is_bytes = form.kind == "constant" and isinstance(form.constant, bytes)
    return not (form.is_container or form.kind == "bytes" or is_bytes)


@inline
def write_plain(text: Text) -> None:
    copy_to_end(claim(text.size), text.data, text.size)


def _write_float(columns: Columns, value: float) -> None:
    if columns.before_minus_infinity and value == -float("inf"):
        write_plain(literal(columns.before_minus_infinity))
    task.heap = write_float(heap_room(32), value)


def _write_columns(columns: Columns, form: Form, value: Any, nested: Const[bool]) -> None:
    if form.kind in ("tuple", "union"):
        for n in unrolled(form.positions):
            if form.kind == "tuple":
                _write_columns(columns, form.members[n], value[n], True)
            elif value[0] == n:
                _write_columns(columns, form.members[n], value[n + 1], nested)
    elif form.kind == "long_tuple":
        for item in each_item(form.item, value):
            _write_columns(columns, form.item, item, True)
    elif nested or form.literal != "None":
        if form.kind == "text":
            columns.write_text(value)
        elif form.kind == "bool":
            write_plain(literal("True") if value else literal("False"))
        elif form.kind in ("int", "uint"):
            task.heap = (write_int if form.kind == "int" else write_unsigned)(heap_room(32), value)
        elif form.kind == "float" or isinstance(form.constant, float):
            _write_float(columns, value if form.kind == "float" else form.constant)
        elif isinstance(form.constant, str):
            columns.write_text(literal(form.constant))
        elif form.literal != "None":
            write_plain(literal(form.literal))
        claim(1)[0] = columns.separator


@inline
def write_row(columns: Columns, layout: Layout, pair: Ptr) -> bool:
    """A pair's columns, with separators between them. Says whether that took any bytes."""
    task.arena, row = task.arena_start, task.heap
    _write_columns(columns, layout.key, load_field(layout.key, pair), False)
    _write_columns(columns, layout.value, load_field(layout.value, pair + layout.key.size), False)
    task.heap = max(task.heap - 1, row)
    return task.heap > row


@outline
def _write_escaped(text: Text) -> None:
    at = heap_room(2 * text.size)
    for n in range(text.size):
        escape = _ESCAPES[text.data[n]]
        at[0] = BACKSLASH if escape else text.data[n]
        at[1] = escape
        at += 2 if escape else 1
    task.heap = at


@inline
def _write_tsv_text(text: Text) -> None:
    for done in range(0, text.size, 64):
        at = text.data + done
        special = bytes_between(at, TAB, CR) | bytes_between(at, BACKSLASH, BACKSLASH)
        if unlikely(special & first_bits(text.size - done)):
            return _write_escaped(text)
    return write_plain(text)


_TSV = Columns(TAB, _write_tsv_text)


def write_lines(layout: Layout, start: Ptr, stop: Ptr) -> None:
    """The default output. `other_lines` has replacements for this kernel."""
    for pair in each_pair(layout, start, stop):
        write_row(_TSV, layout, pair)
        claim(1)[0] = LF
