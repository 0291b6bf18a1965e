"""Loops and items that Python has and the kernel language lacks."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import (
    checked_add,
    checked_subtract,
    load_int,
    load_value,
    size_of,
    stack_bytes,
    store,
    store_value,
)
from mrc_runtime.jit.language import Ptr, Replay, inline, unrolled
from mrc_runtime.kernels.forms import WORD
from mrc_runtime.kernels.memory import allocate


@inline
def range_length(start: int, stop: int, step: int) -> int:
    if step == -(1 << 63):
        raise Replay
    span = checked_subtract(stop, start) if step > 0 else checked_subtract(start, stop)
    return checked_add((span - 1) // abs(step), 1) if span > 0 else 0


def stepped(start: int, stop: int, step: int) -> Iterator[int]:
    for n in range(range_length(start, stop, step)):
        yield start + n * step


@inline
def tuple_item(items: tuple[Any, ...], position: int) -> Any:
    """The items must be of one kind. LLVM drops the copy wherever it unrolls the caller's loop."""
    room = stack_bytes(len(items) * size_of(items[0]))
    for n in unrolled(range(len(items))):
        store_value(room + n * size_of(items[0]), items[n])
    return load_value(room + position * size_of(items[0]), items[0])


@inline
def new_position() -> int:
    """The address of an iterator's position, which all its copies share."""
    address = allocate(WORD)
    store(address, 0)
    return int(address)


@inline
def position_of(address: int) -> int:
    return load_int(Ptr(address))


@inline
def move_to(address: int, position: int) -> None:
    store(Ptr(address), position)
