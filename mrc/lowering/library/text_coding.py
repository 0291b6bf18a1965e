"""Encoding, decoding and translating text, and reading numbers from it."""

import codecs
from dataclasses import dataclass
from typing import Any

from mrc.lowering.body import Body
from mrc.lowering.captures import lift
from mrc.lowering.code import Value
from mrc.lowering.convert import const
from mrc.lowering.library.text import TEXTS, grown
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function, method
from mrc.lowering.types import BYTES, FLOAT, INT, TEXT, Bytes, Const, Text, Type
from mrc_runtime.kernels.strings import building, parsing

_UTF8, _STRICT, _DECIMAL = const("utf-8"), const("strict"), const(10)


def known(value: Value, kind: type, what: str) -> Any:
    """The constant that an argument must be."""
    if not isinstance(value.type, Const) or value.type.python is not kind:
        raise Refusal("M103", f"the {what} must be a {kind.__name__} that is known while compiling")
    return value.type.value


def _is_ascii(encoding: Value, errors: Value) -> bool:
    """Whether the codec is ASCII, not UTF-8. A text with errors is replayed, whatever `errors`."""
    known(errors, str, "error handler")
    try:
        name = codecs.lookup(known(encoding, str, "encoding")).name
    except (LookupError, ValueError):
        name = ""
    if name not in ("utf-8", "ascii"):
        raise Refusal("M103", "the encodings that are compiled are UTF-8 and ASCII")
    return name == "ascii"


@method(Text, "encode", pure=True)
def _encode(body: Body, text: Value, /, encoding: Value = _UTF8, errors: Value = _STRICT) -> Value:
    return body.call(BYTES, building.encode, text, str(_is_ascii(encoding, errors)))


@method(Bytes, "decode", pure=True)
def _decode(body: Body, data: Value, /, encoding: Value = _UTF8, errors: Value = _STRICT) -> Value:
    return body.call(TEXT, building.decode, data, str(_is_ascii(encoding, errors)))


@method(TEXTS, "__int__")
def _int(body: Body, text: Value, /, base: Value = _DECIMAL) -> Value:
    radix = known(base, int, "base")
    if not 2 <= radix <= 36:
        raise Refusal("M103", f"`int` is not compiled for base {radix}")
    if radix == 10:
        return body.call(INT, parsing.parse_int, text)
    return body.call(INT, parsing.parse_in_base, text, str(radix))


method(TEXTS, "__float__")(lambda body, text: body.call(FLOAT, parsing.parse_float, text))


@dataclass(frozen=True)
class Translation(Type):
    """What `str.maketrans` gives for constants: code points, each with what it becomes."""

    changes: tuple[tuple[int, str], ...]
    python = dict
    is_static = True


def _translation(table: dict[Any, Any]) -> Translation:
    def result(new: Any) -> str:
        text = chr(new) if type(new) is int and 0 <= new < 0x110000 else "" if new is None else new
        if type(text) is not str:
            raise Refusal("M104", f"a translation table holds {new!r}")
        return str(Const(text).value)  # which refuses surrogates

    if not all(type(code) is int and 0 <= code < 0x110000 for code in table):
        raise Refusal("M104", "the keys of a translation table are not all code points")
    return Translation(tuple((code, result(new)) for code, new in table.items()))


@function(str.maketrans)
def _maketrans(body: Body, old: Value, new: Value, /, *dropped: Value) -> Value:
    texts = [known(each, str, "argument of `maketrans`") for each in (old, new, *dropped)]
    if len(texts) > 3 or len(texts[0]) != len(texts[1]):
        body.fail()
    return Value(_translation(str.maketrans(*texts)))


@method(Text, "translate")
def _translate(body: Body, text: Value, table: Value, /) -> Value:
    captured = [each for each in body.module.inference.captured if type(each) is dict]
    found = next((_translation(each) for each in captured if lift(body, each) == table), table.type)
    if not isinstance(found, Translation):
        raise Refusal("M103", "the table of `translate` must be known while compiling")
    factor = max((len(new.encode()) for _, new in found.changes), default=0) or 1
    changes = body.module.constant("CHANGES", repr(found.changes))
    return body.call(grown(text, factor), building.translate, text, changes)
