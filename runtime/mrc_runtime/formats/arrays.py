"""NumPy's arrays and types as records, in whatever byte order and layout they come."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mrc_runtime.errors import DataError, ProgramError, UsageError
from mrc_runtime.formats.fixed import STRUCT_CODES, FixedSource
from mrc_runtime.formats.objects import ObjectSource, SpooledRecords
from mrc_runtime.formats.records import row_shape, scalar_shape
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.formats.source import Source
from mrc_runtime.formats.storage import PIECE, Extent, Memory, Reader, Spool, Storage

Array = NDArray[Any]
_MOST_FIELDS = 1 << 20


def declared_shape(dtype: Any) -> Shape:
    """The shape of the records that `mrc.Records(dtype)` reads."""
    try:
        kind = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise ProgramError(f"mrc.Records({dtype!r}): {error}") from None
    if kind.hasobject or not kind.itemsize:
        raise ProgramError(f"mrc.Records({dtype!r}): that type has no fixed bytes in a file")
    return shape_of(np.empty(0, kind))


def open_raw(name: str, stored: Extent, dtype: Any, block: int | None, spool: Spool) -> Source:
    kind = np.dtype(dtype)
    FixedSource.count_whole(name, stored.size, kind.itemsize)
    return _open_stored(name, stored, kind, block, spool)


def open_npy(name: str, stored: Extent, block: int | None, spool: Spool) -> Source:
    file = Reader(stored)
    try:
        # Version 3 is version 2 with field names in UTF-8, and names are not used here.
        first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        dimensions, by_column, kind = read_header(file, max_header_size=1 << 20)
    except Exception as error:  # the header is parsed as Python, which fails in many ways
        raise DataError(f"{name} is not an intact .npy file: {error}") from None
    if kind.hasobject:
        raise DataError(f"{name} holds pickled objects, which mrc does not load")
    data, expected = stored.after(file.tell()), prod(dimensions) * kind.itemsize
    if data.size != expected:
        fault = "is truncated" if data.size < expected else "has bytes after its array"
        raise DataError(f"{name} {fault}: its header promises {expected} bytes, not {data.size}")
    count, *row = dimensions or (1,)
    if not (kind.itemsize and 0 < prod(row) <= _MOST_FIELDS):
        raise DataError(f"{name}: a row must hold 1 to {_MOST_FIELDS:,} numbers, not {prod(row):,}")
    if not (by_column and row):
        return _open_stored(name, data, np.dtype((kind, tuple(row))), block, spool)

    def rows(first: int, last: int) -> Array:
        starts = range(0, data.size, count * kind.itemsize or 1)
        runs = (data.read(at + first * kind.itemsize, at + last * kind.itemsize) for at in starts)
        return np.frombuffer(b"".join(runs), kind).reshape((last - first, *row), order="F")

    return _open_rows(name, rows, count, block, spool, at_a_time=64 * PIECE)


def open_array(name: str, values: Any, block: int | None, spool: Spool) -> Source:
    array = np.atleast_1d(values)
    if np.ma.is_masked(array) or array.dtype.hasobject or not prod(array.shape[1:]):
        return ObjectSource(name, _objects(name, array), block)
    if prod(array.shape[1:]) > _MOST_FIELDS:
        raise UsageError(f"{name}: a row must hold at most {_MOST_FIELDS:,} numbers")
    array = np.asarray(array)
    if array.flags.c_contiguous and _is_packed(array):
        view = array.reshape(-1).view("u1").data
        return FixedSource(name, Memory(view), shape_of(array)._replace(block=block))
    return _open_rows(name, lambda first, last: array[first:last], len(array), block, spool)


def shape_of(rows: Array) -> Shape:
    """The shape of `rows` once they are packed."""
    codes = [code for part in _parts(rows) for code in [_code(part.dtype)] * part.shape[1]]
    if not codes or not STRUCT_CODES.keys() >= set(codes):
        return Shape("objects")
    return scalar_shape(codes[0]) if rows.ndim == 1 and not rows.dtype.names else row_shape(codes)


def packed(*arrays: Array) -> bytes:
    """Rows that hold the numbers of `arrays` side by side, in this machine's byte order."""
    parts = [part for array in arrays for part in _parts(array)]
    native = [np.ascontiguousarray(part, _code(part.dtype)).view("u1") for part in parts]
    return np.hstack(native).tobytes()


def _open_stored(
    name: str, stored: Storage, kind: np.dtype[Any], block: int | None, spool: Spool
) -> Source:
    if _is_packed(empty := np.empty(0, kind)):
        return FixedSource(name, stored, shape_of(empty)._replace(block=block))

    def rows(first: int, last: int) -> Array:
        return np.frombuffer(stored.read(first * kind.itemsize, last * kind.itemsize), kind)

    return _open_rows(name, rows, stored.size // kind.itemsize, block, spool)


def _open_rows(
    name: str,
    rows: Callable[[int, int], Array],
    count: int,
    block: int | None,
    spool: Spool,
    at_a_time: int = PIECE,
) -> Source:
    empty = rows(0, 0)
    shape = shape_of(empty)
    step = (
        max(at_a_time // max(empty.itemsize * prod(empty.shape[1:]), 1), 1)
        if shape.stride
        else 1024
    )
    batches = (rows(first, min(first + step, count)) for first in range(0, count, step))
    if shape.kind == "objects":
        objects = (_objects(name, batch) for batch in batches)
        return ObjectSource(name, SpooledRecords(name, objects, spool), block)
    return FixedSource(name, spool.keep(name, map(packed, batches)), shape._replace(block=block))


def _parts(rows: Array) -> Iterator[Array]:
    """Matrices of one type each, which side by side are `rows`."""
    if not rows.dtype.names:
        yield rows.reshape(len(rows), prod(rows.shape[1:]))
    elif rows.ndim > 1:
        for index in range(rows.shape[1]):
            yield from _parts(rows[:, index])
    else:
        for field in rows.dtype.names:
            yield from _parts(rows[field])


def _code(kind: np.dtype[Any]) -> str:
    code = f"{kind.kind}{kind.itemsize}"
    return "f4" if code == "f2" else code


def _is_packed(rows: Array) -> bool:
    def tight(kind: np.dtype[Any]) -> bool:
        if not kind.fields:
            return kind.base.isnative and not kind.base.fields and kind.base != "f2"
        end = 0
        for inner, offset, *_ in (kind.fields[field] for field in kind.names or ()):
            if offset != end or not tight(inner):
                return False
            end += inner.itemsize
        return end == kind.itemsize

    return tight(rows.dtype) and shape_of(rows).kind != "objects"


def _objects(name: str, rows: Array) -> list[Any]:
    for text in (part for part in _parts(rows) if part.dtype.kind == "U" and part.size):
        points = np.ascontiguousarray(text).view(f"{text.dtype.byteorder}u4")
        if (highest := int(points.max())) > sys.maxunicode:
            raise DataError(
                f"{name} is damaged: its text holds {highest:#x}, which is no character"
            )
    if rows.ndim == 1 and not rows.dtype.names:
        return list(rows.tolist())
    return [tuple(chain(*row)) for row in zip(*(part.tolist() for part in _parts(rows)))]
