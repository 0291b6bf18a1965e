"""Which variable each name in a function stands for."""

from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from mrc.frontend import syntax
from mrc.frontend.syntax import Comprehension, Definition, Node


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    owner: Node  # the function or comprehension
    bindings: int = 0  # one in a loop counts twice
    shared: bool = False  # code that may run later refers to it
    rebound_inside: bool = False  # and assigns it
    deleted: bool = False

    @property
    def final(self) -> bool:
        return self.bindings == 1 and not self.rebound_inside


@dataclass(slots=True)
class _Scope:
    node: Node
    parent: "_Scope | None"
    bound: dict[str, Variable] = field(default_factory=dict)
    declared: dict[str, type[Node]] = field(default_factory=dict)


class _Use(NamedTuple):
    name: cst.Name
    scope: _Scope
    bindings: int
    deletes: bool


class Names:
    """The variables of one function and all that is nested in it. Other names are outer ones."""

    def __init__(self, function: Definition) -> None:
        self.variables: dict[Node, Variable] = {}
        self.stores: set[Node] = set()  # the names that are assigned or deleted
        self.outer: set[Node] = set()
        self.generators: set[Node] = set()
        self._uses: list[_Use] = []
        self._function(function, None)
        for use in self._uses:
            self._resolve(use)

    def assigned_in(self, *nodes: Node) -> list[Variable]:
        """The variables that `nodes` bind, once for each place that does."""
        below = (found for node in nodes for found in syntax.walk(node))
        return [self.variables[n] for n in below if n in self.stores and n in self.variables]

    def _resolve(self, use: _Use) -> None:
        name, later = use.name.value, False
        scope: _Scope | None = use.scope
        while scope and scope.declared.get(name) is not cst.Global:
            if name in scope.bound and name not in scope.declared:
                self.variables[use.name] = variable = scope.bound[name]
                variable.bindings += use.bindings
                variable.shared |= later
                variable.rebound_inside |= later and use.bindings > 0
                variable.deleted |= use.deletes
                return
            later |= isinstance(scope.node, Definition | cst.GeneratorExp)
            scope = scope.parent
        self.outer.add(use.name)

    def _function(self, function: Definition, parent: _Scope | None) -> None:
        scope = _Scope(function, parent)
        for parameter in syntax.parameters_of(function):
            self._bind(parameter.name, scope, False)
        self._visit(function.body, scope, False)

    def _bind(self, target: Node, scope: _Scope, looping: bool, deletes: bool = False) -> None:
        match target:
            case cst.Name():
                scope.bound.setdefault(target.value, Variable(target.value, scope.node))
                self.stores.add(target)
                self._uses.append(_Use(target, scope, 1 + looping, deletes))
            case cst.Tuple() | cst.List():
                for element in target.elements:
                    self._bind(element.value, scope, looping, deletes)
            case _:
                self._visit(target, scope, looping)

    def _visit(self, node: Node, scope: _Scope, looping: bool) -> None:
        target: Node | None = None
        match node:
            case cst.Name():
                if node.value not in syntax.KEYWORDS:
                    self._uses.append(_Use(node, scope, 0, False))
                return
            case cst.FunctionDef() | cst.Lambda():
                outside: list[Node] = [*syntax.defaults_of(node)]
                if isinstance(node, cst.FunctionDef):
                    outside += node.decorators
                    self._bind(node.name, scope, looping)
                for child in outside:
                    self._visit(child, scope, looping)
                return self._function(node, scope)
            case cst.ListComp() | cst.SetComp() | cst.DictComp() | cst.GeneratorExp():
                return self._comprehension(node, scope, looping)
            case cst.Global() | cst.Nonlocal():
                scope.declared |= {item.name.value: type(node) for item in node.names}
                return
            case cst.Import() | cst.ImportFrom():
                for alias in () if isinstance(node.names, cst.ImportStar) else node.names:
                    self._bind(imported_name(alias), scope, looping)
                return
            case cst.NamedExpr():
                self._visit(node.value, scope, looping)
                return self._walrus(cst.ensure_type(node.target, cst.Name), scope, looping)
            case cst.Del():
                return self._bind(node.target, scope, True, deletes=True)
            case cst.ExceptHandler() | cst.ExceptStarHandler() if node.name:
                self._bind(node.name.name, scope, True, deletes=True)
            case cst.AssignTarget() | cst.AugAssign() | cst.AnnAssign() | cst.For():
                target = node.target
            case cst.AsName() | cst.MatchAs() | cst.MatchStar() | cst.ClassDef():
                target = node.name
            case cst.MatchMapping():
                target = node.rest
            case cst.Yield():
                self.generators.add(scope.node)
        looping |= isinstance(node, syntax.Loop)
        for child in syntax.children(node):
            (self._bind if child is target else self._visit)(child, scope, looping)

    def _comprehension(self, node: Comprehension, scope: _Scope, looping: bool) -> None:
        inner = _Scope(node, scope)
        for clause in syntax.clauses(node):
            first = clause is node.for_in
            self._visit(clause.iter, scope if first else inner, looping or not first)
            self._bind(clause.target, inner, True)
            for condition in clause.ifs:
                self._visit(condition, inner, True)
        for result in syntax.results_of(node):
            self._visit(result, inner, True)

    def _walrus(self, name: cst.Name, scope: _Scope, looping: bool) -> None:
        owner = scope
        while owner.parent and isinstance(owner.node, Comprehension):
            owner = owner.parent
        owner.bound.setdefault(name.value, Variable(name.value, owner.node))
        self.stores.add(name)
        self._uses.append(_Use(name, scope, 1 + looping, False))


def imported_name(alias: cst.ImportAlias) -> cst.Name:
    """The name that one part of an import binds."""
    name: Node = alias.asname.name if alias.asname else alias.name
    while isinstance(name, cst.Attribute):
        name = name.value
    return cst.ensure_type(name, cst.Name)
