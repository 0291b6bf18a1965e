"""Lines that each hold a JSON value."""

from mrc_runtime.formats.shapes import Shape
from mrc_runtime.jit.language import Ptr, inline
from mrc_runtime.kernels.json.parsing import parse, skip_blanks
from mrc_runtime.kernels.readers import lines
from mrc_runtime.kernels.readers.found import BLANK, Found


@inline
def find(shape: Shape, start: Ptr) -> Found:
    line = lines.find(shape, start)
    is_blank = skip_blanks(start, line.stop) == line.stop
    return Found(start, line.stop, line.size, BLANK if is_blank else line.flags)


@inline
def value(shape: Shape, found: Found) -> int:
    """The address of its first node."""
    return parse(lines.value(shape, found))
