"""The function that a pass calls for each element: its jobs, one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.captures import lift
from mrc.lowering.code import Value
from mrc.lowering.emits import emit_returned
from mrc.lowering.entries import Lowering, lower
from mrc.lowering.library.elements import USES, Element, Uses
from mrc_runtime.pipeline.compiler import ArrayRequest, Call


@dataclass(frozen=True)
class LoweredPass:
    lowering: Lowering
    uses: Uses
    may_fail: bool


def lower_pass(calls: Sequence[Call], request: ArrayRequest) -> LoweredPass:
    """`map_element(element)`."""
    uses, failures = Uses(request), [0]

    def write(body: Body) -> None:
        body.on_return = emit_returned
        try:
            for position, call in enumerate(calls):
                with body.apart(position):
                    arguments = {name: lift(body, value) for name, value in call.arguments.items()}
                    element = Value(Element(is_own=True), "element")
                    operations.call_with(body, lift(body, call.function), [element], arguments)
        finally:
            failures[0] = body.module.failures

    token = USES.set(uses)
    try:
        lowering = lower([{"map_element(element)": write}])
    finally:
        USES.reset(token)
    return LoweredPass(lowering, uses, failures[0] > 0)
