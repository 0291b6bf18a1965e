"""`repr()` of a value of any form but a set or a dict."""

from typing import Any, Final

from mrc_runtime.jit.intrinsics import shift_down
from mrc_runtime.jit.language import Const, inline, outline, unrolled
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.lists import each_item
from mrc_runtime.kernels.memory import arena_keep, arena_room
from mrc_runtime.kernels.strings.building import begin, finish, put, put_byte
from mrc_runtime.kernels.strings.charsets import Charset, has_code, passing
from mrc_runtime.kernels.strings.digits import LONGEST, write_float, write_int, write_unsigned
from mrc_runtime.kernels.strings.searching import contains
from mrc_runtime.kernels.strings.utf8 import characters, read_item
from mrc_runtime.kernels.text import Text, is_ascii, literal
from mrc_runtime.kernels.values import List

_VISIBLE_BYTES = Charset(((32, 126),))


def _put_escape(code: int) -> None:
    put_byte(ord("\\"))
    if code in (9, 10, 13):
        put_byte(b"tn..r"[code - 9])
        return
    size = (code > 0xFF) + (code > 0xFFFF)
    put_byte(b"xuU"[size])
    for shift in range((8 << size) - 4, -1, -4):
        put_byte(b"0123456789abcdef"[shift_down(code, shift) & 15])


@outline
def _put_quoted(text: Text, binary: Const[bool]) -> None:
    visible: Final = _VISIBLE_BYTES if binary else passing("isprintable", False)
    doubled = contains(text, literal("'")) and not contains(text, literal('"'))
    quote = ord('"') if doubled else ord("'")
    put(literal("b" if binary else ""))
    put_byte(quote)
    for character in characters(text):
        code = read_item(text, character.data)[0]
        if code == quote or code == ord("\\"):
            put_byte(ord("\\"))
        if has_code(visible, code):
            put(character)
        else:
            _put_escape(code)
    put_byte(quote)


def _put_items(form: Form, items: List) -> None:
    brackets: Final = "[]" if form.kind == "list" else "()"
    put(literal(brackets[0]))
    first = True
    for item in each_item(form.item, items):
        put(literal("") if first else literal(", "))
        first = False
        put_repr(form.item, item)
    if form.kind == "long_tuple" and items.size == 1:
        put(literal(","))
    put(literal(brackets[1]))


def put_repr(form: Form, value: Any) -> None:
    if form.kind == "constant":
        put(literal(repr(form.constant)))
    elif form.kind == "bool":
        put(literal("True") if value else literal("False"))
    elif form.kind == "int":
        arena_keep(write_int(arena_room(LONGEST), value))
    elif form.kind == "uint":
        arena_keep(write_unsigned(arena_room(LONGEST), value))
    elif form.kind == "float":
        arena_keep(write_float(arena_room(LONGEST), value))
    elif form.is_text:
        _put_quoted(value, form.kind == "bytes")
    elif form.kind == "tuple":
        put(literal("("))
        for n in unrolled(form.positions):
            put(literal(", " if n else ""))
            put_repr(form.members[n], value[n])
        put(literal(",)" if len(form.members) == 1 else ")"))
    elif form.kind == "union":
        for n in unrolled(form.positions):
            if value[0] == n:
                put_repr(form.members[n], value[n + 1])
    else:
        _put_items(form, value)


@inline
def repr_of(form: Form, value: Any) -> Text:
    start = begin()
    put_repr(form, value)
    is_number: Final = form.kind in ("bool", "int", "uint", "float")
    return finish(start, is_number or is_ascii(start, begin() - start))
