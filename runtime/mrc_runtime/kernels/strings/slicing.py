"""Parts of a text by position, and what is left when its ends are taken off."""

from typing import Any

from mrc_runtime.jit.intrinsics import below, likely, unlikely
from mrc_runtime.jit.language import Const, Ptr, Replay, inline, outline
from mrc_runtime.kernels.lists import checked_index, slice_bounds
from mrc_runtime.kernels.strings.building import begin, finish, put, put_code
from mrc_runtime.kernels.strings.charsets import Charset, has_code
from mrc_runtime.kernels.strings.searching import contains, endswith, startswith
from mrc_runtime.kernels.strings.utf8 import address_at, item_before, length, read_item, step_back
from mrc_runtime.kernels.text import Text


@inline
def _item_at(text: Text, at: Ptr) -> Text:
    width = read_item(text, at)[1]
    return Text(at, width, width == 1)


@outline
def _back_from_end(text: Text, index: int) -> Ptr:
    """Where the character at a negative index begins; null if that is before the first."""
    at = text.end
    for _ in range(index, 0):
        if at == text.data:
            return Ptr(0)
        at = step_back(at)
    return at


@inline
def _bound(text: Text, index: int) -> Ptr:
    if index >= 0:
        return address_at(text, index)
    if likely(text.ascii):
        return text.data + max(text.size + index, 0)
    return max(_back_from_end(text, index), text.data)


@inline
def character_at(text: Text, index: int) -> Text:
    if likely(text.ascii):
        return Text(text.data + checked_index(index, text.size), 1, True)
    at = address_at(text, index) if index >= 0 else _back_from_end(text, index)
    if unlikely(not at or at == text.end):
        raise IndexError
    return _item_at(text, at)


@inline
def substring(text: Text, start: Any, stop: Any) -> Text:
    """`text[start:stop]`. An end that was left out is None."""
    first = text.data if start is None else _bound(text, start)
    return text.part(first, text.end if stop is None else max(first, _bound(text, stop)))


def stepped(text: Text, start: Any, stop: Any, step: int) -> Text:
    size = length(text)
    first, count = slice_bounds(start, stop, min(max(step, -size - 1), size + 1), size)
    made, at = begin(), address_at(text, max(first, 0))
    for n in range(count):
        for _ in range(abs(step) if n else 0):
            at = at + read_item(text, at)[1] if step > 0 else item_before(text, at)
        put(_item_at(text, at))
    return finish(made, text.ascii)


@inline
def _is_among(members: Charset | Text, text: Text, at: Ptr) -> bool:
    if isinstance(members, Charset):
        return has_code(members, read_item(text, at)[0])
    return contains(members, _item_at(text, at))


@inline
def strip(text: Text, members: Charset | Text, left: Const[bool], right: Const[bool]) -> Text:
    start, stop = text.data, text.end
    while left and start < stop and _is_among(members, text, start):
        start += read_item(text, start)[1]
    while right and start < stop and _is_among(members, text, item_before(text, stop)):
        stop = item_before(text, stop)
    return text.part(start, stop)


@inline
def removeprefix(text: Text, prefix: Text) -> Text:
    return text.part(text.data + prefix.size, text.end) if startswith(text, prefix) else text


@inline
def removesuffix(text: Text, suffix: Text) -> Text:
    return text.part(text.data, text.end - suffix.size) if endswith(text, suffix) else text


@inline
def code_of(text: Text) -> int:
    """`ord(text)`."""
    if unlikely(text.size == 0 or read_item(text, text.data)[1] != text.size):
        raise TypeError
    return read_item(text, text.data)[0]


def character_of(code: int) -> Text:
    """`chr(code)`. UTF-8 has no surrogates, and the error for a wrong code varies."""
    if not below(code, 0x110000) or 0xD800 <= code < 0xE000:
        raise Replay
    made = begin()
    put_code(code)
    return finish(made, code < 0x80)
