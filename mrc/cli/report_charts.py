"""Figures turned into shapes for the chart macros. Positions are percentages of a chart's size."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mrc_runtime.timeline import Sample, Slice

COLUMNS = 1000  # a chart of time shows nothing finer

_PALETTE = ("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee7733", "#009988")
_GREYS = {
    "idle": "#dddddd",
    "control": "#888888",
    "context switch": "#333333",
    "polling": "#bbbbbb",
}
_SHADES = {
    **dict.fromkeys(("map", "busy", "paper"), 0),
    **dict.fromkeys(("partition", "DMA wait", "reference"), 1),
    **dict.fromkeys(("quicksort", "sort", "tuned"), 2),
    **dict.fromkeys(("mergesort", "merge"), 3),
    "runahead": 4,
    "reduce": 5,
    "allocation": 6,
}


class Piece(NamedTuple):
    name: str
    left: float
    width: float
    tip: str


class Bar(NamedTuple):
    label: str
    pieces: list[Piece]
    total: str = ""


class Bars(NamedTuple):
    title: str
    bars: list[Bar]
    colours: dict[str, str]
    ticks: Sequence[tuple[float, str]] = ()


class Lines(NamedTuple):
    title: str
    paths: dict[str, str]  # SVG points by name
    colours: dict[str, str]
    ticks: list[tuple[float, str]]
    top: str  # the value at the upper edge; the lower is zero


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"


def quantity(size: float) -> str:
    for scale, unit in (1e9, "GB"), (1e6, "MB"), (1e3, "kB"):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size:.0f} B"


def colours(names: Iterable[str]) -> dict[str, str]:
    """A name has one colour on every chart. Others take what is left of the palette."""
    names = list(dict.fromkeys(names))
    taken = {_SHADES[name] for name in names if name in _SHADES}
    spare = [shade for shade in reversed(range(len(_PALETTE))) if shade not in taken]
    others = [name for name in names if name not in _SHADES and name not in _GREYS]
    shades = _SHADES | {name: spare[at % len(spare)] for at, name in enumerate(others)}
    return {name: _GREYS.get(name) or _PALETTE[shades[name]] for name in names}


def stacked(title: str, rows: Mapping[str, Mapping[str, float]]) -> Bars:
    """A bar of durations for each row, all to one scale."""
    longest = max((sum(parts.values()) for parts in rows.values()), default=0) or 1
    bars = []
    for label, parts in rows.items():
        pieces, left = [], 0.0
        for name, seconds in parts.items():
            if seconds > 0:
                tip = f"{name}: {duration(seconds)}"
                pieces.append(Piece(name, 100 * left / longest, 100 * seconds / longest, tip))
                left += seconds
        bars.append(Bar(label, pieces, duration(left)))
    return Bars(title, bars, colours(piece.name for bar in bars for piece in bar.pieces))


def tracks(title: str, slices: Iterable[Slice], end: float) -> Bars:
    """A bar for each track. Slices of one name with no visible gap between are drawn as one."""
    spans: dict[str, dict[str, list[list[float]]]] = {}
    for each in sorted(slices, key=lambda each: (each.start, -each.stop)):
        own = spans.setdefault(each.track, {}).setdefault(each.name, [])
        if own and each.start - own[-1][1] < end / COLUMNS / 4:
            own[-1][1] = max(own[-1][1], each.stop)
        else:
            own.append([each.start, each.stop])
    bars = []
    for track in sorted(spans, key=natural_order):
        pieces = [
            Piece(name, 100 * start / end, 100 * (stop - start) / end, _span(name, start, stop))
            for name, own in spans[track].items()
            for start, stop in own
        ]
        # Short pieces are drawn last, so that those which hold them do not hide them.
        bars.append(Bar(track, sorted(pieces, key=lambda piece: -piece.width)))
    names = (name for own in spans.values() for name in own)
    return Bars(title, bars, colours(names), _time_ticks(end))


def traffic(title: str, slices: Iterable[Slice], end: float) -> Lines:
    """Bytes a second over time, for each name."""
    bins = COLUMNS // 5
    step = end / bins
    rates: dict[str, list[float]] = {}
    for each in slices:
        rate = rates.get(each.name) or rates.setdefault(each.name, [0] * bins)
        first, last = (min(int(time / step), bins - 1) for time in (each.start, each.stop))
        for column in range(first, last + 1):
            rate[column] += each.bytes / (last + 1 - first) / step
    top = max(map(max, rates.values()), default=0) or 1
    paths = {name: _steps(rate, top) for name, rate in rates.items()}
    return Lines(title, paths, colours(paths), _time_ticks(end), f"{quantity(top)}/s")


def levels(title: str, samples: Sequence[Sample], end: float, top: float) -> Lines:
    """The highest of some counters of bytes, over time."""
    highest = [0.0] * COLUMNS
    held: dict[str, float] = {}
    waiting = sorted(samples, key=lambda sample: sample.time)[::-1]
    for column in range(COLUMNS):
        highest[column] = max(held.values(), default=0)
        while waiting and waiting[-1].time <= (column + 1) * end / COLUMNS:
            sample = waiting.pop()
            held[sample.counter] = sample.value
            highest[column] = max(highest[column], sample.value)
    top = max(top, *highest, 1)
    paths = {"in use": _steps(highest, top)}
    return Lines(title, paths, colours(paths), _time_ticks(end), quantity(top))


def speed_ups(title: str, curves: Mapping[str, Mapping[int, float]]) -> Lines:
    """A line for each design, over the number of SPEs."""
    counts = sorted({count for curve in curves.values() for count in curve})
    top = int(max(value for curve in curves.values() for value in curve.values())) + 1
    place = {count: 100 * at / max(len(counts) - 1, 1) for at, count in enumerate(counts)}
    paths = {
        name: " ".join(
            f"{place[n]:.1f},{100 - 100 * value / top:.1f}" for n, value in curve.items()
        )
        for name, curve in curves.items()
    }
    ticks = [(place[count], f"{count} SPE{'s' * (count > 1)}") for count in counts]
    return Lines(title, paths, colours(paths), ticks, f"{top}×")


def natural_order(name: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _span(name: str, start: float, stop: float) -> str:
    return f"{name}: {duration(start)} to {duration(stop)}"


def _time_ticks(end: float) -> list[tuple[float, str]]:
    return [(25.0 * step, duration(end * step / 4) if step else "0") for step in range(5)]


def _steps(values: Sequence[float], top: float) -> str:
    points = []
    for at, value in enumerate(values):
        if at == 0 or value != values[at - 1]:
            left = 100 * at / len(values)
            points += [(left, values[at - 1])] * (at > 0) + [(left, value)]
    points.append((100, values[-1]))
    return " ".join(f"{left:.1f},{100 - 100 * value / top:.1f}" for left, value in points)
