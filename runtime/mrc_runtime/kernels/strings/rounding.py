"""Correctly rounded conversions between floats and decimals, by one wide multiplication."""

from mrc_runtime.jit.intrinsics import (
    below,
    float_from_bits,
    leading_zeros,
    libm,
    likely,
    multiply_high,
    shift_down,
    trailing_zeros,
)
from mrc_runtime.jit.language import Replay, inline, outline
from mrc_runtime.kernels.strings.digits import split_float
from mrc_runtime.kernels.strings.powers import (
    FLOAT_TENS,
    HIGHEST,
    LOWEST,
    binary_exponent,
    leading_bits,
)

_HALF = 1 << 63
_FIVES = tuple(5**n for n in range(23))  # all that can divide a float's 53 bits


@inline
def _times_power(whole: int, tens: int) -> tuple[int, int, int]:
    """`(high, low, twos)`: an unsigned `whole * 10 ** tens` is about `high.low * 2 ** twos`.

    `high` has 63 or 64 bits, and `low` is short of the truth by less than 2.
    """
    if not LOWEST <= tens <= HIGHEST:
        raise Replay
    spare = leading_zeros(whole)
    whole <<= spare
    first, second = leading_bits(tens)
    carried = multiply_high(whole, second)
    low = whole * first + carried
    return multiply_high(whole, first) + below(low, carried), low, binary_exponent(tens) + 1 - spare


@inline
def _just_under_half(high: int, low: int, cut: int) -> bool:
    """Whether the error of `_times_power` may hide that the last `cut` bits reach a half."""
    return low == -1 and high + 1 << 64 - cut == _HALF


@outline
def _nearest_float(digits: int, tens: int) -> float:
    """Eisel and Lemire's method. Ties, subnormal numbers and overflow are left to CPython."""
    high, low, twos = _times_power(digits, tens)
    cut = 10 + (high < 0)
    biased = twos + cut + 1075
    on_half = low == 0 and high << 64 - cut == _HALF
    if on_half or _just_under_half(high, low, cut) or not 0 < biased < 0x7FE:
        raise Replay
    rounded = shift_down(high, cut - 1) + 1 >> 1
    return float_from_bits((biased - 1 << 52) + rounded)  # its leading bit adds to the exponent


@inline
def decimal_to_float(digits: int, tens: int) -> float:
    """The float nearest to an unsigned `digits * 10 ** tens`."""
    if likely(below(digits, 1 << 53) and abs(tens) < len(FLOAT_TENS)):  # both are exact
        scale = FLOAT_TENS[abs(tens)]
        return float(digits) / scale if tens < 0 else float(digits) * scale
    return _nearest_float(digits, tens) if digits else 0.0


@outline
def scaled(value: float, tens: int) -> int:
    """A finite `abs(value) * 10 ** tens`, rounded half to even. -1 if that may need 62 bits."""
    whole, twos = split_float(value)
    if whole == 0:
        return 0
    high, low, more_twos = _times_power(whole, tens)
    cut = -(twos + more_twos)
    if cut < 2 or cut > 64:
        return -1 if cut < 2 else 0
    halves = shift_down(high, cut - 1)
    floor = shift_down(halves, 1)
    if trailing_zeros(whole) + twos + tens == -1 and (
        tens >= 0 or (-tens < len(_FIVES) and whole % _FIVES[-tens] == 0)
    ):
        return floor + (floor & 1)
    if _just_under_half(high, low, cut):
        raise Replay
    return floor + (halves & 1)


def round_float(value: float, places: int) -> float:
    """`round(value, places)`."""
    if value - value != 0:
        return value
    digits = scaled(value, places)
    if digits < 0:  # more digits than it takes to tell floats apart
        return value
    return libm("copysign", decimal_to_float(digits, -places), value)
