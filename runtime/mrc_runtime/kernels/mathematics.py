"""The `math` module's functions, and products that pass beyond 64 bits on the way."""

import platform

from mrc_runtime.jit.intrinsics import (
    below,
    checked_add,
    checked_multiply,
    checked_subtract,
    leading_zeros,
    libm,
    likely,
    multiply_high,
    shift_down,
    unlikely,
    unsigned_divide,
    unsigned_remainder,
)
from mrc_runtime.jit.language import Const, Replay, comptime, inline
from mrc_runtime.kernels.arithmetic import finite, is_finite, modulo

_LOW_HALF = (1 << 32) - 1


@inline
def of_one(name: str, may_overflow: Const[bool], x: float) -> float:
    """A C function, with the errors that `math` reads from its result."""
    result = libm(name, x)
    if unlikely(not is_finite(result)):
        if result != result and x == x:
            raise ValueError
        if is_finite(x):
            if may_overflow:
                raise OverflowError
            raise ValueError
    return result


@comptime
def _pow_is_tight() -> bool:
    """From 2.28, glibc's `pow` errs by under 0.52 of the last place for results of modest size."""
    name, version = platform.libc_ver()
    return name == "glibc" and [int(part) for part in version.split(".")[:2]] >= [2, 28]


@inline
def square(x: float) -> float:
    """`x ** 2`. The product is what `pow` gives, unless the true square is near half way."""
    product = x * x
    if _pow_is_tight():
        is_clear = product + 1.05 * libm("fma", x, x, -product) == product
        if likely(is_clear & (product > 1e-60) & (product < 1e60) | (x == 0)):
            return product
    return finite(libm("pow", x, 2.0))


@inline
def add_square(high: float, low: float, largest: float, x: float) -> tuple[float, float, float]:
    """A sum of squares in twice the precision, and the largest of their roots."""
    product = x * x
    total = high + product
    error = (high - total) + product if high >= product else (product - total) + high
    return total, low + (error + libm("fma", x, x, -product)), max(largest, abs(x))


@inline
def root_of_squares(high: float, low: float, largest: float) -> float:
    """Versions of CPython differ only where the root is all but half way between two floats."""
    if high == 0 and largest == 0:
        return 0.0
    root = libm("sqrt", high)
    correction = (libm("fma", -root, root, high) + low) / (2 * root)
    rounded = root + correction * 1.000001
    if unlikely(not 1e-250 < high < 1e250 or rounded != root + correction * 0.999999):
        raise Replay
    return rounded


@inline
def _magnitude(number: int) -> int:
    return checked_subtract(0, number) if number < 0 else number


def gcd(a: int, b: int) -> int:
    a, b = _magnitude(a), _magnitude(b)
    while b:
        a, b = b, unsigned_remainder(a, b)
    return a


def lcm(a: int, b: int) -> int:
    return _magnitude(checked_multiply(a // gcd(a, b), b)) if a and b else 0


def isqrt(number: int) -> int:
    if number < 0:
        raise ValueError
    root = int(libm("sqrt", float(number)))  # within one of the answer
    root -= below(number, root * root)
    return root + (not below(number, (root + 1) * (root + 1)))


def perm(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    result = int(k <= n)
    for taken in range(k * result):
        result = checked_multiply(result, n - taken)
    return result


def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    result = int(k <= n)
    for taken in range(min(k, n - k)):
        shared = gcd(result, taken + 1)
        result = checked_multiply(result // shared, (n - taken) // ((taken + 1) // shared))
    return result


@inline
def bit_length(number: int) -> int:
    """Of an unsigned number."""
    return 64 - leading_zeros(number)


@inline
def _next_remainder(remainder: int, digit: int, divisor: int) -> int:
    """One step of long division in base 2**32, by a divisor whose top bit is set."""
    top = shift_down(divisor, 32)
    guess, rest = unsigned_divide(remainder, top), unsigned_remainder(remainder, top)
    while rest <= _LOW_HALF and (
        guess > _LOW_HALF or below(rest << 32 | digit, guess * (divisor & _LOW_HALF))
    ):
        guess, rest = guess - 1, rest + top
    return (remainder << 32 | digit) - guess * divisor


@inline
def _wide_product_modulo(a: int, b: int, modulus: int) -> int:
    """The factors are below the modulus, and not negative."""
    shift = leading_zeros(modulus)
    high, low = multiply_high(a << shift, b), (a << shift) * b
    high = _next_remainder(high, shift_down(low, 32), modulus << shift)
    return shift_down(_next_remainder(high, low & _LOW_HALF, modulus << shift), shift)


@inline
def _residue(number: int, modulus: int) -> int:
    return number if below(number, modulus) else number % modulus


@inline
def product_modulo(a: int, b: int, c: int, modulus: int) -> int:
    """`(a * b + c) % modulus`, which is not zero."""
    try:
        return modulo(checked_add(checked_multiply(a, b), c), modulus)
    except Replay:
        if modulus < 0:
            raise
    product = _wide_product_modulo(_residue(a, modulus), _residue(b, modulus), modulus)
    total = product + _residue(c, modulus)
    return total if below(total, modulus) else total - modulus


def power_modulo(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError
    if exponent < 0:
        raise Replay
    result = modulo(1, modulus)
    while exponent:
        if exponent & 1:
            result = product_modulo(result, base, 0, modulus)
        base, exponent = product_modulo(base, base, 0, modulus), exponent >> 1
    return result
