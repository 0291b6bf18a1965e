"""Reducers and combiners that need only running totals of their values, or pass them on."""

from typing import Any

import libcst as cst

from mrc.analysis import reasons
from mrc.analysis.effects import effects_of
from mrc.analysis.facts import Accumulator, Fold
from mrc.analysis.folding.loops import RunningTotals
from mrc.analysis.folding.reductions import reductions_in, transposed
from mrc.analysis.folding.terms import NotAFold, Stream, Terms
from mrc.analysis.heap.calls import live_defaults
from mrc.analysis.heap.model import IMMUTABLE, Routine, Site
from mrc.analysis.heap.solved import Heap
from mrc.analysis.one_pass import walks_once
from mrc.analysis.pairs import constant_of, emit_sites, emitted_pair, is_constant
from mrc.diagnostics import Diagnostic
from mrc.frontend import syntax
from mrc.frontend.scopes import Variable
from mrc.frontend.syntax import Expression, Node
from mrc_runtime.program.derived import Adapted


def find_fold(heap: Heap, role: str) -> Fold | Diagnostic:
    root, effects = heap.roots[role], effects_of(heap, role)
    if root is None or effects.writes_state or effects.other:
        return effects.writes_state or effects.other or reasons.NOT_A_FOLD.at(None, role)
    try:
        return _Splitter(heap, role, root).fold()
    except NotAFold as refusal:
        return root.unit.reason(reasons.NOT_A_FOLD, refusal.node, role)


def _arguments(heap: Heap, role: str, root: Routine) -> tuple[Variable, Variable]:
    own = syntax.positional_parameters(root.definition)[len(heap.entries[role].leading) :]
    if len(own) < 2:
        raise NotAFold(root.definition.params)
    return root.unit.names.variables[own[0].name], root.unit.names.variables[own[1].name]


def _body(root: Routine) -> list[Node]:
    body = root.definition.body
    if isinstance(body, Expression):
        return [cst.Return(body)]
    return [statement for statement in syntax.statements(body) if not _is_docstring(statement)]


def _is_docstring(statement: Node) -> bool:
    return isinstance(statement, cst.Expr) and isinstance(statement.value, cst.SimpleString)


