"""`mrjob.step`."""

from typing import Any

from mrc_runtime.errors import ProgramError

ROLES = "mapper", "combiner", "reducer"
SHELL_PARTS = tuple(f"{role}_{part}" for role in ROLES for part in ("cmd", "pre_filter"))
PARTS = (
    *(f"{role}{part}" for role in ROLES for part in ("", "_init", "_final")),
    "mapper_raw",
    *SHELL_PARTS,
)
INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"


class MRStep:
    def __init__(self, **parts: Any) -> None:
        for name in sorted(parts.keys() - {*PARTS, "jobconf"}):
            raise TypeError(f"MRStep() takes no argument named {name!r}")
        if not parts.keys() & {*PARTS}:
            raise ValueError("a step needs a mapper, a combiner or a reducer")
        if parts.get("mapper") and parts.get("mapper_raw"):
            raise ValueError("a step cannot have both mapper and mapper_raw")
        self._parts = {name: part for name, part in parts.items() if part}

    def __getitem__(self, name: str) -> Any:
        return self._parts.get(name)

    def has(self, role: str) -> bool:
        return any(name.startswith(role) for name in self._parts)


class _ClusterStep:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise ProgramError(f"a {type(self).__name__} needs Hadoop or Spark; mrc runs MRStep only")


class JarStep(_ClusterStep):
    pass


class SparkStep(_ClusterStep):
    pass


class SparkJarStep(_ClusterStep):
    pass


class SparkScriptStep(_ClusterStep):
    pass


class StepFailedException(Exception):
    pass


MRJobStep = MRStep
