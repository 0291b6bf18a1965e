"""A run, written up as one offline page or as a trace for Perfetto."""

import json
import linecache
import os
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from jinja2 import Environment, PackageLoader

from mrc.cli import report_charts as charts
from mrc.cli.report_charts import duration, quantity
from mrc_runtime import __version__
from mrc_runtime.formats.staging import whole_file
from mrc_runtime.timeline import Slice, Timeline

Path = str | os.PathLike[str]


class Run(Protocol):
    @property
    def stats(self) -> Mapping[str, Any]: ...
    @property
    def timeline(self) -> Timeline | None: ...
    @property
    def notes(self) -> Sequence[object]: ...


class Table(NamedTuple):
    rows: Sequence[Sequence[object]]
    header: Sequence[str] = ()


class Verdict(NamedTuple):
    verdict: str


class Code(NamedTuple):
    code: str


def write_page(path: Path, title: str, sections: Mapping[str, Sequence[object]]) -> None:
    """Each section holds paragraphs, tables and charts. All text in them is escaped."""
    pages = Environment(
        loader=PackageLoader("mrc_templates", ""), autoescape=True, trim_blocks=True
    )
    subtitle = f"mrc {__version__}, Python {platform.python_version()}"
    page = pages.get_template("page.html.j2").render(
        title=title, subtitle=subtitle, sections=sections
    )
    _write(path, page)


def write_report(run: Run, path: Path, program: str = "") -> None:
    """`program` is the path that the job was loaded from, if it has one."""
    timeline = run.timeline or Timeline()
    simulated = run.stats.get("simulated")
    end = max((each.stop for each in timeline.slices), default=0)
    sections = _simulated(simulated) if simulated else _measured(timeline, end)
    if pipeline := run.stats.get("pipeline"):
        sections["The pipeline"] = _by_job(pipeline)
    if end:
        sections["Timeline"] = _over_time(timeline, end, simulated)
    sections["Notes"] = [Code("\n".join(map(str, run.notes)))] if run.notes else []
    sections["Counts"] = [Table(_counts(run.stats))]
    if source := "".join(linecache.getlines(program)).strip():
        sections["Program"] = [Code(source)]
    write_page(path, f"mrc run {program}".strip(), sections)


def write_trace(run: Run, path: Path) -> None:
    """Chrome's JSON trace format: a thread for each track, and times in microseconds."""
    timeline = run.timeline or Timeline()
    tracks = sorted({each.track for each in timeline.slices}, key=charts.natural_order)
    numbers = {track: number for number, track in enumerate(tracks, 1)}
    process = "Cell (simulated time)" if timeline.simulated else "mrc"
    events: list[dict[str, Any]] = [{"ph": "M", "name": "process_name", "args": {"name": process}}]
    for track, number in numbers.items():
        events.append({"ph": "M", "name": "thread_name", "tid": number, "args": {"name": track}})
    for each in sorted(timeline.slices, key=lambda each: (each.start, -each.stop)):
        # Whole nanoseconds, so that rounding cannot make neighbours overlap.
        start, stop = round(each.start * 1e9), round(each.stop * 1e9)
        event = {"ph": "X", "name": each.name, "tid": numbers[each.track]}
        event |= {"ts": start / 1e3, "dur": (stop - start) / 1e3}
        events.append(event | {"args": {"bytes": each.bytes}} if each.bytes else event)
    for counter, time, value in timeline.samples:
        events.append({"ph": "C", "name": counter, "ts": time * 1e6, "args": {"bytes": value}})
    _write(path, json.dumps({"traceEvents": [event | {"pid": 1} for event in events]}))


def _write(path: Path, text: str) -> None:
    with whole_file(os.fspath(path)) as file:
        file.write(text.encode(errors="backslashreplace"))


