"""The lines of an mrjob program, which lose every carriage return at their end."""

from mrc_runtime.formats.shapes import Shape
from mrc_runtime.jit.intrinsics import unlikely
from mrc_runtime.jit.language import inline
from mrc_runtime.kernels.readers import lines
from mrc_runtime.kernels.readers.found import Found
from mrc_runtime.kernels.readers.lines import find as find
from mrc_runtime.kernels.text import Text


@inline
def value(shape: Shape, found: Found) -> Text:
    start, size, ascii = lines.value(shape, found)
    while unlikely(size and start[size - 1] == lines.CR):
        size -= 1
    return Text(start, size, ascii)
