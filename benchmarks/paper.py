"""Reproduce the paper's Table II on the simulated PlayStation 3, and draw its Figures 4 to 13."""

import argparse
import statistics
import time
from pathlib import Path

from paper_workloads import WORKLOADS, Workload, beside, mean_row, row_of
from timing import print_table

from mrc.cli import report_charts as charts
from mrc.cli.report import Table, write_page
from mrc.cli.report_sweep import spe_times, stage_times
from mrc.library.sweep import Sweep

SPES = range(1, 7)
SCALES = 0.25, 0.5
# The paper's numbers for the breakdown on the SPEs. The next is that on the PPE.
FIGURES = {"word_count": 6, "histogram": 8, "distributed_sort": 10, "linear_regression": 12}

Results = dict[str, Sweep]  # by application


def table_two(results: Results) -> Table:
    rows = {each.title: (row_of(results[each.name]), each.published) for each in WORKLOADS}
    rows["geometric mean"] = tuple(map(mean_row, zip(*rows.values())))
    header = "Self, reference", "Self, paper", "Best, reference", "Best, paper", "Gain"
    return Table([(name, *map(beside, *row)) for name, row in rows.items()], ("", *header))


def tuned_table(results: Results, tuned: Results) -> Table:
    rows, gains = [], {1: [], 6: []}
    for each in WORKLOADS:
        runs = results[each.name] | tuned[each.name]
        for spes, own in gains.items():
            own.append(runs["paper"][spes]["seconds"] / runs["tuned"][spes]["seconds"])
        times = (f"{1e3 * run[6]['seconds']:.1f}" for run in runs.values())
        rows.append((each.title, *times, f"{gains[6][-1]:.2f}", f"{gains[1][-1]:.2f}"))
    means = (f"{statistics.geometric_mean(gains[spes]):.2f}" for spes in (6, 1))
    header = "", "Reference, ms", "Paper, ms", "Tuned, ms", "Tuned over paper", "The same on 1 SPE"
    return Table([*rows, ("geometric mean", "", "", "", *means)], header)


def predictions(results: Results, buffering: Sweep) -> Table:
    """What the paper also reports, and nothing was fitted to."""

    def ratio(runs: Sweep, *figures: str) -> str:
        first, second = (
            sum((own[6] | own[6]["stages"])[figure] for figure in figures) for own in runs.values()
        )
        return f"{first / second:.3f}"

    words, pixels = results["word_count"], dict(reversed(results["histogram"].items()))
    sort = "quicksort", "mergesort"
    rows = [
        ("word count: SPE idle time, reference over paper", "3.3", ratio(words, "spe_idle")),
        ("word count: sort time, reference over paper", "2.1", ratio(words, *sort)),
        ("sort: quick-sort, two buffers over one", "below 1", ratio(buffering, "quicksort")),
        ("sort: whole sort, two buffers over one", "above 1", ratio(buffering, *sort)),
        ("histogram: SPE busy time, paper over reference", "above 1", ratio(pixels, "spe_busy")),
    ]
    return Table(rows, ("On 6 SPEs", "Published", "Simulated"))


def sizes_figure(results: Results, folder: Path) -> charts.Bars:
    rows = {}
    for each in WORKLOADS:
        for scale in SCALES:
            run = each.sweep(each.make_input(folder, scale), ["paper"], [6])["paper"][6]
            rows[_sized(each, scale)] = run["stages"]
        rows[_sized(each, 1)] = results[each.name]["paper"][6]["stages"]
    return charts.stacked("Figure 5. The paper's design on 6 SPEs, by the size of the input", rows)


def _sized(workload: Workload, scale: float) -> str:
    return f"{workload.title}, {charts.quantity(workload.size * scale)}"


def figures(results: Results, buffering: Sweep, folder: Path) -> list[object]:
    sort_times = {
        f"{name}, {spes}": {stage: run["stages"][stage] for stage in ("quicksort", "mergesort")}
        for name, runs in buffering.items()
        for spes, run in runs.items()
    }
    drawn: list[object] = [
        charts.stacked("Figure 4. Distributed sort, by quick-sort buffers and SPEs", sort_times),
        sizes_figure(results, folder),
    ]
    for name, number in FIGURES.items():
        title = name.replace("_", " ").capitalize()
        drawn.append(spe_times(f"Figure {number}. {title}: an average SPE", results[name]))
        drawn.append(stage_times(f"Figure {number + 1}. {title}: the stages", results[name]))
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path("data/paper"), help="inputs are made here"
    )
    parser.add_argument("--page", type=Path, help="for the figures; default: paper.html in --data")
    arguments, started = parser.parse_args(), time.perf_counter()
    results, tuned = {}, {}
    for each in WORKLOADS:
        path = each.make_input(arguments.data)
        results[each.name] = each.sweep(path, ["reference", "paper"], SPES)
        tuned[each.name] = each.sweep(path, ["tuned"], [6])
    sort = WORKLOADS[-1]
    halved = sort.sweep(sort.make_input(arguments.data), ["paper"], SPES, without=("large-sort",))
    buffering = {"2 × 64 KB": halved["paper"], "128 KB": results[sort.name]["paper"]}
    tables = {
        "Table II: simulated (published, difference)": table_two(results),
        "Not fitted": predictions(results, buffering),
        "The tuned design on 6 SPEs": tuned_table(results, tuned),
    }
    for title, table in tables.items():
        print(f"\n{title}\n")
        print_table(table.header, table.rows)
    sections = {title: [table] for title, table in tables.items()}
    page = arguments.page or arguments.data / "paper.html"
    drawn = figures(results, buffering, arguments.data)
    write_page(page, "The paper's results, simulated", {**sections, "Figures": drawn})
    print(f"\nThe figures are in {page}. This took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
