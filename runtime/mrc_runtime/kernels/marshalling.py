"""Values to and from version 2 of CPython's `marshal` format.

It is the one bridge between native values and Python objects, crossed in CPython by a single
`marshal.dumps` or `marshal.loads`. Replayed pairs, captured tables and results all use it.
"""

import marshal
from typing import Any

from mrc_runtime.jit.intrinsics import (
    address_of,
    bytes_between,
    load_float,
    load_int,
    shift_down,
    store,
)
from mrc_runtime.jit.language import Const, Misfit, Ptr, comptime, inline, outline, unrolled
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.lists import append, each_item, new_list
from mrc_runtime.kernels.memory import claim, copy_to_end
from mrc_runtime.kernels.tables import entries_of, insert, length, new_table
from mrc_runtime.kernels.task import MARSHAL_VERSION
from mrc_runtime.kernels.text import Text, first_bits, is_ascii
from mrc_runtime.kernels.values import inject

_DIGIT_BITS = 15
_CODES = {
    "text": "u",
    "bytes": "s",
    "tuple": "(",
    "long_tuple": "(",
    "list": "[",
    "set": "<",
    "dict": "{",
    "float": "g",
}


@comptime
def _dumped(form: Form) -> bytes:
    return marshal.dumps(form.constant, MARSHAL_VERSION)


@inline
def write_header(code: int, number: int) -> None:
    if number != (number << 32) >> 32:
        raise Misfit
    header = claim(5)
    header[0] = code
    store(header + 1, number, "i4")


@outline
def write_wide(low: int, high: int) -> None:
    """A signed integer of 128 bits."""
    negative, header = high < 0, claim(5)
    if negative:
        low, high = -low, ~high + (low == 0)
    digits = 0
    while low or high:
        store(claim(2), low & (1 << _DIGIT_BITS) - 1, "u2")
        low = shift_down(low, _DIGIT_BITS) | high << 64 - _DIGIT_BITS
        high, digits = shift_down(high, _DIGIT_BITS), digits + 1
    header[0] = ord("l")
    store(header + 1, -digits if negative else digits, "i4")


def write_value(form: Form, value: Any) -> None:
    """Append `value` to the heap."""
    if form.kind == "constant":
        copy_to_end(claim(len(_dumped(form))), address_of(_dumped(form)), len(_dumped(form)))
    elif form.kind == "bool":
        claim(1)[0] = ord("T") if value else ord("F")
    elif form.kind in ("int", "uint"):
        if value == (value << 32) >> 32 and (form.kind == "int" or value >= 0):
            write_header(ord("i"), value)
        else:
            write_wide(value, value >> 63 if form.kind == "int" else 0)
    elif form.kind == "float":
        claim(1)[0] = ord("g")
        store(claim(8), value)
    elif form.is_text:
        write_header(ord(_CODES[form.kind]), value.size)
        copy_to_end(claim(value.size), value.data, value.size)
    elif form.kind == "tuple":
        write_header(ord("("), len(form.members))
        for n in unrolled(form.positions):
            write_value(form.members[n], value[n])
    elif form.kind == "union":
        for n in unrolled(form.positions):
            if value[0] == n:
                write_value(form.members[n], value[n + 1])
    elif form.kind == "dict":
        claim(1)[0] = ord("{")
        for entry in each_item(form.item, entries_of(form.item, value)):
            write_value(form.members[0], entry[0])
            write_value(form.members[1], entry[1])
        claim(1)[0] = ord("0")
    elif form.kind == "set":
        write_header(ord("<"), length(value))
        for entry in each_item(form.item, entries_of(form.item, value)):
            write_value(form.members[0], entry[0])
    else:
        write_header(ord(_CODES[form.kind]), value.size)
        for item in each_item(form.item, value):
            write_value(form.item, item)


def _read_integer(at: Ptr, unsigned: Const[bool]) -> tuple[int, Ptr]:
    if at[0] not in b"il":
        raise Misfit
    number = load_int(at + 1, "i4")
    if unsigned and number < 0:
        raise Misfit
    if at[0] == ord("i"):
        return number, at + 5
    magnitude = 0
    for digit in range(abs(number) - 1, -1, -1):
        if shift_down(magnitude, 64 - _DIGIT_BITS):
            raise Misfit
        magnitude = magnitude << _DIGIT_BITS | load_int(at + 5 + 2 * digit, "u2")
    value = -magnitude if number < 0 else magnitude
    if not unsigned and (value < 0) != (number < 0):
        raise Misfit
    return value, at + 5 + 2 * abs(number)


@outline
def _refuse_surrogates(data: Ptr, size: int) -> None:
    for done in range(0, size, 64):
        lead = bytes_between(data + done, 0xED, 0xED) & first_bits(size - done)
        if lead & bytes_between(data + done + 1, 0xA0, 0xBF):
            raise Misfit


def _read_members(form: Form, at: Ptr) -> Any:
    if not form.members:
        return (), at
    first, at = read_value(form.members[0], at)
    rest, at = _read_members(form.rest, at)
    return (first, *rest), at


def read_value(form: Form, at: Ptr) -> Any:
    """The value at `at` and the address after it. Raises Misfit if it is not of the form."""
    if form.kind == "constant":
        for n in range(len(_dumped(form))):
            if at[n] != _dumped(form)[n]:
                raise Misfit
        return None, at + len(_dumped(form))
    if form.kind == "bool":
        if at[0] not in b"TF":
            raise Misfit
        return at[0] == ord("T"), at + 1
    if form.kind in ("int", "uint"):
        return _read_integer(at, form.kind == "uint")
    if form.kind == "union":
        for n in unrolled(form.positions):
            try:
                member, after = read_value(form.members[n], at)
                return inject(form, n, member), after
            except Misfit:
                pass
        raise Misfit
    if at[0] != ord(_CODES[form.kind]) and not (form.kind == "set" and at[0] == ord(">")):
        raise Misfit
    size = load_int(at + 1, "i4")
    if form.kind == "float":
        return load_float(at + 1), at + 9
    if form.is_text:
        plain = form.kind == "bytes" or is_ascii(at + 5, size)
        if not plain:
            _refuse_surrogates(at + 5, size)
        return Text(at + 5, size, plain), at + 5 + size
    if form.kind == "tuple":
        if size != len(form.members):
            raise Misfit
        return _read_members(form, at + 5)
    if form.kind == "dict":
        table, at = new_table(), at + 1
        while at[0] != ord("0"):
            entry, at = _read_members(form.item, at)
            insert(form.item, table, entry[0], entry[1])
        return table, at + 1
    made: Any = new_table() if form.kind == "set" else new_list(form.item, size)
    at += 5
    for _ in range(size):
        item, at = read_value(form.members[0], at)
        if form.kind == "set":
            insert(form.item, made, item, None)
        else:
            append(form.item, made, item)
    return made, at
