"""Loads a compiled object file and calls its entries."""

import ctypes
from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any

from mrc_runtime.jit.language import SIGNALS, Struct

_library_numbers = count()


@cache
def llvm() -> Any:
    import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


def host_cpu() -> tuple[str, str]:
    return llvm().get_host_cpu_name(), llvm().get_host_cpu_features().flatten()


@cache
def host() -> tuple[object, ...]:
    """All that decides whether machine code from another process will do in this one."""
    return llvm().llvm_version_info, llvm().get_process_triple(), *host_cpu()


@cache
def _linker() -> Any:
    return llvm().create_lljit_compiler()


class Entry:
    """A compiled function. A call lets go of the GIL, and raises what the kernel raised."""

    def __init__(self, address: int, arity: int, library: object) -> None:
        words = [ctypes.c_int64] * arity
        self._function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p, *words)(
            address
        )
        self._library = library  # the code is unloaded when this goes

    def __call__(self, context: Struct, *arguments: int) -> int:
        result = ctypes.c_int64()
        if status := self._function(context.address, ctypes.byref(result), *arguments):
            raise SIGNALS[status]
        return result.value


def load(object_file: bytes, entries: Iterable[tuple[str, int]]) -> dict[str, Entry]:
    """`entries` gives each one's name and number of arguments."""
    arities = dict(entries)
    builder = llvm().JITLibraryBuilder().add_object_img(object_file).add_current_process()
    for name in arities:
        builder.export_symbol(name)
    library = builder.link(_linker(), f"tasks{next(_library_numbers)}")
    return {name: Entry(library[name], arity, library) for name, arity in arities.items()}
