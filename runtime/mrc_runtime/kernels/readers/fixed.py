"""Records of a fixed width, which hold numbers."""

from typing import Any

from mrc_runtime.formats.shapes import Field, Shape
from mrc_runtime.jit.intrinsics import load_float, load_int
from mrc_runtime.jit.language import Ptr, inline
from mrc_runtime.kernels.readers.found import Found


@inline
def _number(field: Field, record: Ptr) -> Any:
    if field.code == "b1":
        return record[field.offset] != 0
    return (load_float if field.code[0] == "f" else load_int)(record + field.offset, field.code)


@inline
def _numbers(fields: tuple[Field, ...], record: Ptr) -> Any:
    if len(fields) <= 1:
        return (_number(fields[0], record),) if fields else ()
    half = fields[: len(fields) // 2]
    return (*_numbers(half, record), *_numbers(fields[len(half) :], record))


@inline
def value_at(shape: Shape, start: Ptr, position: int) -> Any:
    numbers = _numbers(shape.fields, start + position * shape.stride)
    return numbers[0] if shape.kind == "scalar" else numbers


@inline
def value(shape: Shape, found: Found) -> Any:
    return value_at(shape, found.start, 0)
