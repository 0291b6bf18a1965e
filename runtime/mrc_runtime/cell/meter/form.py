"""The form on which blocks are counted: what a plain scalar compiler would make of a module."""

import re
from collections import Counter
from typing import Any, NamedTuple

from llvmlite import ir

from mrc_runtime.jit.loader import llvm

# Passes ask a target what is cheap. Asking a PowerPC, whatever the host, keeps the form the same.
_TRIPLE = "powerpc64le-unknown-linux-gnu"
_TIDY = ("sroa", "sccp", "instruction_combine", "simplify_cfg")
_PASSES = (
    *_TIDY,
    "always_inliner",
    "global_dead_code_eliminate",
    *_TIDY,
    "jump_threading",
    "dead_store_elimination",
    "aggressive_dce",
    *_TIDY,
    # Each arm of a branch becomes a block of its own, whose count is that of the edge.
    "break_critical_edges",
    "instruction_namer",
)
_SMALL_FUNCTION = 250  # instructions, before any tidying

NAME = r'(?:[-\w.$]+|"[^"]*")'
_INSTRUCTION = re.compile(rf"  (?:%({NAME}) = )?(?:tail )?(\w+)(.*)")
_LABEL = re.compile(rf"({NAME}):")
_LOCAL = re.compile(rf"%({NAME})")
_WEIGHTED = re.compile(rf"label %({NAME}), label %({NAME}), !prof (!\d+)")
_WEIGHTS = re.compile(r'(!\d+) = !{!"branch_weights", i32 (\d+), i32 (\d+)}')
_GLOBAL = re.compile(rf"@({NAME})\(")


class Instruction(NamedTuple):
    line: int
    result: str | None
    opcode: str
    rest: str
    likely_arm: str | None  # of a branch whose other arm is hardly ever taken

    @property
    def operands(self) -> list[str]:
        """The local values and labels that it names."""
        return _LOCAL.findall(self.rest)

    @property
    def callee(self) -> str:
        found = _GLOBAL.search(self.rest) if self.opcode == "call" else None
        return found[1] if found else ""


Block = list[Instruction]


def canonical_lines(module: Any) -> list[str]:
    """The text of an `llvmlite.ir.Module`, with variables in registers and helpers inlined."""
    _weigh_expected_branches(module)
    _choose_inlining(module)
    llvm().initialize_all_targets()
    machine = llvm().Target.from_triple(_TRIPLE).create_target_machine()
    parsed = llvm().parse_assembly(str(module))
    parsed.data_layout = str(machine.target_data)
    builder = llvm().create_pass_builder(machine, llvm().create_pipeline_tuning_options())
    passes = llvm().create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(parsed, builder)
    return str(parsed).split("\n")


def functions_of(lines: list[str]) -> dict[str, dict[str, Block]]:
    """Each defined function's blocks, by label."""
    functions: dict[str, dict[str, Block]] = {}
    blocks: dict[str, Block] = {}
    block: Block = []
    weights = {found[1]: found.groups()[1:] for found in map(_WEIGHTS.match, lines) if found}
    for number, line in enumerate(lines):
        if line.startswith("define "):
            blocks = functions[_GLOBAL.findall(line)[0]] = {}
        elif label := _LABEL.match(line):
            block = blocks[label[1]] = []
        elif found := _INSTRUCTION.match(line):
            branch, arm = _WEIGHTED.search(line), None
            if branch and branch[3] in weights:
                first, second = map(int, weights[branch[3]])
                arm = (
                    branch[1] if first > 99 * second else branch[2] if second > 99 * first else None
                )
            block.append(Instruction(number, found[1], found[2], found[3], arm))
    return functions


def _weigh_expected_branches(module: Any) -> None:
    """Turn `likely` and `unlikely` into weights, which outlast the passes."""
    for function in module.functions:
        for block in function.blocks:
            match block.terminator:
                case ir.ConditionalBranch(operands=[ir.ICMPInstr(operands=[call, _]), _, _]):
                    if isinstance(call, ir.CallInstr) and call.callee.name == "llvm.expect.i64":
                        expected = call.args[1].constant
                        block.terminator.set_weights([2000, 1] if expected else [1, 2000])


def _choose_inlining(module: Any) -> None:
    bodies = {
        function: [instruction for block in function.blocks for instruction in block.instructions]
        for function in module.functions
    }
    calls = Counter(
        each.callee.name for body in bodies.values() for each in body if each.opname == "call"
    )
    for function, body in bodies.items():
        worthwhile = len(body) <= _SMALL_FUNCTION or calls[function.name] == 1
        if function.linkage == "internal" and worthwhile and "noinline" not in function.attributes:
            function.attributes.add("alwaysinline")
