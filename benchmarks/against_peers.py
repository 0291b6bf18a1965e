"""mrc against what a user would write instead: whole process, warm, back to back, answers checked.

usage: against_peers.py [--data DIR] [--rounds N] [--phoenix DIR] [WORKLOAD ...]

Make the inputs first with make_inputs.py. `--phoenix` names a folder with built Phoenix++ programs.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import MRC, ROOT, Command, back_to_back, compile_bytecode, print_table

PEERS = Path(__file__).with_name("peers.py")
READ = """
import sys
file, block = open(sys.argv[1], "rb", 0), bytearray(1 << 20)
while file.readinto(block):
    pass
"""


class Workload(NamedTuple):
    sample: str
    data: str
    peers: tuple[str, ...]  # those that can be the fastest; the others in peers.py are far behind
    phoenix: str = ""
    suffix: str = ".tsv"


WORKLOADS = {
    "wordcount": Workload("word_count", "words.txt", ("duckdb", "polars"), "word_count"),
    "histogram": Workload("histogram", "pixels.bmp", ("numpy",), "histogram"),
    "linreg": Workload("linear_regression", "points.bin", ("numpy",), "linear_regression"),
    "sort": Workload("distributed_sort", "keys.npy", ("numpy", "polars"), suffix=".npy"),
    "kmeans": Workload("kmeans", "kmeans.npy", ("numpy",)),
    "log": Workload("log_bytes", "access.log", ("duckdb", "polars", "mp")),
    "sales": Workload("sales_mean", "sales.csv", ("duckdb", "polars")),
}


def same_answer(name: str, ours: Path, theirs: Path) -> bool:
    if name in ("wordcount", "histogram", "log", "sort"):
        return ours.read_bytes() == theirs.read_bytes()
    if name == "linreg":
        sums = dict(line.split() for line in ours.read_text().splitlines())
        return [sums[key] for key in ("x", "y", "xx", "yy", "xy")] == theirs.read_text().split()
    # The peers add floats in another order.
    mine, expected = np.loadtxt(ours), np.loadtxt(theirs)
    return bool(np.allclose(mine[:, -expected.shape[1] :], expected, rtol=1e-9))


def compare(name: str, arguments: argparse.Namespace, folder: Path) -> list[object]:
    workload = WORKLOADS[name]
    data, sample = arguments.data / workload.data, ROOT / "samples" / f"{workload.sample}.py"
    outputs = {who: folder / f"{who}{workload.suffix}" for who in ("mrc", *workload.peers)}
    commands: dict[str, Command] = {
        "mrc": [
            MRC,
            "run",
            sample,
            data,
            "--target",
            "native",
            "--workers",
            "2",
            "-o",
            outputs["mrc"],
        ],
        "read": [sys.executable, "-c", READ, data],
    }
    commands |= {
        peer: [sys.executable, PEERS, name, peer, data, outputs[peer]] for peer in workload.peers
    }
    if arguments.phoenix and workload.phoenix:
        commands["phoenix"] = [arguments.phoenix / workload.phoenix, data]
    times = back_to_back(commands, arguments.rounds, outputs.values())
    best = min(workload.peers, key=times.__getitem__)
    if not same_answer(name, outputs["mrc"], outputs[best]):
        sys.exit(f"{name}: mrc and {best} disagree")
    ratios = {who: f"{taken / times['mrc']:.1f}x" for who, taken in times.items()}
    phoenix = f"{times['phoenix']:.3f} ({ratios['phoenix']})" if "phoenix" in times else ""
    return [name, times["mrc"], best, times[best], ratios[best], phoenix, times["read"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--phoenix", type=Path)
    arguments = parser.parse_args()
    compile_bytecode()
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(name, arguments, Path(folder)) for name in arguments.names or WORKLOADS]
    header = [
        "Workload",
        "mrc, s",
        "Fastest Python peer",
        "Its s",
        "mrc's lead",
        "Phoenix++, s",
        "Reading alone, s",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
