"""Where a pipeline's time goes: in five parts, and by job."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

PARTS = ("input", "output", "map_reduce", "transform", "framework")
DRIVER = "driver"


class Clock:
    """Every moment belongs to one job and one part; what no part claims is the framework's."""

    def __init__(self, simulated: bool) -> None:
        """A `simulated` clock stands still, but for what is charged to it."""
        self._simulated = simulated
        self._seconds: dict[str, dict[str, float]] = {}
        self._runs: dict[str, int] = {}
        self._now, self._since = (DRIVER, "framework"), perf_counter()

    def _switch(self, job: str, part: str) -> tuple[str, str]:
        before, since = self._now, self._since
        self._now, self._since = (job, part), perf_counter()
        self._of(before[0])[before[1]] += 0 if self._simulated else self._since - since
        return before

    def _of(self, job: str) -> dict[str, float]:
        return self._seconds.get(job) or self._seconds.setdefault(job, dict.fromkeys(PARTS, 0.0))

    @contextmanager
    def job(self, name: str) -> Iterator[None]:
        self._runs[name] = self._runs.get(name, 0) + 1
        before = self._switch(name, "framework")
        try:
            yield
        finally:
            self._switch(*before)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        before = self._switch(self._now[0], name)
        try:
            yield
        finally:
            self._switch(*before)

    def charge(self, seconds: float) -> None:
        self._of(self._now[0])[self._now[1]] += seconds

    def reassign(self, seconds: float, part: str) -> None:
        """Some of the job's time that counted as the framework's belongs to `part`."""
        parts = self._of(self._now[0])
        parts["framework"] -= seconds
        parts[part] += seconds

    def stats(self) -> dict[str, Any]:
        self._switch(*self._now)
        jobs = [
            {"name": name, "runs": self._runs.get(name, 1), "seconds": sum(p.values()), "parts": p}
            for name, p in self._seconds.items()
        ]
        totals = {part: sum(each[part] for each in self._seconds.values()) for part in PARTS}
        return {"simulated": self._simulated, "parts": totals, "jobs": jobs}
