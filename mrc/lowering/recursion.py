"""A function that calls itself by name. Its types are assumed, and grow until they hold."""

from collections.abc import Mapping

from mrc.lowering.body import Body
from mrc.lowering.code import Value, bare
from mrc.lowering.convert import coerce, of_type
from mrc.lowering.module import ITSELF
from mrc.lowering.origin import Origin
from mrc.lowering.refusal import Refusal
from mrc.lowering.types import NEVER, Type
from mrc_runtime.kernels import values

DEPTH = "_depth"
_DEEPEST = 200  # well short of CPython's limit, so that only a replay can meet it


def is_recursive(origin: Origin) -> bool:
    named = origin.function.__globals__.get(origin.name)
    is_plain = not (origin.is_model or origin.yields)
    return is_plain and origin.name in origin.free and named is origin.function


def learn(body: Body, place: object, type_: Type) -> Type:
    inference = body.module.inference
    if inference.learn(place, type_):
        inference.grew.append(place)
    return inference.types[place]


def widened(body: Body, context: object, given: Mapping[str, Value]) -> dict[str, Value]:
    """The arguments, in the types that hold those of every call."""
    types = {name: learn(body, (context, name), value.type) for name, value in given.items()}
    return {name: of_type(t, coerce(body, given[name], t)) for name, t in types.items()}


def guard(body: Body) -> None:
    """The first lines. The kernel language must see a `return` before a call of itself."""
    body.fail_if(f"{DEPTH} > {_DEEPEST}")
    result = body.module.inference.types.get((body.context, "return"), NEVER)
    blank = "" if result.is_static else f" {body.code(values.blank, result.form)}"
    body.lines.add(f"if {DEPTH} < 0").lines.append(f"return{blank}")


def call_itself(body: Body, origin: Origin, given: Mapping[str, Value]) -> Value:
    if body.origin is not origin or not is_recursive(origin):
        raise Refusal("M102", f"`{origin.name}` is recursive, other than by a direct call")
    passed = [v for v in widened(body, body.context, given).values() if not v.type.is_static]
    call = f"{ITSELF}({', '.join([f'{DEPTH} + 1', *(bare(value.code) for value in passed)])})"
    body.may_fail()
    body.module.writes += 1  # for all that is known
    return body.keep(body.module.inference.types.get((body.context, "return"), NEVER), call)
