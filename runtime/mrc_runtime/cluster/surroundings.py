"""A shipment in place on a worker: its objects, working directory, environment and imports."""

import io
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import get_worker

from mrc_runtime import mrjob
from mrc_runtime.cluster.shipping import Shipment
from mrc_runtime.errors import UsageError
from mrc_runtime.formats.source import Source
from mrc_runtime.mrjob.surroundings import with_environment
from mrc_runtime.tasks import pickling


class Tenant:
    def __init__(self, shipment: Shipment) -> None:
        self.shipment, self._root = shipment, ""
        self._sources: dict[bytes, Source] = {}
        unpickler = pickle.Unpickler(io.BytesIO(shipment.pickles))
        try:
            self.job, _ = unpickler.load()
            self._named, functions, self.decimal_context = unpickler.load()
        except ImportError as error:
            worker = get_worker().address
            raise UsageError(f"the worker {worker} lacks what the job imports: {error}") from None
        if not has_files_of(shipment):
            self._mirror(functions)

    def _mirror(self, functions: list[Any]) -> None:
        """Lay the files out below a folder of our own, as they lie below the driver's root."""
        self._folder = TemporaryDirectory(dir=get_worker().local_directory)
        self._root = self._folder.name
        os.makedirs(self._root + self.shipment.folder)
        for path, content in self.shipment.files.items():
            os.makedirs(os.path.dirname(self._root + path), exist_ok=True)
            Path(self._root + path).write_bytes(content)
        for scope in (function.__globals__ for function in functions):
            if (file := scope.get("__file__") or "").startswith(os.sep):
                scope["__file__"] = self._root + file.removeprefix(self._root)

    def source(self, pickled: bytes) -> Source:
        """The same object for all tasks, since it remembers how far it has counted lines."""
        if pickled not in self._sources:
            self._sources[pickled] = pickling.loads(pickled)
        return self._sources[pickled]

    def enter(self, stay: ExitStack) -> None:
        stay.enter_context(pickling.naming(self._named))
        stay.enter_context(with_environment(self.shipment.environment))
        stay.enter_context(redirect_stdout(sys.stderr))
        stay.enter_context(mrjob.standing_in())
        stay.enter_context(chdir(self._root + self.shipment.folder))
        for folder in self._import_folders():
            sys.path.append(folder)
            stay.callback(sys.path.remove, folder)

    def leave(self) -> None:
        """Another program's modules may have the same names."""
        for folder in self._import_folders():
            sys.path_importer_cache.pop(folder, None)
            for name, module in list(sys.modules.items()):
                file = getattr(module, "__file__", None) or ""
                is_ours = name.partition(".")[0] in ("mrc", "mrc_runtime")
                if file.startswith(os.path.join(folder, *name.split("."))) and not is_ours:
                    del sys.modules[name]

    def _import_folders(self) -> list[str]:
        return [self._root + folder for folder in self.shipment.import_folders]


def has_files_of(shipment: Shipment) -> bool:
    with suppress(OSError):
        same = all(Path(path).read_bytes() == content for path, content in shipment.files.items())
        return same and os.path.isdir(shipment.folder)
    return False


class _Tenancy:
    """All this belongs to the whole process, so the tasks of two shipments take turns."""

    tenant: Tenant

    def __init__(self) -> None:
        self._changed, self._stay = threading.Condition(), ExitStack()
        self._key, self._tasks = "", 0

    @contextmanager
    def of(self, shipment: Shipment) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._tasks or self._key == shipment.key)
            if not self._tasks:
                self._move_in(shipment)
            self._tasks += 1
        try:
            with ExitStack() as task:
                if context := self.tenant.decimal_context:
                    task.enter_context(sys.modules["decimal"].localcontext(context))
                yield
        finally:
            with self._changed:
                self._tasks -= 1
                if not self._tasks:
                    self._stay.close()
                    self._changed.notify_all()

    def _move_in(self, shipment: Shipment) -> None:
        if self._key != shipment.key:
            if self._key:
                self.tenant.leave()
            self._key = ""
            self.tenant, self._key = Tenant(shipment), shipment.key
        with ExitStack() as stay:
            self.tenant.enter(stay)
            self._stay = stay.pop_all()


tenancy = _Tenancy()
