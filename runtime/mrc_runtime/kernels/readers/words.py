"""Words, each padded with spaces to a whole number of cells."""

from mrc_runtime.formats.shapes import WORD_CELL, Shape
from mrc_runtime.jit.intrinsics import bytes_between, trailing_zeros
from mrc_runtime.jit.language import Ptr, inline
from mrc_runtime.kernels.readers.found import Found
from mrc_runtime.kernels.readers.lines import value as value

SPACE = 32


@inline
def find(shape: Shape, start: Ptr) -> Found:
    at, high = start, 0
    while True:
        spaces = bytes_between(at, SPACE, SPACE, WORD_CELL)
        high |= bytes_between(at, 128, 255, WORD_CELL)
        if spaces:
            return Found(start, at + WORD_CELL, at - start + trailing_zeros(spaces), int(high != 0))
        at += WORD_CELL
