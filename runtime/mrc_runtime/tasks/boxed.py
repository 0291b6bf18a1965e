"""The one general layout, for pairs that fit no other: bytes that sort as the key, and a pickle.

Equal keys have equal bytes, and a key that sorts first never has greater ones. Where bytes cannot
tell keys apart, as for times, they are sorted together and CPython then finishes the job.
"""

import struct
from collections.abc import Iterable
from datetime import date
from itertools import chain
from math import inf
from typing import Any

from mrc_runtime.program.calls import Pair
from mrc_runtime.program.keys import BYTES, NUMBER, OTHER, TEXT, TUPLE, Group, group, rank
from mrc_runtime.tasks.pickling import dumps, loads

_SIGN = 1 << 63


def box(groups: Iterable[Group], largest: int = 1 << 62) -> list[Pair]:
    """A boxed pair for each key, with a list of up to `largest` of its values."""
    boxes = []
    for key, values in groups:
        order = sort_bytes(key)
        if len(values) <= largest:
            boxes.append((order, dumps((key, values))))
        else:
            parts = (values[first : first + largest] for first in range(0, len(values), largest))
            boxes += [(order, dumps((key, part))) for part in parts]
    return boxes


def unbox(runs: Iterable[tuple[bytes, list[bytes]]]) -> list[Group]:
    """The groups, in key order, of boxed pairs that were sorted stably."""
    groups: list[Group] = []
    for _, pickles in runs:
        if len(pickles) > 1:
            groups += regroup(map(loads, pickles))
        else:
            groups.append(loads(pickles[0]))
    return groups


def regroup(parts: Iterable[Group]) -> list[Group]:
    """The groups, in key order, of which these are consecutive parts."""
    return [
        (key, lists[0] if len(lists) == 1 else [*chain.from_iterable(lists)])
        for key, lists in group(parts)
    ]


def sort_bytes(key: Any) -> bytes:
    if type(key) is str:
        return b"\4" + key.encode(errors="surrogatepass").replace(b"\0", b"\0\xff") + b"\0\0"
    written = bytearray()
    if not _write(rank(key), written):
        group([(key, None)])  # which says so if the key cannot be hashed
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
    if kind == OTHER and type(place[2]) is date:
        written += place[2].toordinal().to_bytes(4)
        return True
    if kind == TUPLE:
        if not all(_write(item, written) for item in place[1]):
            return False
        written.append(0)
    return bool(kind != OTHER)