def _simulated(figures: Mapping[str, Any]) -> dict[str, list[object]]:
    rough = " They are rough, because some of the job was interpreted." * figures["rough"]
    setting = (
        f"{duration(figures['seconds'])} on {figures['spes']} of the SPEs of {figures['machine']}, "
        f"in the {figures['design']} design. All times are simulated.{rough}"
    )
    spes = {
        name: {"busy": spe["busy"], "DMA wait": spe["dma_wait"]}
        for name, spe in figures["each_spe"].items()
    }
    for times in spes.values():
        times["idle"] = figures["seconds"] - sum(times.values())
    stages = figures["stages"]
    shares = [
        (stage, duration(seconds), f"{seconds / figures['seconds']:.0%}")
        for stage, seconds in stages.items()
        if seconds
    ]
    return {
        "": [Verdict(f"Bottleneck: {figures['bottleneck']}"), setting],
        "Where the time went": [
            charts.stacked("Stages", {"elapsed": stages}),
            Table(shares, ("Stage", "Time", "Share")),
            charts.stacked("SPEs", spes),
            charts.stacked("The PPE, summed over its hardware threads", {"PPE": figures["ppe"]}),
        ],
    }


def _measured(timeline: Timeline, end: float) -> dict[str, list[object]]:
    workers: dict[str, dict[str, float]] = {}
    totals: Counter[str] = Counter()
    holders: list[Slice] = []
    for each in sorted(timeline.slices, key=lambda each: (each.track, each.start, -each.stop)):
        holders = [held for held in holders if held.track == each.track and held.stop > each.start]
        own = workers.setdefault(each.track, {})
        own[each.name] = own.get(each.name, 0) + each.stop - each.start
        if holders:  # whose time this is not
            own[holders[-1].name] -= each.stop - each.start
        holders.append(each)
    for own in workers.values():
        totals.update(own)
        own["idle"] = max(end - sum(own.values()), 0)
    if not totals.total():
        return {"": ["The run recorded no timeline."]}
    stage, seconds = totals.most_common(1)[0]
    verdict = f"Bottleneck: {stage}, with {seconds / totals.total():.0%} of the work."
    ordered = {track: workers[track] for track in sorted(workers, key=charts.natural_order)}
    return {
        "": [Verdict(verdict), f"{duration(end)} by this machine's clock."],
        "Where the time went": [
            charts.stacked("Stages, summed over the threads", {"work": totals}),
            charts.stacked("Threads", ordered),
        ],
    }


def _by_job(pipeline: Mapping[str, Any]) -> list[object]:
    """The five parts of the SPLASH-2 study: of the whole, and of each job."""
    jobs = [*pipeline["jobs"], {"name": "all", "runs": "", "parts": pipeline["parts"]}]
    names = [name.replace("_", " and ") for name in pipeline["parts"]]
    bars = {job["name"]: dict(zip(names, job["parts"].values())) for job in jobs}
    rows = [(job["name"], job["runs"], *map(duration, job["parts"].values())) for job in jobs]
    return [
        charts.stacked("By job", bars),
        Table(rows, ("Job", "Runs", *map(str.capitalize, names))),
    ]


def _over_time(timeline: Timeline, end: float, simulated: Mapping[str, Any] | None) -> list[object]:
    cores = [each for each in timeline.slices if " DMA " not in each.track]
    parts: list[object] = [charts.tracks("Cores", cores, end)]
    if moving := [each for each in timeline.slices if each.bytes]:
        parts.append(charts.traffic("DMA traffic" if simulated else "Throughput", moving, end))
    if simulated:
        size = simulated["local_store_bytes"]
        parts.append(charts.levels("The fullest local store", timeline.samples, end, size))
    elif timeline.samples:
        parts.append(charts.levels("Memory", timeline.samples, end, 0))
    return parts


def _counts(stats: Mapping[str, Any]) -> list[tuple[str, str]]:
    rows = [
        (f"{group} {name}", f"{count:,}")
        for group in ("records", "pairs", "counters")
        for name, count in stats.get(group, {}).items()
    ]
    if figures := stats.get("simulated"):
        rows += [
            ("moved by DMA", quantity(figures["dma_bytes"])),
            (
                "local store, at most",
                _of(figures["local_store_peak"], figures["local_store_bytes"]),
            ),
            ("main memory, at most", _of(figures["memory_peak"], figures["memory_bytes"])),
            ("requests for memory", f"{figures['allocation_requests']:,}"),
            ("context switches", f"{figures['context_switches']:,}"),
        ]
    return rows


def _of(used: int, size: int) -> str:
    return f"{quantity(used)} of {quantity(size)}"
