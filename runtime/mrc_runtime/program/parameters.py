"""`mrc.param`: values that the caller may set while a program loads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from mrc_runtime.errors import ProgramError, UsageError

T = TypeVar("T", bool, int, float, str)

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_loading: ContextVar[tuple[Mapping[str, Any], dict[str, Any]]] = ContextVar("parameters")


def param(name: str, default: T) -> T:
    """The value given for `name`, in the type of `default`; otherwise `default`."""
    if type(default) not in (bool, int, float, str):
        raise ProgramError(f"parameter {name!r}: the default must be a bool, int, float or str")
    given, declared = _loading.get(({}, {}))
    declared[name] = _convert(name, given[name], type(default)) if name in given else default
    return cast(T, declared[name])


@contextmanager
def declaring(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Hand `given` to the `param` calls inside the block, and collect what they return."""
    declared: dict[str, Any] = {}
    token = _loading.set((given, declared))
    try:
        yield declared
    finally:
        _loading.reset(token)
    for name in sorted(given.keys() - declared.keys()):
        known = f"its parameters are {', '.join(declared)}" if declared else "it has none"
        raise UsageError(f"the program has no parameter {name!r}; {known}")


def _convert(name: str, value: Any, kind: type) -> Any:
    try:
        if isinstance(value, str):
            return _TRUTH[value.lower()] if kind is bool else kind(value)
        if kind is not str and (kind(value) == value or (kind is float and value != value)):
            return kind(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"parameter {name!r} must be of type {kind.__name__}, not {value!r}")
