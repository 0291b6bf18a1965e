"""Memory that compiled code can be given the address of."""

import ctypes
import mmap
from collections.abc import Callable
from contextlib import suppress

from mrc_runtime.errors import DataError
from mrc_runtime.jit.language import PADDING, Ptr

_HUGE_PAGE = 2 << 20


class Buffer:
    """Zeroed bytes, with the padding that kernels need. Only touched pages take memory."""

    def __init__(self, size: int, huge: bool = True) -> None:
        """`huge` asks for large pages, which is right unless most of the buffer stays untouched."""
        huge = huge and size >= _HUGE_PAGE // 2 and hasattr(mmap, "MADV_HUGEPAGE")
        mapped = -(-(size + PADDING) // _HUGE_PAGE) * _HUGE_PAGE if huge else size + PADDING
        try:
            self.memory = mmap.mmap(-1, mapped, mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise DataError(f"out of memory: a buffer of {size:,} bytes was refused") from None
        if huge:
            with suppress(OSError):
                self.memory.madvise(mmap.MADV_HUGEPAGE)
        self.size = size
        self.start = Ptr(ctypes.addressof(ctypes.c_char.from_buffer(self.memory)))
        self.end = Ptr(self.start + size)

    @classmethod
    def holding(cls, data: bytes) -> "Buffer":
        made = cls(len(data))
        made.memory[: len(data)] = data
        return made

    def release_after(self, size: int) -> None:
        """Give back the pages that hold none of the first `size` bytes."""
        first = -(-size // _HUGE_PAGE) * _HUGE_PAGE
        if first < len(self.memory):
            self.memory.madvise(mmap.MADV_DONTNEED, first)

    def view(self, size: int) -> memoryview:
        return memoryview(self.memory)[:size]


def sparse(size: int) -> Buffer:
    return Buffer(size, huge=False)


class Scratch:
    """A buffer for one use at a time, replaced when a use needs more."""

    def __init__(self, make: Callable[[int], Buffer] = Buffer) -> None:
        self._make = make
        self._buffer: Buffer | None = None

    def of(self, size: int) -> Buffer:
        if self._buffer is None or self._buffer.size < size:
            self._buffer = None  # so that the two never take memory together
            self._buffer = self._make(size + min(size // 4, 4 << 20))
        return self._buffer


class Pool:
    """Slabs that come back when nothing refers to them, as fresh pages cost more than a copy."""

    SLAB = 2 * _HUGE_PAGE - PADDING

    def __init__(self, huge: bool = True, most: int = 8) -> None:
        self._huge, self.most = huge, most
        self.free: list[Buffer] = []

    def take(self, size: int, make: Callable[[int], Buffer] = Buffer) -> "Slab":
        """`make` is for sizes other than the usual."""
        with suppress(IndexError):
            if size == self.SLAB:
                return Slab(self.free.pop(), self)
        return Slab(make(size) if size > self.SLAB else Buffer(size, self._huge), self)


class Slab:
    def __init__(self, buffer: Buffer, pool: Pool) -> None:
        self.buffer, self._pool = buffer, pool

    def __del__(self) -> None:
        if self.buffer.size == Pool.SLAB and len(self._pool.free) < self._pool.most:
            self._pool.free.append(self.buffer)
