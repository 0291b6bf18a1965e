"""Run a program's top level, and find the job that it defines."""

import linecache
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from importlib.util import decode_source
from types import ModuleType
from typing import Any, NamedTuple

from mrc_runtime.errors import MrcError, Place, ProgramError, UsageError, blame
from mrc_runtime.program.job import HOOKS, ROLES, Job
from mrc_runtime.program.parameters import declaring

MODULE_NAME = "__mrc_program__"


class Program(NamedTuple):
    job: Job
    parameters: dict[str, Any]  # by the names given to `mrc.param`
    path: str | None = None  # None where the job was made by the caller's own code
    source: str | None = None


def load(program: str | os.PathLike[str] | ModuleType | Job, **given: Any) -> Program:
    """A program from a path, a module or a `Job`, with `given` as its parameters."""
    if isinstance(program, ModuleType) and given and getattr(program, "__file__", None):
        program = str(program.__file__)  # parameters are read at the top level, so run it again
    if isinstance(program, (Job, ModuleType)):
        with declaring(given):
            return Program(program if isinstance(program, Job) else job_of(program), {})
    path = os.fspath(program)
    try:
        with open(path, "rb") as file:
            source = decode_source(file.read())
    except OSError as error:
        raise UsageError(f"cannot read the program {path}: {error.strerror}") from None
    except (SyntaxError, UnicodeDecodeError) as error:
        raise ProgramError(f"{path} is not Python source text: {error}") from None
    return load_source(source, path, given)


def load_source(source: str, path: str, given: Mapping[str, Any]) -> Program:
    module = ModuleType(MODULE_NAME)
    module.__file__ = path
    # Tracebacks and the analyzer must see the text that ran, whatever happens to the file.
    linecache.cache[path] = (len(source), None, [f"{line}\n" for line in source.split("\n")], path)
    folder = os.path.dirname(os.path.abspath(path))
    if folder not in sys.path:
        sys.path.insert(0, folder)
    sys.modules[MODULE_NAME] = module
    with declaring(given) as declared, redirect_stdout(sys.stderr):
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except MrcError:
            raise
        except Exception as error:
            blame(error, Place("program"))
            raise
    return Program(job_of(module), declared, path, source)


def job_of(module: ModuleType) -> Job:
    names = vars(module)
    if isinstance(names.get("job"), Job):
        job: Job = names["job"]
        return job
    if "mapper" not in names:
        where = names.get("__file__") or module.__name__
        raise ProgramError(
            f"{where} defines no job: it needs `def mapper(key, value)` or `job = mrc.Job(...)`"
        )
    return Job(**{name: names[name] for name in ROLES + HOOKS if name in names})
