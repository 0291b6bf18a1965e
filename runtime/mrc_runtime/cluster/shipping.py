"""A program as workers get it: its functions by value, with the files and variables they name.

So a worker has what a fork would have, and the program's top level runs only once.
"""

import dis
import io
import marshal
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from mrc_runtime.cluster.reach import SharedExtent
from mrc_runtime.formats.storage import Extent
from mrc_runtime.program.loading import is_library
from mrc_runtime.tasks import pickling

FILE_BYTES = 64 << 20  # for all files together; workers must find larger ones themselves
_LONGEST_NAME, _LOOKED_AT = 1024, 64
_OF_IMPORTING = ("__builtins__", "__loader__", "__spec__")
_PROCESS = os.urandom(8).hex()
_Cached: type = type(lru_cache(len))


class Unshippable(Exception):
    """The job holds something that exists only in this process, such as an open file."""


class Shipment(NamedTuple):
    key: str
    pickles: bytes  # the job; then its named objects, its functions and the decimal context
    folder: str  # the working directory
    files: dict[str, bytes]  # by absolute path
    import_folders: list[str]
    environment: dict[str, str]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes all but libraries by value."""

    def __init__(self) -> None:
        super().__init__(file := io.BytesIO())
        self._file, self._registered = file, ExitStack()

    def add(self, value: Any) -> bytes:
        """All pickles so far."""
        with self._registered:
            self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the name of its file
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, Extent) and (shared := SharedExtent.of(value)) is not value:
            return object.__new__, (SharedExtent,), vars(shared)
        if isinstance(value, ModuleType) and _is_own(value.__name__):
            members = {
                name: each for name, each in vars(value).items() if name not in _OF_IMPORTING
            }
            return ModuleType, (value.__name__,), members
        if isinstance(value, _Cached) and _is_own(value.__module__):
            cached: Any = value
            return _cached, (cached.__wrapped__, cached.cache_parameters())
        if isinstance(value, io.TextIOWrapper) and value not in (sys.stdout, sys.stderr):
            raise TypeError(f"cannot pickle the open file {value.name!r}")  # a copy would not move
        if isinstance(value, (type, FunctionType)) and _is_own(name := value.__module__):
            by_value = cloudpickle.list_registry_pickle_by_value()
            if name in sys.modules and name not in by_value:
                cloudpickle.register_pickle_by_value(module := sys.modules[name])
                self._registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return super().reducer_override(value)


def _is_own(module: str | None) -> bool:
    if module not in sys.modules or module == "__main__":
        return module is not None
    file = getattr(sys.modules[module], "__file__", None) or ""
    return bool(file) and not file.endswith(".so") and not is_library(module)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


class _ArgumentPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        named = pickling.by_name(value)
        return super().reducer_override(value) if named is NotImplemented else named


def dumps(arguments: Any) -> bytes:
    """For a task that has the latest shipment."""
    return _ArgumentPickler().add(arguments)


class _JobPickler(_Pickler):
    """Notes what the job mentions on the way."""

    def __init__(self) -> None:
        super().__init__()
        self.named: dict[str, Any] = {}
        self.functions: list[FunctionType] = []
        self.texts: set[str] = set()
        self.names: set[str] = set()
        self.imports: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if type(value) is object or (isinstance(value, type) and _is_own(value.__module__)):
            self.named[f"{_PROCESS} {id(value)}"] = value
        elif isinstance(value, FunctionType) and _is_own(value.__module__):
            self.functions.append(value)
            for code in _codes(value.__code__):
                self._note_code(code, value.__globals__)
            self._note([*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()])
            for cell in value.__closure__ or ():
                with suppress(ValueError):
                    self._note([cell.cell_contents])
        elif not isinstance(value, ModuleType) or _is_own(value.__name__):
            self._note([value, getattr(value, "__dict__", None)])
        return super().reducer_override(value)

    def _note_code(self, code: CodeType, scope: dict[str, Any]) -> None:
        self.names.update(code.co_names)
        self._note([*code.co_consts, *map(scope.get, code.co_names)])
        steps = dis.get_instructions(code)
        self.imports.update(step.argval for step in steps if step.opname == "IMPORT_NAME")

    def _note(self, values: Iterable[Any], depth: int = 2) -> None:
        for value in values:
            if isinstance(value, (str, PurePath)):
                self.texts.add(str(value))
            elif depth and type(value) in (list, tuple, dict) and len(value) <= _LOOKED_AT:
                self._note(value.values() if type(value) is dict else value, depth - 1)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def pack(
    job: object, named: Mapping[str, Any], environment: Mapping[str, str], reads_files: bool
) -> tuple[Shipment, dict[str, Any]]:
    """With the objects that now need a name. `environment` is as it was when the run began."""
    pickler, decimal = _JobPickler(), sys.modules.get("decimal")
    try:
        pickler.add((job, [*named.values()]))
        every = pickler.named | dict(named)
        pickles = pickler.add((every, [*pickler.functions], decimal and decimal.getcontext()))
    except Exception as error:
        raise Unshippable(error) from None
    texts = {text for text in pickler.texts if 0 < len(text) < _LONGEST_NAME and "\0" not in text}
    sources = {function.__globals__.get("__file__") for function in pickler.functions}
    homes = sorted({os.path.dirname(os.path.abspath(file)) for file in sources if file})
    importing = [home for home in homes if any(_holds(home, name) for name in pickler.imports)]
    paths = [path for home in importing for path in _modules_in(Path(home))]
    if reads_files:
        paths += [Path(home, text) for home in (os.getcwd(), *homes) for text in sorted(texts)]
    # Never the whole environment, which may hold secrets.
    asked = texts if pickler.names & {"environ", "getenv"} else set()
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in asked or environment.get(name) != value
    }
    key = os.urandom(12).hex()
    shipment = Shipment(key, pickles, os.getcwd(), _contents(paths), importing, variables)
    return shipment, {name: each for name, each in every.items() if name not in named}


def _holds(folder: str, module: str) -> bool:
    top = os.path.join(folder, module.partition(".")[0])
    return os.path.isfile(f"{top}.py") or os.path.isfile(os.path.join(top, "__init__.py"))


def _modules_in(folder: Path) -> Iterator[Path]:
    yield from sorted(folder.glob("*.py"))
    for package in sorted(folder.glob("*/__init__.py")):
        yield from _modules_in(package.parent)


def _contents(paths: Iterable[Path]) -> dict[str, bytes]:
    files, room = {}, FILE_BYTES
    for path in dict.fromkeys(map(os.path.abspath, paths)):
        with suppress(OSError):
            if os.path.isfile(path) and (size := os.path.getsize(path)) <= room:
                files[path], room = Path(path).read_bytes(), room - size
    return files
