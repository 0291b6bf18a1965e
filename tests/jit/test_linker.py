"""mrc's own linker, and LLVM's for the platforms and objects that it leaves alone."""

import math
import platform
import sys

import pytest

from mrc_runtime.jit.backend import compile_object
from mrc_runtime.jit.intrinsics import address_of, compare_bytes, libm
from mrc_runtime.jit.language import outline
from mrc_runtime.jit.linker import link
from mrc_runtime.jit.loader import Entry, link_with_llvm
from mrc_runtime.kernels.task import Task

PRIMES = (2, 3, 5, 7, 11)


@outline
def prime(n):
    return PRIMES[n]


def uses_tables_and_libc(n: int):
    same = compare_bytes(address_of(b"abcx"), address_of(b"abcy"), n) == 0
    return int(libm("exp", float(prime(n))) * 1.5) + same


def own(object_file, names):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("mrc links only for x86-64 Linux")
    return link(object_file)


@pytest.mark.parametrize("linker", [own, link_with_llvm])
def test_linked_code_reaches_constants_and_the_c_library(linker):
    addresses, owner = linker(compile_object({"entry": uses_tables_and_libc}), ["entry"])
    entry = Entry(addresses["entry"], 1, owner)
    for n, number in enumerate(PRIMES):
        assert entry(Task.new(), n) == int(math.exp(number) * 1.5) + (n < 4)


def test_another_format_is_left_to_llvm():
    assert link(b"\xcf\xfa\xed\xfe" + bytes(100)) is None
