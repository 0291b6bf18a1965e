"""Finding one text in another. In UTF-8 a match of bytes is a match of characters."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import leading_zeros, trailing_zeros, unlikely
from mrc_runtime.jit.language import Const, Ptr, inline
from mrc_runtime.kernels.strings.utf8 import address_at, bytes_equal, length
from mrc_runtime.kernels.text import Text, first_bits, text_equal


@inline
def _candidates(at: Ptr, end: Ptr, needle: Text) -> int:
    """A mask of the places where the needle fits, and its first and last bytes match."""
    places = end - at - needle.size + 1
    if needle.size > 1 and places <= 0:
        return 0
    last = bytes_equal(at + (needle.size - 1), needle.end[-1])
    return bytes_equal(at, needle.data[0]) & last & first_bits(places)


@inline
def _confirmed(at: Ptr, needle: Text) -> bool:
    return needle.size <= 2 or text_equal(Text(at, needle.size, False), needle)


def cuts(text: Text, needle: Text) -> Iterator[Ptr]:
    """The places of a needle that is not empty, without overlaps; and last, the text's end."""
    free = text.data
    for done in range(0, text.size + 1, 64):
        block = text.data + done
        the_end = 1 << text.size - done if text.size - done < 64 else 0
        found = _candidates(block, text.end, needle) | the_end
        while found:
            at = block + trailing_zeros(found)
            found &= found - 1
            if needle.size == 1 or at == text.end or (at >= free and _confirmed(at, needle)):
                free = at + needle.size
                yield at


@inline
def first_place(text: Text, needle: Text) -> Ptr:
    """Null if there is none."""
    if unlikely(needle.size == 0):
        return text.data
    for done in range(0, text.size - needle.size + 1, 64):
        found = _candidates(text.data + done, text.end, needle)
        while found:
            at = text.data + done + trailing_zeros(found)
            if _confirmed(at, needle):
                return at
            found &= found - 1
    return Ptr(0)


@inline
def last_place(text: Text, needle: Text) -> Ptr:
    if unlikely(needle.size == 0):
        return text.end
    for done in range(text.size - needle.size & -64, -1, -64):
        found = _candidates(text.data + done, text.end, needle)
        while found:
            position = 63 - leading_zeros(found)
            if _confirmed(text.data + done + position, needle):
                return text.data + done + position
            found ^= 1 << position
    return Ptr(0)


@inline
def contains(text: Text, needle: Text) -> bool:
    return bool(first_place(text, needle))


@inline
def _window(text: Text, start: Any, stop: Any) -> Text:
    """The part that optional bounds pick. Its size is -1 if not even "" is to be found there."""
    if start is None and stop is None:
        return text
    size = length(text)
    first, last = 0, size
    if start is not None:
        first = max(start + size, 0) if start < 0 else start
    if stop is not None:
        last = max(stop + size, 0) if stop < 0 else min(stop, size)
    if first > last:
        return Text(text.data, -1, text.ascii)
    return text.part(address_at(text, first), text.end if last == size else address_at(text, last))


@inline
def find(text: Text, needle: Text, start: Any, stop: Any, last: Const[bool] = False) -> int:
    window = _window(text, start, stop)
    if window.size < 0:
        return -1
    at = last_place(window, needle) if last else first_place(window, needle)
    return length(text.part(text.data, at)) if at else -1


@inline
def count(text: Text, needle: Text, start: Any, stop: Any) -> int:
    window = _window(text, start, stop)
    if window.size < needle.size:
        return 0
    if unlikely(needle.size == 0):
        return length(window) + 1
    total = -1
    for _ in cuts(window, needle):
        total += 1
    return total


@inline
def startswith(text: Text, prefix: Text, start: Any = None, stop: Any = None) -> bool:
    window = _window(text, start, stop)
    return window.size >= prefix.size and text_equal(Text(window.data, prefix.size, False), prefix)


@inline
def endswith(text: Text, suffix: Text, start: Any = None, stop: Any = None) -> bool:
    window = _window(text, start, stop)
    return window.size >= suffix.size and text_equal(
        Text(window.end - suffix.size, suffix.size, False), suffix
    )
