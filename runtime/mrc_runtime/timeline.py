"""What each core did and when, for reports and traces. Times are seconds from the run's start."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple


class Slice(NamedTuple):
    """One activity. The slices of a track never overlap, unless one holds the other."""

    track: str
    name: str  # a stage's name wherever the work belongs to one
    start: float
    stop: float
    bytes: int = 0  # moved or read, where that is known


class Sample(NamedTuple):
    """A counter holds `value` from `time` until its next sample."""

    counter: str
    time: float
    value: float


class Timeline:
    def __init__(self, simulated: bool = False) -> None:
        self.simulated = simulated
        self.slices: list[Slice] = []
        self.samples: list[Sample] = []
        self._origin = perf_counter()

    def add(self, track: str, name: str, start: float, stop: float, size: int = 0) -> None:
        self.slices.append(Slice(track, name, start, stop, size))

    def sample(self, counter: str, time: float, value: float) -> None:
        self.samples.append(Sample(counter, time, value))

    def now(self) -> float:
        """The host's clock."""
        return perf_counter() - self._origin

    @contextmanager
    def span(self, name: str, size: int = 0) -> Iterator[None]:
        """Time a block by the host's clock, on a track named after the calling thread."""
        start = self.now()
        try:
            yield
        finally:
            self.add(threading.current_thread().name, name, start, self.now(), size)
