"""Whether a reducer can be given a stand-in for its list of values.

C code may insist on a real list, as `json.dumps` and `heapq.heapify` do. So the stand-in goes only
to a function whose every use of it is known to go through Python's protocols.
"""

import ast
import builtins
import heapq
import math
from collections import Counter, deque
from functools import partial, reduce
from types import FunctionType, MethodType, ModuleType
from typing import Any

from mrc_runtime.jit.source import definition_of
from mrc_runtime.program.calls import emit
from mrc_runtime.program.derived import Adapted, scope_of
from mrc_runtime.program.loading import is_library

_WALKERS: tuple[Any, ...] = (
    *(len, iter, sum, min, max, any, all, enumerate, zip, map, filter, reversed, sorted),
    *(list, tuple, set, frozenset, dict, bool, isinstance, Counter, deque, emit),
    *(math.fsum, math.prod, heapq.nlargest, heapq.nsmallest, reduce),
)
_WALKING_MODULES = ("itertools", "statistics")
_PROTOCOLS = (
    *(ast.For, ast.comprehension, ast.YieldFrom, ast.Starred, ast.Subscript, ast.Attribute),
    *(ast.If, ast.While, ast.UnaryOp, ast.Compare),
)


def only_walks(function: Any, position: int = 1, within: tuple[Any, ...] = ()) -> bool:
    """Whether the argument at `position` reaches nothing that could tell it from a list."""
    if isinstance(function, Adapted):  # which hands on an iterator
        return True
    if isinstance(function, MethodType):
        return only_walks(function.__func__, position + 1, within)
    if isinstance(function, partial):
        return only_walks(function.func, position + len(function.args), within)
    home = getattr(function, "__module__", None)
    if any(function is each for each in _WALKERS) or home in _WALKING_MODULES:
        return True
    if not isinstance(function, FunctionType) or function in within:
        return False
    node = None if within and is_library(home) else definition_of(function)
    if node is None or position >= function.__code__.co_argcount:
        return False
    name = function.__code__.co_varnames[position]
    return all(
        _is_walk(parent, child, function, within)
        for parent in ast.walk(node)
        for child in ast.iter_child_nodes(parent)
        if isinstance(child, ast.Name) and child.id == name and isinstance(child.ctx, ast.Load)
    )


def _is_walk(
    parent: ast.AST, use: ast.Name, function: FunctionType, within: tuple[Any, ...]
) -> bool:
    match parent:
        case ast.Call(ast.Attribute(ast.Constant(), "join")):
            return True
        case ast.Call(callee, arguments) if use in arguments:
            position = arguments.index(use)
            is_placed = ast.Starred not in map(type, arguments[:position])
            return is_placed and only_walks(_named(callee, function), position, (*within, function))
        case ast.IfExp(test):
            return test is use
    return isinstance(parent, _PROTOCOLS)


def _named(node: ast.expr, function: FunctionType) -> Any:
    code = function.__code__
    match node:
        case ast.Name(name) if name not in (*code.co_varnames, *code.co_cellvars):
            return scope_of(function).get(name, vars(builtins).get(name))
        case ast.Attribute(owner, name) if isinstance(home := _named(owner, function), ModuleType):
            return getattr(home, name, None)
    return None
