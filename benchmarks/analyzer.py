"""What a runahead clone costs beside its mapper, and how long large programs take to analyze."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from timing import print_table

from mrc.analysis import analyze_job
from mrc_runtime.program.calls import collecting
from mrc_runtime.program.derived import define
from mrc_runtime.program.loading import load_source

HEADER = """\
import math
import mrc
from mrc import emit
K = mrc.param("k", 4)
def costly(word):
    return sum(math.sin(ord(letter) * i) for letter in word for i in range(8))
"""
GUARDED = {
    "a guard and an emit": """
    if line.startswith("w1"):
        emit(offset, costly(line))""",
    "a value computed before its guard": """
    for word in line.split():
        value = costly(word)
        if len(word) > 2:
            emit(word, value)""",
    "values that wait in a dict": """
    totals = {}
    for word in line.split():
        totals[word] = totals.get(word, 0) + costly(word)
    for word, total in totals.items():
        emit(word, total)""",
    "pairs of words": """
    words = line.split()
    for i in range(len(words)):
        for j in range(i + 1, len(words)):
            emit(words[i], words[j])""",
}
STAGE = """
def stage_{0}(words, seen):
    kept = [word for word in words if len(word) > {0} % 5]
    for position, word in enumerate(kept):
        try:
            seen[word] = seen.get(word, 0) + int(word[1:])
        except ValueError:
            continue
        if position % 2 and seen[word] > K:
            emit(word, costly(word))"""
TIMED = """
import sys, time
import mrc
(job,) = mrc.analyze(sys.argv[1]).jobs
job.to_json()
print(time.process_time(), job.sizing)
"""


def mapper_of(lines: list[str]) -> str:
    return "\ndef mapper(offset, line):\n" + "".join(f"    {line}\n" for line in lines)


def large_programs() -> dict[str, str]:
    calls = [f"stage_{n}(words, seen)" for n in range(100)]
    stages = "".join(map(STAGE.format, range(100)))
    branches = [f"if 'w{n}' in line: emit({n})" for n in range(1000)]
    loops = [f"{'    ' * n}for i{n + 1} in range(i{n}):" for n in range(10)]
    return {
        "1,000 lines in 100 helpers": stages
        + mapper_of(["words, seen = line.split(), {}", *calls]),
        "1,000 branches in one function": mapper_of(branches),
        "30 branches": mapper_of(branches[:30]),
        "10 nested triangular loops": mapper_of(["i0 = K", *loops, "    " * 10 + "emit(0)"]),
    }


def seconds_over(function: Callable[[int, str], object], lines: list[str]) -> float:
    times = []
    for _ in range(3):
        with collecting():
            started = time.process_time()
            for offset, line in enumerate(lines):
                function(offset, line)
            times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    lines = [" ".join(f"w{(n + i * i) % 200}" for i in range(10)) for n in range(2000)]
    rows: list[list[object]] = []
    for name, body in GUARDED.items():
        job = load_source(f"{HEADER}def mapper(offset, line):{body}\n", f"<{name}>", {}).job
        runahead = define(analyze_job(job).clone.source, job.mapper)["runahead"]
        whole, stripped = seconds_over(job.mapper, lines), seconds_over(runahead, lines)
        rows.append([name, whole, stripped, f"{stripped / whole:.1%}"])
    print_table(["Mapper", "Map (s)", "Clone (s)", "Share"], rows)
    print()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, source in large_programs().items():
            (path := Path(folder, "program.py")).write_text(HEADER + source)
            taken, sizing = subprocess.check_output([sys.executable, "-c", TIMED, path]).split()
            rows.append([name, float(taken), sizing.decode()])
    print_table(["Program", "mrc.analyze, whole process (CPU s)", "Sizing"], rows)


if __name__ == "__main__":
    main()
