"""Powers of ten, for converting between binary and decimal."""

from array import array
from functools import cache

from mrc_runtime.jit.language import comptime, inline

LOWEST, HIGHEST = -342, 324
TENS = tuple(10**n for n in range(20))
FLOAT_TENS = tuple(float(10**n) for n in range(23))  # all that a double holds exactly


@comptime
@cache
def _leading_words() -> "array[int]":
    words = array("Q")
    for exponent in range(LOWEST, HIGHEST + 1):
        power = 10**exponent << 128 if exponent >= 0 else (1 << 1400) // 10**-exponent
        words.extend(divmod(power >> power.bit_length() - 128, 1 << 64))
    return words


@inline
def leading_bits(exponent: int) -> tuple[int, int]:
    """The first 128 bits of `10 ** exponent`, rounded down: the high word, then the low one."""
    row = 2 * (exponent - LOWEST)
    return _leading_words()[row], _leading_words()[row + 1]


@inline
def binary_exponent(exponent: int) -> int:
    """`floor(log2(10 ** exponent))`, for the exponents in the table."""
    return exponent * 1741647 >> 19
