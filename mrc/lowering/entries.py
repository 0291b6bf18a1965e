"""Lower the functions of one task: pass after pass, until all types have settled."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mrc.lowering import comprehensions, exceptions, library, operations, patterns  # noqa: F401
from mrc.lowering.body import Body
from mrc.lowering.captures import lift
from mrc.lowering.code import Value, bare
from mrc.lowering.emits import emit_returned
from mrc.lowering.lattice import join
from mrc.lowering.module import Inference, Module
from mrc.lowering.mrjob import phases
from mrc.lowering.origin import origin_of
from mrc.lowering.refusal import Dead, Refusal
from mrc.lowering.types import NEVER, NONE, Choice, Const, Type
from mrc_runtime.kernels.forms import Form, tuple_of
from mrc_runtime.program.derived import Adapted
from mrc_runtime.program.keys import rank

_MOST_PASSES = 60

# Writes the body of one of a task's own functions, and gives the value that it returns, if any.
Writer = Callable[[Body], Value | None]


@dataclass(frozen=True)
class Source:
    """Kernel-language source for a template to place."""

    imports: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class Lowering:
    sources: tuple[Source, ...]
    emitted: tuple[Type, Type]
    tables: tuple[Any, ...]  # the captured containers, as `tables_form` has them
    tables_form: Form
    counters: tuple[str, ...]
    emits: bool
    fails_after_emit: bool
    line_types: dict[tuple[str, int], dict[str, Type]]


def lower(
    variants: Sequence[Mapping[str, Writer]], grouped: bool = False, reads_input: bool = False
) -> Lowering:
    """Each variant gives a source, with a function for each signature. All emit the same types."""
    inference = Inference()
    for _ in range(_MOST_PASSES):
        inference.grew.clear()
        pair = _emitted(inference, grouped)
        modules = [Module(inference, pair, grouped, reads_input) for _ in variants]
        try:
            roots = [
                [_write(module, (n, signature), write) for signature, write in variant.items()]
                for n, (module, variant) in enumerate(zip(modules, variants))
            ]
        except Refusal as refusal:  # perhaps only of a type that has grown since
            if not inference.grew or refusal.code == "M106":
                raise
        if not inference.grew:
            break
    else:
        raise Refusal("M106", "the types of this function do not settle")
    sources = (module.source(each) for module, each in zip(modules, roots))
    return Lowering(
        tuple(Source(tuple(imports), text) for imports, text in sources),
        pair,
        tuple(table for table, _ in inference.tables.values()),
        tuple_of(*(type_.form for _, type_ in inference.tables.values())),
        tuple(inference.counters),
        bool(inference.emit_sites),
        any(module.fails_after_emit for module in modules),
        modules[0].line_types,
    )


def _emitted(inference: Inference, grouped: bool) -> tuple[Type, Type]:
    keys, values = ([inference.types[site, n] for site in inference.emit_sites] for n in (0, 1))
    constants = {rank(key.value): key for key in keys if isinstance(key, Const)}
    if grouped and len(constants) > 1 and set(constants.values()) == set(keys):
        key: Type = Choice(tuple(constants[place] for place in sorted(constants)))
    else:
        key = join(*keys)
    value = join(*values)
    return (NONE, NONE) if key == NEVER else (inference.key or key, value)


def _write(module: Module, place: tuple[int, str], write: Writer) -> str:
    body = Body(module, origin_of(_write, is_model=True), place)  # type: ignore[arg-type]
    body.is_entry = True
    with suppress(Dead):
        if result := write(body):
            body.line(f"return {bare(result.code)}")
    return "\n".join(body.rendered(f"def {place[1]}"))


def call_emitting(body: Body, function: Callable[..., Any], *arguments: Value) -> None:
    """Call a mapper or a reducer, for which `yield` is an emit."""
    body.on_return = emit_returned
    call_users(body, function, *arguments)


def call_users(body: Body, function: Callable[..., Any], *arguments: Value) -> Value:
    if isinstance(function, Adapted):
        arguments = tuple(phases.enter(body, function, arguments))
        function = function.func
    return operations.call(body, lift(body, function), *arguments)
