"""The four applications of Papagiannis and Nikolopoulos (ICPP 2010), and their figures."""

import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import make_inputs
from make_inputs import MB
from timing import ROOT

from mrc.library.sweep import Sweep, speed_ups, sweep
from mrc_runtime.settings import Settings

PUBLISHED_MEAN_GAIN = 1.81


class Row(NamedTuple):
    """Of Table II."""

    self_reference: float
    self_paper: float
    best_reference: float
    best_paper: float
    gain: float


class Workload(NamedTuple):
    name: str
    input: str
    size: int  # Table I's
    published: Row
    parameters: Mapping[str, int] = {}

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")

    @property
    def program(self) -> Path:
        return ROOT / "samples" / "paper" / f"{self.name}.py"

    def make_input(self, folder: Path, scale: float = 1) -> Path:
        path = folder / f"{scale:g}" / self.input
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _MAKERS[self.name](path, int(self.size * scale))
        return path

    def sweep(
        self, path: Path, designs: Iterable[str], spes: Iterable[int], **settings: Any
    ) -> Sweep:
        return sweep(
            self.program, [path], self.parameters, Settings(**settings), [*designs], [*spes]
        )


def _quadwords(path: Path, size: int) -> None:
    with make_inputs.create(path) as file:
        file.write(make_inputs.seeded(path.name).bytes(size // 16 * 16))


_MAKERS: Mapping[str, Any] = {
    "word_count": make_inputs.words,
    "histogram": make_inputs.pixels,
    "linear_regression": make_inputs.points,
    "distributed_sort": _quadwords,
}
WORKLOADS = (
    Workload("word_count", "words10.txt", 10 * MB, Row(1.34, 2.88, 1.22, 2.88, 2.35)),
    Workload("histogram", "pixels50.bmp", 50 * MB, Row(1.65, 5.43, 1.65, 3.37, 2.04)),
    Workload("linear_regression", "points.bin", 128 * MB, Row(5.81, 5.88, 5.81, 5.80, 1.00)),
    Workload("distributed_sort", "keys.bin", 16 * MB, Row(1.32, 2.61, 1.15, 2.61, 2.27)),
)


def row_of(results: Sweep) -> Row:
    reference, paper = speed_ups({name: results[name] for name in ("reference", "paper")}).values()
    return Row(
        reference.over_self, paper.over_self, reference.over_best, paper.over_best, paper.gain
    )


def mean_row(rows: Iterable[Row]) -> Row:
    return Row(*map(statistics.geometric_mean, zip(*rows)))


def beside(simulated: float, published: float) -> str:
    return f"{simulated:.2f} ({published:.2f}, {simulated / published - 1:+.0%})"
