"""A digest of everything that compiling a job can depend on: its code and the values it reaches."""

import linecache
import os
import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from hashlib import blake2b
from importlib.util import find_spec
from io import IOBase
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import mrc_runtime
from mrc_runtime.program.job import Job
from mrc_runtime.program.loading import is_library

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...)})
_DEEPEST = 100


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=20).hexdigest()


@cache
def toolchain() -> str:
    """Changes whenever Python or an installed file of mrc does."""
    paths = (
        path for package in ("mrc_runtime", "mrc", "mrc_templates") for path in _files(package)
    )
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]
    return digest(sys.version, mrc_runtime.__version__, stamps)


@cache
def runtime_sources() -> str:
    """Changes with the code that task modules are written against, not with its installation."""
    sources = blake2b(digest_size=10)
    for path in _files("mrc_runtime"):
        with open(path, "rb") as file:
            sources.update(file.read())
    return sources.hexdigest()


def _files(package: str) -> Iterator[str]:
    spec = find_spec(package)
    for top in (spec and spec.submodule_search_locations) or ():
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            yield from (os.path.join(folder, name) for name in sorted(names))


def fingerprint(job: Job) -> str:
    return digest(reached_from(job.functions()), job.emits_per_record, job.input.likely_shapes())


def reached_from(functions: object) -> bytes:
    return _walk(functions).hash.digest()


def reached(job: Job) -> list[Any]:
    """What the job's code can reach that a copy cannot stand for: classes, functions, sentinels."""
    found = (value for _, value in _walk(job.functions()).seen.values())
    return [v for v in found if type(v) is object or isinstance(v, (type, FunctionType, IOBase))]


def _walk(functions: object) -> "_Walk":
    walk = _Walk()
    walk.add(functions, 0)
    while walk.reach_into_modules():
        pass
    return walk


class _Walk:
    def __init__(self) -> None:
        self.hash = blake2b()
        self.seen: dict[int, tuple[int, Any]] = {}  # holds the object, so that its id stays its own
        self.files: set[str] = set()
        self.names: set[str] = set()  # every global or attribute that the code mentions
        self.modules: list[tuple[ModuleType, set[str]]] = []

    def note(self, *parts: object) -> None:
        self.hash.update(repr(parts).encode(errors="backslashreplace"))

    def add(self, value: Any, depth: int) -> None:
        kind = type(value)
        if kind in _ATOMS:
            return self.note(hex(value) if kind is int else value)
        if id(value) in self.seen:
            return self.note("again", self.seen[id(value)][0])
        self.seen[id(value)] = len(self.seen), value
        self.note(kind.__module__, kind.__qualname__)
        if depth > _DEEPEST:
            return self.note(os.urandom(16))  # too deep to describe, so never found in the cache
        for part in self.parts_of(value):
            self.add(part, depth + 1)
        self.note("end")

    def parts_of(self, value: Any) -> Iterator[Any]:
        if isinstance(value, (FunctionType, type)) and is_library(value.__module__):
            yield from (value.__module__, value.__qualname__)
            # A library's decorator may wrap the user's function.
            yield getattr(value, "__wrapped__", None)
        elif isinstance(value, FunctionType):
            yield from self._of_function(value)
        elif isinstance(value, ModuleType):
            if is_library(value.__name__):
                yield from (value.__name__, vars(value).get("__version__"))
            else:
                self.modules.append((value, set()))
        elif isinstance(value, type):
            members = vars(value).items()
            yield value.__qualname__, value.__bases__
            yield {
                name: member for name, member in members if name not in ("__module__", "_abc_impl")
            }
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, re.Pattern):
            yield from (value.pattern, value.flags)
        elif isinstance(value, (staticmethod, classmethod, property)):
            yield value.fget if isinstance(value, property) else value.__func__
        else:
            yield from self._of_data(value)

    def _of_function(self, function: FunctionType) -> Iterator[Any]:
        code = function.__code__
        if code.co_filename not in self.files:
            self.files.add(code.co_filename)
            yield os.path.basename(code.co_filename)
            yield "".join(linecache.getlines(code.co_filename, function.__globals__)).rstrip()
        names = sorted(set(self._names_in(code)))
        self.names.update(names)
        yield from (function.__defaults__, function.__kwdefaults__, vars(function))
        yield {name: function.__globals__[name] for name in names if name in function.__globals__}
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:
                yield "unbound"

    def _names_in(self, code: CodeType) -> Iterator[str]:
        self.note(code.co_firstlineno, code.co_code, code.co_names, code.co_varnames)
        yield from code.co_names
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._names_in(constant)
            else:
                self.add(constant, 0)

    def _of_data(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if isinstance(value, dict):
            yield from self._of_items([*value, *value.values()])
            yield getattr(value, "default_factory", None)
        elif isinstance(value, (list, tuple)):
            yield from self._of_items(value)
        elif isinstance(value, (set, frozenset)):  # whose order changes from process to process
            yield from self._of_items(sorted(value, key=repr))
        elif kind.__module__ == "numpy" and hasattr(value, "dtype"):
            yield str(value.dtype), getattr(value, "shape", None)
            if hasattr(value, "tobytes"):
                yield value.tolist() if value.dtype.hasobject else blake2b(value.tobytes()).digest()
        elif is_library(kind.__module__):
            # The compiler looks no further into these than their name, length and what they wrap.
            yield from (getattr(value, name, None) for name in ("__qualname__", "__name__"))
            yield from (getattr(value, name, None) for name in ("__self__", "__wrapped__"))
            yield len(value) if hasattr(kind, "__len__") else None
            if kind.__module__ in ("operator", "types", "argparse", "struct"):
                yield getattr(value, "__dict__", None) or re.sub(r" at 0x\w+", "", repr(value))
        if not is_library(kind.__module__):
            yield from (kind, object.__getstate__(value))

    def _of_items(self, items: Any) -> Iterator[Any]:
        if {str, float, bool, type(None)}.issuperset(map(type, items)):
            self.note(items)
        else:
            yield from items

    def reach_into_modules(self) -> bool:
        """Add the attributes of the user's modules that any code so far may name."""
        added = False
        for module, done in list(self.modules):
            for name in sorted(self.names & vars(module).keys() - done):
                done.add(name)
                self.add((name, vars(module)[name]), 0)
                added = True
        return added
