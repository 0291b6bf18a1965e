"""Arithmetic, comparison and truth. Integers wrap at 64 bits; `//` and `%` round down."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from mrc_runtime.jit.language import KernelError
from mrc_runtime.jit.values import (
    BOOL,
    F64,
    FLOAT,
    I8,
    I64,
    INT,
    PTR,
    Value,
    convert,
    dynamic,
    integer,
    static,
)

# The function for constants, then the IRBuilder methods for integers and for floats.
_BINARY: dict[type, tuple[Callable[[Any, Any], Any], str, str]] = {
    ast.Add: (operator.add, "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "fmul"),
    ast.Div: (operator.truediv, "", "fdiv"),
    ast.FloorDiv: (operator.floordiv, "", ""),
    ast.Mod: (operator.mod, "", ""),
    ast.Pow: (operator.pow, "", ""),
    ast.LShift: (operator.lshift, "shl", ""),
    ast.RShift: (operator.rshift, "ashr", ""),
    ast.BitAnd: (operator.and_, "and_", ""),
    ast.BitOr: (operator.or_, "or_", ""),
    ast.BitXor: (operator.xor, "xor", ""),
}
_COMPARISONS: dict[type, tuple[Callable[[Any, Any], Any], str]] = {
    ast.Eq: (operator.eq, "=="),
    ast.NotEq: (operator.ne, "!="),
    ast.Lt: (operator.lt, "<"),
    ast.LtE: (operator.le, "<="),
    ast.Gt: (operator.gt, ">"),
    ast.GtE: (operator.ge, ">="),
    ast.Is: (operator.is_, ""),
    ast.IsNot: (operator.is_not, ""),
    ast.In: (lambda item, items: item in items, ""),
    ast.NotIn: (lambda item, items: item not in items, ""),
}


def as_float(builder: Any, value: Value) -> Any:
    value = dynamic(value)
    return value.llvm if value.kind == FLOAT else builder.sitofp(as_int(builder, value), F64)


def as_int(builder: Any, value: Value) -> Any:
    return convert(builder, value, INT).llvm


def offset(builder: Any, address: Any, distance: Any) -> Any:
    return builder.gep(address, [distance], source_etype=I8)


def binary(builder: Any, op: type, left: Value, right: Value) -> Value:
    fold, on_ints, on_floats = _BINARY[op]
    if left.is_static and right.is_static and not (op is ast.Div and right.constant == 0):
        return static(fold(left.constant, right.constant))
    left, right = dynamic(left), dynamic(right)
    if left.kind == PTR and right.kind == PTR and op is ast.Sub:
        return Value(INT, builder.sub(*(builder.ptrtoint(p.llvm, I64) for p in (left, right))))
    if left.kind == PTR and op in (ast.Add, ast.Sub):
        distance = as_int(builder, right)
        distance = distance if op is ast.Add else builder.neg(distance)
        return Value(PTR, offset(builder, left.llvm, distance))
    if on_floats and (FLOAT in (left.kind, right.kind) or op is ast.Div):
        operands = as_float(builder, left), as_float(builder, right)
        return Value(FLOAT, getattr(builder, on_floats)(*operands))
    if left.kind == right.kind == BOOL and op in (ast.BitAnd, ast.BitOr, ast.BitXor):
        return Value(BOOL, getattr(builder, on_ints)(left.llvm, right.llvm))
    a, b = as_int(builder, left), as_int(builder, right)
    if op in (ast.FloorDiv, ast.Mod):
        return Value(INT, _floor_divide(builder, a, b)[op is ast.Mod])
    if not on_ints:
        raise KernelError(f"{op.__name__} is for constants only")
    if op in (ast.LShift, ast.RShift):
        b = builder.and_(b, integer(63))  # as the hardware does, in place of LLVM's poison
    return Value(INT, getattr(builder, on_ints)(a, b))


def _floor_divide(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    if isinstance(b, ir.Constant) and b.constant > 0 and b.constant.bit_count() == 1:
        bits = b.constant.bit_length() - 1
        return builder.ashr(a, integer(bits)), builder.and_(a, integer(b.constant - 1))
    quotient, remainder, zero = builder.sdiv(a, b), builder.srem(a, b), integer(0)
    signs_differ = builder.icmp_signed("<", builder.xor(remainder, b), zero)
    rounded_up = builder.and_(builder.icmp_signed("!=", remainder, zero), signs_differ)
    return (
        builder.sub(quotient, builder.zext(rounded_up, I64)),
        builder.add(remainder, builder.select(rounded_up, b, zero)),
    )


def unary(builder: Any, op: type, value: Value) -> Value:
    if op is ast.Not:
        value = truth(builder, value)
        return (
            static(not value.constant) if value.is_static else Value(BOOL, builder.not_(value.llvm))
        )
    if op is ast.UAdd:
        return value
    if value.is_static:
        return static(-value.constant if op is ast.USub else ~value.constant)
    if value.kind == FLOAT and op is ast.USub:
        return Value(FLOAT, builder.fneg(value.llvm))
    return Value(INT, (builder.neg if op is ast.USub else builder.not_)(as_int(builder, value)))


def compare(builder: Any, op: type, left: Value, right: Value) -> Value:
    fold, symbol = _COMPARISONS[op]
    if left.is_static and right.is_static:
        return static(fold(left.constant, right.constant))
    if op in (ast.Is, ast.IsNot) and (left.is_static or right.is_static):
        return static(op is ast.IsNot)
    if op in (ast.In, ast.NotIn):
        found = dynamic(static(False))
        for item in right.constant:
            found = binary(builder, ast.BitOr, found, compare(builder, ast.Eq, left, static(item)))
        return found if op is ast.In else unary(builder, ast.Not, found)
    left, right = dynamic(left), dynamic(right)
    if left.kind == right.kind == PTR:
        return Value(BOOL, builder.icmp_unsigned(symbol, left.llvm, right.llvm))
    if FLOAT in (left.kind, right.kind):
        method = builder.fcmp_unordered if op is ast.NotEq else builder.fcmp_ordered
        return Value(BOOL, method(symbol, as_float(builder, left), as_float(builder, right)))
    return Value(BOOL, builder.icmp_signed(symbol, as_int(builder, left), as_int(builder, right)))


def truth(builder: Any, value: Value) -> Value:
    if value.is_static:
        return static(bool(value.constant))
    if value.kind == PTR:
        value = Value(INT, builder.ptrtoint(value.llvm, I64))
    return value if value.kind == BOOL else compare(builder, ast.NotEq, value, static(0))
