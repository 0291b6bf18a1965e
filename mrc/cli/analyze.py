"""`mrc analyze` and `mrc explain`."""

import sys
from typing import Annotated

import typer

from mrc.cli.application import declared
from mrc.cli.options import PARAM, parameters
from mrc_runtime.errors import UsageError


def analyze(
    program: Annotated[str, typer.Argument(metavar="PROGRAM", help="A Python file.")],
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT...]", help="To rehearse a pipeline on.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")] = False,
    param: Annotated[list[str] | None, declared(PARAM)] = None,
) -> None:
    """Show how much a program emits, what compiles, and the plan."""
    import json

    from mrc.cli.failures import harmless
    from mrc.library import analysis

    found = analysis.analyze(program, *inputs or (), **parameters(param or ()))
    print(json.dumps(found.to_json(), indent=2) if as_json else harmless(str(found)))


def explain(
    code: Annotated[str, typer.Argument(metavar="CODE", help="A note's code, such as M001.")],
) -> None:
    """Say more about one of the notes of `mrc analyze`."""
    from importlib.resources import files

    pages = {p.name.removesuffix(".md"): p for p in (files("mrc.cli") / "explanations").iterdir()}
    if code.upper() not in pages:
        raise UsageError(f"there is no code {code!r}; the codes are {', '.join(sorted(pages))}")
    text = pages[code.upper()].read_text("utf-8")
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(text))
    else:
        print(text, end="")
