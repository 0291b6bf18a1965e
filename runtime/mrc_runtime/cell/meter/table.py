"""The table of counts in a metered module, and the kernel that turns it into cycles.

A header of `HEADER` bytes gives the number of rows. Each row is a `Row`.
"""

from typing import Any

from llvmlite import ir

from mrc_runtime.jit.frame import Frame
from mrc_runtime.jit.intrinsics import intrinsic, load_int
from mrc_runtime.jit.language import Ptr, Struct
from mrc_runtime.jit.values import I8, POINTER

SYMBOL = "meter_table"
HEADER = 8


class Row(Struct):
    count: int
    spu: int
    ppe: int
    other_arm: int  # the row of the branch's other arm; of an empty row if there is no branch


@intrinsic(Ptr)
def _table(frame: Frame) -> Any:
    if SYMBOL not in frame.unit.module.globals:
        ir.GlobalVariable(frame.unit.module, I8, SYMBOL).type = POINTER
    return frame.unit.module.globals[SYMBOL]


def settle(on_ppe: int, branch_miss: int) -> int:
    """The cost in `PARTS` of all that has run since the last call.

    A branch is taken to be hinted towards its likelier arm, so it misses on the other.
    """
    rows, size = _table() + HEADER, load_int(_table()) * Row.SIZE
    total = misses = 0
    for at in range(0, size, Row.SIZE):
        row = Row.at(rows + at)
        total += row.count * (row.ppe if on_ppe else row.spu)
        misses += min(row.count, Row.at(rows + row.other_arm * Row.SIZE).count)
    for at in range(0, size, Row.SIZE):
        Row.at(rows + at).count = 0
    return total + misses * branch_miss
