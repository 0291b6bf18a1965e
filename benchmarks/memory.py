"""Jobs far larger than `--memory`: are they right, does the limit hold, and do they scale?

python benchmarks/memory.py [SCALE] [JOB...]

At scale 1 the sort reads 4 GB, and needs three times that in the folder for temporary files.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from timing import MRC, ROOT, compile_bytecode, print_table

LIMIT = 512 << 20
_CHUNK = 1 << 19
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it shuffles the 64-bit numbers

_JOB = """
import mrc
def mapper(index, number):
    yield {pair}
def reducer(key, values):
    yield key, {result}
job = mrc.Job(mapper, reducer, input=mrc.Records())
"""


class Case(NamedTuple):
    source: str
    records: int
    is_right: Callable[[Path, int], bool]


def numbers(count: int) -> Iterator[Any]:
    for first in range(0, count, _CHUNK):
        yield np.arange(first, min(first + _CHUNK, count), dtype=np.uint64) * _ODD


def write_input(path: Path, count: int) -> None:
    with open(path, "wb") as file:
        header = {"descr": "<u8", "fortran_order": False, "shape": (count,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(numbers(count))


def chunks(path: Path) -> Iterator[Any]:
    with open(path, "rb") as file:
        np.lib.format.read_magic(file)
        kind = np.lib.format.read_array_header_1_0(file)[2]
        while len(chunk := np.fromfile(file, kind, _CHUNK)):
            yield chunk


def has_each_once(path: Path, count: int) -> bool:
    """Rising keys, as many as the input has, that are all in the input."""
    inverse, last, seen = np.uint64(pow(int(_ODD), -1, 1 << 64)), -1, 0
    for chunk in chunks(path):
        keys = (chunk["key"] if chunk.dtype.names else chunk).astype(np.uint64)
        rising = int(keys[0]) > last and (keys[1:] > keys[:-1]).all()
        counted = not chunk.dtype.names or (chunk["value"] == 1).all()
        if not (rising and counted and (keys * inverse < count).all()):
            return False
        last, seen = int(keys[-1]), seen + len(keys)
    return seen == count


def has_weighted_sum(path: Path, count: int) -> bool:
    total = first = 0
    for chunk in numbers(count):
        total += int(
            (np.arange(first, first + len(chunk), dtype=np.uint64) % 7 * (chunk % 100)).sum()
        )
        first += len(chunk)
    return np.load(path).tolist() in ([[0, total]], [(0, total)])


_WEIGHTED = "sum(n % 7 * value for n, value in enumerate(values))"
CASES = {
    "sort": Case((ROOT / "samples/distributed_sort.py").read_text(), 500_000_000, has_each_once),
    "distinct": Case(_JOB.format(pair="number, 1", result="sum(values)"), 10**8, has_each_once),
    "float-sums": Case(_JOB.format(pair="number, 1.0", result="sum(values)"), 10**8, has_each_once),
    "hot-key": Case(
        _JOB.format(pair="index // 10**12, number % 100", result=_WEIGHTED), 10**8, has_weighted_sum
    ),
    "hot-key-cpython": Case(
        _JOB.format(pair="index // 10**12, number % 100", result=f"eval('int')({_WEIGHTED})"),
        10**8,
        has_weighted_sum,
    ),
}


def measure(folder: Path, case: Case, count: int) -> tuple[float, float, int]:
    """Seconds, seconds of CPU and peak bytes of the whole process."""
    write_input(folder / "in.npy", count)
    command = [MRC, "run", "job.py", "in.npy", "-o", "out.npy", "--target", "native"]
    started = time.perf_counter()
    run = subprocess.Popen([*command, "--compile", "always", "--memory", str(LIMIT)], cwd=folder)
    _, status, usage = os.wait4(run.pid, 0)
    seconds, run.returncode = time.perf_counter() - started, status
    if status or not case.is_right(folder / "out.npy", count):
        sys.exit(f"wrong on {count:,} records")
    (folder / "out.npy").unlink()
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10


def main(scale: str = "1", *names: str) -> None:
    compile_bytecode()
    rows = []
    for name in names or CASES:
        case, count = CASES[name], int(CASES[name].records * float(scale))
        with tempfile.TemporaryDirectory() as made:
            (Path(made) / "job.py").write_text(case.source)
            # The first run fills the cache, and the second shows what the interpreter takes.
            sizes = 1000, 1000, count // 10, count
            _, idle, tenth, whole = (measure(Path(made), case, n) for n in sizes)
        ratios = [f"{whole[n] / tenth[n]:.1f}" for n in (0, 1)]
        share = f"{(whole[2] - idle[2]) / LIMIT:.2f}"
        rows.append([name, f"{count:,}", *whole[:2], *ratios, whole[2] >> 20, share])
    times = "Seconds", "CPU seconds", "Against a tenth", "In CPU time"
    header = "Job", "Records", *times, "Peak MB", "(Peak - idle) / limit"
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
