"""How much sooner two workers end the map stage of compute-bound jobs than one.

usage: scaling.py [DATA]

DATA is a folder from make_inputs.py.
"""

import statistics
import sys
from pathlib import Path

from timing import ROOT, print_table

import mrc

JOBS = {"word_count": "words.txt", "kmeans_step": "kmeans.npy", "histogram": "pixels.bmp"}


def map_seconds(sample: str, data: Path, workers: int) -> float:
    compiled = mrc.compile(ROOT / "samples" / f"{sample}.py", "native", workers=workers)
    tasks = [each for each in compiled.run(data).outcome.timeline.slices if each.name == "map"]
    return max(task.stop for task in tasks) - min(task.start for task in tasks)


def main(folder: str = "data") -> None:
    rows = []
    for sample, name in JOBS.items():
        rounds = [[map_seconds(sample, Path(folder, name), n) for n in (1, 2)] for _ in range(7)]
        one, two = map(statistics.median, zip(*rounds))
        rows.append([sample, one, two, f"{one / two:.2f}x"])
    print_table(["Job", "One worker, s", "Two workers, s", "Speed-up"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
