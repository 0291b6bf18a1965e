"""Sets of code points that are known while compiling, and the kernels that test against them."""

import re
from array import array
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from mrc_runtime.jit.intrinsics import below, bytes_between, likely
from mrc_runtime.jit.language import Ptr, comptime, inline, unrolled

PLANES = 17
_FEW = 3  # ranges that are quicker to compare with than to look up


class Charset(NamedTuple):
    ranges: tuple[tuple[int, int], ...]  # inclusive, ascending, and apart

    @property
    def narrow(self) -> "Charset":
        """The ASCII members."""
        return Charset(tuple((low, min(high, 127)) for low, high in self.ranges if low < 128))

    @property
    def inverse(self) -> "Charset":
        edges = [-1, *(edge for pair in self.ranges for edge in pair), (PLANES << 16)]
        gaps = ((low + 1, high - 1) for low, high in zip(edges[::2], edges[1::2]))
        return Charset(tuple((low, high) for low, high in gaps if low <= high))

    @property
    def is_narrow(self) -> bool:
        return not self.ranges or self.ranges[-1][1] < 128

    @property
    def has_all_wide(self) -> bool:
        return self.inverse.is_narrow

    @property
    def of_one_byte(self) -> "Charset":
        """The members that matter where each item is a byte. Only sets for bytes end by 255."""
        return self if self.ranges and self.ranges[-1][1] < 256 else self.narrow

    @comptime
    def union(self, other: "Charset") -> "Charset":
        return from_ranges(self.ranges + other.ranges)

    @comptime
    def without(self, other: "Charset") -> "Charset":
        return self.inverse.union(other).inverse


NOTHING = Charset(())
WIDE = Charset(((128, (PLANES << 16) - 1),))


@cache
def plane(number: int) -> str:
    """All 65,536 characters of a plane, in order."""
    units = bytearray(4 << 16)
    units[0::4] = bytes(range(256)) * 256
    units[1::4] = b"".join(bytes([byte]) * 256 for byte in range(256))
    units[2::4] = bytes([number]) * (1 << 16)
    return units.decode("utf-32-le", "surrogatepass")


def from_ranges(ranges: Iterable[tuple[int, int]]) -> Charset:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return Charset(tuple(merged))


def from_runs(
    runs: Callable[[str], Iterable[re.Match[str] | re.Match[bytes]]],
    planes: Iterable[int] = range(PLANES),
) -> Charset:
    """`runs` finds the runs of members among a plane's characters."""
    return from_ranges(
        ((number << 16) + run.start(), (number << 16) + run.end() - 1)
        for number in planes
        for run in runs(plane(number))
    )


@comptime
def charset_of(members: str | bytes) -> Charset:
    codes = members if isinstance(members, bytes) else map(ord, members)
    return from_ranges((code, code) for code in codes)


@comptime
@cache
def passing(method: str, binary: bool) -> Charset:
    """The characters, or the bytes, of which a method such as "isalpha" is true."""
    if binary:
        return charset_of(bytes(n for n in range(128) if getattr(bytes([n]), method)()))
    test = getattr(str, method)
    planes = {"isspace": (0,), "isdecimal": (0, 1)}.get(method, range(PLANES))  # in everyday use
    return from_runs(lambda every: re.finditer(b"\x01+", bytes(map(test, every))), planes)


@comptime
@cache
def _bitmaps(charset: Charset) -> tuple["array[int]", "array[int]"]:
    """For each 256 code points up to the last member's, the number of their map; and the maps."""
    bits = bytearray(32 * (charset.ranges[-1][1] // 256 + 1))
    for low, high in charset.ranges:
        span = slice(low // 8, high // 8 + 1)
        members = int.from_bytes(bits[span], "little") | (2 << high - low) - 1 << low % 8
        bits[span] = members.to_bytes(span.stop - span.start, "little")
    maps: dict[bytes, int] = {}
    blocks = (bytes(bits[start : start + 32]) for start in range(0, len(bits), 32))
    index = array("H", [maps.setdefault(block, len(maps)) for block in blocks])
    return index, array("B", b"".join(maps))


@comptime
@cache
def _low_flags(charset: Charset) -> bytes:
    """A byte for each of the first 256 code points."""
    low_ranges = [pair for pair in charset.ranges if pair[0] < 256]
    return bytes(any(low <= code <= high for low, high in low_ranges) for code in range(256))


@inline
def has_code(charset: Charset, code: int) -> bool:
    if len(charset.ranges) <= _FEW:
        found = False
        for low, high in unrolled(charset.ranges):
            found |= below(code - low, high - low + 1)
        return found
    if likely(code < 256):
        return _low_flags(charset)[code] != 0
    if charset.ranges[-1][1] < 256 or code > charset.ranges[-1][1]:
        return False
    index, maps = _bitmaps(charset)
    return maps[32 * index[code >> 8] + (code >> 3 & 31)] >> (code & 7) & 1 != 0


@inline
def members_among(charset: Charset, at: Ptr) -> int:
    """A mask of the 64 bytes at `at` whose values are members."""
    found = 0
    for low, high in unrolled(charset.ranges):
        if low < 256:
            found |= bytes_between(at, low, min(high, 255))
    return found
