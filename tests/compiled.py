"""Compile kernels for a test."""

import inspect

from mrc_runtime.jit.backend import compile_object
from mrc_runtime.jit.loader import load


def entries(*functions):
    """The functions as native entries, in one module. Call each as `entry(context, *ints)`."""
    named = {function.__name__: function for function in functions}
    arities = [(name, len(inspect.signature(f).parameters)) for name, f in named.items()]
    return list(load(compile_object(named), arities).values())
