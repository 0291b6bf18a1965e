"""The Typer application: help, mistakes, and every command but a well-formed `mrc run`."""

from collections.abc import Mapping
from importlib import import_module
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from mrc.cli.options import OPTIONS, Call, Option
from mrc_runtime import __version__


def dispatch(arguments: list[str], commands: Mapping[str, str]) -> Call | int:
    """Carry out a command and give its exit status, or hand back the call of `mrc run`."""
    application = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    calls: list[Call] = []
    application.callback()(_mrc)
    application.command("run")(_run_command(calls))
    chosen = [name for name in arguments[:1] if name in commands or name == "run"]
    for name, home in commands.items():
        if name in chosen or not chosen:
            module, function = home.split(":")
            application.command(name)(getattr(import_module(module), function))
    try:
        application(arguments, prog_name="mrc")
    except SystemExit as ending:
        if ending.code or not calls:
            return ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    return calls[0]


def declared(option: Option) -> Any:
    """The option, for a Typer command's annotation."""
    flags = option.flags.split()
    return typer.Option(
        *flags, metavar=option.value, help=option.help, rich_help_panel=option.panel
    )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mrc {__version__}")
        raise typer.Exit


def _mrc(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compile and run MapReduce programs written in plain Python."""


def _run_command(calls: list[Call]) -> Any:
    def run(program: str, inputs: list[str] | None, **options: list[str] | None) -> None:
        """Run a program, or a folder that `mrc build` made."""
        given = {name: values for name, values in options.items() if values}
        calls.append(Call(program, inputs or [], given))

    def parameter(name: str, kind: Any, declaration: Any, default: Any = None) -> Parameter:
        annotation = Annotated[kind, declaration]
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    program = typer.Argument(metavar="PROGRAM", help="A Python file or a build folder.")
    inputs = typer.Argument(metavar="INPUT", help="Files, directories or globs. Default: -")
    parameters = [
        parameter("program", str, program, Parameter.empty),
        parameter("inputs", list[str] | None, inputs),
        *(parameter(option.name, list[str] | None, declared(option)) for option in OPTIONS),
    ]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(run)["__signature__"] = Signature(parameters)
    return run
