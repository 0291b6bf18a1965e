"""Integer arithmetic. A check is left out only where the operands' ranges prove it idle."""

import operator
from collections.abc import Callable

from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import coerce, const, held
from mrc.lowering.expressions import binary
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import method_of
from mrc.lowering.types import FLOAT, INT, INT_MAX, INT_MIN, UINT_MAX, Bool, Const, Int, general
from mrc_runtime.jit import intrinsics
from mrc_runtime.kernels import arithmetic

_CHECKED = {
    "add": ("+", operator.add, intrinsics.checked_add),
    "sub": ("-", operator.sub, intrinsics.checked_subtract),
    "mul": ("*", operator.mul, intrinsics.checked_multiply),
}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}


def is_integer(value: Value) -> bool:
    return value.type.python in (int, bool)


def bounds(value: Value) -> tuple[int, int]:
    type_ = general(value.type)
    return (type_.low, type_.high) if isinstance(type_, Int) else (0, 1)


def ranged(low: int, high: int) -> Int:
    """The type of a result that a check has kept within 64 signed bits."""
    return Int(min(max(low, INT_MIN), INT_MAX), max(min(high, INT_MAX), INT_MIN))


def integer(body: Body, value: Value) -> Value:
    """An int or bool as a run-time int, signed or not."""
    if isinstance(value.type, Const):
        if not INT_MIN <= value.type.value <= UINT_MAX:
            raise Refusal("M103", "an integer constant needs more than 64 bits")
        return held(body, const(int(value.type.value)))
    return Value(Int(0, 1), f"int({value.code})") if isinstance(value.type, Bool) else value


def signed(body: Body, value: Value) -> Value:
    """An index, a count or an operand, as a signed run-time int."""
    if rule := method_of(value.type, "__index__"):
        value = rule.function(body, value)
    if not is_integer(value):
        raise Refusal("M103", f"a {value.type} stands where an integer is needed")
    value = integer(body, value)
    if bounds(value)[1] <= INT_MAX:
        return value
    return body.keep(ranged(*bounds(value)), coerce(body, value, INT))


def operate(body: Body, name: str, left: Value, right: Value) -> Value:
    if name in _BITWISE and left.type.python is right.type.python is bool:
        return Value(Bool(), f"({held(body, left).code} {_BITWISE[name]} {held(body, right).code})")
    if name == "mod" and isinstance(right.type, Const) and right.type.value == 1 << 64:
        name, right = "and", const(UINT_MAX)
    a, b = integer(body, left), integer(body, right)
    if name in _CHECKED:
        return _checked(body, name, a, b)
    if name in _BITWISE:
        return _bitwise(body, name, a, b)
    if name in ("floordiv", "mod", "truediv"):
        if bounds(b)[0] <= 0 <= bounds(b)[1]:
            body.fail_if(f"{b.code} == 0", ZeroDivisionError)
        if bounds(b) == (0, 0):
            body.fail()
        if name == "truediv":
            return Value(FLOAT, f"({exact_float(body, a)} / {exact_float(body, b)})")
        return _divide(body, name == "mod", a, b)
    if name in ("lshift", "rshift"):
        return _shift(body, name == "lshift", a, signed(body, b))
    if name == "pow":
        return _power(body, signed(body, a), signed(body, b))
    raise Refusal("M103", f"`{name}` of integers is not compiled")


def _corners(
    function: Callable[[int, int], int], a: tuple[int, int], b: tuple[int, int]
) -> tuple[int, int]:
    results = [function(x, y) for x in a for y in b]
    return min(results), max(results)


def _fits(low: int, high: int) -> bool:
    return INT_MIN <= low <= high <= INT_MAX


def _checked(body: Body, name: str, a: Value, b: Value) -> Value:
    symbol, function, kernel = _CHECKED[name]
    a, b = signed(body, a), signed(body, b)
    if name == "add" and "0" in (a.code, b.code):
        return b if a.code == "0" else a
    low, high = _corners(function, bounds(a), bounds(b))
    low = max(low, 0) if name == "mul" and a.code == b.code else low
    if _fits(low, high):
        return Value(Int(low, high), f"({a.code} {symbol} {b.code})")
    return body.call(ranged(low, high), kernel, a, b)


