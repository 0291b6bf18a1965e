"""Which job a program's file asks to run."""

import ast
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from mrc_runtime.errors import ProgramError
from mrc_runtime.mrjob import Launched, standing_in
from mrc_runtime.mrjob.api.job import MRJob
from mrc_runtime.mrjob.script import Script

_GUARDS = "__name__ == '__main__'", "'__main__' == __name__"


def launched_by(module: ModuleType, source: str, launches: list[Launched]) -> Script | None:
    if not launches and _classes_in(module):
        with standing_in() as launches:
            _run_as_main(module, source)
    if launches:
        return Script(launches[0].job_class, launches[0].arguments)
    classes = _classes_in(module)
    own = [each for each in classes if each.__module__ == module.__name__]
    leaves = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    if len(leaves) > 1:
        names = " and ".join(each.__name__ for each in leaves)
        raise ProgramError(f"{module.__file__} defines {names}, but calls the run() of none")
    return Script(leaves[0]) if leaves else None


def _classes_in(module: ModuleType) -> list[type[MRJob]]:
    classes = dict.fromkeys(each for each in vars(module).values() if isinstance(each, type))
    return [each for each in classes if issubclass(each, MRJob) and each is not MRJob]


def _run_as_main(module: ModuleType, source: str) -> None:
    """What stands under `if __name__ == "__main__":` may set up what the job needs."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in _GUARDS:
            guarded = ast.Module(statement.body, [])
            exec(compile(guarded, str(module.__file__), "exec", dont_inherit=True), vars(module))


def with_parameters(script: Script, given: Mapping[str, Any], declared: dict[str, Any]) -> Script:
    """Parameters that no `mrc.param` took set the job's options."""
    if options := {name: value for name, value in given.items() if name not in declared}:
        declared |= options
        return script.given([*script.command_line().spelled(options)])
    return script
