"""Reaching a scheduler, and noticing when it is gone."""

import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from distributed import Client, KilledWorker

import mrc_runtime
from mrc_runtime.errors import DataError, UsageError
from mrc_runtime.tasks.fingerprint import runtime_sources

T = TypeVar("T")

PYTHON = "{}.{}".format(*sys.version_info)
CONNECT_SECONDS, SILENCE_SECONDS = 10, 20
QUIET_SECONDS, _CLOSE_SECONDS = 10, 2

_accepted: "WeakKeyDictionary[Any, set[str]]" = WeakKeyDictionary()  # workers, for each client


def connect(address: str, cleanup: ExitStack) -> Any:
    """Security is as Dask's configuration has it."""
    log = logging.getLogger("distributed")  # whatever goes wrong, we say it once ourselves
    cleanup.callback(log.setLevel, log.level)
    log.setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise DataError(f"cannot reach the Dask scheduler at {address}: {cause}") from None
    except (ValueError, TypeError) as error:
        raise UsageError(f"cannot use the scheduler address {address!r}: {error}") from None
    cleanup.callback(_close, client)
    return client


def _close(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=_CLOSE_SECONDS)


class Connection:
    def __init__(self, client: Any) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise UsageError(f"client= takes a synchronous distributed.Client, not {client!r}")
        if client.status != "running":
            raise UsageError(f"the Dask client is {client.status}")
        self.client: Any = client
        self.address, self.is_lost = client.scheduler and client.scheduler.address, False

    def patiently(self, call: Callable[[], T]) -> T:
        """A call of the client, which may take any time for as long as the scheduler answers."""
        answer: Future[T] = Future()

        def ask() -> None:
            try:
                answer.set_result(call())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        deserted = 0
        while not wait([answer], 1).done:
            deserted = 0 if self.threads() else deserted + 1
            if deserted == QUIET_SECONDS:
                self.say_waiting(1)
            with suppress(Exception):  # if the scheduler has gone, the next round says so
                self.client.sync(self.client.run_on_scheduler, _wake, callback_timeout=1)
        try:
            return answer.result()
        except KilledWorker as error:
            raise DataError(
                f"{error.allowed_failures + 1} workers died, one after another, while they had the "
                f"task {error.task}; it may need more memory than they have"
            ) from None
        except (CancelledError, OSError):
            self.threads()
            raise

    def say_waiting(self, workers: int) -> None:
        print(f"waiting for {workers} worker(s) to join {self.address}", file=sys.stderr)

    def threads(self) -> dict[str, int]:
        """Of each worker."""
        try:
            running = self.client.scheduler.ncores_running
            return dict(self.client.sync(running, callback_timeout=SILENCE_SECONDS))
        except Exception:
            self.is_lost = True
        raise DataError(f"lost the connection to the Dask scheduler at {self.address}")

    def refuse_other_versions(self, workers: list[str]) -> None:
        """Pickled code suits one Python, and task modules one runtime."""
        accepted = _accepted.setdefault(self.client, set())
        if not (new := [worker for worker in workers if worker not in accepted]):
            return
        client, package = self.client, "mrc-compiler"
        found = self.patiently(lambda: client.get_versions(packages=[package]))
        members = {f"the worker {worker}": each for worker, each in found["workers"].items()}
        for who, versions in ({"the scheduler": found["scheduler"]} | members).items():
            theirs = ".".join(versions["packages"]["python"].split(".")[:2])
            _insist(who, f"Python {theirs}", f"Python {PYTHON}")
            version = versions["packages"].get(package)
            _insist(
                who, f"mrc {version}" if version else "no mrc", f"mrc {mrc_runtime.__version__}"
            )
        builds = self.patiently(lambda: client.run(runtime_sources, workers=new, on_error="ignore"))
        for worker, build in builds.items():
            ours = f"mrc build {runtime_sources()}"
            _insist(f"the worker {worker}", f"mrc build {build}", ours)
        accepted.update(new)


def _wake(dask_scheduler: Any) -> None:
    """After a time without workers, Dask holds back tasks that merely wish for one that is gone."""
    ours = (task for task in dask_scheduler.unrunnable if str(task.key).startswith("mrc_"))
    if dask_scheduler.running:
        dask_scheduler.transitions({task.key: "processing" for task in ours}, "mrc-wake")


def _insist(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise UsageError(
            f"{who} has {theirs}, but this process has {ours}; install the same on all machines"
        )