class _Splitter:
    def __init__(self, heap: Heap, role: str, root: Routine) -> None:
        self.heap, self.role, self.root, self.unit = heap, role, root, root.unit
        self.variables = root.unit.names.variables
        self.key, self.values = _arguments(heap, role, root)
        self.bound = self._bound_arguments()
        self.terms = Terms(heap, root, self.key, set(self.bound))
        self.terms.streams[self.values] = Stream("value")
        self.starts: dict[Variable, Expression] = {}
        self.results: dict[Variable, str] = {}
        self.spent: set[Variable] = set()  # they belong to a loop that is gone

    def _bound_arguments(self) -> dict[Variable, str]:
        entry, function = self.heap.entries[self.role], self.root.definition
        parameters = {p.name.value: self.variables[p.name] for p in syntax.parameters_of(function)}
        defaults = live_defaults(self.root, entry.path)
        found = {p.name.value: path for p, _, path in defaults if path}
        found |= {name: argument.path for name, argument in zip(parameters, entry.leading)}
        found |= {name: argument.path for name, argument in entry.named.items()}
        extra = [
            variable for variable in parameters.values() if variable not in (self.key, self.values)
        ]
        if not all(
            v.name in found and v.final and v.name not in ("key", "value", "terms", "finish")
            for v in extra
        ):
            raise NotAFold(function.params)
        return {variable: found[variable.name] for variable in extra}

    def fold(self) -> Fold:
        self._check_isolation()
        entry = self.heap.entries[self.role]
        adapted: Any = entry.function if isinstance(entry.original, Adapted) else None
        if adapted and not walks_once(adapted, self.values.name):
            raise NotAFold(self.root.definition.params)
        body = _body(self.root)
        kept = [(new, statement) for statement in body for new in self._statement(statement)]
        if not self.terms.accumulators:  # it only needs to know that the key is there
            self.terms.add(Accumulator("count"), "None")
        lines = [
            cst.SimpleStatementLine([s.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
            if isinstance(s, cst.BaseSmallStatement)
            else s
            for s, _ in kept
        ]
        signature = cst.Parameters(
            [cst.Param(cst.Name(n)) for n in (self.key.name, *self.terms.totals)]
        )
        finish = cst.FunctionDef(cst.Name("finish"), signature, cst.IndentedBlock(lines))  # type: ignore[arg-type]
        prelude = "".join(f"{variable.name} = {path}\n" for variable, path in self.bound.items())
        source = "\n\n".join(filter(None, [prelude, self.terms.function(), syntax.code(finish)]))
        written = self.root.definition.body  # a lambda has no statement of its own
        spans = (
            self.unit.file.span(written if isinstance(written, Expression) else old)
            for _, old in kept
        )
        origins = tuple(span.line for span in spans)
        return Fold(tuple(self.terms.accumulators), source, self._is_bare(body), origins)

    def _check_isolation(self) -> None:
        """The parts run elsewhere and in another order, so they may share nothing that changes."""
        heap, unit = self.heap, self.unit
        given = heap.reach(map(unit.cell, (self.key, self.values))) - IMMUTABLE
        for routine in heap.of_role(self.role).routines:
            for node in routine.unit.values:
                if heap.reads_state(Site(routine.unit, node)):
                    raise NotAFold(node if routine.unit is unit else self.root.definition.params)
        for node in syntax.walk(self.root.definition.body):
            name = node.attr if isinstance(node, cst.Attribute) else node
            private = (
                isinstance(name, cst.Name)
                and name.value.startswith("__")
                and name.value[-2:] != "__"
            )
            reserved = node in unit.names.outer and getattr(node, "value", "") in (
                "super",
                "terms",
                "finish",
            )
            in_place = isinstance(node, cst.AugAssign) and isinstance(node.target, cst.Name)
            self.terms.shares_totals &= not in_place
            changes = (
                node in unit.marks
                and not isinstance(node, cst.AugAssign | cst.Name)
                and (
                    given & unit.marks[node].writes
                    or any(
                        given & heap.of_routine(r).writes.keys()
                        for r in unit.marks[node].routines
                        if r.unit is not unit
                    )
                )
            )
            if private or reserved or changes or isinstance(node, cst.Global | cst.Nonlocal):
                raise NotAFold(node)

    def _statement(self, node: Node) -> list[Node]:
        """What stands for a top-level statement in `finish`."""
        terms, names = self.terms, self.unit.names
        if isinstance(node, cst.For) and (stream := terms.whole_stream(node.iter)):
            loop = RunningTotals(terms, node, stream, self.starts)
            self.spent |= loop.temporaries
            self.results |= loop.results
            self._forget_starts(node)
            return [cst.parse_statement(f"{v.name} = {total}") for v, total in loop.results.items()]
        if isinstance(node, cst.Assign) and len(node.targets) == 1 and self._is_alias(node):
            self._forget_starts(node)
            return []
        found: dict[Node, str] = {}
        reductions_in(terms, node, found)
        for name in syntax.walk(node):
            if self.variables.get(name) in self.spent:
                raise NotAFold(name)
        self._forget_starts(node)
        if isinstance(node, cst.Assign | cst.AnnAssign) and node.value and not found:
            for target in (t.target for t in getattr(node, "targets", [node])):
                parts = zip(
                    syntax.plain_items(target) or [target], syntax.plain_items(node.value) or ()
                )
                pairs = parts if syntax.plain_items(target) else [(target, node.value)]
                shared_list = (
                    len(getattr(node, "targets", ())) > 1
                    and syntax.constant(node.value) is syntax.NOT_CONSTANT
                )
                for name, start in pairs:
                    variable = names.variables.get(name)
                    if variable and not shared_list and not self._is_captured(variable):
                        self.starts[variable] = start
        return [syntax.replaced(node, found)]

    def _is_captured(self, variable: Variable) -> bool:
        functions = (
            n for n in syntax.walk(self.root.definition.body) if isinstance(n, syntax.Definition)
        )
        return any(self.variables.get(n) is variable for f in functions for n in syntax.walk(f))

    def _forget_starts(self, node: Node) -> None:
        for name in syntax.walk(node):
            if variable := self.variables.get(name):
                self.starts.pop(variable, None)

    def _is_alias(self, node: cst.Assign) -> bool:
        """`values = list(values)`, `xs = [f(v) for v in values]` or `xs, ys = zip(*values)`."""
        terms, target = self.terms, node.targets[0].target
        variables = [self.variables.get(name) for name in syntax.plain_items(target) or [target]]
        if not all(v and v is not self.key and not self._is_captured(v) for v in variables):
            return False
        if isinstance(target, cst.Name):
            stream = terms.stream(node.value)
            if stream and not stream.reusable:
                raise NotAFold(node.value)
            streams = [terms.evaluated(stream)] if stream else []
        elif rows := transposed(terms, node.value):
            streams = [Stream(terms.fresh(v.name)) for v in variables if v]
            terms.lines.append(f"{', '.join(stream.item for stream in streams)}, = {rows.item}")
        else:
            return False
        terms.streams |= {v: stream for v, stream in zip(variables, streams) if v}
        return bool(streams)

    def _is_bare(self, body: list[Node]) -> bool:
        terms, last = self.terms, body[-1]
        plain = terms.terms in (["value"], ["None"]) and not terms.lines and self.key.final
        pair = _sole_emit(self.heap, self.root, last)
        if not plain or not pair or self.variables.get(pair[0]) is not self.key:
            return False
        rest = [s for s in body[:-1] if not (isinstance(s, cst.For) and self.results)]
        total = self.variables.get(pair[1])
        if total in self.results:  # `total = 0`, the loop, and the emit
            return len(rest) == 1 and len(body) == 3 and isinstance(body[1], cst.For)
        value = pair[1]
        match rest:
            case [cst.Assign([only], source)] if total and self.variables.get(only.target) is total:
                value, rest = source, []
        name = self.heap.library_name(self.unit, value)
        given = syntax.plain_arguments(value) if isinstance(value, cst.Call) else None
        direct = given is not None and [self.variables.get(a) for a in given] == [self.values]
        return not rest and direct and name in ("sum", "min", "max", "len")


def _sole_emit(heap: Heap, root: Routine, statement: Node) -> tuple[Node, Node] | None:
    node = statement.value if isinstance(statement, cst.Expr | cst.Return) else None
    return (
        emitted_pair(node)
        if node and (isinstance(node, cst.Yield) or heap.is_emit(root.unit, node))
        else None
    )


def is_identity(heap: Heap) -> bool:
    """Whether the reducer emits each value under its key, and does nothing else."""
    if not (root := heap.roots["reducer"]):
        return False
    try:
        key, values = _arguments(heap, "reducer", root)
    except NotAFold:
        return False
    pair, variables = None, root.unit.names.variables
    loop: cst.For | cst.CompFor
    match _body(root):
        case [cst.For(orelse=None) as loop] if len(inner := syntax.statements(loop.body)) == 1:
            pair = _sole_emit(heap, root, inner[0]) if isinstance(inner[0], cst.Expr) else None
        case [
            cst.Return(cst.GeneratorExp() as made)
            | cst.Expr(cst.Yield(cst.From(cst.GeneratorExp() as made)))
        ]:
            loop, items = made.for_in, syntax.plain_items(made.elt) or []
            pair = (
                (items[0], items[1])
                if len(items) == 2 and not loop.ifs and not loop.inner_for_in
                else None
            )
    if (
        not pair
        or variables.get(loop.iter) is not values
        or variables.get(pair[0]) is not key
        or not key.final
    ):
        return False
    if not isinstance(loop.target, cst.Name):
        return False
    return variables.get(pair[1]) is variables.get(loop.target) or (
        syntax.constant(pair[1]) is None and _values_are_none(heap)
    )


def _values_are_none(heap: Heap) -> bool:
    if "combiner" in heap.entries or not is_constant(heap, 1):
        return False
    return all(
        site.pair and constant_of(heap, site.unit, site.pair[1]) is None
        for site in emit_sites(heap, "mapper")
    )
