"""The one general layout, for pairs that fit no other: bytes that sort as the key does, and a pickle.

Equal keys have equal bytes, and a key that sorts first never has greater ones. Where bytes cannot
tell keys apart, as for dates, they are sorted together and CPython then finishes the job.
"""

import pickle
import struct
from collections.abc import Iterable
from itertools import chain
from math import inf
from typing import Any

from mrc_runtime.errors import DataError
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.keys import BYTES, NUMBER, OTHER, TEXT, TUPLE, Group, group, rank

_SIGN = 1 << 63


def box(groups: Iterable[Group]) -> list[Pair]:
    """A boxed pair for each key and its list of values."""
    return [(sort_bytes(each[0]), _pickled(each)) for each in groups]


def unbox(runs: Iterable[tuple[bytes, list[bytes]]]) -> list[Group]:
    """The groups, in key order, of boxed pairs that were sorted stably."""
    parts = group(pickle.loads(pickled) for _, pickles in runs for pickled in pickles)
    return [
        (key, lists[0] if len(lists) == 1 else [*chain.from_iterable(lists)])
        for key, lists in parts
    ]


def _pickled(pair: Group) -> bytes:
    try:
        return pickle.dumps(pair, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError):
        import cloudpickle  # for classes and functions that have no importable name

        try:
            return bytes(cloudpickle.dumps(pair))
        except Exception as error:
            raise DataError(
                f"a pair with the key {pair[0]!r:.80} cannot be pickled: {error}"
            ) from None


def sort_bytes(key: Any) -> bytes:
    if type(key) is str:
        return b"\4" + key.encode(errors="surrogatepass").replace(b"\0", b"\0\xff") + b"\0\0"
    written = bytearray()
    _write(rank(key), written)
    return bytes(written)


def _write(place: tuple[Any, ...], written: bytearray) -> bool:
    """Whether the bytes say all about the key, so that those of a next item may follow."""
    kind = place[0]
    written.append(kind + 1)
    if kind == NUMBER:
        try:
            near = float(place[1]) + 0.0
        except OverflowError:
            near = inf if place[1] > 0 else -inf
        (bits,) = struct.unpack(">Q", struct.pack(">d", near))
        side = int(place[1] > near) - int(place[1] < near)
        written += struct.pack(">QB", bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN), 1 + side)
        return side == 0
    if kind in (TEXT, BYTES, OTHER):
        text = place[1] if kind == BYTES else place[1].encode(errors="surrogatepass")
        written += text.replace(b"\0", b"\0\xff") + b"\0\0"
    elif kind == TUPLE:
        if not all(_write(item, written) for item in place[1]):
            return False
        written.append(0)
    return bool(kind != OTHER)
