"""Comprehensions, as the generator functions that they are."""

import ast
from functools import lru_cache

from mrc.lowering import operations, variables
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import syntax
from mrc.lowering.walk import evaluate

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_COLLECTORS = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}


@syntax(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
def _comprehension(body: Body, node: Comprehension) -> Value:
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
        raise Refusal("M101", ":= inside a comprehension is not compiled")
    items = operations.iterate(body, evaluate(body, node.generators[0].iter))
    function = variables.close(body, body.origin.nested(_as_function(node)))
    generator = operations.call(body, function, items)
    collector = _COLLECTORS.get(type(node))
    return operations.builtin(body, collector, generator) if collector else generator


@lru_cache(maxsize=4096)  # a node must be the same object on every pass
def _as_function(node: Comprehension) -> ast.FunctionDef:
    made = (
        ast.Tuple([node.key, node.value], ast.Load())
        if isinstance(node, ast.DictComp)
        else node.elt
    )
    statement: ast.stmt = ast.Expr(ast.Yield(made))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            statement = ast.If(condition, [statement], [])
        items = ast.Name("items__", ast.Load()) if clause is node.generators[0] else clause.iter
        statement = ast.For(clause.target, items, [statement], [])
    function = ast.parse("def comprehension(items__): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = [statement]
    return ast.fix_missing_locations(ast.copy_location(function, node))
