"""Whole buffers of pairs, to and from Python objects and the default output."""

from typing import Any

from mrc_runtime.jit.intrinsics import bytes_between, load_int, unlikely
from mrc_runtime.jit.language import Const, Ptr, comptime, inline, outline, unrolled
from mrc_runtime.kernels.forms import Form, Layout, tuple_of
from mrc_runtime.kernels.keys import run_end
from mrc_runtime.kernels.lists import each_item
from mrc_runtime.kernels.marshalling import read_value, write_header, write_value
from mrc_runtime.kernels.memory import claim, copy_to_end, heap_room
from mrc_runtime.kernels.pairs import append_pair, each_pair, load_field, stored_text
from mrc_runtime.kernels.strings.digits import write_float, write_int, write_unsigned
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text, first_bits, literal
from mrc_runtime.kernels.totals import Folding, write_row

_TAB, _LF, _CR, _BACKSLASH = b"\t\n\r\\"


@comptime
def _pair_form(layout: Layout) -> Form:
    return tuple_of(layout.key, layout.value)


def accept_pairs(layout: Layout, marshalled: Ptr, check: Any) -> None:
    """Append a marshalled list of pairs: all of them, or none and `Full` or `Misfit`."""
    pairs, heap, at = task.pairs, task.heap, marshalled + 5
    try:
        for _ in range(load_int(marshalled + 1, "i4")):
            task.arena = task.arena_start
            pair, at = read_value(_pair_form(layout), at)
            check(pair[0], pair[1])
            append_pair(layout, pair[0], pair[1])
    except BaseException:
        task.pairs, task.heap = pairs, heap
        raise


def accept_groups(layout: Layout, marshalled: Ptr) -> None:
    """As `accept_pairs`, for a list of (key, [value, ...])."""
    pairs, heap, at = task.pairs, task.heap, marshalled + 5
    try:
        for _ in range(load_int(marshalled + 1, "i4")):
            key, at = read_value(layout.key, at + 5)
            count, at = load_int(at + 1, "i4"), at + 5
            for _ in range(count):
                task.arena = task.arena_start
                value, at = read_value(layout.value, at)
                append_pair(layout, key, value)
    except BaseException:
        task.pairs, task.heap = pairs, heap
        raise


def write_pairs(layout: Layout, start: Ptr, stop: Ptr) -> None:
    """Marshal a list of (key, value) to the heap."""
    write_header(ord("["), (stop - start) // layout.width)
    for pair in each_pair(layout, start, stop):
        write_header(ord("("), 2)
        _write_field(layout.key, pair)
        _write_field(layout.value, pair + layout.key.size)


def write_groups(layout: Layout, start: Ptr, stop: Ptr) -> None:
    """Marshal a list of (key, [value, ...]) from sorted pairs."""
    header, groups = claim(5), 0
    while start < stop:
        end = run_end(layout, start, stop)
        write_header(ord("("), 2)
        _write_field(layout.key, start)
        write_header(ord("["), (end - start) // layout.width)
        for pair in each_pair(layout, start, end):
            _write_field(layout.value, pair + layout.key.size)
        start, groups = end, groups + 1
    written, task.heap = task.heap, header
    write_header(ord("["), groups)
    task.heap = written


def write_rows(folding: Folding, start: Ptr, stop: Ptr) -> None:
    """Marshal a list of (key, accumulator, ...)."""
    write_header(ord("["), (stop - start) // folding.row.width)
    for row in each_pair(folding.row, start, stop):
        write_row(folding, row)


def _write_field(form: Form, field: Ptr) -> None:
    if form.is_container:  # which is marshalled already
        text = stored_text(field)
        copy_to_end(claim(text.size), text.data, text.size)
    elif form.kind == "tuple":
        write_header(ord("("), len(form.members))
        for n in unrolled(form.positions):
            _write_field(form.members[n], field + form.offsets[n])
    elif form.kind == "union":
        for n in unrolled(form.positions):
            if load_int(field) == n:
                _write_field(form.members[n], field + form.offsets[n])
    else:
        write_value(form, load_field(form, field))


def has_tsv(form: Form) -> bool:
    """Whether `write_lines` knows the form. Bytes and containers are left to CPython."""
    if form.kind in ("tuple", "union", "long_tuple"):
        return all(map(has_tsv, form.members))
    is_bytes = form.kind == "bytes" or (
        form.kind == "constant" and isinstance(form.constant, bytes)
    )
    return not form.is_container and not is_bytes


@outline
def _write_escaped(text: Text) -> None:
    at = heap_room(2 * text.size)
    for n in range(text.size):
        byte = text.data[n]
        if byte in b"\t\n\r\\":
            at[0] = _BACKSLASH
            at += 1
        at[0] = (
            ord("t")
            if byte == _TAB
            else ord("n")
            if byte == _LF
            else ord("r")
            if byte == _CR
            else byte
        )
        at += 1
    task.heap = at


@inline
def _write_text(text: Text) -> None:
    for done in range(0, text.size, 64):
        special = bytes_between(text.data + done, _TAB, _CR) | bytes_between(
            text.data + done, _BACKSLASH, _BACKSLASH
        )
        if unlikely(special & first_bits(text.size - done)):
            return _write_escaped(text)
    copy_to_end(claim(text.size), text.data, text.size)


def _write_columns(form: Form, value: Any, nested: Const[bool]) -> None:
    """Each column is followed by a tab."""
    if form.kind in ("tuple", "union"):
        for n in unrolled(form.positions):
            if form.kind == "tuple":
                _write_columns(form.members[n], value[n], True)
            elif value[0] == n:
                _write_columns(form.members[n], value[n + 1], nested)
    elif form.kind == "long_tuple":
        for item in each_item(form.item, value):
            _write_columns(form.item, item, True)
    elif nested or form.literal != "None":
        if form.kind == "text":
            _write_text(value)
        elif form.kind == "bool":
            _write_text(literal("True") if value else literal("False"))
        elif form.kind != "constant":
            write = (
                write_float
                if form.kind == "float"
                else write_int
                if form.kind == "int"
                else write_unsigned
            )
            task.heap = write(heap_room(32), value)
        elif form.literal != "None":
            _write_text(literal(str(form.constant)))
        claim(1)[0] = _TAB


def write_lines(layout: Layout, start: Ptr, stop: Ptr) -> None:
    """The bytes of `formats.tsv.tsv_bytes`, to the heap."""
    for pair in each_pair(layout, start, stop):
        task.arena, line = task.arena_start, task.heap
        _write_columns(layout.key, load_field(layout.key, pair), False)
        _write_columns(layout.value, load_field(layout.value, pair + layout.key.size), False)
        if task.heap == line:
            claim(1)
        task.heap[-1] = _LF
