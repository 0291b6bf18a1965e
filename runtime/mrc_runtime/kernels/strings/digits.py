"""Numbers as `repr` gives them. A writer touches at most `LONGEST` bytes, and returns the end."""

from mrc_runtime.jit.intrinsics import (
    address_of,
    below,
    copy_bytes,
    float_bits,
    leading_zeros,
    likely,
    multiply_high,
    shift_down,
    store,
    trailing_zeros,
    unsigned_divide,
    unsigned_remainder,
)
from mrc_runtime.jit.language import Ptr, inline, outline
from mrc_runtime.kernels.strings.powers import TENS, binary_exponent, leading_bits

LONGEST = 32
ZEROS = 0x3030303030303030
_EIGHT = 10**8
_FRACTION = (1 << 52) - 1


@inline
def _eight_digits(value: int) -> int:
    """The digits of a value under 10 ** 8, one to a byte, the first lowest."""
    high = unsigned_divide(value, 10000)
    fours = high | value - high * 10000 << 32
    hundreds = fours * 10486 >> 20 & 0x7F0000007F
    twos = hundreds | fours - hundreds * 100 << 16
    tens = twos * 103 >> 10 & 0x000F000F000F000F
    return tens | twos - tens * 10 << 8


@inline
def _write_short(at: Ptr, value: int) -> Ptr:
    digits = _eight_digits(value)
    zeros = trailing_zeros(digits | 1 << 56) & 56  # in bits
    store(at, (digits | ZEROS) >> zeros)
    return at + (8 - (zeros >> 3))


@outline
def _write_long(at: Ptr, value: int) -> Ptr:
    high = unsigned_divide(value, _EIGHT)
    if high < _EIGHT:
        at = _write_short(at, high)
    else:
        at = _write_short(at, unsigned_divide(high, _EIGHT)) + 8
        store(at - 8, _eight_digits(unsigned_remainder(high, _EIGHT)) | ZEROS)
    store(at, _eight_digits(value - high * _EIGHT) | ZEROS)
    return at + 8


@inline
def write_unsigned(at: Ptr, value: int) -> Ptr:
    return _write_short(at, value) if likely(below(value, _EIGHT)) else _write_long(at, value)


def write_int(at: Ptr, value: int) -> Ptr:
    at[0] = ord("-")
    return write_unsigned(at + (value < 0), abs(value))


@inline
def digit_count(value: int) -> int:
    """Of an unsigned value that is not zero."""
    estimate = (64 - leading_zeros(value)) * 1233 >> 12
    return estimate + (not below(value, TENS[estimate]))


@inline
def split_float(value: float) -> tuple[int, int]:
    """`(whole, exponent)` with `abs(value) == whole * 2 ** exponent`."""
    bits = float_bits(value)
    biased = bits >> 52 & 0x7FF
    return bits & _FRACTION | (biased != 0) << 52, max(biased, 1) - 1075


@inline
def _scaled(high: int, low: int, factor: int) -> int:
    """The top word of a 192-bit product, made odd if anything that counts is cut off."""
    carried = multiply_high(low, factor)
    middle = high * factor + carried
    return multiply_high(high, factor) + below(middle, carried) | below(1, middle)


def shortest_digits(value: float) -> tuple[int, int]:
    """`(digits, exponent)`: the shortest decimal that reads back as a finite, non-zero value.

    This is Giulietti's Schubfach. Scaled by the right power of ten, the interval that rounds to
    the value holds at most one multiple of ten, and at least one of the value's two neighbours.
    """
    whole, twos = split_float(value)
    lopsided = whole == 1 << 52 and twos > -1074  # the next float down is half as far away
    tens = twos * 1262611 - 524031 * lopsided >> 22  # log10 of the interval's width
    shift = twos + binary_exponent(-tens) + 1
    high, low = leading_bits(-tens)
    low += not 0 <= -tens <= 55  # rounds up the powers that 128 bits do not hold

    # In quarters. The interval of an odd value leaves out its ends.
    middle = _scaled(high, low, 4 * whole << shift)
    lowest = _scaled(high, low, 4 * whole - 2 + lopsided << shift) + (whole & 1)
    highest = _scaled(high, low, 4 * whole + 2 << shift) - (whole & 1)

    digits = shift_down(middle, 2)
    fewer = unsigned_divide(digits, 10)
    down, up = lowest <= 40 * fewer, 40 * fewer + 40 <= highest
    if fewer and down != up:
        return fewer + up, tens + 1
    down, up = lowest <= 4 * digits, 4 * digits + 4 <= highest
    nearer_up = middle + (digits & 1) > 4 * digits + 2
    return digits + (up if down != up else nearer_up), tens


@inline
def _write_with_point(at: Ptr, digits: int, before: int) -> Ptr:
    """Write digits, with a point after the first `before`, and without zeros at the end."""
    end = write_unsigned(at + 1, digits)
    for position in range(before):
        at[position] = at[position + 1]
    at[before] = ord(".")
    return _without_zeros(end)


@inline
def _without_zeros(end: Ptr) -> Ptr:
    while end[-1] == ord("0"):
        end -= 1
    return end


def write_exponent(at: Ptr, exponent: int) -> Ptr:
    """As in `e+05`."""
    copy_bytes(at, address_of(b"e-0") if exponent < 0 else address_of(b"e+0"), 3)
    return _write_short(at + 2 + (abs(exponent) < 10), abs(exponent))


@outline
def write_float(at: Ptr, value: float) -> Ptr:
    at[0] = ord("-")
    at += float_bits(value) < 0 and value == value
    size = abs(value)
    if size < 1e16 and float(int(size)) == size:
        at = write_unsigned(at, int(size))
        copy_bytes(at, address_of(b".0"), 2)
        return at + 2
    if not size <= 1.7976931348623157e308:
        copy_bytes(at, address_of(b"inf") if value == value else address_of(b"nan"), 3)
        return at + 3
    digits, exponent = shortest_digits(size)
    point = digit_count(digits) + exponent
    if 0 < point <= 16:
        return _write_with_point(at, digits, point)
    if -4 < point <= 0:
        copy_bytes(at, address_of(b"0.000"), 8)
        return _without_zeros(write_unsigned(at + (2 - point), digits))
    end = _write_with_point(at, digits, 1)
    return write_exponent(end - (end == at + 2), point - 1)
