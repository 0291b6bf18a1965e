"""The whole processor."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

from simpy import Environment, Event

from mrc_runtime.cell.machine.memory import MainMemory
from mrc_runtime.cell.machine.mfc import Channel
from mrc_runtime.cell.machine.ppe import Ppe
from mrc_runtime.cell.machine.profile import Profile
from mrc_runtime.cell.machine.spe import Spe
from mrc_runtime.timeline import Timeline

T = TypeVar("T")

# Something that takes simulated time, and then gives a T. Run it with `yield from`.
Activity: TypeAlias = Generator[Event, Any, T]


class Chip:
    def __init__(self, profile: Profile, spes: int, timeline: Timeline | None = None) -> None:
        self.profile, self.timeline = profile, timeline
        self.env = Environment()
        self.memory = MainMemory()
        self.bus = Channel(profile.chip.bus_bytes_per_second / profile.chip.hertz)
        self.memory_channel = Channel(profile.chip.memory_bytes_per_second / profile.chip.hertz)
        self.ppe = Ppe(self)
        self.spes = [Spe(self, index) for index in range(spes)]

    def seconds(self, cycles: float) -> float:
        return cycles / self.profile.chip.hertz

    def record(self, track: str, name: str, start: float, stop: float, size: int = 0) -> None:
        if self.timeline:
            self.timeline.add(track, name, self.seconds(start), self.seconds(stop), size)

    def run(self, program: Activity[T]) -> T:
        """Simulate until `program` returns. Whatever else is still waiting then stays so."""
        outcome: list[T] = []
        failure: list[BaseException] = []

        def main() -> Activity[None]:
            try:
                outcome.append((yield from program))
            except BaseException as error:  # SimPy would raise a copy, without its attributes
                failure.append(error)

        self.env.run(self.env.process(main()))
        if failure:
            raise failure.pop()
        return outcome[0]
