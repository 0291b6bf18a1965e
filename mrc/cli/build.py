"""`mrc build`."""

import sys
from typing import Annotated

import typer

from mrc.cli.application import declared
from mrc.cli.options import PARAM, TARGET, parameters


def build(
    program: Annotated[str, typer.Argument(metavar="PROGRAM", help="A Python file.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="The build folder.")],
    target: Annotated[str | None, declared(TARGET)] = None,
    param: Annotated[list[str] | None, declared(PARAM)] = None,
    like: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT", help="An input with the types or columns to build for."),
    ] = None,
) -> None:
    """Write a program's task modules to a folder, to read or to run."""
    from mrc.library import building

    files = building.build(program, output, target, parameters(param or ()), like or ())
    print(f"wrote {len(files)} files to {output}: {', '.join(files)}", file=sys.stderr)
