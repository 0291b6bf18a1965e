"""Pickles that stay within one run: between its stages, and to and from the workers that it forks.

A forked worker has every object that was there before the fork, at the same address. So those
whose identity matters travel as their address: sentinels, and classes and functions of the job.
"""

import io
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from traceback import FrameSummary, extract_tb
from typing import Any

from mrc_runtime.errors import DataError

loads = pickle.loads

_shared: dict[int, list[Any]] = {}  # by address: the object, once for each `sharing` of it
_named: dict[str, list[Any]] = {}  # likewise, by name
_names: dict[int, str] = {}


@contextmanager
def sharing(objects: Iterable[Any]) -> Iterator[None]:
    """Within the block, these objects come out of a pickle as themselves."""
    held = list(objects)
    for each in held:
        _shared.setdefault(id(each), []).append(each)
    try:
        yield
    finally:
        for each in held:
            _shared[id(each)].pop()
            if not _shared[id(each)]:
                del _shared[id(each)]


@contextmanager
def naming(objects: Mapping[str, Any]) -> Iterator[None]:
    """As `sharing`, for processes that are not forks: each has its own objects of these names."""
    for name, each in objects.items():
        _named.setdefault(name, []).append(each)
        _names[id(each)] = name
    try:
        yield
    finally:
        for name, each in objects.items():
            _named[name].remove(each)
            if each not in _named[name]:
                del _names[id(each)]
            if not _named[name]:
                del _named[name]


def by_name(value: Any) -> Any:
    """What a `reducer_override` gives."""
    return (_called, (_names[id(value)],)) if id(value) in _names else NotImplemented


def _called(name: str) -> Any:
    return _named[name][-1]


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
        return file.getvalue()
    except (pickle.PicklingError, AttributeError, TypeError):
        import cloudpickle  # for classes and functions that were made while the job ran

    def override(self: Any, value: Any) -> Any:
        reduced = _reduced(value)
        if reduced is NotImplemented:
            return cloudpickle.Pickler.reducer_override(self, value)
        return reduced

    file = io.BytesIO()
    try:
        type("Pickler", (cloudpickle.Pickler,), {"reducer_override": override})(file).dump(value)
    except Exception as error:
        raise DataError(f"an emitted key or value cannot be pickled: {error}") from None
    return file.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return _reduced(value)


def _reduced(value: Any) -> Any:
    if id(value) in _names:
        return by_name(value)
    if id(value) in _shared:
        return _at, (id(value),)
    return _reduced_error(value) if isinstance(value, BaseException) else NotImplemented


def _at(address: int) -> Any:
    return _shared[address][0]


def _reduced_error(error: BaseException) -> Any:
    """An exception keeps its class, its text and its frames, whatever its constructor takes."""
    kind = type(error)
    builtin: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    _, arguments, *state = builtin.__reduce__(error)
    members = dict(*state) | vars(error)
    if error.__traceback__ and "mrc_frames" not in members:
        members["mrc_frames"] = [
            FrameSummary(
                *(frame.filename, frame.lineno, frame.name),
                end_lineno=frame.end_lineno,
                colno=frame.colno,
                end_colno=frame.end_colno,
            )
            for frame in extract_tb(error.__traceback__)
        ]
    members = {name: _portable(member) for name, member in members.items() if member is not error}
    return _error, (kind, builtin, tuple(map(_portable, arguments)), members)


def _portable(value: Any) -> Any:
    try:
        loads(dumps(value))
    except Exception:
        return _Shown(str(value), repr(value))
    return value


class _Shown:
    """Stands in an exception for a value that cannot be pickled."""

    def __init__(self, text: str, code: str) -> None:
        self.text, self.code = text, code

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.code


def _error(kind: Any, builtin: Any, arguments: tuple[Any, ...], members: dict[str, Any]) -> Any:
    error = builtin.__new__(kind, *arguments)
    builtin.__init__(error, *arguments)
    for name, member in members.items():
        object.__setattr__(error, name, member)
    return error
