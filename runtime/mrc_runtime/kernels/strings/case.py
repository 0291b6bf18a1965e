"""Case conversion. Results are in the arena."""

from typing import Final

from mrc_runtime.jit.intrinsics import (
    address_of,
    bytes_between,
    copy_bytes,
    copy_flipping,
    likely,
    store,
    trailing_zeros,
    unlikely,
)
from mrc_runtime.jit.language import Const, Ptr, inline, outline
from mrc_runtime.kernels.memory import arena_keep, arena_room
from mrc_runtime.kernels.strings.case_tables import BLOCK, SIGMA, makes_sigma_final, mapping
from mrc_runtime.kernels.strings.charsets import has_code, passing
from mrc_runtime.kernels.strings.predicates import cased
from mrc_runtime.kernels.strings.utf8 import (
    bytes_equal,
    characters,
    read_code,
    read_item,
    step_back,
)
from mrc_runtime.kernels.text import Text, first_bits

_GROWTH = 3  # no character's result has more times its bytes


@inline
def _result_of(method: str, code: int) -> Text:
    """What a character becomes; empty if it does not change."""
    table: Final = mapping(method)
    place = (
        table.places[table.blocks[code // BLOCK] * BLOCK + code % BLOCK]
        if code < table.limit
        else 0
    )
    result = address_of(table.results) + place
    return Text(result + 1, result[0], False)


def _next_to_cased(text: Text, at: Ptr, forward: bool) -> bool:
    """Whether a cased character comes next in a direction, ignorable ones aside."""
    while at != (text.end if forward else text.data):
        at = at if forward else step_back(at)
        code, width = read_code(at)
        if has_code(makes_sigma_final(" "), code):
            return True
        if not has_code(makes_sigma_final("a"), code):
            return False
        at += width if forward else 0
    return False


@outline
def _small_sigma(text: Text, at: Ptr) -> int:
    """The two bytes of what the capital sigma at `at` becomes."""
    is_final = _next_to_cased(text, at, False) and not _next_to_cased(text, at + 2, True)
    return 0x82CF if is_final else 0x83CF


def _write_mapped(method: str, target: Ptr, text: Text, at: Ptr) -> Ptr:
    """Write what the character at `at` becomes, and up to 8 bytes in all."""
    code, width = read_code(at)
    if method == "lower" and unlikely(code == SIGMA):
        store(target, _small_sigma(text, at), "u2")
        return target + 2
    result = _result_of(method, code)
    copy_bytes(target, result.data if result.size else at, 8)
    return target + (result.size if result.size else width)


@outline
def _one_by_one(method: str, text: Text) -> Text:
    start = target = arena_room(_GROWTH * text.size)
    at = text.data
    while at < text.end:
        target = _write_mapped(method, target, text, at)
        at += read_code(at)[1]
    arena_keep(target)
    return Text(start, target - start, False)


@inline
def _may_change(method: str, at: Ptr) -> int:
    """A mask of the non-ASCII characters, less the commonest that are known to stay as they are."""
    stay = bytes_between(at, 0xD7, 0xE0) | bytes_between(at, 0xE3, 0xE9)  # Hebrew to Thai; CJK
    stay |= bytes_between(at, 0xEB, 0xEE)  # Hangul
    stay |= bytes_equal(at, 0xE2) & bytes_between(at + 1, 0x80, 0x83)  # punctuation
    if method == "lower":
        stay |= bytes_equal(at, 0xC3) & bytes_between(at + 1, 0x9F, 0xBF)  # ß to ÿ
        stay |= bytes_equal(at, 0xD0) & bytes_between(at + 1, 0xB0, 0xBF)  # а to п
        stay |= bytes_equal(at, 0xD1) & bytes_between(at + 1, 0x80, 0x9F)  # р to џ
        stay |= bytes_equal(at, 0xCE) & bytes_between(at + 1, 0xAC, 0xBF)  # ά to ο
        stay |= bytes_equal(at, 0xCF) & bytes_between(at + 1, 0x80, 0x8E)  # π to ώ
    return bytes_between(at, 0xC2, 0xFF) & ~stay


@outline
def _patch_other(method: str, target: Ptr, text: Text, at: Ptr) -> bool:
    code, width = read_code(at)
    if method == "lower" and code == SIGMA:
        store(target, _small_sigma(text, at), "u2")
        return True
    result = _result_of(method, code)
    if result.size == width:
        for position in range(width):
            target[position] = result.data[position]
    return result.size == 0 or result.size == width


@outline
def _patch(method: str, start: Ptr, text: Text) -> bool:
    """Convert the non-ASCII characters of a copy in place. False if one would change its width."""
    for done in range(0, text.size, 64):
        left = _may_change(method, text.data + done) & first_bits(text.size - done)
        while left:
            position = done + trailing_zeros(left)
            left &= left - 1
            at = text.data + position
            pair = mapping(method).pairs[(at[0] & 31) << 6 | at[1] & 63]
            if likely(at[0] < 0xE0 and pair != 0):
                store(start + position, pair, "u2")
            elif not _patch_other(method, start + position, text, at):
                return False
    return True


@inline
def _convert(method: str, text: Text) -> Text:
    first: Final = ord("a" if method == "upper" else "A")
    start = arena_room(text.size)
    for done in range(0, text.size, 64):
        copy_flipping(start + done, text.data + done, first, first + 25, 32)
    if not text.ascii and unlikely(not _patch(method, start, text)):
        return _one_by_one(method, text)
    arena_keep(start + text.size)
    return Text(start, text.size, text.ascii)


@inline
def lower(text: Text) -> Text:
    return _convert("lower", text)


@inline
def upper(text: Text) -> Text:
    return _convert("upper", text)


@inline
def casefold(text: Text) -> Text:
    return _convert("casefold", text)


def _write_as(method: str, target: Ptr, text: Text, at: Ptr, binary: Const[bool]) -> Ptr:
    if binary or likely(at[0] < 0x80):
        first: Final = ord("A" if method == "lower" else "a")
        target[0] = at[0] ^ 32 * (first <= at[0] <= first + 25)
        return target + 1
    return _write_mapped(method, target, text, at)


def recase(method: str, text: Text, binary: Const[bool]) -> Text:
    """`method` is "title", "capitalize" or "swapcase"."""
    start = target = arena_room(text.size if text.ascii else _GROWTH * text.size)
    in_word = False
    for character in characters(text):
        at = character.data
        code = read_item(text, at)[0]
        if method != "swapcase":
            if in_word:
                target = _write_as("lower", target, text, at, binary)
            else:
                target = _write_as("title", target, text, at, binary)
            in_word = method == "capitalize" or has_code(cased(binary), code)
        elif has_code(passing("isupper", binary), code):
            target = _write_as("lower", target, text, at, binary)
        elif has_code(passing("islower", binary), code):
            target = _write_as("upper", target, text, at, binary)
        else:
            copy_bytes(target, at, 4)
            target += character.size
    arena_keep(target)
    return Text(start, target - start, text.ascii)