def _bitwise(body: Body, name: str, a: Value, b: Value) -> Value:
    natural = [high for low, high in (bounds(a), bounds(b)) if low >= 0]
    if name == "and" and natural:
        type_ = Int(0, min(natural))
    elif len(natural) == 2:
        type_ = Int(0, (1 << max(natural).bit_length()) - 1)
    else:
        a, b, type_ = signed(body, a), signed(body, b), INT
    return Value(type_, f"({a.code} {_BITWISE[name]} {b.code})")


def _divide(body: Body, remainder: bool, a: Value, b: Value) -> Value:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_low >= 0 and b_low >= 0:
        if remainder:
            code = body.code(intrinsics.unsigned_remainder, a, b)
            return body.keep(Int(0, min(a_high, b_high - 1)), code)
        code = body.code(intrinsics.unsigned_divide, a, b)
        return body.keep(Int(a_low // b_high, a_high // max(b_low, 1)), code)
    a, b = signed(body, a), signed(body, b)
    largest = max(abs(a_low), abs(a_high))
    type_ = (
        ranged(min(b_low + 1, 0), max(b_high - 1, 0)) if remainder else ranged(-largest, largest)
    )
    if b_low > 0 and not remainder:
        type_ = ranged(*_corners(operator.floordiv, bounds(a), bounds(b)))
    if a_low == INT_MIN and b_low <= -1 <= b_high:
        return body.call(type_, arithmetic.modulo if remainder else arithmetic.floor_divide, a, b)
    return body.keep(type_, f"{a.code} {'%' if remainder else '//'} {b.code}")


def _shift(body: Body, left: bool, a: Value, count: Value) -> Value:
    if bounds(count)[0] < 0:
        body.fail_if(f"{count.code} < 0", ValueError)
    counts = (min(max(bounds(count)[0], 0), 64), min(max(bounds(count)[1], 0), 64))
    low, high = _corners(operator.lshift if left else operator.rshift, bounds(a), counts)
    if not left and bounds(a)[1] > INT_MAX:
        return Value(Int(low, high), body.code(arithmetic.unsigned_shift_right, a, count))
    if not left:
        return Value(
            Int(low, high),
            f"({a.code} >> {count.code if counts[1] < 64 else f'min({count.code}, 63)'})",
        )
    if counts[1] < 64 and (_fits(low, high) or 0 <= low <= high <= UINT_MAX):
        return Value(Int(low, high), f"({a.code} << {count.code})")
    return body.call(ranged(low, high), arithmetic.shift_left, signed(body, a), count)


def _power(body: Body, base: Value, exponent: Value) -> Value:
    low, high = bounds(exponent)
    if high < 0:
        return binary(body, "pow", Value(FLOAT, f"float({base.code})"), exponent)
    if low == high and 1 <= low <= 4:
        result = base
        for _ in range(low - 1):
            result = _checked(body, "mul", result, base)
        return result
    return body.call(
        Int(0, INT_MAX) if bounds(base)[0] >= 0 else INT, arithmetic.integer_power, base, exponent
    )


def exact_float(body: Body, value: Value) -> str:
    if max(map(abs, bounds(value))) <= arithmetic.EXACT_IN_FLOAT:
        return f"float({value.code})"
    return body.call(FLOAT, arithmetic.exact_float, signed(body, value)).code


def compare(body: Body, symbol: str, left: Value, right: Value) -> str:
    a, b = integer(body, left), integer(body, right)
    if max(bounds(a)[1], bounds(b)[1]) <= INT_MAX:
        return f"({a.code} {symbol} {b.code})"
    below = f"{body.code(intrinsics.below, b, a)} - {body.code(intrinsics.below, a, b)}"
    if bounds(a)[0] < 0:
        below = f"-1 if {a.code} < 0 else {below}"
    elif bounds(b)[0] < 0:
        below = f"1 if {b.code} < 0 else {below}"
    return f"(({below}) {symbol} 0)"
