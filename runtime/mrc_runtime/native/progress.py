"""One line on the terminal that says how far a long run is."""

import sys
from time import perf_counter

QUIET_SECONDS, _REFRESH_SECONDS, _BAR = 1.0, 0.2, 24


class Progress:
    def __init__(self, wanted: bool) -> None:
        self._started, self._shown = perf_counter(), False
        self._due = self._started + QUIET_SECONDS if wanted else float("inf")

    def show(self, stage: str, done: int, total: int) -> None:
        if (now := perf_counter()) >= self._due:
            self._due, self._shown = now + _REFRESH_SECONDS, True
            share = min(done / max(total, 1), 1)
            bar = "#" * int(share * _BAR)
            # The cursor goes back to the start, so that what the program prints replaces the line.
            self._write(f"{stage:7}[{bar:{_BAR}}] {share:4.0%} {now - self._started:4.0f} s\r")

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\x1b[K{text}", end="", file=sys.stderr, flush=True)
