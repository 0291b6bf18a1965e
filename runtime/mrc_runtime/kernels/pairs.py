"""Values in and out of fixed-width pairs.

Text of up to 15 bytes fills two words, padded with zeros, with its length in the last byte. Longer
text keeps its first 8 bytes in the head word; the tail has 0xFF in its last byte, and under that
the address of a heap entry: the length in a word, then the bytes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mrc_runtime.jit.intrinsics import (
    fill_bytes,
    float_bits,
    likely,
    load_float,
    load_int,
    store,
    unlikely,
)
from mrc_runtime.jit.language import Const, Full, Misfit, Ptr, inline, outline, unrolled
from mrc_runtime.kernels.forms import INLINE_TEXT, WORD, Form, Layout
from mrc_runtime.kernels.marshalling import read_value, write_value
from mrc_runtime.kernels.memory import claim, copy_to_end
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import FIRST_WORD, SECOND_WORD, Text
from mrc_runtime.kernels.values import inject

LONG = 0xFF << 56
ADDRESS = (1 << 56) - 1
_HIGH_BITS = 0x8080808080808080


@inline
def heap_text(tail: int) -> Text:
    """The heap entry that a tail word names. The Cell replaces this with a transfer."""
    entry = Ptr(tail & ADDRESS)
    return Text(entry + WORD, load_int(entry), False)


@inline
def stored_text(field: Ptr) -> Text:
    """The bytes of a text field, short or long."""
    tail = load_int(field + WORD)
    return Text(field, tail >> 56, False) if likely(tail >= 0) else heap_text(tail)


@inline
def heap_bytes(size: int) -> int:
    """What text of this size takes on the heap."""
    return WORD + size if size > INLINE_TEXT else 0


@outline
def store_long_text(field: Ptr, text: Text) -> None:
    entry = claim(WORD + text.size)
    store(entry, text.size)
    copy_to_end(entry + WORD, text.data, text.size)
    store(field, load_int(text.data))
    store(field + WORD, LONG | int(entry) + task.heap_bias)


@inline
def store_field(form: Form, field: Ptr, value: Any, grouped: Const[bool] = False) -> None:
    if form.is_text:
        if likely(value.size <= INLINE_TEXT):
            head = load_int(value.data) & FIRST_WORD[value.size]
            tail = load_int(value.data + WORD) & SECOND_WORD[value.size]
            store(field, head)
            store(field + WORD, tail | value.size << 56)
        else:
            store_long_text(field, value)
    elif form.kind == "tuple":
        for n in unrolled(form.positions):
            store_field(form.members[n], field + form.offsets[n], value[n], grouped)
    elif form.kind == "union":
        fill_bytes(field, 0, form.size)
        store(field, value[0])
        for n in unrolled(form.positions):
            if value[0] == n:
                store_field(form.members[n], field + form.offsets[n], value[n + 1], grouped)
    elif form.is_container:
        entry = claim(WORD)
        write_value(form, value)
        store(entry, task.heap - entry - WORD)
        store(field, 0)
        store(field + WORD, LONG | int(entry) + task.heap_bias)
    elif form.kind != "constant":
        # A NaN, and -0.0, belong in one group with keys whose bits are different.
        if grouped and form.kind == "float" and (value != value or float_bits(value) == 1 << 63):
            raise Misfit
        store(field, value)


@inline
def load_field(form: Form, field: Ptr) -> Any:
    if form.kind == "constant":
        return None
    if form.is_text:
        text = stored_text(field)
        # Long text may be ASCII too, but most who load it would not care to have it scanned.
        plain = (load_int(field) | load_int(field + WORD)) & _HIGH_BITS == 0
        return Text(text.data, text.size, form.kind == "bytes" or plain)
    if form.kind == "tuple":
        if not form.members:
            return ()
        first = load_field(form.members[0], field)
        return (first, *load_field(form.rest, field + form.members[0].size))
    if form.kind == "union":
        for n in unrolled(form.positions):
            if n == len(form.members) - 1 or load_int(field) == n:
                return inject(form, n, load_field(form.members[n], field + form.offsets[n]))
    if form.is_container:
        return read_value(form, stored_text(field).data)[0]
    if form.kind == "float":
        return load_float(field)
    return load_int(field) != 0 if form.kind == "bool" else load_int(field)


@inline
def append_pair(layout: Layout, key: Any, value: Any) -> None:
    """The sink that every other starts from."""
    pair = task.pairs
    if unlikely(pair + layout.width > task.pairs_end):
        raise Full
    store_field(layout.key, pair, key, layout.grouped)
    store_field(layout.value, pair + layout.key.size, value)
    task.pairs = pair + layout.width


class Values(NamedTuple):
    """What a reducer gets: a run of pairs with one key."""

    start: Ptr
    size: int


@inline
def run_value(layout: Layout, run: Values, position: int) -> Any:
    return load_field(layout.value, run.start + position * layout.width + layout.key.size)


def each_pair(layout: Layout, start: Ptr, stop: Ptr) -> Iterator[Ptr]:
    for position in range((stop - start) // layout.width):
        yield start + position * layout.width


def move_heap_addresses(layout: Layout, start: Ptr, stop: Ptr, distance: int) -> None:
    """Point pairs at their heap, after it has moved."""
    for pair in each_pair(layout, start, stop):
        for tail in unrolled(layout.tails):
            if load_int(pair + tail) < 0:
                store(pair + tail, load_int(pair + tail) + distance)
