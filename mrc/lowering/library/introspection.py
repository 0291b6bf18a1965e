"""Type tests, which inference has already answered."""

from collections.abc import Callable
from typing import Any

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const, parts_of
from mrc.lowering.dynamic import ClassOf
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function
from mrc.lowering.types import Object, Tuple, Type, Union


def _class_of(value: Value) -> type:
    python: type = value.type.python
    if python is object:
        raise Refusal("M103", f"the class of a {value.type} is asked for")
    return python


@function(isinstance)
def _isinstance(body: Body, value: Value, classes: Value, /) -> Value:
    if isinstance(classes.type, Tuple):
        answers = [_isinstance(body, value, each).type for each in parts_of(classes)]
        return const(any(map(operations.constant_of, answers)))
    if not (isinstance(classes.type, Object) and isinstance(classes.type.value, type)):
        raise Refusal("M102", "`isinstance` is compiled for classes and tuples of classes")
    return const(issubclass(_class_of(value), classes.type.value))


@function(type, raw=True)
def _type(body: Body, value: Value, /) -> Value:
    if isinstance(value.type, Union):
        return Value(ClassOf(value.type), value.code)
    return Value(Object(_class_of(value)))


def question(answer: Callable[[Type], Any]) -> Callable[[Any], Any]:
    """A function for models, which gives a constant that follows from its argument's type."""
    asked = lambda value: None  # noqa: E731
    function(asked, raw=True, lazy=True)(lambda body, value: const(answer(value.type)))
    return asked
