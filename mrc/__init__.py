"""mrc compiles MapReduce programs written in plain Python.

The public names load on first use, so that a program which only emits stays quick to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mrc_runtime import __version__ as __version__

if TYPE_CHECKING:
    from mrc_runtime.program.calls import emit as emit

_HOMES = {
    "emit": "mrc_runtime.program.calls",
    "emitIntermediate": "mrc_runtime.program.calls",
    "count": "mrc_runtime.program.calls",
    "input_name": "mrc_runtime.program.calls",
    "Job": "mrc_runtime.program.job",
    "param": "mrc_runtime.program.parameters",
    "Lines": "mrc_runtime.formats.lines",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrc' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value
