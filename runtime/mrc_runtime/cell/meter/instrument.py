"""Adds a counter to every block of a module."""

from typing import Any

from mrc_runtime.cell.machine.profile import Pipeline
from mrc_runtime.cell.meter import PARTS
from mrc_runtime.cell.meter.costs import block_cycles, bulk_size, byte_cycles
from mrc_runtime.cell.meter.form import canonical_lines, functions_of
from mrc_runtime.cell.meter.table import HEADER, SYMBOL, Row

_UNMETERED = ("settle", "far_get")

# An alias region of their own, beside those of `Unit.tag`, keeps counters out of the code's way.
_TAG = "!tbaa !1000002"
_REGION = """!1000000 = !{!"regions"}
!1000001 = !{!"meter", !1000000, i64 0}
!1000002 = !{!1000001, !1000001, i64 0}"""


def instrument(module: Any, cores: tuple[Pipeline, Pipeline]) -> str:
    """The metered text of an `llvmlite.ir.Module` that exports `settle`."""
    lines = canonical_lines(module)
    rows = [[0, 0, 0, 0]]

    def count(line: int, amount: str, cycles: list[float]) -> int:
        lines[line] = _increment(len(rows), amount) + lines[line]
        rows.append([0, *(round(cost * PARTS) for cost in cycles), 0])
        return len(rows) - 1

    for name, blocks in functions_of(lines).items():
        if name.split(".")[0] in _UNMETERED:
            continue
        row_of, costs = {}, [block_cycles(blocks, core) for core in cores]
        for label, block in blocks.items():
            first = next(each for each in block if each.opcode not in ("phi", "alloca"))
            row_of[label] = count(first.line, "1", [cycles[label] for cycles in costs])
            for instruction in block:
                if size := bulk_size(instruction):
                    count(instruction.line, size, [byte_cycles(core) for core in cores])
        for *_, last in blocks.values():
            if last.opcode == "br" and last.rest.startswith(" i1"):
                then, otherwise = last.operands[-2:]
                rows[row_of[then]][-1] = row_of[otherwise]
    words = [len(rows), *(word for row in rows for word in row)]
    contents = ", ".join(f"i64 {word}" for word in words)
    table = f"@{SYMBOL} = internal global [{len(words)} x i64] [{contents}]"
    kept = [line for line in lines if not line.startswith(f"@{SYMBOL} ")]
    return "\n".join([*kept, table, _REGION])


def _increment(row: int, amount: str) -> str:
    counter = (
        f"ptr getelementptr (i8, ptr @{SYMBOL}, i64 {HEADER + row * Row.SIZE}), align 8, {_TAG}"
    )
    return (
        f"  %meter.old.{row} = load i64, {counter}\n"
        f"  %meter.new.{row} = add i64 %meter.old.{row}, {amount}\n"
        f"  store i64 %meter.new.{row}, {counter}\n"
    )
