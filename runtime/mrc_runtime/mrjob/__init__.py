"""mrjob programs: an `MRJob` becomes a pipeline of ordinary jobs. `api` is what it imports."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrc_runtime.mrjob.script import Script

API = f"{__name__}.api"


class _StandIn:
    """Finds and loads `mrjob`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "mrjob" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        api = sys.modules["mrjob"] = import_module(API)
        sys.modules.update({f"mrjob.{name}": getattr(api, name) for name in api.__all__})


class Launched(BaseException):
    """The program has asked for its job to run, which ends its loading."""

    def __init__(self, job_class: Any, arguments: Sequence[str] = ()) -> None:
        self.job_class, self.arguments = job_class, tuple(arguments)


@contextmanager
def standing_in() -> Iterator[list[Launched]]:
    """Inside, `import mrjob` gives `api`, whether mrjob is installed or not."""
    launches: list[Launched] = []
    imported = [name for name in sys.modules if name.partition(".")[0] == "mrjob"]
    set_aside = {name: sys.modules.pop(name) for name in imported}
    sys.meta_path.insert(0, finder := _StandIn())
    try:
        yield launches
    except Launched as launch:
        launches.append(launch)
    finally:
        sys.meta_path.remove(finder)
        sys.modules.update(set_aside)


def script_in(
    module: ModuleType,
    source: str,
    launches: list[Launched],
    given: Mapping[str, Any],
    declared: dict[str, Any],
) -> "Script | None":
    """The job of a program whose top level has run, if it is one for mrjob."""
    if "mrjob" not in sys.modules:
        return None
    from mrc_runtime.mrjob.finding import launched_by, with_parameters

    script = launched_by(module, source, launches)
    return script and with_parameters(script, given, declared)
