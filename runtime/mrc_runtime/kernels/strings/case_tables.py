"""CPython's case mappings as tables, built while compiling."""

import re
from array import array
from functools import cache
from typing import NamedTuple

from mrc_runtime.jit.language import comptime
from mrc_runtime.kernels.strings.charsets import Charset, from_runs, plane

SIGMA = 0x3A3  # the one character whose mapping depends on its neighbours
BLOCK = 64

_CASED_PLANES = (0, 1)
_MARKED_PLANES = (0, 1, 14)  # those that hold case-ignorable characters


class Mapping(NamedTuple):
    limit: int  # no code point from here on changes
    blocks: bytes  # for each `BLOCK` code points, the number of their row in `places`
    places: "array[int]"  # where in `results` a character's is; 0 if it does not change
    results: bytes  # each a length, then UTF-8
    pairs: "array[int]"  # for two-byte characters, their two-byte result, or else 0


@comptime
@cache
def mapping(method: str) -> Mapping:
    """`method` is "lower", "upper", "title" or "casefold"."""
    convert = getattr(str, method)
    blocks, places, results = bytearray(), array("H", [0] * BLOCK), bytearray(1)
    for characters in map(plane, _CASED_PLANES):
        for start in range(0, len(characters), BLOCK):
            block = characters[start : start + BLOCK]
            if block.lower() == block == block.upper() == block.casefold():
                blocks.append(0)
                continue
            blocks.append(len(places) // BLOCK)
            for character in block:
                result = convert(character)
                places.append(0 if result == character else len(results))
                if result != character:
                    results += bytes([len(result.encode())]) + result.encode()
    encoded = (convert(chr(code)).encode() for code in range(0x800))
    pairs = array("H", [int.from_bytes(e, "little") if len(e) == 2 else 0 for e in encoded])
    if method == "lower":
        pairs[SIGMA] = 0
    used = bytes(blocks).rstrip(b"\0")
    return Mapping(BLOCK * len(used), used, places, bytes(results), pairs)


@comptime
@cache
def makes_sigma_final(before: str) -> Charset:
    """The characters between `before` and a sigma that make it final.

    CPython shows the properties Cased and Case_Ignorable in no other way. With " " these are the
    cased characters that are not ignorable; with "a", the ignorable ones as well.
    """

    def runs(characters: str) -> list[re.Match[str]]:
        one_to_one = characters.replace("İ", "I")
        probes = before + f"Σ {before}".join(one_to_one) + "Σ "
        return list(re.finditer("ς+", probes.lower()[2::4]))

    return from_runs(runs, _MARKED_PLANES)
