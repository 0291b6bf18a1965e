"""Pipelines on the native target: scaling, the gain from each feature, and the cost of a job.

usage: pipelines.py [--rounds N] [--workers N] [--splash DIR] [scaling] [features] [empty] [splash]

`--splash` names a folder with Splash-3's programs WATER-SPATIAL and RADIX, built elsewhere with
a CLOCK macro that counts microseconds, and with Water's lattice coordinates (XT, YT and Z in
initia.c) as `double`, which they were in SPLASH-2. against_peers.py has k-means.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import ROOT, print_table

import mrc
from mrc_runtime.pipeline.session import FEATURES

SAMPLES = ROOT / "samples"
MULTIPLIER, SEED, MODULUS = 5**13, 314159265, 2**46
STEPS = 5

EMPTY = """
import mrc
KIND, TIMES = mrc.param("kind", ""), mrc.param("times", 0)

def driver():
    array = mrc.Array(1000, x=float)
    pairs = array.map(lambda element: mrc.emit(element.index))
    for turn in range(TIMES):
        if KIND == "Array.map":
            array.map(lambda element, turn: None, turn=turn)
        else:
            mrc.run(mrc.Job(lambda key, value, turn: None), pairs, turn=turn)
"""


def states(count: int) -> Any:
    """The generator of both SPLASH-2 programs."""
    factors = np.full(count, MULTIPLIER, np.uint64)
    factors[0] = SEED * MULTIPLIER % MODULUS
    return np.multiply.accumulate(factors) % MODULUS


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.rounds, self.workers = arguments.rounds, arguments.workers
        self.splash, self.folder = arguments.splash, folder

    def keys(self, count: int) -> Path:
        if not (path := self.folder / f"keys{count}.npy").exists():
            sums = states(4 * count).reshape(count, 4).sum(1)
            np.save(path, (sums / 2**48 * 2**26).astype("i4"))
        return path

    def runner(self, program: Path, *inputs: Any, without: Any = (), **given: Any) -> Any:
        """A function that gives the figures of a warm run."""
        settings = {"workers": self.workers, "without": tuple(without), "compile": "always"}
        compiled = mrc.compile(program, target="native", **settings)
        compiled.run(*inputs, **given)
        return lambda: compiled.run(*inputs, **given).stats

    def typical(self, run: Callable[[], Any]) -> Any:
        return sorted((run() for _ in range(self.rounds)), key=lambda s: s["seconds"])[
            self.rounds // 2
        ]

    def water(self, molecules: int, steps: int = STEPS, without: Any = ()) -> Any:
        given = {"molecules": molecules, "steps": steps, "report_every": steps}
        return self.runner(SAMPLES / "water_spatial.py", without=without, **given)

    def radix(self, count: int, without: Any = ()) -> Any:
        return self.runner(SAMPLES / "radix_sort.py", self.keys(count), without=without)

    def scaling(self) -> None:
        runs = [(f"Water, {n}³ molecules", n**3, partial(self.water, n**3)) for n in (18, 36, 57)]
        for megabytes in 12.5, 25, 50, 100:
            count = int(megabytes * 1e6 / 4)
            runs.append((f"Radix, {megabytes} MB", count, partial(self.radix, count)))
        rows = []
        for name, elements, prepare in runs:
            stats = self.typical(prepare())
            parts, seconds = stats["pipeline"]["parts"], stats["seconds"]
            shares = (f"{part / seconds:.1%}" for part in parts.values())
            rows.append([name, seconds, f"{1e9 * seconds / elements:,.1f}", *shares])
        print_table(["Run", "Seconds", "ns for each element", *parts], rows)

    def features(self) -> None:
        graph = self.folder / "links.txt"
        links = np.random.default_rng(1).integers(0, 20_000, (20_000, 9))
        np.savetxt(graph, links, "%d")
        points = self.folder / "points.npy"
        np.save(points, np.random.default_rng(1).normal(size=(500_000, 8)))
        programs = {
            "Water, 18³": partial(self.water, 18**3, 20),
            "Radix, 25 MB": partial(self.radix, 6_250_000),
            "K-means, 32 MB": partial(self.runner, SAMPLES / "kmeans.py", points),
            "PageRank, 160,000 links": partial(
                self.runner, SAMPLES / "pagerank.py", graph, iterations=10
            ),
        }
        rows = []
        for name, prepare in programs.items():
            choices = [(), *((feature,) for feature in FEATURES), FEATURES]
            base, *others = (self.typical(prepare(without=each))["seconds"] for each in choices)
            rows.append([name, base, *(f"{seconds / base:.2f}x" for seconds in others)])
        print_table(["Run", "Seconds", *(f"without {f}" for f in FEATURES), "without all"], rows)

    def empty(self) -> None:
        (program := self.folder / "empty.py").write_text(EMPTY)
        rows = []
        for kind in "Array.map", "mrc.run":
            rows.append([kind])
            for mode in "auto", "always":
                compiled = mrc.compile(program, "native", compile=mode, workers=self.workers)
                compiled.run(kind=kind, times=2)
                stats = self.typical(lambda: compiled.run(kind=kind, times=1000).stats)  # noqa: B023
                rows[-1].append(stats["seconds"])
        print_table(["An empty job on 1,000 elements, ms", "--compile auto", "always"], rows)

    def against_splash(self) -> None:
        """By each program's own clock, which leaves out making or reading the input."""
        molecules, steps, count = 5832, 30, 25_000_000
        np.savetxt(self.folder / "random.in", states(9 * molecules + 1) / 2**43 - 4, "%.17g")

        def theirs(label: str, name: str, *options: str, text: str = "") -> float:
            command = [self.splash.resolve() / name, *options]
            done = subprocess.run(
                command, input=text, cwd=self.folder, capture_output=True, text=True, check=True
            )
            line = next(line for line in done.stdout.splitlines() if line.startswith(label))
            return int(line.split()[-1]) / 1e6

        settings = f"1.5e-16 {molecules} {steps} 6\n-1 3000 {steps} 0\n{self.workers} 6.212752\n"
        options = f"-p{self.workers}", f"-n{count}", "-r1024", f"-m{1 << 26}"
        water, radix = self.water(molecules, steps), self.radix(count)
        samples = [
            [
                water()["seconds"] / steps,  # with its start, which Splash-3 does not count
                theirs("COMPUTETIME", "WATER-SPATIAL", text=settings) / steps,
                (stats := radix())["seconds"] - stats["pipeline"]["parts"]["input"],
                theirs("Total time without", "RADIX", *options),
            ]
            for _ in range(self.rounds)
        ]
        step, c_step, sort, c_sort = map(statistics.median, zip(*samples))
        rows = [["A Water step, 5,832 molecules", step, c_step], ["Radix, 25M keys", sort, c_sort]]
        print_table(["Seconds", "mrc", "Splash-3"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--splash", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        tables = {"scaling": bench.scaling, "features": bench.features, "empty": bench.empty}
        tables |= {"splash": bench.against_splash} if arguments.splash else {}
        for name in arguments.tables or tables:
            tables.get(name, partial(sys.exit, __doc__))()
            print()


if __name__ == "__main__":
    main()
