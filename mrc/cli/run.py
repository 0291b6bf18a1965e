"""`mrc run`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mrc.cli.options import Call, parameters, size, whole_number
from mrc.library.compiled import compile
from mrc_runtime.errors import UsageError
from mrc_runtime.formats.paths import STANDARD_INPUT, files_of
from mrc_runtime.formats.staging import Destination, whole_file
from mrc_runtime.formats.writers import writing
from mrc_runtime.program.loading import Program
from mrc_runtime.tasks.run import Outcome

_SIDE_FILES = ("skipped", "stats", "report", "trace")


def run(call: Call, loaded: Program | None = None, quiet: bool = False) -> None:
    compiled = compile(loaded or call.program, call.last("target"), **_settings(call))
    given = parameters(call.options.get("param", ()))
    inputs = call.inputs or [STANDARD_INPUT]
    _refuse_overwriting(call, inputs)
    side_paths = {name: call.options[name][-1] for name in _SIDE_FILES if name in call.options}
    for side_path in side_paths.values():
        with Destination(side_path):  # so that a wrong path does not cost the job's work
            pass
    path = call.last("output")
    with writing(1 if path is None or path == "-" else path) as output:
        with _printing_to_stderr():
            outcome = compiled.run_into(output, inputs, given)
        for name, side_path in side_paths.items():
            _write_side_file(name, side_path, outcome, call.program)
    for line in () if quiet else _summary(outcome, call):
        print(line, file=sys.stderr)


def _settings(call: Call) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name in "compile", "encoding", "machine", "design", "checkpoint", "scheduler":
        if (text := call.last(name)) is not None:
            settings[name] = text
    for name in "workers", "skip_bad", "spes", "partitions":
        if (text := call.last(name)) is not None:
            settings[name] = whole_number(name, text)
    if (text := call.last("memory")) is not None:
        settings["memory"] = size(text)
    if "skipped" in call.options and "skip_bad" not in settings:
        raise UsageError("--skipped needs --skip-bad N, which says how many records may be bad")
    features = (name for text in call.options.get("without", ()) for name in text.split(","))
    traced = "report" in call.options or "trace" in call.options
    return settings | {"without": tuple(features), "trace": traced, "progress": os.isatty(2)}


def _refuse_overwriting(call: Call, inputs: list[str]) -> None:
    written = {
        f"--{name}": path
        for name in ("output", *_SIDE_FILES)
        if (path := call.last(name)) not in (None, "-")
        and path
        and (os.path.isfile(path) or not os.path.exists(path))
    }
    for option, path in written.items():
        for other, other_path in written.items():
            if option < other and os.path.realpath(path) == os.path.realpath(other_path):
                raise UsageError(f"{option} and {other} both name {path}")
        if os.path.exists(path):
            read = [call.program, call.last("machine") or "", *inputs]
            if any(_same_file(path, file) for given in read for file in files_of(given)):
                raise UsageError(f"{path} is both read and written ({option}); choose another name")


def _same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.stat(0 if other == STANDARD_INPUT else other))
    except OSError:
        return False


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep standard output for results, whatever the program, a library or a child prints."""
    results, printer = os.dup(1), sys.stdout
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # for good: the program may still print at exit
    try:
        yield
    finally:
        printer.flush()
        os.dup2(results, 1)
        os.close(results)


def _write_side_file(name: str, path: str, outcome: Outcome, program: str) -> None:
    if name == "skipped":
        with whole_file(path) as file:
            for skipped in outcome.skipped:
                file.write(skipped.raw)
    elif name == "stats":
        import json

        with whole_file(path) as file:
            file.write(f"{json.dumps(outcome.stats, indent=2)}\n".encode())
    else:
        from mrc.cli.report import write_report, write_trace

        if name == "report":
            write_report(outcome, path, program)
        else:
            write_trace(outcome, path)


def _summary(outcome: Outcome, call: Call) -> Iterator[str]:
    yield from outcome.notes
    for name, amount in outcome.stats["counters"].items():
        yield f"counter {name if name.isprintable() else repr(name)}: {amount:,}"
    if outcome.skipped:
        from mrc.cli.failures import in_one_line

        count, kept = len(outcome.skipped), call.last("skipped")
        yield f"skipped {count:,} bad record{'s' * (count != 1)}" + (
            f", now in {kept}" if kept else ""
        )
        for skipped in outcome.skipped[:3]:
            yield f"  {in_one_line(skipped.error)}"
