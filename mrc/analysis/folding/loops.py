"""Loops that keep running totals or extremes of the values."""

import libcst as cst

from mrc.analysis.facts import Accumulator
from mrc.analysis.folding.terms import NotAFold, Stream, Terms
from mrc.frontend import syntax
from mrc.frontend.scopes import Variable
from mrc.frontend.syntax import Expression, Node


class RunningTotals:
    """`starts` has the initial value of each variable that nothing has used since."""

    def __init__(
        self, terms: Terms, loop: cst.For, stream: Stream, starts: dict[Variable, Expression]
    ) -> None:
        self.terms, self.starts, self.variables = terms, starts, terms.unit.names.variables
        self.results: dict[Variable, str] = {}  # for `finish`, in place of the loop
        self._names: dict[Variable, str] = {}
        self._kinds: dict[Variable, Accumulator] = {}
        self._defaults: list[str] = []
        own = set(terms.unit.names.assigned_in(loop.target))
        assigned = set(terms.unit.names.assigned_in(loop.body))
        self.temporaries = own | assigned - starts.keys()
        if loop.orelse or own & assigned or terms.key in self.temporaries:
            raise NotAFold(loop.iter)
        outer = dict(terms.renamed)
        terms.bind(loop.target, terms.evaluated(stream).item)
        body, _ = self._block(syntax.statements(loop.body), set(), False)
        terms.lines += self._defaults + body
        terms.renamed = outer
        for variable, accumulator in self._kinds.items():
            total = terms.add(accumulator, self._names[variable])
            self.results[variable] = f"[*{total}]" if accumulator.by_component else total

    def _block(
        self, block: list[Node], updated: set[Variable], conditional: bool
    ) -> tuple[list[str], set[Variable]]:
        """The lines of `terms`, and the totals that some path through them has updated."""
        lines: list[str] = []
        for position, node in enumerate(block):
            if (
                update := self._addition(node)
                or self._extreme(node)
                or self._components(node, conditional)
            ):
                variable, accumulator, term, neutral = update
                if variable in updated or self._kinds.get(variable, accumulator) != accumulator:
                    raise NotAFold(node)
                updated = updated | {variable}
                lines += self._term(variable, accumulator, term, neutral, conditional)
            elif isinstance(node, cst.If):
                arms, rest = (
                    [syntax.statements(node.body), syntax.statements(node.orelse)],
                    block[position + 1 :],
                )
                skips = (
                    any(arm and isinstance(arm[-1], cst.Continue) for arm in arms)
                    and not conditional
                )
                if skips:  # what follows belongs to the arm that goes on
                    arms = [
                        a[:-1] if a and isinstance(a[-1], cst.Continue) else a + rest for a in arms
                    ]
                lines.append(f"if {self.terms.source(node.test)}:")
                (then, first), (otherwise, second) = (
                    self._block(arm, updated, True) for arm in arms
                )
                lines += [f"    {line}" for line in then or ["pass"]]
                lines += ["else:", *(f"    {line}" for line in otherwise)] if otherwise else []
                updated = first | second
                if skips:
                    break
            elif isinstance(node, cst.Assign) and len(node.targets) == 1:
                value, target = self.terms.source(node.value), node.targets[0].target
                if not self.temporaries.issuperset(self.terms.unit.names.assigned_in(target)):
                    raise NotAFold(node)
                lines.append(f"{self.terms.target(target, again=True)} = {value}")
            elif not isinstance(node, cst.Pass):
                raise NotAFold(node)
        return lines, updated

    def _term(
        self,
        variable: Variable,
        accumulator: Accumulator,
        term: str,
        neutral: str,
        conditional: bool,
    ) -> list[str]:
        if (
            not conditional
            and accumulator == Accumulator("add")
            and type(accumulator.start) is int
            and term == "1"
        ):
            self._kinds[variable], self._names[variable] = Accumulator("count"), "None"
            return []
        self._kinds[variable] = accumulator
        if not conditional and term == "value":
            self._names[variable] = term
            return []
        if variable not in self._names:
            self._names[variable] = self.terms.fresh(f"{variable.name}_term")
            self._defaults += [f"{self._names[variable]} = {neutral}"] * conditional
        lines = [f"{self._names[variable]} = {term}"]
        if accumulator.by_component and neutral:
            lines += [f"if len({self._names[variable]}) != {neutral}:", "    raise ValueError"]
        return lines

    def _addition(self, node: Node) -> tuple[Variable, Accumulator, str, str] | None:
        match node:
            case cst.AugAssign(target=target, operator=operator, value=amount):
                pass
            case cst.Assign(
                targets=[cst.AssignTarget(target=target)],
                value=cst.BinaryOperation(left=left, operator=operator, right=amount),
            ) if self.variables.get(left) is self.variables.get(target):
                pass
            case _:
                return None
        variable = self.variables.get(target)
        start = _number(self.starts.get(variable)) if variable else None
        if not variable or start is None or syntax.sign(operator) != "+":
            return None
        return variable, Accumulator("add", start), self.terms.source(amount), repr(type(start)())

    def _extreme(self, node: Node) -> tuple[Variable, Accumulator, str, str] | None:
        """Each term is compared with the start, so that a NaN loses as it does in the loop."""
        match node:
            case cst.Assign(targets=[cst.AssignTarget(target=target)], value=cst.Call() as call):
                kind = self.terms.heap.library_name(self.terms.unit, call)
                given = syntax.plain_arguments(call) or []
                if len(given) != 2:
                    return None
                best, candidate = given
            case cst.If(test=cst.Comparison(left=left, comparisons=[link]), orelse=None):
                match syntax.statements(node.body):
                    case [cst.Assign(targets=[cst.AssignTarget(target=target)], value=candidate)]:
                        flipped = self.variables.get(left) is self.variables.get(target)
                        best, compared = (
                            (left, link.comparator) if flipped else (link.comparator, left)
                        )
                        kinds = {"<": ("min", "max"), ">": ("max", "min")}.get(
                            syntax.sign(link.operator)
                        )
                        kind = kinds[flipped] if kinds and compared.deep_equals(candidate) else None
                    case _:
                        return None
            case _:
                return None
        variable = self.variables.get(target)
        if not variable or variable not in self.starts or kind not in ("min", "max"):
            return None
        if self.variables.get(best) is not variable:
            return None
        start, term = (
            self.terms.source(n, as_operand=True) for n in (self.starts[variable], candidate)
        )
        accumulator = Accumulator("min" if kind == "min" else "max")
        return (
            variable,
            accumulator,
            f"{term} if {term} {'<' if kind == 'min' else '>'} {start} else {start}",
            start,
        )

    def _components(
        self, node: Node, conditional: bool
    ) -> tuple[Variable, Accumulator, str, str] | None:
        """`for d in range(N): totals[d] += ...`, or the same with `enumerate`."""
        if not isinstance(node, cst.For) or node.orelse or conditional:
            return None
        terms, variables = self.terms, self.variables
        match syntax.statements(node.body):
            case [
                cst.AugAssign(
                    target=cst.Subscript() as slot, operator=cst.AddAssign(), value=amount
                )
            ]:
                variable, index = variables.get(slot.value), syntax.sole_index(slot)
            case _:
                return None
        name = terms.heap.library_name(terms.unit, node.iter)
        given = syntax.plain_arguments(node.iter) if isinstance(node.iter, cst.Call) else None
        position = (
            node.target if name == "range" else (syntax.plain_items(node.target) or [node.iter])[0]
        )
        if (
            name not in ("range", "enumerate")
            or not given
            or given[1:]
            or variable not in self.starts
        ):
            return None
        if (
            not index
            or not variables.get(index)
            or variables.get(index) is not variables.get(position)
        ):
            return None
        start, size = self._zeros(self.starts[variable])
        if {"len", "tuple", "ValueError"} & terms.unit.function.__globals__.keys():
            return None
        own_length = syntax.code(given[0]) == f"len({variable.name})" and name == "range"
        over = f"range({size})" if own_length else terms.source(node.iter)
        outer = dict(terms.renamed)
        target = terms.target(node.target)
        term = f"tuple({terms.source(amount)} for {target} in {over})"
        terms.renamed = outer
        return (
            variable,
            Accumulator("add", start, by_component=True),
            term,
            "" if over == f"range({size})" else size,
        )

    def _zeros(self, node: Expression) -> tuple[int | float, str]:
        """The item and the length of a list that holds one number throughout."""
        items, size = syntax.plain_items(node) if isinstance(node, cst.List) else None, ""
        match node:
            case cst.BinaryOperation(left=cst.List(elements=[_]) as one, operator=cst.Multiply()):
                items, size = (
                    syntax.plain_items(one),
                    self.terms.source(node.right, as_operand=True),
                )
            case cst.ListComp(
                for_in=cst.CompFor(iter=cst.Call(args=[count]) as call, ifs=[], inner_for_in=None)
            ):
                if (
                    self.terms.heap.library_name(self.terms.unit, call) == "range"
                    and not count.star
                ):
                    items, size = [node.elt], self.terms.source(count.value, as_operand=True)
        start = _number(items[0]) if items else None
        if not items or start is None or len({repr(_number(item)) for item in items}) > 1:
            raise NotAFold(node)
        return start, size or str(len(items))


def _number(node: Node | None) -> int | float | None:
    value = syntax.constant(node)
    usable = (
        isinstance(value, int | float) and not isinstance(value, bool) and repr(value) != "-0.0"
    )
    return value if usable else None  # type: ignore[return-value]
