"""The dask target on a running local cluster, against the native target, Dask bag and PySpark.

    python benchmarks/cluster.py DATA [--spark PYTHON]

DATA is a folder from make_inputs.py, and PYTHON an interpreter that has PySpark.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.bag
import psutil
from distributed import Client
from timing import MRC, ROOT, print_table

import mrc
from mrc_runtime.cluster.local import local_cluster
from mrc_runtime.formats.writers import writing

SAMPLES = ROOT / "samples"
CORES = 2
MB = 1e6


def cpu_seconds() -> float:
    """Of this process and the cluster's."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def measured(action, rounds: int):
    """The median seconds and CPU seconds, and the last result."""
    times = []
    for _ in range(rounds):
        cpu, started = cpu_seconds(), time.perf_counter()
        result = action()
        times.append((time.perf_counter() - started, cpu_seconds() - cpu))
    return *map(statistics.median, zip(*times)), result


def runner(program: str, inputs: list, output: Path, parameters=None, **settings):
    compiled = mrc.compile(SAMPLES / program, compile="always", **settings)

    def run():
        with writing(str(output)) as writer:
            return compiled.run_into(writer, inputs, parameters or {}).stats

    run()
    return run


def against_native(client: Client, data: Path, scratch: Path, rounds: int) -> float:
    """Returns word count's bytes a second."""
    water = {"molecules": 5832, "steps": 10, "report_every": 10}
    jobs = {
        "word count": ("word_count.py", [data / "words.txt"] * 4, ".tsv", None),
        "mean per customer": ("sales_mean.py", [data / "sales.csv"], ".tsv", None),
        "sort": ("distributed_sort.py", [data / "keys.npy"], ".npy", None),
        "k-means, 10 iterations": ("kmeans.py", [data / "kmeans.npy"], ".tsv", None),
        "Water, 5,832 molecules, 10 steps": ("water_spatial.py", [], ".tsv", water),
    }
    rows = []
    for name, (program, inputs, suffix, parameters) in jobs.items():
        near, far = scratch / f"native{suffix}", scratch / f"dask{suffix}"
        native = runner(program, inputs, near, parameters, target="native", workers=CORES)
        *at_home, _ = measured(native, rounds)
        *away, stats = measured(runner(program, inputs, far, parameters, client=client), rounds)
        if near.read_bytes() != far.read_bytes():
            sys.exit(f"{name}: the two targets disagree")
        figures, size = stats["cluster"], sum(path.stat().st_size for path in inputs)
        crossing = ("bytes_shuffled", "bytes_of_neighbours", "bytes_moved")
        exchanged = sum(figures.get(kind, 0) for kind in crossing)
        driver = figures["bytes_from_driver"] + figures["bytes_to_driver"]
        rows.append(
            [name, size / MB, *at_home, *away, figures["tasks"], exchanged / MB, driver / MB]
        )
    times = ["native s", "native CPU s", "dask s", "dask CPU s"]
    print_table(["job", "input MB", *times, "tasks", "exchanged MB", "driver MB"], rows)
    return rows[0][1] * MB / rows[0][4]


def against_peers(client: Client, data: Path, scratch: Path, options, speed: float) -> None:
    """They get less input, since they would take minutes; their time grows in step with it."""
    with open(data / "words.txt", "rb") as file:
        text = file.read(int(options.peer_megabytes * MB)) + file.readline()
    (path := scratch / "words.txt").write_bytes(text)
    words = sum(mrc.compile(SAMPLES / "word_count.py", client=client).run(path).to_dict().values())

    def bag(path: Path) -> int:
        lines = dask.bag.read_text(str(path), blocksize=len(text) // (2 * CORES) + 1)
        counts = lines.map(lambda line: line.lower().split()).flatten().frequencies()
        return sum(number for _, number in counts.compute(scheduler=client))

    bag(Path(__file__))
    seconds, _, counted = measured(lambda: bag(path), 1)
    peers = {"Dask bag": (seconds, counted)}
    if options.spark:
        command = [options.spark, Path(__file__).with_name("cluster_spark.py"), path, str(CORES)]
        said = subprocess.run(command, capture_output=True, check=True).stdout.split()
        peers["PySpark RDDs"] = float(said[0]), int(said[1])
    if {counted for _, counted in peers.values()} != {words}:
        sys.exit(f"the counts disagree: {words} and {peers}")
    rows = [[name, len(text) / MB / s, speed * s / len(text)] for name, (s, _) in peers.items()]
    print_table(["word count", "MB/s", "mrc is faster by"], [["mrc", speed / MB, ""], *rows])


def cost_of_tasks(client: Client, scratch: Path) -> None:
    (path := scratch / "tiny.txt").write_text("".join(f"w{n}\n" for n in range(200)))
    run = runner("word_count.py", [path], scratch / "tiny.tsv", client=client)
    seconds, cpu, stats = measured(lambda: [run() for _ in range(20)][-1], 1)
    tasks = stats["cluster"]["tasks"]

    def scheduler_cpu() -> float:
        return client.run_on_scheduler(time.process_time)

    before = scheduler_cpu()
    for _ in range(20):
        run()
    in_scheduler, in_driver = scheduler_cpu() - before, -time.process_time()
    for _ in range(20):
        run()
    in_driver += time.process_time()
    each = [1e3 * total / (20 * tasks) for total in (cpu, in_scheduler, in_driver)]
    header = ["a tiny job, ms", "its tasks", "CPU ms a task", "in the scheduler", "in the driver"]
    print_table(header, [[1e3 * seconds / 20, tasks, *each]])


def memory_of_driver(address: str, data: Path, scratch: Path) -> None:
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    rows = []
    for program, name, suffix, counts in [
        ("word_count.py", "words.txt", "tsv", (1, 8)),
        ("distributed_sort.py", "keys.npy", "npy", (1, 3)),
    ]:
        for copies in counts:
            command = [MRC, "run", SAMPLES / program, *[data / name] * copies]
            command += ["--scheduler", address, "-o", scratch / f"out.{suffix}"]
            command += ["--stats", scratch / "stats.json"]
            kilobytes = int(subprocess.check_output([sys.executable, "-c", peak, *command]))
            tasks = json.loads((scratch / "stats.json").read_text())["cluster"]["tasks"]
            size = copies * (data / name).stat().st_size
            rows.append([program, size / MB, tasks, kilobytes * 1024 / MB])
    print_table(["program", "input MB", "tasks", "driver's peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--spark")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-megabytes", type=float, default=200)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster(CORES) as started,
        Client(address := started(), set_as_default=False) as client,
    ):
        data, scratch = options.data.resolve(), Path(folder)
        speed = against_native(client, data, scratch, options.rounds)
        print()
        cost_of_tasks(client, scratch)
        print()
        memory_of_driver(address, data, scratch)
        print()
        against_peers(client, data, scratch, options, speed)


if __name__ == "__main__":
    main()
