"""The cores and the memory that a run may use, and how its stages share the memory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from mrc_runtime.settings import Settings
from mrc_runtime.tasks.buffers import Buffer

MEMBERSHIPS, HIERARCHY = "/proc/self/cgroup", "/sys/fs/cgroup"


class Budget(NamedTuple):
    workers: int
    memory: int

    @classmethod
    def of(cls, settings: Settings) -> "Budget":
        return cls(settings.workers or usable_cores(), settings.memory or default_memory())

    @property
    def gathered(self) -> int:
        """For pairs that wait to be sorted."""
        return self.memory // 20 * 11

    @property
    def table(self) -> int:
        """For one worker's table, while it grows too."""
        return self.memory // 5 * 4 // self.workers

    @property
    def working(self) -> int:
        """For one buffer of one worker."""
        return self.memory // (8 * self.workers)

    @property
    def in_flight(self) -> int:
        """For the result of one task, of which a few for each worker wait for their turn."""
        return self.memory // (32 * self.workers)

    def buffer(self, size: int) -> Buffer:
        """One that is too large to be a worker's own lies in a temporary file."""
        if size <= max(self.working, 64 << 10):
            return Buffer(size)
        from mrc_runtime.native.disk import PagedBuffer

        return PagedBuffer(size)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _cgroup_limits()[0])


def default_memory() -> int:
    return min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), _cgroup_limits()[1]) // 2


@cache
def _cgroup_limits() -> tuple[int, int]:
    """The least cores and bytes that this process's cgroups allow, in version 2 or 1."""
    cores, memory = [1 << 62], [1 << 62]
    for folder in _cgroups():
        quota = _numbers(folder, "cpu.max") or (
            _numbers(folder, "cpu.cfs_quota_us") + _numbers(folder, "cpu.cfs_period_us")
        )
        if len(quota) == 2:
            cores.append(-(-quota[0] // quota[1]))
        memory += _numbers(folder, "memory.max") + _numbers(folder, "memory.limit_in_bytes")
    return min(cores), min(memory)


def _cgroups() -> Iterator[str]:
    """Each of this process's, and all above it."""
    with suppress(OSError), open(MEMBERSHIPS) as memberships:
        for line in memberships:
            _, controllers, path = line.rstrip("\n").split(":", 2)
            if {"", "cpu", "memory"} & set(controllers.split(",")):
                parts = path.rstrip("/").split("/")
                for depth in range(len(parts)):
                    yield os.path.join(HIERARCHY, controllers, *parts[: depth + 1])


def _numbers(folder: str, name: str) -> list[int]:
    """Without "max" and -1, which mean no limit."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return [int(word) for word in file.read().split() if word.isdigit()]
    except OSError:
        return []
