"""`format(value, spec)` for a constant specification that `specs.can_format` accepts."""

from typing import Final

from mrc_runtime.jit.intrinsics import (
    copy_bytes,
    fill_bytes,
    float_bits,
    leading_zeros,
    shift_down,
    stack_bytes,
)
from mrc_runtime.jit.language import Const, Ptr, Replay, inline, outline
from mrc_runtime.kernels.strings.building import begin, finish, pad, put, put_byte, put_copies
from mrc_runtime.kernels.strings.digits import (
    digit_count,
    split_float,
    write_exponent,
    write_float,
    write_unsigned,
)
from mrc_runtime.kernels.strings.powers import TENS
from mrc_runtime.kernels.strings.rounding import scaled
from mrc_runtime.kernels.strings.slicing import substring
from mrc_runtime.kernels.strings.specs import Spec, read_spec
from mrc_runtime.kernels.strings.utf8 import length
from mrc_runtime.kernels.text import Text, literal

_ROOM = 192  # for a number without its sign, grouping or fill, and for padding after it


@inline
def _room_before(spec: Spec, room: int) -> int:
    return room if spec.align == ">" else room // 2 if spec.align == "^" else 0


def format_text(text: Text, specification: str) -> Text:
    spec: Final = read_spec(specification, "<")
    if spec.precision >= 0:
        text = substring(text, None, spec.precision)
    if spec.width == 0:
        return text
    room = max(spec.width - length(text), 0)
    before = _room_before(spec, room)
    return pad(text, before, room - before, literal(spec.fill))


def _lay_out(spec: Spec, negative: bool, start: Ptr, whole_end: Ptr, end: Ptr) -> Text:
    """A number with its sign, grouping and fill. Its whole digits end at `whole_end`."""
    group: Final = 4 if spec.bits else 3
    others = (1 if negative else len(spec.sign)) + len(spec.prefix) + (end - whole_end)
    count = size = whole_end - start
    if spec.grouping and count:
        if spec.fill == "0" and spec.align == "=":  # these zeros are grouped too
            wanted = spec.width - others
            count = max(count, wanted - (wanted - 1) // (group + 1))
        size = count + (count - 1) // group
    room, made = max(spec.width - others - size, 0), begin()
    before = _room_before(spec, room)
    put_copies(literal(spec.fill), before)
    put(literal("-") if negative else literal(spec.sign))
    put(literal(spec.prefix))
    if spec.align == "=":
        put_copies(literal(spec.fill), room)
        before = room
    if spec.grouping:
        for left in range(count, 0, -1):
            put_byte(whole_end[-left] if left <= whole_end - start else ord("0"))
            if left % group == 1 and left > 1:
                put_byte(ord(spec.grouping))
        start = whole_end
    put(Text(start, end - start, True))
    put_copies(literal(spec.fill), room - before)
    return finish(made, spec.fill.isascii())


def format_int(value: int, specification: str) -> Text:
    spec: Final = read_spec(specification, ">")
    if spec.kind not in ("", "d") and not spec.bits:
        return format_float(float(value), specification)
    start, size = stack_bytes(_ROOM), abs(value)
    if spec.bits:
        alphabet: Final = b"0123456789ABCDEF" if spec.kind == "X" else b"0123456789abcdef"
        end = start + ((63 - leading_zeros(size | 1)) // spec.bits + 1)
        for left in range(end - start):
            end[-1 - left] = alphabet[shift_down(size, spec.bits * left) & (1 << spec.bits) - 1]
    else:
        end = write_unsigned(start, size)
    return _lay_out(spec, value < 0, start, end, end)


@outline
def _write_fixed(at: Ptr, digits: int, places: int) -> Ptr:
    """`digits / 10 ** places`, with all of those places."""
    zeros = max(places + 1 - digit_count(digits | 1), 0)
    fill_bytes(at, ord("0"), zeros)
    end = write_unsigned(at + zeros, digits)
    if places == 0:
        return end
    copy_bytes(end - places + 1, end - places, places)
    end[-places] = ord(".")
    return end + 1


@outline
def _significant(size: float, count: int) -> tuple[int, int]:
    """The first `count` digits, rounded, and the power of ten of the very first."""
    whole, twos = split_float(size)
    tens = (twos + 63 - leading_zeros(whole)) * 1262611 >> 22 if whole else 0  # or one too few
    digits = scaled(size, count - 1 - tens)
    if digits < TENS[count]:
        return digits, tens
    return scaled(size, count - 2 - tens), tens + 1


def _write_general(at: Ptr, size: float, count: int, keeps_point: Const[bool]) -> Ptr:
    digits, tens = _significant(size, count)
    is_fixed = -4 <= tens < count - keeps_point
    places = count - 1 - (tens if is_fixed else 0)
    while places > (keeps_point and is_fixed) and digits % 10 == 0:
        digits, places = digits // 10, places - 1
    end = _write_fixed(at, digits, places)
    return end if is_fixed else write_exponent(end, tens)


@inline
def _write_size(spec: Spec, at: Ptr, size: float) -> Ptr:
    precision: Final = 6 if spec.precision < 0 else spec.precision
    if size - size != 0:
        return write_float(at, size)
    if spec.kind in ("f", "F", "%"):
        digits = scaled(size, precision)
        if digits < 0:
            raise Replay
        return _write_fixed(at, digits, precision)
    if spec.kind in ("e", "E"):
        digits, tens = _significant(size, precision + 1)
        return write_exponent(_write_fixed(at, digits, precision), tens)
    if spec.kind == "" and spec.precision < 0:
        return write_float(at, size)
    return _write_general(at, size, max(precision, 1), spec.kind == "")


def format_float(value: float, specification: str) -> Text:
    spec: Final = read_spec(specification, ">")
    start = whole_end = stack_bytes(_ROOM)
    end = _write_size(spec, start, abs(value) * 100 if spec.kind == "%" else abs(value))
    negative = float_bits(value) < 0 and value == value
    if spec.unsigned_zero:
        is_zero = True
        for position in range(end - start):
            is_zero &= start[position] in b"0.e+"
        negative &= not is_zero
    if spec.kind.isupper():
        for position in range(end - start):
            start[position] -= 32 * (start[position] >= ord("a"))
    if spec.kind == "%":
        end[0] = ord("%")
        end += 1
    while whole_end < end and ord("0") <= whole_end[0] <= ord("9"):
        whole_end += 1
    return _lay_out(spec, negative, start, whole_end, end)
