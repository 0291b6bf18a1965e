"""The native target against the python target, where little or nothing compiles, and on first runs.

python benchmarks/fallback.py WORDS.txt [MEGABYTES...]
"""

import sys
import tempfile
from pathlib import Path

from timing import MRC, compile_bytecode, print_table, seconds

_JOB = """
import datetime, fractions, hashlib, mrc
opaque = eval("lambda value: value")
seen = []
def mapper(offset, line):
    {mapper}
"""
_WORDS = "for word in {}.split():\n        yield {}\n"
_SUM = "def reducer(key, values):\n    yield key, sum(values)\n"

JOBS = {
    "all compiled": _WORDS.format("line", "word, 1") + _SUM,
    "mapper in CPython": _WORDS.format("opaque(line)", "word, 1") + _SUM,
    "reducer in CPython": _WORDS.format("line", "word, 1")
    + _SUM.replace("(values)", "(opaque(values))"),
    "with a combiner": _WORDS.format("opaque(line)", "word, 1") + _SUM + "combiner = reducer\n",
    "one sequence": "seen[:] = [line]\n    " + _WORDS.format("line", "word, 1") + _SUM,
    "map only": _WORDS.format("opaque(line)", "word, offset"),
    "distinct keys": _WORDS.format("opaque(line)", "(word, offset), 1") + _SUM,
    "boxed": _WORDS.format("line", "(word, len(word) / 2 or 0), offset << 70") + _SUM,
}


def main(words: str, *megabytes: str) -> None:
    compile_bytecode()
    rows = []
    for size in map(float, megabytes or ("0.1", "2", "20")):
        for name, mapper in JOBS.items():
            with tempfile.TemporaryDirectory() as folder, open(words, "rb") as text:
                job, data = Path(folder, "job.py"), Path(folder, "in.txt")
                job.write_text(_JOB.format(mapper=mapper))
                data.write_bytes(text.read(int(size * 1e6)) + text.readline())
                command = [MRC, "run", job, data, "--target"]
                plain, first, second = (
                    seconds([*command, target], MRC_CACHE=folder)
                    for target in ("python", "native", "native")
                )
            rows.append([name, f"{size:g}", plain, first, second])
    print_table(("Job", "MB", "python", "native, first run", "native, again"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
