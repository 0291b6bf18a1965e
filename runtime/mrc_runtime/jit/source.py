"""Finds the syntax tree of a live function."""

import ast
import linecache
from functools import lru_cache
from types import FunctionType

from mrc_runtime.jit.language import KernelError

Definition = ast.FunctionDef | ast.Lambda


def definition_of(function: FunctionType) -> Definition | None:
    """The `def` or `lambda` that made `function`, if its source can be had and is unambiguous."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = _definitions(source).get((code.co_firstlineno, code.co_name), [])
    if len(found) > 1:  # several lambdas on a line: the innermost that spans all of the code
        spans = [(line, column) for line, _, column, end in code.co_positions() if line and end]
        found = [
            node
            for node in found
            if isinstance(node, ast.Lambda)
            and (node.body.lineno, node.body.col_offset) == min(spans, default=None)
        ]
    return found[0] if len(found) == 1 else None


def body_of(function: FunctionType) -> list[ast.stmt]:
    definition = definition_of(function)
    if definition is None:
        raise KernelError(f"cannot find the source of {function.__qualname__}")
    if isinstance(definition, ast.Lambda):
        return [ast.copy_location(ast.Return(definition.body), definition)]
    return definition.body


@lru_cache(maxsize=128)
def _definitions(source: str) -> dict[tuple[int, str], list[Definition]]:
    found: dict[tuple[int, str], list[Definition]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            first_line = (node.decorator_list[0] if node.decorator_list else node).lineno
            found.setdefault((first_line, node.name), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found
