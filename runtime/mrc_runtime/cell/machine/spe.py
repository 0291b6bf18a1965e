"""A synergistic processing element: a core, its local store, and its links to the outside."""

from typing import TYPE_CHECKING

from simpy import Environment, Event, Store, Timeout

from mrc_runtime.cell.machine.faults import HardwareFault
from mrc_runtime.cell.machine.memory import LocalStore
from mrc_runtime.cell.machine.mfc import Mfc

if TYPE_CHECKING:
    from mrc_runtime.cell.machine.chip import Activity, Chip


def _word(value: int) -> int:
    if not 0 <= value < 1 << 32:
        raise HardwareFault(f"{value} does not fit a 32-bit channel")
    return value


class Mailbox:
    """A queue of 32-bit words. Writing to a full one waits, as does reading an empty one."""

    def __init__(self, env: Environment, depth: int) -> None:
        self._words = Store(env, depth)

    def write(self, word: int) -> Event:
        return self._words.put(_word(word))

    def read(self) -> Event:
        return self._words.get()


class Signal:
    """A 32-bit register that gathers what is sent by OR. Reading waits for a bit, and clears it."""

    def __init__(self, env: Environment) -> None:
        self._env, self._bits = env, 0
        self._reader: Event | None = None

    def send(self, bits: int) -> None:
        self._bits |= _word(bits)
        self._deliver()

    def read(self) -> Event:
        self._reader = reader = self._env.event()
        self._deliver()
        return reader

    def _deliver(self) -> None:
        if self._reader and self._bits:
            self._reader.succeed(self._bits)
            self._reader, self._bits = None, 0


class Spe:
    """Its `clock` runs ahead of the simulation's through issues and stalls, which need no event.

    `compute` and `until` let the rest of the machine catch up.
    """

    def __init__(self, chip: "Chip", index: int) -> None:
        rules, env = chip.profile.spe, chip.env
        self.chip, self.index, self.name = chip, index, f"SPE {index}"
        self.clock = self.busy = self.stalled = 0.0
        line = chip.profile.chip.line_bytes
        self.store = LocalStore(rules.store_bytes, rules.code_bytes, line, self._sample_store)
        self.mfc = Mfc(self)
        self.inbox, self.outbox = Mailbox(env, rules.inbox), Mailbox(env, rules.outbox)
        self.signals = Signal(env), Signal(env)

    def work(self, cycles: float) -> None:
        self.clock += cycles
        self.busy += cycles

    def stall_until(self, time: float) -> None:
        """Wait on the MFC."""
        if time > self.clock:
            self.stalled += time - self.clock
            self.clock = time

    def compute(self, cycles: float = 0) -> Timeout:
        self.work(cycles)
        env = self.chip.env
        return Timeout(env, max(self.clock - env.now, 0))

    def read(self, channel: Mailbox | Signal) -> "Activity[int]":
        """Idle until the channel has a word."""
        yield self.compute()
        word: int = yield channel.read()
        self.clock = self.chip.env.now
        return word

    def write(self, word: int) -> "Activity[None]":
        """Put a word in the outbound mailbox, idling while that is full."""
        yield self.compute()
        yield self.outbox.write(word)
        self.clock = self.chip.env.now

    def _sample_store(self) -> None:
        if timeline := self.chip.timeline:
            time = self.chip.seconds(self.clock)
            timeline.sample(f"{self.name} local store", time, self.store.used)
