"""The `is...` methods."""

import re
from functools import cache
from typing import Final

from mrc_runtime.jit.language import Const, comptime, inline
from mrc_runtime.kernels.strings.charsets import Charset, from_runs, has_code, passing
from mrc_runtime.kernels.strings.runs import run_end
from mrc_runtime.kernels.strings.utf8 import characters, read_item
from mrc_runtime.kernels.text import Text, is_ascii


@comptime
def cased(binary: bool) -> Charset:
    return passing("islower", binary).union(passing("istitle", binary))


@comptime
@cache
def _in_identifiers() -> Charset:
    def flags(every: str) -> bytes:
        return bytes(map(str.isidentifier, map("a".__add__, every)))

    return from_runs(lambda every: re.finditer(b"\x01+", flags(every)))


@inline
def _all_in(charset: Charset, text: Text) -> bool:
    return run_end(charset, text, text.data) == text.end


def _is_title(text: Text, binary: Const[bool]) -> bool:
    any_cased = after_cased = False
    for character in characters(text):
        code = read_item(text, character.data)[0]
        is_cased = has_code(cased(binary), code)
        if is_cased and has_code(passing("islower", binary), code) != after_cased:
            return False
        any_cased, after_cased = any_cased or is_cased, is_cased
    return any_cased


def holds(method: str, text: Text, binary: Const[bool]) -> bool:
    """`getattr(text, method)()`."""
    if method == "isascii":
        return is_ascii(text.data, text.size)
    if method == "istitle":
        return _is_title(text, binary)
    members: Final = passing(method, binary)
    if method in ("islower", "isupper"):
        uncased: Final = cased(binary).inverse
        return _all_in(members.union(uncased), text) and not _all_in(uncased, text)
    if text.size == 0:
        return method == "isprintable"
    if method == "isidentifier":
        first = read_item(text, text.data)[0]
        return has_code(members, first) and _all_in(_in_identifiers(), text)
    return _all_in(members, text)
