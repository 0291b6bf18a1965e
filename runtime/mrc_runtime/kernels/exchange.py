"""Whole buffers of pairs, to and from Python objects."""

from typing import Any

from mrc_runtime.jit.intrinsics import load_int
from mrc_runtime.jit.language import Ptr, comptime, unrolled
from mrc_runtime.kernels.forms import Form, Layout, tuple_of
from mrc_runtime.kernels.keys import run_end
from mrc_runtime.kernels.marshalling import read_value, write_header, write_value
from mrc_runtime.kernels.memory import claim, copy_to_end
from mrc_runtime.kernels.pairs import append_pair, each_pair, load_field, stored_text
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.totals import Folding, write_row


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
