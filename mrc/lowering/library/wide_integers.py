"""Expressions that pass beyond 64 bits, though their results do not: hashes and generators."""

import ast

from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const
from mrc.lowering.expressions import SHORTCUTS
from mrc.lowering.library.integers import bounds, integer, ranged, signed
from mrc.lowering.refusal import Dead, Refusal
from mrc.lowering.types import INT_MAX, UINT_MAX, Const, Int
from mrc.lowering.walk import evaluate
from mrc_runtime.kernels import mathematics

_WRAPS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.BitXor: "^",
    ast.BitOr: "|",
    ast.BitAnd: "&",
}


def _reduced(body: Body, node: ast.BinOp) -> Value | None:
    if not isinstance(node.op, (ast.BitAnd, ast.Mod)) or not isinstance(node.left, ast.BinOp):
        return None
    for attempt in (_masked, _product_modulo):
        roll_back = body.checkpoint()
        try:
            if value := attempt(body, node):
                return value
        except (Refusal, Dead):
            pass
        roll_back()
    return None


SHORTCUTS.append(_reduced)


def _operand(body: Body, node: ast.expr) -> Value:
    value = evaluate(body, node)
    if value.type.python is not int:
        raise Refusal("M103", "not an integer")
    return value


def _masked(body: Body, node: ast.BinOp) -> Value | None:
    """`(a * b + c) & MASK` and `... % 2**n` need only low bits, so they may wrap."""
    low_bits, divisor = _low_bits(body, node.left), _operand(body, node.right).type
    if not isinstance(divisor, Const):
        return None
    mask = divisor.value - isinstance(node.op, ast.Mod)
    if 0 <= mask <= UINT_MAX and (isinstance(node.op, ast.BitAnd) or mask & mask + 1 == 0):
        return Value(Int(0, mask), f"({low_bits} & {mask})")
    return None


def _low_bits(body: Body, node: ast.expr) -> str:
    match node:
        case ast.BinOp(left, op, right) if type(op) in _WRAPS:
            return f"({_low_bits(body, left)} {_WRAPS[type(op)]} {_low_bits(body, right)})"
        case ast.BinOp(left, ast.LShift(), ast.Constant(int(count))) if 0 <= count < 64:
            return f"({_low_bits(body, left)} << {count})"
    return integer(body, _operand(body, node)).code


def _product_modulo(body: Body, node: ast.BinOp) -> Value | None:
    """`a * b % m`, with perhaps a term added before or after the product."""
    match node:
        case ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Mod()):
            terms = [_operand(body, a), _operand(body, b), const(0)]
        case ast.BinOp(ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Add(), c), ast.Mod()):
            terms = [_operand(body, each) for each in (a, b, c)]
        case ast.BinOp(ast.BinOp(c, ast.Add(), ast.BinOp(a, ast.Mult(), b)), ast.Mod()):
            added, *factors = (_operand(body, each) for each in (c, a, b))
            terms = [*factors, added]
        case _:
            return None
    modulus = signed(body, _operand(body, node.right))
    x, y, z = (max(map(abs, bounds(term))) for term in terms)
    if x * y + z <= INT_MAX:
        return None
    low, high = bounds(modulus)
    if low <= 0 <= high:
        body.fail_if(f"{modulus.code} == 0", ZeroDivisionError)
    passed = [signed(body, term) for term in terms]
    type_ = ranged(min(low + 1, 0), max(high - 1, 0))
    return body.call(type_, mathematics.product_modulo, *passed, modulus)
