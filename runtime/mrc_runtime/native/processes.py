"""Forked workers, for functions that CPython runs.

A fork carries closures, notebook functions and all state so far, and nothing need be importable.
"""

import ctypes
import gc
import os
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from traceback import format_list
from typing import IO, Any, NoReturn, TypeVar

from mrc_runtime.errors import DataError
from mrc_runtime.native.threads import hand_over, handing_to, in_order
from mrc_runtime.tasks.pickling import dumps, loads

W = TypeVar("W")
T = TypeVar("T")
R = TypeVar("R")

_PART, _RESULT, _FAILURE = range(3)
_PR_SET_PDEATHSIG = 1


class WorkerTraceback(Exception):
    """The cause of an exception from a worker, so that a traceback shows where it was raised."""


def in_processes(
    workers: Sequence[W],
    items: Iterable[T],
    work: Callable[[W, T], R],
    commit: Callable[[R], object],
    files: Iterable[IO[Any]] = (),
) -> None:
    """As `in_order`, with a process for each worker. Items and results must pickle.

    `files` are those that the work may write to.
    """
    written = [sys.stdout, sys.stderr, *files]
    _flush(written)  # or each worker would write what they hold again
    with ExitStack() as cleanup:
        processes = []
        for worker in workers:
            processes.append(_Process(work, worker, written))
            cleanup.callback(processes[-1].end)
        try:
            in_order(processes, items, _Process.call, commit)
        except BaseException as error:
            if frames := getattr(error, "mrc_frames", None):
                error.__cause__ = WorkerTraceback("\n" + "".join(format_list(frames)).rstrip())
            raise


class _Process:
    def __init__(self, work: Callable[[Any, Any], Any], worker: Any, files: list[IO[Any]]) -> None:
        (tasks, self._tasks), (self._results, results), parent = os.pipe(), os.pipe(), os.getpid()
        # Not closed by `end`: another thread may still be reading.
        for descriptor in self._tasks, self._results:
            weakref.finalize(self, os.close, descriptor)
        self._status: int | None = None
        self._ending = threading.Lock()
        try:
            with warnings.catch_warnings():
                # Ours are over by now, and libraries such as NumPy always have some.
                warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
                self._id = os.fork()
            if not self._id:
                _live(parent, tasks, results, lambda item: work(worker, item), files)
        finally:
            os.close(tasks)
            os.close(results)

    def call(self, item: Any) -> Any:
        with suppress(BrokenPipeError):  # the read says more
            _send(self._tasks, dumps(item))
        while message := _receive(self._results):
            kind, content = loads(message)
            if kind == _RESULT:
                return content
            if kind == _FAILURE:
                raise content
            hand_over(content)
        status = self.end()
        if status >= 0:
            raise DataError(f"a worker process ended in the middle of a task, with status {status}")
        hint = "; the system may be out of memory" if -status == signal.SIGKILL else ""
        raise DataError(
            f"a worker process was killed by signal {-status} ({signal.strsignal(-status)}){hint}"
        )

    def end(self) -> int:
        with self._ending:
            if self._status is None:
                self._status = 0
                with suppress(ProcessLookupError, ChildProcessError):  # SIGCHLD may be ignored
                    os.kill(self._id, signal.SIGKILL)
                    self._status = os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])
            return self._status


def _live(
    parent: int, tasks: int, results: int, work: Callable[[Any], Any], files: list[IO[Any]]
) -> NoReturn:
    try:
        _start(parent)
        with handing_to(lambda part: _send(results, dumps((_PART, part)))):
            while message := _receive(tasks):
                try:
                    reply = dumps((_RESULT, work(loads(message))))
                except BaseException as error:
                    reply = dumps((_FAILURE, error))
                _flush(files)
                _send(results, reply)
    finally:
        os._exit(1)


def _start(parent: int) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # The parent may be killed outright, and this process be in an endless loop.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    else:
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    if os.getppid() != parent:
        os._exit(1)
    if random := sys.modules.get("numpy.random"):
        random.seed()  # as `random` does by itself, or all workers would draw the same numbers
    gc.freeze()  # or a collection would copy the parent's pages


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        threading.Event().wait(0.1)
    os._exit(1)


def _flush(files: list[IO[Any]]) -> None:
    for file in files:
        with suppress(ValueError, AttributeError):  # it is closed, or None
            file.flush()


def _send(descriptor: int, message: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as pipe:
        pipe.write(len(message).to_bytes(8))
        pipe.write(message)


def _receive(descriptor: int) -> bytearray | None:
    """None if the other side has gone."""
    size = _read(descriptor, 8)
    return size and _read(descriptor, int.from_bytes(size))


def _read(descriptor: int, size: int) -> bytearray | None:
    left = memoryview(message := bytearray(size))
    while left:
        if not (got := os.readv(descriptor, [left])):
            return None
        left = left[got:]
    return message
