"""From kernels to an object file for this machine."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from mrc_runtime.jit.loader import host_cpu, llvm
from mrc_runtime.jit.unit import Kernel, Unit

_USUAL_UNROLL = 150  # LLVM's own
_one_at_a_time = threading.Lock()  # LLVM's global context is not safe for threads


def compile_object(
    entries: Mapping[str, Kernel],
    replacements: Mapping[Kernel, Kernel] | None = None,
    instrument: Callable[[Any], Any] | None = None,
    unroll: int = _USUAL_UNROLL,
) -> bytes:
    """`instrument` gets the unoptimised `llvmlite.ir.Module`, which is the same on every host.

    It may change the module, or return IR text to be compiled in its place. A loop of a known
    length is written out in full if that takes at most about `unroll` instructions.
    """
    unit = Unit(replacements)
    for name, function in entries.items():
        unit.export(name, function)
    with _one_at_a_time:
        llvm().set_option("mrc", f"-unroll-threshold={unroll}")
        machine = target_machine()
        text = instrument(unit.module) if instrument else None
        object_file: bytes = machine.emit_object(optimise(text or str(unit.module), machine))
    return object_file


def target_machine() -> Any:
    name, features = host_cpu()
    if "+avx2" in features:  # whose gathers are slower than the loads and shuffles they replace
        features += ",+prefer-no-gather,+prefer-no-scatter"
    target = llvm().Target.from_triple(llvm().get_process_triple())
    return target.create_target_machine(name, features, opt=2, reloc="pic", codemodel="small")


def optimise(text: str, machine: Any) -> Any:
    module = llvm().parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm().create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm().create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module
