"""Asking the workers which of the driver's files they can reach."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from distributed.comm.addressing import get_address_host

from mrc_runtime.cluster import reach
from mrc_runtime.cluster.link import Link
from mrc_runtime.cluster.reach import Outlet
from mrc_runtime.formats.staging import Draft
from mrc_runtime.formats.storage import Extent


def _on_each_machine(link: Link, question: Callable[..., Any], subject: object) -> list[Any]:
    machines = {get_address_host(worker): worker for worker in link.slots}
    return link.facts([link.start(question, subject, on=worker) for worker in machines.values()])


def readable(link: Link, extents: Sequence[Extent], cleanup: ExitStack) -> list[bool]:
    """Which they can read, from now until `cleanup` closes."""
    reach.keep_open(extents, cleanup)
    return [*map(all, zip(*_on_each_machine(link, _try_reading, extents)))] if extents else []


def _try_reading(extents: Sequence[Extent]) -> tuple[list[bool], None]:
    return [*map(reach.can_read, extents)], None


def outlet_to(link: Link, draft: Draft) -> Outlet | None:
    for path in draft.paths():
        with suppress(OSError):  # not every file system lets us set a time
            outlet = Outlet.at(draft.name, path, draft.descriptor())
            found = all(_on_each_machine(link, _look_for, outlet))
            os.utime(draft.descriptor())
            if found:
                return outlet
    return None


def _look_for(outlet: Outlet) -> tuple[bool, None]:
    return outlet.is_here(), None
