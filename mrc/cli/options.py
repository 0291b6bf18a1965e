"""The options of `mrc run`, as one table.

Typer reads the table for help and for mistakes. A well-formed call is parsed here without it,
because importing Typer would take as long as the rest of a small run.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mrc_runtime.errors import UsageError
from mrc_runtime.settings import COMPILE_MODES, TARGETS

_UNITS = {unit: 1 << 10 * power for power, unit in enumerate(("", "K", "M", "G", "T"))}


class Option(NamedTuple):
    flags: str  # the first is long, and names the option
    value: str
    help: str
    panel: str = "Options"

    @property
    def name(self) -> str:
        return self.flags.split()[0].removeprefix("--").replace("-", "_")


class Call(NamedTuple):
    program: str
    inputs: list[str]
    options: dict[str, list[str]]  # by name, each with all the values that it was given

    def last(self, name: str) -> str | None:
        return self.options[name][-1] if self.options.get(name) else None


PARAM = Option("--param -p", "NAME=VALUE", "Set a parameter of the program. May be repeated.")
TARGET = Option("--target", "|".join(TARGETS), "Where to run. Default: $MRC_TARGET, or cell.")
OPTIONS = (
    Option("--output -o", "FILE", "Write to a .tsv, .jsonl, .csv, .npy or .parquet file."),
    PARAM,
    TARGET,
    Option("--workers", "N", "Threads or processes. Default: the cores that mrc may use."),
    Option("--memory", "SIZE", "Spill to disk beyond this, such as 512M. Default: half of all."),
    Option("--compile", "|".join(COMPILE_MODES), "auto may interpret a small job."),
    Option("--encoding", "NAME", "The encoding of text inputs. Default: utf-8.", "Input"),
    Option("--skip-bad", "N", "Go past up to N bad records, without their emits.", "Input"),
    Option("--skipped", "FILE", "Write the records that were skipped to this file.", "Input"),
    Option("--stats", "FILE.json", "Write the run's figures.", "Reports"),
    Option("--report", "FILE.html", "Write a report that opens offline.", "Reports"),
    Option("--trace", "FILE.json", "Write a timeline for Perfetto.", "Reports"),
    Option("--scheduler", "ADDRESS", "Default: $MRC_SCHEDULER, or a local cluster.", "Dask"),
    Option("--machine", "NAME|FILE.toml", "The machine to simulate. Default: ps3.", "The Cell"),
    Option("--spes", "N", "How many of the machine's SPEs to use. Default: all.", "The Cell"),
    Option("--design", "paper|reference|tuned", "The runtime. Default: paper.", "The Cell"),
    Option("--partitions", "N", "How many partitions to sort the pairs in.", "The Cell"),
    Option("--without", "FEATURE", "Switch off a feature of a pipeline or a Cell design."),
    Option("--checkpoint", "DIR", "Save a pipeline's progress here, and resume from it."),
)


def parse_plain(arguments: Sequence[str]) -> Call | None:
    """The call, or None if it asks for help, is wrong, or is spelled in some rarer way."""
    names = {flag: option.name for option in OPTIONS for flag in option.flags.split()}
    paths: list[str] = []
    options: dict[str, list[str]] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "-" or not argument.startswith("-"):
            paths.append(argument)
            continue
        flag, joined, rest = argument.partition("=") if argument[1] == "-" else (argument, "", "")
        value = rest if joined else next(remaining, None)
        if flag not in names or value is None:
            return None
        options.setdefault(names[flag], []).append(value)
    return Call(paths[0], paths[1:], options) if paths else None


def parameters(assignments: Sequence[str]) -> dict[str, str]:
    for assignment in assignments:
        if "=" not in assignment:
            raise UsageError(f"-p takes NAME=VALUE, not {assignment!r}")
    return dict(assignment.split("=", 1) for assignment in assignments)


def whole_number(name: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise UsageError(f"--{name.replace('_', '-')} takes a whole number, not {text!r}") from None


def size(text: str) -> int:
    """Bytes, from a spelling such as 512M, 1.5GB or 64KiB. All units are powers of 1024."""
    spelling = text.strip().upper().removesuffix("B").removesuffix("I")
    number = spelling.rstrip("KMGT")
    try:
        return int(float(number) * _UNITS[spelling[len(number) :]])
    except (KeyError, OverflowError, ValueError):
        raise UsageError(f"--memory takes a size such as 512M or 2G, not {text!r}") from None
