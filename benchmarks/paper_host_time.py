"""How long the simulation itself takes: word count, beside CPython counting the same words."""

import argparse
import sys
from pathlib import Path

from paper_workloads import WORKLOADS
from timing import MRC, ROOT, back_to_back, compile_bytecode, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path("data/paper"), help="inputs are made here"
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    folder = arguments.data
    compile_bytecode()
    small, large = (WORKLOADS[0].make_input(folder, scale) for scale in (1, 10))
    output = folder / "counts.tsv"
    peer = [sys.executable, ROOT / "benchmarks" / "peers.py", "wordcount", "cpython", small, output]
    rows = []
    for program in "samples/word_count.py", "samples/paper/word_count.py":
        run = [MRC, "run", ROOT / program, "--target", "cell", "-o", output]
        times = back_to_back(
            {"peer": peer, "small": [*run, small], "large": [*run, large]}, arguments.rounds
        )
        ratios = times["small"] / times["peer"], times["large"] / times["small"]
        rows.append((program, *times.values(), *(f"{ratio:.1f}" for ratio in ratios)))
    header = "CPython, 10 MB", "Cell, 10 MB", "Cell, 100 MB", "Cell over CPython", "100 over 10 MB"
    print_table(["Seconds", *header], rows)


if __name__ == "__main__":
    main()
