"""What one execution of a block costs on an in-order core with an even and an odd pipe."""

import re
from typing import NamedTuple

from mrc_runtime.cell.machine.profile import Pipeline
from mrc_runtime.cell.meter.form import Block, Instruction

_FREE = {"phi", "alloca", "extractvalue", "insertvalue", "freeze", "unreachable"}
_FREE |= {"trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr"}
_FREE_CALLS = ("llvm.expect", "llvm.lifetime", "llvm.assume", "llvm.prefetch", "llvm.experimental")
_FLOATING = {"fadd", "fsub", "fmul", "fcmp", "sitofp", "uitofp", "fptosi", "fpext", "fptrunc"}
_ROUNDING = ("llvm.floor", "llvm.ceil", "llvm.trunc", "llvm.rint", "llvm.fma")
_BULK = ("llvm.memmove", "llvm.memcpy", "llvm.memset", "memcmp")

_VECTOR = re.compile(r"<(\d+) x i(\d+)>")
_CONSTANT_LAST = re.compile(r"(?:, |i64 )-?\d+$")
_BULK_SIZE = re.compile(r", i64 (?:\w+ )*?([^ ,)]+)(?:, i1 \w+)?\)")


class Cost(NamedTuple):
    latency: float = 0
    even: float = 0  # issue slots for arithmetic
    odd: float = 0  # issue slots for loads, stores, shuffles and branches


def block_cycles(blocks: dict[str, Block], core: Pipeline) -> dict[str, float]:
    """The cost of each block of a function, by label.

    A stretch of code takes its longest chain of dependent instructions, or the slots of the busier
    pipe if that is more. A check that hardly ever fails does not end a stretch, since a compiler
    schedules across it, so the block after one costs only what it adds.
    """
    following = {label: block[-1].likely_arm for label, block in blocks.items()}
    cycles: dict[str, float] = {}
    for first in blocks.keys() - following.values():
        ready: dict[str | None, float] = {}
        chain = even = odd = spent = 0.0
        label: str | None = first
        while label:
            for instruction in blocks[label]:
                cost = _cost(instruction, core)
                inputs = () if instruction.opcode == "phi" else instruction.operands
                start = max((ready.get(name, 0) for name in inputs), default=0)
                ready[instruction.result] = start + cost.latency
                chain = max(chain, start + cost.latency)
                even, odd = even + cost.even, odd + cost.odd
            total = max(chain, even, odd, (even + odd) / core.issue_width)
            cycles[label], spent, label = total - spent, total, following[label]
    return dict.fromkeys(blocks, 0.0) | cycles


def bulk_size(instruction: Instruction) -> str | None:
    """The operand that gives the length of a copy, fill or comparison of bytes."""
    found = _BULK_SIZE.search(instruction.rest) if instruction.callee.startswith(_BULK) else None
    return found[1] if found else None


def byte_cycles(core: Pipeline) -> float:
    """For each byte of such an operation: a load, a shuffle and a store for every register."""
    return 3 / (core.vector_bits / 8)


def _cost(instruction: Instruction, core: Pipeline) -> Cost:
    opcode, rest = instruction.opcode, instruction.rest
    if vector := _VECTOR.search(rest):
        registers = -(-int(vector[1]) * max(int(vector[2]), 8) // core.vector_bits)
        if opcode in ("load", "store", "shufflevector", "insertelement", "bitcast"):
            return Cost(core.load if opcode == "load" else core.shuffle, odd=2 * registers)
        return Cost() if opcode == "phi" else Cost(core.integer, even=registers)
    if opcode in _FREE or (opcode == "getelementptr" and _CONSTANT_LAST.search(rest)):
        return Cost()
    match opcode:
        case "load":
            return Cost(core.load, odd=core.load_slots)
        case "store":
            return Cost(1, even=0, odd=core.store_slots)
        case "br":
            return Cost(1, odd=1) if rest.startswith(" i1") else Cost()
        case "ret" | "switch":
            return Cost(core.shuffle, odd=1)
        case "shl" | "lshr" | "ashr":
            return Cost(core.shift, even=1)
        case "mul":
            return _multiply(core)
        case "sdiv" | "udiv" | "srem" | "urem":
            return _multiply(core) if _CONSTANT_LAST.search(rest) else _serial(core.divide)
        case "fdiv" | "frem":
            return _serial(core.floating_divide)
        case "call":
            return _call(instruction, core)
    return _floating(core) if opcode in _FLOATING else Cost(core.integer, even=1)


def _call(instruction: Instruction, core: Pipeline) -> Cost:
    callee = instruction.callee
    if callee.startswith(_FREE_CALLS):
        return Cost()
    if callee.startswith(_BULK):
        return Cost(core.load, odd=core.load_slots + core.store_slots)
    if callee.startswith(_ROUNDING):
        return _floating(core)
    if callee.startswith("llvm.sqrt"):
        return _serial(core.floating_divide)
    if "mul.with.overflow" in callee:
        return _multiply(core)
    if callee.startswith("llvm."):
        return Cost(2 * core.integer, even=2)
    # A kernel's name ends in its number, and its own blocks are counted. The rest is C's library.
    return _serial(core.shuffle + len(instruction.operands) if "." in callee else core.library_call)


def _multiply(core: Pipeline) -> Cost:
    return Cost(core.multiply, even=core.multiply / 2)


def _floating(core: Pipeline) -> Cost:
    return Cost(core.floating, even=1 + core.floating_stall, odd=core.floating_stall)


def _serial(cycles: float) -> Cost:
    return Cost(cycles, cycles, cycles)
