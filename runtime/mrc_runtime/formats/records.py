"""`mrc.Records`: numbers, and rows of numbers."""

import sys
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from mrc_runtime.errors import DataError
from mrc_runtime.formats.fixed import STRUCT_CODES, FixedSource
from mrc_runtime.formats.opening import FileFormat, Opener
from mrc_runtime.formats.shapes import Field, Shape
from mrc_runtime.formats.source import Source
from mrc_runtime.formats.storage import Extent

_NPY, _PARQUET = b"\x93NUMPY", b"PAR1"
_NATIVE_ORDERS = "|=" + ("<" if sys.byteorder == "little" else ">")
_KINDS = {"i": "int", "u": "uint", "f": "float"}
_SPELLINGS = {f"{_KINDS[c[0]]}{int(c[1]) * 8}": c for c in STRUCT_CODES if c != "b1"} | {
    order + code: code for code in STRUCT_CODES for order in ("", *_NATIVE_ORDERS)
}


class Records(FileFormat):
    """Raw binary records of a NumPy `dtype`; without one, `.npy` and Parquet files and arrays."""

    def __init__(self, dtype: Any = None, *, block: int | None = None) -> None:
        super().__init__(block)
        self.dtype = dtype
        self._raw_shape = None if dtype is None else _plain_shape(dtype)
        if dtype is not None and self._raw_shape is None:
            from mrc_runtime.formats.arrays import declared_shape

            self._raw_shape = declared_shape(dtype)

    def likely_shapes(self) -> list[Shape]:
        guesses = [
            scalar_shape("i8"),
            scalar_shape("f8"),
            row_shape(["f8"] * 8),
            row_shape(["f8"] * 2),
        ]
        shapes = [self._raw_shape] if self._raw_shape else guesses
        return [shape._replace(block=self.block) for shape in shapes]

    def open_file(self, name: str, stream: Any, opener: Opener) -> Source:
        stored = opener.binary(name, stream, signed=self.dtype is None)
        head = stored.read(0, len(_NPY))
        # A file that describes itself is never taken for raw records, header and all.
        if head == _NPY:
            return self._open_npy(name, stored, opener)
        ending = stored.read(max(stored.size - len(_PARQUET), 0), stored.size)
        if head.startswith(_PARQUET) and (self.dtype is None or ending == _PARQUET):
            from mrc_runtime.formats.tables import open_parquet

            return open_parquet(name, stored, self.block, opener.spool)
        if self.dtype is None:
            raise DataError(
                f"{name} is neither a .npy nor a Parquet file; "
                'for raw binary records give their type, as in mrc.Records("f8")'
            )
        if shape := _plain_shape(self.dtype):
            return FixedSource(name, stored, shape._replace(block=self.block))
        from mrc_runtime.formats.arrays import open_raw

        return open_raw(name, stored, self.dtype, self.block, opener.spool)

    def _open_npy(self, name: str, stored: Extent, opener: Opener) -> Source:
        if plain := _plain_npy(stored):
            return FixedSource(name, plain[0], plain[1]._replace(block=self.block))
        from mrc_runtime.formats.arrays import open_npy

        return open_npy(name, stored, self.block, opener.spool)


def scalar_shape(code: str) -> Shape:
    return Shape("scalar", (Field(code, 0),), int(code[1]))


def row_shape(codes: Sequence[str]) -> Shape:
    *offsets, stride = accumulate((int(code[1]) for code in codes), initial=0)
    return Shape("tuple", tuple(map(Field, codes, offsets)), stride)


def _plain_shape(dtype: Any) -> Shape | None:
    """The shape of the commonest types, without the time that importing NumPy takes."""
    if isinstance(dtype, str):
        return scalar_shape(_SPELLINGS[dtype]) if dtype in _SPELLINGS else None
    codes = []
    for field in dtype if isinstance(dtype, list) else ():
        match field:
            case (str(), str(code)) if code in _SPELLINGS:
                codes.append(_SPELLINGS[code])
            case _:
                return None
    return row_shape(codes) if codes else None


def _plain_npy(stored: Extent) -> tuple[Extent, Shape] | None:
    """The data of a sound vector or matrix of plain numbers, whose header is as NumPy writes it."""
    import re

    head = stored.read(0, 256)
    found = re.match(
        rb"\{'descr': '(...)', 'fortran_order': False, "
        rb"'shape': \((\d+),(?: ([1-9]\d{0,3}))?\), \} *\n",
        head[10:],
    )
    if not found or head[6:10] != bytes([1, 0, found.end(), 0]):
        return None
    if not (code := _SPELLINGS.get(found[1].decode("latin-1"))):
        return None
    shape = row_shape([code] * int(found[3])) if found[3] else scalar_shape(code)
    data = stored.after(10 + found.end())
    return (data, shape) if data.size == int(found[2]) * shape.stride else None
