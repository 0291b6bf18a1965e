"""Threads that stay from one pass to the next, as a pass may end sooner than a thread starts."""

import threading
from collections.abc import Callable, Sequence
from itertools import count
from queue import SimpleQueue
from typing import Any, TypeVar

from mrc_runtime.native.threads import in_order, move_to_core

T = TypeVar("T")
R = TypeVar("R")

# In seconds of work. Beyond the longer, the caller only waits, so that signals can reach it.
WORTH_THREADS, _LONG = 2e-4, 0.5


class Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers: list[tuple[threading.Thread, SimpleQueue[_Round | None]]] = []

    def share(self, items: Sequence[T], work: Callable[[int, T], R], seconds: float) -> list[R]:
        """`work(worker, item)` for each item. `seconds` is a guess at how long all take."""
        if self.size == 1 or len(items) <= 1 or seconds < WORTH_THREADS:
            return [work(0, item) for item in items]
        if seconds > _LONG:
            results: list[R] = []
            in_order(range(self.size), items, work, results.append)
            return results
        if not self._helpers:
            self._gather()
        # The caller works too, so a helper that the system is slow to wake delays nothing.
        turn = _Round(items, work)
        for _, inbox in self._helpers:
            inbox.put(turn)
        turn.serve(0)
        return turn.results()

    def _gather(self) -> None:
        def serve(number: int, inbox: "SimpleQueue[_Round | None]") -> None:
            move_to_core(number)
            while turn := inbox.get():
                turn.serve(number)
                del turn

        move_to_core(0)
        for number in range(1, self.size):
            inbox: SimpleQueue[_Round | None] = SimpleQueue()
            name = f"worker {number}"
            thread = threading.Thread(target=serve, args=(number, inbox), name=name, daemon=True)
            thread.start()
            self._helpers.append((thread, inbox))

    def disband(self) -> None:
        """At the end, and before anything that may fork."""
        for _, inbox in self._helpers:
            inbox.put(None)
        while self._helpers:
            self._helpers.pop()[0].join()


class _Round:
    def __init__(self, items: Sequence[Any], work: Callable[[int, Any], Any]) -> None:
        self._items, self._work = items, work
        self._taken, self._finished = count(), count(1)
        self._results: list[Any] = [None] * len(items)
        self._failure: BaseException | None = None
        self._over = threading.Lock()
        self._over.acquire()

    def serve(self, worker: int) -> None:
        while (position := next(self._taken)) < len(self._items):
            try:
                if self._failure is None:
                    self._results[position] = self._work(worker, self._items[position])
            except BaseException as error:
                self._failure = error
            if next(self._finished) == len(self._items):
                self._over.release()

    def results(self) -> list[Any]:
        self._over.acquire()
        if self._failure is not None:
            raise self._failure
        return self._results
