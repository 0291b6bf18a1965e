"""CPython's arithmetic, where the machine's differs. What would leave 64 bits asks for a replay."""

from mrc_runtime.jit.intrinsics import (
    below,
    checked_multiply,
    checked_subtract,
    libm,
    shift_down,
    unlikely,
)
from mrc_runtime.jit.language import Replay, inline

EXACT_IN_FLOAT = 1 << 53
_TWO_TO_63 = float(1 << 63)


@inline
def signed(unsigned: int) -> int:
    if unlikely(unsigned < 0):
        raise Replay
    return unsigned


@inline
def exact_float(number: int) -> float:
    """For comparing and dividing, which CPython does without rounding the integer first."""
    if unlikely(below(2 * EXACT_IN_FLOAT, number + EXACT_IN_FLOAT)):
        raise Replay
    return float(number)


@inline
def floor_divide(a: int, b: int) -> int:
    return checked_subtract(0, a) if unlikely(b == -1) else a // b


@inline
def modulo(a: int, b: int) -> int:
    return 0 if unlikely(b == -1) else a % b


@inline
def shift_left(a: int, count: int) -> int:
    if unlikely(count > 63 or (a << count) >> count != a):
        raise Replay
    return a << count


@inline
def unsigned_shift_right(a: int, count: int) -> int:
    return shift_down(a, count) if count < 64 else 0


def integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise Replay  # the result is a float
    result = 1
    while exponent:
        if exponent & 1:
            result = checked_multiply(result, base)
        exponent >>= 1
        if exponent:
            base = checked_multiply(base, base)
    return result


def round_integer(number: int, digits: int) -> int:
    if digits >= 0:
        return number
    unit = integer_power(10, min(checked_subtract(0, digits), 64))
    units, rest = number // unit, number % unit
    return checked_multiply(
        units + (rest > unit - rest or (rest == unit - rest and units & 1 == 1)), unit
    )


@inline
def is_finite(number: float) -> bool:
    return abs(number) < float("inf")


@inline
def finite(number: float) -> float:
    """A result that is not may be an error in CPython, which goes by the arguments too."""
    if unlikely(not is_finite(number)):
        raise Replay
    return number


@inline
def to_integer(whole: float) -> int:
    if unlikely(not -_TWO_TO_63 <= whole < _TWO_TO_63):
        raise Replay
    return int(whole)


def float_divmod(a: float, b: float) -> tuple[float, float]:
    """The remainder takes the sign of `b`, which is not zero."""
    remainder = finite(libm("fmod", a, finite(b)))
    quotient = (a - remainder) / b
    if remainder == 0:
        remainder = libm("copysign", 0.0, b)
    elif (remainder < 0) != (b < 0):
        remainder, quotient = remainder + b, quotient - 1
    if quotient == 0:
        return libm("copysign", 0.0, a / b), remainder
    floor = libm("floor", quotient)
    return floor + 1 if quotient - floor > 0.5 else floor, remainder


@inline
def add_compensated(total: float, lost: float, term: float) -> tuple[float, float]:
    """One step of the builtin `sum` from Python 3.12: Neumaier's summation."""
    added = total + term
    error = (total - added) + term if abs(total) >= abs(term) else (term - added) + total
    return added, lost + error


@inline
def compensated_total(total: float, lost: float) -> float:
    return total + lost if lost != 0 and is_finite(lost) else total
