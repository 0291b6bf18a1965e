"""Lists and dicts that the clone only counts, so that it need not compute what they hold.

A variable starts as hollow. The first kept use that could see its values fills it for good.
"""

from functools import lru_cache

import libcst as cst

from mrc.analysis.slicing.amounts import Line
from mrc.analysis.slicing.copies import need_for
from mrc.analysis.slicing.expressions import ExpressionSlicer
from mrc.frontend import syntax
from mrc.frontend.scopes import Names, Variable
from mrc.frontend.syntax import Expression, Node

_EMPTY_MAPPINGS = ("dict", "collections.Counter", "collections.defaultdict")


@lru_cache(maxsize=1024)
def _sole_source(variable: Variable, names: Names) -> Expression | None:
    if names.assigned_in(variable.owner).count(variable) == 1:
        for node in syntax.walk(variable.owner):
            targets = node.targets if type(node) is cst.Assign else ()
            if [names.variables.get(each.target) for each in targets] == [variable]:
                return cst.ensure_type(node, cst.Assign).value
    return None


class HollowSlicer(ExpressionSlicer):
    def hollow(self, name: Node) -> type | None:
        """`list` or `dict`, if `name` is a variable that holds a hollow one."""
        variable, names = self.unit.names.variables.get(name), self.unit.names
        if not variable or variable.shared or variable in self.copies.filled or self.guarded:
            return None
        if not (source := _sole_source(variable, names)):
            return None
        if isinstance(source, cst.List | cst.ListComp):
            return list
        made = self.heap.library_name(self.unit, source) in _EMPTY_MAPPINGS
        return dict if made or isinstance(source, cst.Dict | cst.DictComp) else None

    def _only_counted(self, node: Node) -> list[Node]:
        if isinstance(node, cst.Comparison) and len(node.comparisons) == 1:
            (link,) = node.comparisons
            if (
                isinstance(link.operator, cst.In | cst.NotIn)
                and self.hollow(link.comparator) is dict
            ):
                return [link.comparator]
        return super()._only_counted(node)

    def _blindly(self, name: Node) -> str:
        self.blind.add(name)
        return self.keep(name)

    def hollow_store(self, node: Node) -> list[Line] | None:
        """What stands for a statement that puts values into a hollow container."""
        target: Node
        match node:
            case cst.Expr(cst.Call(cst.Attribute(name, cst.Name("append")), [cst.Arg() as item])):
                stores = self.hollow(name) is list and not item.star and self.matters(node.value)
                if stores and not self.matters(item.value):
                    return [f"{self._blindly(name)}.append(0)"]
                return None
            case cst.Assign([cst.AssignTarget(target)], value):
                pass
            case cst.AugAssign(target, _, value) if self._only_rebinds(node):
                pass
            case _:
                return None
        if not self.matters(target):
            return None
        if isinstance(target, cst.Subscript) and self.hollow(target.value) is dict:
            index = syntax.sole_index(target)
            if isinstance(index, Expression) and not self.matters(value):
                return [f"{self._blindly(target.value)}[{self.keep(index)}] = 0"]
        if isinstance(value, cst.ListComp | cst.DictComp) and self.hollow(target):
            *keys, held = syntax.results_of(value)
            if not self.matters(held):
                self.need.discard(self.unit.names.variables[target])
                entry = f"{self.keep(keys[0])}: 0" if keys else "0"
                inside = f"{entry} {self.keep(value.for_in).strip()}"
                return [f"{self.keep(target)} = " + (f"{{{inside}}}" if keys else f"[{inside}]")]
        return None

    def _only_rebinds(self, node: Node) -> bool:
        """Whether `+=` changes no needed object in place."""
        marks = self.unit.marks.get(node)
        return not marks or (not marks.routines and self.need.isdisjoint(marks.writes))

    def hollow_target(self, loop: cst.For) -> str | None:
        """Another target for a loop that looks at none of a hollow container's values."""
        name, view = loop.iter, ""
        if isinstance(name, cst.Call) and isinstance(name.func, cst.Attribute) and not name.args:
            view, name = name.func.attr.value, name.func.value
        parts = syntax.plain_items(loop.target) or []
        held: list[Node]
        match self.hollow(name), view:
            case kind, "" | "keys" if kind is dict:
                held, target = [], None
            case kind, "items" if kind is dict and len(parts) == 2:
                held, target = [parts[1]], f"{self.keep(parts[0])}, {self.spare_name()}"
            case kind, "" | "values" if kind:
                held, target = [loop.target], self.spare_name()
            case _:
                return None
        for node in (below for part in held for below in syntax.walk(part)):
            variable = self.unit.names.variables.get(node)
            if isinstance(node, cst.Attribute | cst.Subscript) or (
                variable and need_for(self.unit, variable) in self.need
            ):
                self.copies.grow(self.copies.filled, {self.unit.names.variables[name]})
                return None
        self.blind.add(name)
        return target
