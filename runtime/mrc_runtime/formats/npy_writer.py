"""A result as a NumPy array: a vector for one column, a matrix for several of one type, and a
structured array for several types."""

import io
from collections.abc import Sequence
from functools import reduce
from types import NoneType
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mrc_runtime.errors import DataError
from mrc_runtime.formats.batch import Batch
from mrc_runtime.formats.columns import NOTHING, Form, Part, leaves, merged, named, parts_of, survey
from mrc_runtime.formats.staging import Draft
from mrc_runtime.formats.writers import Writer

Array = NDArray[Any]
_USUAL_HEADER = 128


def to_array(batches: Sequence[Batch]) -> Array:
    parts = [parts_of(batch, (tuple, list)) for batch in batches if len(batch)]
    if not parts:
        return np.empty(0)
    form = reduce(merged, map(survey, parts), NOTHING)
    return _shaped(np.concatenate([_rows(form, part) for part in parts]))


class NpyWriter(Writer):
    """Writes each batch in its own types, and converts only if the whole needs others."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.clear()

    def clear(self) -> None:
        self.draft.clear()
        self.draft.write(bytes(_USUAL_HEADER))
        self._form = NOTHING
        self._written: list[tuple[np.dtype[Any], int]] = []

    def prepare(self, batch: Batch) -> tuple[Form, Array] | None:
        if not len(batch):
            return None
        form = survey(part := parts_of(batch, (tuple, list)))
        return form, _rows(form, part)

    def separate(self, prepared: tuple[Form, Array] | None) -> tuple[Any, bytes | memoryview]:
        if not prepared:
            return None, b""
        form, rows = prepared
        return (form, rows.dtype, len(rows)), rows.view("u1").data

    def appended(self, summary: tuple[Form, np.dtype[Any], int] | None) -> None:
        if summary:
            self._form = merged(self._form, summary[0])
            self._written.append(summary[1:])

    def finish(self) -> None:
        kind = _row_type(self._form) if self._written else np.dtype([("key", "f8")])
        header = _header(_shaped(np.empty(0, kind)), sum(count for _, count in self._written))
        if len(header) == _USUAL_HEADER and all(_same_bits(was, kind) for was, _ in self._written):
            self.draft.write_at(header, 0)
            return
        with self.draft.beside() as first_pass:
            for piece in self.draft.contents().pieces(_USUAL_HEADER):
                first_pass.write(piece)
            self.draft.clear()
            self.draft.write(header)
            stored, at = first_pass.contents(), 0
            for was, count in self._written:
                rows = np.frombuffer(stored.read(at, at + count * was.itemsize), was)
                self.draft.write(rows.astype(kind).view("u1").data)
                at += rows.nbytes


def _row_type(form: Form) -> np.dtype[Any]:
    fields = []
    for name, seen in named(form).items():
        if (kind := seen.dtype()) is None or NoneType in seen.types:
            raise seen.refusal(name, "a NumPy array")
        fields.append((name, kind))
    if not fields:
        raise DataError("a NumPy array cannot keep pairs that hold only None")
    return np.dtype(fields)


def _rows(form: Form, part: Part) -> Array:
    kind, columns = _row_type(form), leaves(form, part)
    if len(columns) == 1 and isinstance(columns[0], np.ndarray) and columns[0].dtype == kind[0]:
        return np.ascontiguousarray(columns[0]).view(kind)
    rows = np.empty(len(columns[0]), kind)
    for name, column in zip(kind.names or (), columns):
        rows[name] = np.asarray(column, kind[name])
        if kind[name].kind in "US" and rows[name].tolist() != column:
            raise DataError(f"a NumPy array would drop the NUL that ends a text in {name!r}")
    return rows


def _shaped(rows: Array) -> Array:
    kinds = [rows.dtype[name] for name in rows.dtype.names or ()]
    if len(kinds) == 1:
        return rows.view(kinds[0])
    if len(set(kinds)) == 1 and kinds[0].kind not in "US":
        return rows.view(kinds[0]).reshape(len(rows), len(kinds))
    return rows


def _same_bits(written: np.dtype[Any], final: np.dtype[Any]) -> bool:
    # A column becomes unsigned only if it has no negative number.
    kinds = ((written[name], final[name]) for name in final.names or ())
    return all(was == now or (was == "i8" and now == "u8") for was, now in kinds)


def _header(empty: Array, count: int) -> bytes:
    facts = npy.header_data_from_array_1_0(empty)
    facts["shape"] = (count, *empty.shape[1:])
    short = len(str(facts)) < 60_000
    (npy.write_array_header_1_0 if short else npy.write_array_header_2_0)(
        file := io.BytesIO(), facts
    )
    return file.getvalue()
