"""mrjob programs under mrc and under mrjob's inline runner: whole process, warm, answers checked.

usage: mrjob_speed.py --mrjob PYTHON [--data DIR] [--rounds N]

PYTHON is an interpreter that has mrjob 0.7.4. Make the inputs first with make_inputs.py.
mrjob gets only the first megabytes of each, so the figures are rates.
"""

import argparse
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from timing import MRC, ROOT, Command, compile_bytecode, print_table, seconds

# Two steps with tuple values: the item with the highest mean price in each region.
DEAREST_ITEMS = """
from mrjob.job import MRJob
from mrjob.step import MRStep

class DearestItems(MRJob):
    def steps(self):
        return [MRStep(mapper=self.orders, reducer=self.prices), MRStep(reducer=self.best)]

    def orders(self, _, line):
        order, _, _, sku, _, region, quantity, amount = line.split(",")
        if order != "order_id":
            yield (region, sku), (round(100 * float(amount)), int(quantity))

    def prices(self, key, orders):
        cents = items = 0
        for amount, quantity in orders:
            cents += amount
            items += quantity
        yield key[0], (cents / items, key[1])

    def best(self, region, prices):
        yield region, max(prices)

if __name__ == "__main__":
    DearestItems.run()
"""

# Neither function compiles: the mapper calls into `unicodedata`, the reducer into `zlib`.
UNCOMPILED = """
import unicodedata
import zlib
from mrjob.job import MRJob

class Lengths(MRJob):
    def mapper(self, _, line):
        words = unicodedata.normalize("NFKC", line).split()
        for word in words:
            yield word.lower(), len(words)

    def reducer(self, word, lengths):
        yield word, zlib.crc32(bytes(length % 256 for length in lengths))

if __name__ == "__main__":
    Lengths.run()
"""


def head(source: Path, megabytes: int, folder: Path) -> Path:
    with source.open("rb") as file:
        part = folder / f"{megabytes}-{source.name}"
        part.write_bytes(file.read(megabytes * 10**6) + file.readline())
    return part


def rates(command: Command, data: Path, rounds: int) -> tuple[float, float]:
    """Megabytes for each second on the clock, and for each second of processor time."""

    def once() -> tuple[float, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        elapsed = seconds([*command, data])
        return elapsed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    clock, processor = map(statistics.median, zip(*(once() for _ in range(rounds))))
    return data.stat().st_size / 1e6 / clock, data.stat().st_size / 1e6 / processor


def lines_in(folder: Path) -> list[bytes]:
    return sorted(line for part in folder.glob("part-*") for line in part.read_bytes().splitlines())


def compare(program: Path, data: Path, python: str, rounds: int, folder: Path) -> list[object]:
    theirs, ours, small = folder / "mrjob", folder / "mrc", head(data, 5, folder)
    inline: Command = [python, program, "-r", "inline", "--no-conf", "--output-dir", theirs]
    native: Command = [MRC, "run", program, "--target", "native", "--output-dir", ours]
    slow = rates(inline, small, 1)
    seconds([*native, "--compile", "always", small])
    if lines_in(theirs) != lines_in(ours):
        sys.exit(f"{program.name}: the answers differ")
    seconds([*native, data])
    fast = rates(native, data, rounds)
    ratios = (f"{mine / other:.1f}x" for mine, other in zip(fast, slow))
    return [program.stem, slow[0], fast[0], *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--mrjob", required=True)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    compile_bytecode()
    with tempfile.TemporaryDirectory() as name:
        folder, words = Path(name), given.data / "words.txt"
        (folder / "uncompiled.py").write_text(UNCOMPILED)
        (folder / "dearest_items.py").write_text(DEAREST_ITEMS)
        cases = {
            ROOT / "samples" / "mrjob_word_count.py": words,
            folder / "dearest_items.py": given.data / "sales.csv",
            ROOT / "samples" / "mrjob_heaviest_pages.py": given.data / "access.log",
            folder / "uncompiled.py": head(words, 20, folder),
        }
        rows = []
        for program, data in cases.items():
            (scratch := folder / program.stem).mkdir()
            rows.append(compare(program, data, given.mrjob, given.rounds, scratch))
    print_table(["program", "mrjob MB/s", "mrc MB/s", "by the clock", "by processor time"], rows)


if __name__ == "__main__":
    main()
