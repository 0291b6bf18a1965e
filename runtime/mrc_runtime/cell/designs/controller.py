"""The PPE's threads, and how tasks and requests pass between them and the SPEs.

| Duty                        | Event-driven         | The reference's              |
|-----------------------------|----------------------|------------------------------|
| make tasks, serve requests  | the main thread      | the event thread             |
| schedule, take notices      | one scheduler thread | a scheduler thread for each  |
| partition, last merge       | the main thread      | two worker threads           |
| tasks queued at an SPE      | two                  | one                          |
"""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from simpy import Event

from mrc_runtime.cell.designs.cores import PpeCore, Service, SpeCore
from mrc_runtime.cell.machine.chip import Activity, Chip
from mrc_runtime.cell.machine.spe import Spe

_DONE, _REQUEST = 0, 1
_DESCRIPTOR_BYTES = 128

Body = Callable[[SpeCore], Activity[Any]]


class Task(NamedTuple):
    rank: int  # the lowest is scheduled first
    number: int
    stage: str
    body: Body
    done: Event


class Server:
    """Threads that do one queue of services, in order."""

    def __init__(self, chip: Chip, *names: str) -> None:
        self._env = chip.env
        self._queue: deque[tuple[Service[Any], Event]] = deque()
        self._sleepers: deque[Event] = deque()
        for name in names:
            chip.env.process(self._serve(PpeCore(chip, name)))

    def do(self, service: Service[Any], urgent: bool = False) -> Event:
        done = self._env.event()
        (self._queue.appendleft if urgent else self._queue.append)((service, done))
        if self._sleepers:
            self._sleepers.popleft().succeed()
        return done

    def _serve(self, core: PpeCore) -> Activity[None]:
        while True:
            while not self._queue:
                self._sleepers.append(self._env.event())
                yield from core.thread.wait(self._sleepers[-1])
            service, done = self._queue.popleft()
            done.succeed((yield from service(core)))


class Controller:
    def __init__(self, chip: Chip, event_driven: bool) -> None:
        self.chip, self.env = chip, chip.env
        if event_driven:
            self._maker = self._workers = Server(chip, "main")
            self._schedulers = [Server(chip, "scheduler")] * len(chip.spes)
        else:
            self._maker, self._workers = Server(chip, "event"), Server(chip, "worker", "worker")
            self._schedulers = [Server(chip, "scheduler") for _ in chip.spes]
        self._depth = 2 if event_driven else 1
        self._numbers = count()
        self._ready: list[Task] = []
        self._assigned: list[deque[Task]] = [deque() for _ in chip.spes]
        self._requests: dict[Spe, Service[Any]] = {}
        self._answers: dict[Spe | Task, Any] = {}
        for spe in chip.spes:
            chip.env.process(self._work(SpeCore(spe, self._ask)))
            chip.env.process(self._interrupts(spe))

    def on_spe(self, stage: str, body: Body, rank: int = 0, memory: int = 0) -> Event:
        """Run `body` on a free SPE, once the PPE has `memory` bytes ready for it to write."""
        task = Task(rank, next(self._numbers), stage, body, self.env.event())

        def instantiate(core: PpeCore) -> Activity[None]:
            core.claim(memory)
            yield from core.pay("control")
            heappush(self._ready, task)
            self._assign()

        self._maker.do(instantiate)
        return task.done

    def on_ppe(self, service: Service[Any]) -> Event:
        return self._workers.do(service)

    def serve(self, service: Service[Any]) -> Event:
        """As `on_ppe`, for the upkeep that the thread which makes tasks does."""
        return self._maker.do(service)

    def _assign(self) -> None:
        while self._ready:
            spe = min(self.chip.spes, key=lambda spe: len(self._assigned[spe.index]))
            queue = self._assigned[spe.index]
            # The last tasks wait for an SPE that is really free.
            if len(queue) >= (self._depth if len(self._ready) > len(self.chip.spes) else 1):
                return
            queue.append(heappop(self._ready))
            self._send(spe, queue[-1].number)

    def _send(self, spe: Spe, number: int) -> None:
        self._schedulers[spe.index].do(lambda core: core.thread.write(spe.inbox, number))

    def _work(self, core: SpeCore) -> Activity[None]:
        spe, queue = core.spe, self._assigned[core.spe.index]
        while True:
            number = yield from spe.read(spe.inbox)
            task, started = next(task for task in queue if task.number == number), spe.clock
            spe.mfc.account(1, _DESCRIPTOR_BYTES)
            result = yield from task.body(core)
            spe.mfc.wait_all()
            spe.store.clear()
            self.chip.record(spe.name, task.stage, started, spe.clock)
            self._answers[task] = result
            yield from spe.write(_DONE)

    def _ask(self, spe: Spe, service: Service[Any]) -> Activity[Any]:
        self._requests[spe] = service
        yield from spe.write(_REQUEST)
        yield from spe.read(spe.signals[0])
        return self._answers.pop(spe)

    def _interrupts(self, spe: Spe) -> Activity[None]:
        """Hand each word in an SPE's outbound mailbox to its scheduler."""
        scheduler = self._schedulers[spe.index]

        def take_notice(core: PpeCore) -> Activity[None]:
            yield core.thread.run(core.ppe.system.system_call)

        while True:
            word = yield spe.outbox.read()
            yield scheduler.do(take_notice)
            if word == _REQUEST:
                self._answers[spe] = yield self._maker.do(self._requests.pop(spe), urgent=True)
                scheduler.do(lambda core: core.thread.signal(spe.signals[0], 1))
            else:
                task = self._assigned[spe.index].popleft()
                task.done.succeed(self._answers.pop(task))
                self._assign()
