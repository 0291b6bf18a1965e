"""Lines of UTF-8."""

from mrc_runtime.formats.shapes import Shape
from mrc_runtime.jit.intrinsics import bytes_between, trailing_zeros, unlikely
from mrc_runtime.jit.language import Ptr, Replay, inline
from mrc_runtime.kernels.readers.found import Found
from mrc_runtime.kernels.strings.utf8 import is_valid_utf8
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text, first_bits

LF, CR = 10, 13


@inline
def find(shape: Shape, start: Ptr) -> Found:
    """Its flag says that the line has bytes outside ASCII."""
    at, high = start, 0
    while True:
        left, ends = task.input_end - at, bytes_between(at, LF, LF)
        if ends or left <= 64:
            break
        high |= bytes_between(at, 128, 255)
        at += 64
    length = min(trailing_zeros(ends), left)
    high |= bytes_between(at, 128, 255) & first_bits(length)
    end = at + length
    if unlikely(length == left):
        return Found(start, end, end - start, int(high != 0))
    return Found(start, end + 1, end - start - (end > start and end[-1] == CR), int(high != 0))


@inline
def value(shape: Shape, found: Found) -> Text:
    if found.flags and not is_valid_utf8(found.start, found.size):
        raise Replay
    return Text(found.start, found.size, not found.flags)
