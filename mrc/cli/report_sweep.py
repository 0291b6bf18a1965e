"""A sweep over designs and SPEs, for the terminal and for a page."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from mrc.cli import report_charts as charts
from mrc.cli.report import Table
from mrc.library.sweep import Sweep, speed_ups

_BAR = 36  # characters


def measures(results: Sweep) -> Table:
    header = (
        "Design",
        "Quickest on",
        "Over itself",
        "Over the best",
        f"Gain on {next(iter(results))}",
    )
    rows = [
        (design, _spes(spes), *(f"{ratio:.2f}×" for ratio in ratios))
        for design, (spes, *ratios) in speed_ups(results).items()
    ]
    return Table(rows, header)


def explanation(results: Sweep) -> str:
    run = next(iter(results.values()))[1]
    return (
        f"Times are simulated on {run['machine']}{', and rough' * run['rough']}. A speed-up over "
        "itself is against the same design on one SPE; over the best, against the quickest design "
        "on one SPE. The gain compares the quickest runs."
    )


def print_sweep(results: Sweep) -> None:
    curves = _curves(results, over_best=True)
    top = max(max(curve.values()) for curve in curves.values())
    rows = []
    for design, runs in results.items():
        for spes, run in runs.items():
            ratio = curves[design][spes]
            plot = f"{'#' * round(_BAR * ratio / top)} {ratio:.2f}×"
            rows.append((design * (spes == 1), spes, charts.duration(run["seconds"]), plot))
    print_table(Table(rows, ("Design", "SPEs", "Time", "Speed-up over the best")))
    print_table(measures(results))
    Console(markup=False, highlight=False).print(explanation(results))


def print_table(table: Table) -> None:
    grid = Grid(*table.header, box=box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(*map(str, row))
    Console(markup=False, highlight=False).print(grid)


def sections(results: Sweep) -> dict[str, list[object]]:
    return {
        "Speed-up": [
            measures(results),
            explanation(results),
            charts.speed_ups("Over itself", _curves(results, over_best=False)),
            charts.speed_ups("Over the best", _curves(results, over_best=True)),
        ],
        "Where the time went": [
            spe_times("An average SPE", results),
            stage_times("Stages", results),
        ],
    }


def spe_times(title: str, results: Sweep) -> charts.Bars:
    rows = {
        f"{design}, {_spes(spes)}": {"busy": run["spe_busy"], "idle": run["spe_idle"]}
        for design, runs in results.items()
        for spes, run in runs.items()
    }
    return charts.stacked(title, rows)


def stage_times(title: str, results: Sweep) -> charts.Bars:
    rows = {
        f"{design}, {_spes(spes)}": run["stages"]
        for design, runs in results.items()
        for spes, run in runs.items()
    }
    return charts.stacked(title, rows)


def _curves(results: Sweep, over_best: bool) -> dict[str, dict[int, float]]:
    best = min(runs[1]["seconds"] for runs in results.values())
    return {
        design: {
            spes: (best if over_best else runs[1]["seconds"]) / run["seconds"]
            for spes, run in runs.items()
        }
        for design, runs in results.items()
    }


def _spes(count: int) -> str:
    return f"{count} SPE{'s' * (count > 1)}"
