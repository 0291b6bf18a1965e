"""`mrc compare`: one job on the simulated Cell, over designs and numbers of SPEs."""

from pathlib import Path
from typing import Annotated

import typer

from mrc.cli.options import PARAM, parameters, whole_number
from mrc_runtime.errors import UsageError
from mrc_runtime.formats.staging import Destination


def compare(
    program: Annotated[str, typer.Argument(help="A program, or a build folder.")],
    inputs: Annotated[list[str], typer.Argument(help="Its input files.")],
    designs: Annotated[
        str, typer.Option(metavar="A,B", help="The designs. Gains are over the first.")
    ] = "reference,paper,tuned",
    spes: Annotated[
        str | None, typer.Option(metavar="N,M", help="The numbers of SPEs. One is always run.")
    ] = None,
    machine: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="The machine.")] = "ps3",
    partitions: Annotated[int | None, typer.Option(help="For the reference design.")] = None,
    param: Annotated[
        list[str] | None, typer.Option(*PARAM.flags.split(), metavar=PARAM.value, help=PARAM.help)
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of text inputs.")] = "utf-8",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also draw the figures on a page.")
    ] = None,
) -> None:
    """Compare the Cell's designs on one job, by the paper's three measures of speed-up."""
    from mrc.cli import report_sweep
    from mrc.cli.report import write_page
    from mrc.library.sweep import sweep
    from mrc_runtime.settings import Settings

    for path in inputs:
        if path == "-" or (
            Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir())
        ):
            raise UsageError(f"compare reads its input once for each run, so {path} must be a file")
    if report:
        read = [Path(path) for path in (program, machine, *inputs)]
        if report.exists() and any(path.exists() and path.samefile(report) for path in read):
            raise UsageError(f"{report} is both read and written (--report); choose another name")
        with Destination(str(report)):  # a wrong path should not cost the sweep
            pass
    counts = [whole_number("spes", text) for text in spes.split(",")] if spes else None
    settings = Settings(machine=machine, partitions=partitions, encoding=encoding)
    results = sweep(program, inputs, parameters(param or ()), settings, designs.split(","), counts)
    report_sweep.print_sweep(results)
    if report:
        write_page(report, f"mrc compare {program}", report_sweep.sections(results))
