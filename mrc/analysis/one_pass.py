"""Whether a reducer would do the same with values that can be walked only once, as mrjob's."""

import ast
from collections.abc import Iterator
from types import FunctionType

from mrc_runtime.jit.source import definition_of

_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


def walks_once(function: FunctionType, name: str) -> bool:
    """Whether the parameter `name` is used once only, by something that needs no more."""
    node = definition_of(function)
    body = node.body if node and isinstance(node.body, list) else []
    users = [statement for statement in body if any(_uses(statement, name))]
    if not users or len([*_uses(users[0], name)]) != 1:
        return False
    match users[0]:
        case ast.Assign([ast.Name(target)], ast.Call(ast.Name("list" | "tuple" | "sorted"))):
            is_replaced = target == name
        case _:
            is_replaced = False
    return (is_replaced or not users[1:]) and _is_walked(users[0], name)


def _uses(node: ast.AST, name: str) -> Iterator[ast.Name]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return (each for each in names if each.id == name and isinstance(each.ctx, ast.Load))


def _is_walked(node: ast.AST, name: str) -> bool:
    (child,) = (each for each in ast.iter_child_nodes(node) if any(_uses(each, name)))
    if isinstance(node, _COMPREHENSIONS):
        runs_once = child is node.generators[0]
    elif isinstance(node, (ast.For, ast.comprehension)):
        runs_once = child is node.iter
    else:
        runs_once = not isinstance(node, (ast.While, ast.Lambda, ast.FunctionDef))
    if not isinstance(child, ast.Name):
        return runs_once and _is_walked(child, name)
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") not in ("len", "reversed")
    return runs_once and isinstance(node, (ast.For, ast.comprehension, ast.Starred))
