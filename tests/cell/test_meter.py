"""Compute time is static cost times counted executions."""

import pytest

from mrc_runtime.cell.context import CellTask
from mrc_runtime.cell.machine.profile import load_profile
from mrc_runtime.cell.meter import PARTS
from mrc_runtime.cell.meter.instrument import instrument
from mrc_runtime.cell.meter.table import settle
from mrc_runtime.jit.backend import compile_object
from mrc_runtime.jit.intrinsics import copy_bytes, store
from mrc_runtime.jit.language import Ptr
from mrc_runtime.jit.loader import load
from mrc_runtime.tasks.buffers import Buffer


def square(x: float) -> float:
    return x * x


def iterate(times: int, at: Ptr) -> int:
    x = 0.3
    for _ in range(times):
        x = square(x) + 0.1
    return int(x * 1000)


def branch(size: int, at: Ptr) -> None:
    for n in range(size):
        if at[n]:
            store(at + n, 2, "u1")


def copy(size: int, at: Ptr) -> None:
    copy_bytes(at, at + 16, size)


def metered(machine):
    profile, kernels = load_profile(machine), (iterate, branch, copy, settle)
    cores = profile.spu_pipeline, profile.ppe_pipeline
    code = compile_object({k.__name__: k for k in kernels}, None, lambda ir: instrument(ir, cores))
    entries, task = load(code, [(kernel.__name__, 2) for kernel in kernels]), CellTask.new()

    def cycles(name, number, data=b"", miss=0, on_ppe=False):
        buffer = Buffer.holding(data.ljust(4096, b"\0"))
        entries[name](task, number, buffer.start)
        return entries["settle"](task, on_ppe, miss * PARTS) / PARTS

    return cycles


@pytest.fixture(scope="module")
def cycles():
    return metered("ps3")


def test_a_loop_costs_its_chain_of_latencies(cycles):
    def each_turn(cycles, **core):
        return (cycles("iterate", 2000, **core) - cycles("iterate", 1000, **core)) / 1000

    # A multiply and an add that waits for it, then the loop's comparison and branch.
    assert each_turn(cycles) == 13 + 13 + 3
    assert each_turn(metered("powerxcell8i")) == 9 + 9 + 3
    assert each_turn(cycles, on_ppe=True) == 10 + 10 + 3


def test_a_branch_misses_on_its_rarer_arm(cycles):
    def misses(data):
        return cycles("branch", 100, data, miss=1) - cycles("branch", 100, data)

    leaving_the_loop = 1
    assert misses(b"") == misses(b"\1" * 100) == leaving_the_loop
    assert misses(b"\1" * 30) == misses(b"\1" * 70) == 30 + leaving_the_loop


def test_a_copy_costs_by_its_length(cycles):
    assert cycles("copy", 3200) - cycles("copy", 1600) == 3 * 100
