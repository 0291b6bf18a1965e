"""The counting sort that takes elements to their partitions. `code` is that of a destination."""

from mrc_runtime.jit.intrinsics import copy_bytes, load_int, prefetch, store
from mrc_runtime.jit.language import Ptr, inline, unrolled
from mrc_runtime.kernels.forms import WORD

_LINE = 64


@inline
def _destination(code: str, destinations: Ptr, index: int) -> int:
    return load_int(destinations + index * int(code[1]), code)


def stay(code: str, destinations: Ptr, starts: Ptr, partitions: int) -> int:
    """Whether every element is where it wants to be."""
    for partition in range(partitions):
        at = starts + WORD * partition
        for index in range(load_int(at), load_int(at + WORD)):
            if _destination(code, destinations, index) != partition:
                return 0
    return 1


def count(code: str, destinations: Ptr, first: int, last: int, counts: Ptr) -> None:
    for index in range(first, last):
        at = counts + WORD * _destination(code, destinations, index)
        store(at, load_int(at) + 1)


def place(counts: Ptr, shares: int, partitions: int, starts: Ptr) -> None:
    """Turn each share's counts into the positions of its first element for each partition."""
    position = 0
    for partition in range(partitions):
        for share in range(shares):
            at = counts + WORD * (share * partitions + partition)
            counted = load_int(at)
            store(at, position)
            position += counted
        store(starts + WORD * (partition + 1), position)


@inline
def _scatter(
    code: str, destinations: Ptr, first: int, last: int, places: Ptr, old: Ptr, new: Ptr, size: int
) -> None:
    for index in range(first, last):
        at = places + WORD * _destination(code, destinations, index)
        position = load_int(at)
        store(at, position + 1)
        copy_bytes(new + position * size, old + index * size, size)
        # The hardware cannot follow so many streams by itself.
        prefetch(new + position * size + _LINE)


def scatter(
    code: str, destinations: Ptr, first: int, last: int, places: Ptr, old: Ptr, new: Ptr, size: int
) -> None:
    for usual in unrolled((4, 8, 16)):
        if size == usual:
            return _scatter(code, destinations, first, last, places, old, new, usual)
    _scatter(code, destinations, first, last, places, old, new, size)
