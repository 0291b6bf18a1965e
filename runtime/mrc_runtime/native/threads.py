"""Work in parallel, and take the results in order."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

W = TypeVar("W")
T = TypeVar("T")
R = TypeVar("R")

_END = object()


def in_order(
    workers: Sequence[W],
    items: Iterable[T],
    work: Callable[[W, T], R],
    commit: Callable[[R], object],
) -> None:
    """A thread for each worker calls `work`. `commit` gets the results one at a time, in order.

    The first exception in that order is raised. The caller only waits, so signals reach it even
    while compiled code runs for ever.
    """
    schedule = _Schedule(iter(items), commit, len(workers))
    threads = [
        threading.Thread(
            target=schedule.serve, args=(work, worker), name=f"worker {n}", daemon=True
        )
        for n, worker in enumerate(workers)
    ]
    try:
        for thread in threads:
            thread.start()
        schedule.over.acquire()
    finally:
        schedule.stop(None)
    if schedule.failure:
        raise schedule.failure


class _Schedule:
    def __init__(self, items: Any, commit: Callable[[Any], object], workers: int) -> None:
        self.items, self.commit = items, commit
        self.window = 4 * workers  # results that may wait for an earlier one
        self.taken = self.committed = 0
        self.results: dict[int, tuple[Any, BaseException | None]] = {}
        self.committing = self.exhausted = self.stopped = False
        self.failure: BaseException | None = None
        self.taking, self.state, self.over = (
            threading.Lock(),
            threading.Condition(),
            threading.Lock(),
        )
        self.over.acquire()

    def serve(self, work: Callable[[Any, Any], Any], worker: Any) -> None:
        while not self.exhausted and not self.stopped:
            result, failure = _END, None
            with self.taking:
                number, self.taken = self.taken, self.taken + 1
                try:
                    item = next(self.items, _END)
                except BaseException as error:
                    item, failure = _END, error
            if number >= self.committed + self.window:
                with self.state:
                    self.state.wait_for(
                        lambda: self.stopped or number < self.committed + self.window
                    )  # noqa: B023
            try:
                if item is not _END and not self.stopped:
                    result = work(worker, item)
            except BaseException as error:
                failure = error
            self.exhausted |= result is _END
            self.results[number] = result, failure
            del result
            self.drain()

    def drain(self) -> None:
        """Whichever thread finds the next result ready commits it, while the others work on."""
        while True:
            with self.state:
                if self.committing or self.stopped or self.committed not in self.results:
                    return
                self.committing = True
            result, failure = self.results.pop(self.committed)
            try:
                if result is not _END:
                    self.commit(result)
            except BaseException as error:
                result, failure = _END, error
            if result is _END:
                return self.stop(failure)
            with self.state:
                self.committing, self.committed = False, self.committed + 1
                self.state.notify_all()

    def stop(self, failure: BaseException | None) -> None:
        with self.state:
            if not self.stopped:
                self.stopped, self.failure = True, failure
                self.state.notify_all()
                self.over.release()
