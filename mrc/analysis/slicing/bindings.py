"""Which reads of a variable can never find it unassigned."""

from functools import lru_cache

import libcst as cst

from mrc.frontend import syntax
from mrc.frontend.scopes import Names, Variable
from mrc.frontend.syntax import Definition, Node


@lru_cache(maxsize=256)
def safe_reads(function: Definition, names: Names) -> set[Node]:
    found: set[Node] = set()

    def targets(*nodes: Node) -> set[Variable]:
        return {variable for variable in names.assigned_in(*nodes) if not variable.deleted}

    def visit(node: Node, bound: set[Variable]) -> None:
        if isinstance(node, cst.BaseSuite):
            for statement in syntax.statements(node):
                visit(statement, bound)
                if isinstance(statement, cst.Assign):
                    bound = bound | targets(*statement.targets)
        elif names.variables.get(node) in bound:
            found.add(node)
        else:
            for child in syntax.children(node):
                in_loop = isinstance(node, cst.For) and child is node.body
                visit(child, bound | targets(node.target) if in_loop else bound)  # type: ignore[attr-defined]

    visit(function.body, targets(*(p.name for p in syntax.parameters_of(function))))
    return found
