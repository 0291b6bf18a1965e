"""Laying out the map's output before it runs."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mrc_runtime.cell.designs.cores import PpeCore, SpeCore
from mrc_runtime.cell.designs.extents import fresh_extent
from mrc_runtime.cell.designs.map_tasks import Counting, Portion
from mrc_runtime.cell.designs.sinks import Sink
from mrc_runtime.cell.designs.spaces import Pool, Space, Spaces, on_request, pooled
from mrc_runtime.cell.designs.workshop import Workshop
from mrc_runtime.cell.machine.chip import Activity
from mrc_runtime.errors import DataError


class Reservation(NamedTuple):
    """Where one task writes."""

    spaces: Callable[[SpeCore], Spaces]
    size: int = 0  # of its region of the one output buffer


def reserve(shop: Workshop, portions: list[Portion]) -> Activity[list[Reservation]]:
    simulation, method = shop.simulation, shop.manifest.cell["sizing"]
    own = {spe: on_request(simulation) for spe in simulation.chip.spes}
    unreserved = [Reservation(lambda core: own[core.spe])] * len(portions)
    if not portions or method == "request":
        return unreserved
    if method == "pool":
        shared = pooled(simulation)
        return [Reservation(lambda core: shared)] * len(portions)
    counts, heap_bytes = yield from _count(shop, portions, method)
    shop.run.tally.reserved += sum(counts)
    width = shop.built.module("spe_map").CARRIAGE.layout.width
    # Each transfer to the heap is rounded up to a quadword, which is less than any entry.
    heap, values = Pool(simulation, 2 * heap_bytes, True), Pool(simulation, pointed_at=True)
    try:
        output = fresh_extent(sum(counts) * width)
    except DataError:  # the count may be a wrong one, which the map will report
        return unreserved
    reservations, offset = [], 0
    for count in counts:
        spaces = Spaces(Space(simulation, output.part(offset, count * width)), heap, values)
        reservations.append(Reservation(partial(_always, spaces), count * width))
        offset += count * width
    return reservations


def _always(spaces: Spaces, core: SpeCore) -> Spaces:
    return spaces


def _count(shop: Workshop, portions: list[Portion], method: str) -> Activity[tuple[list[int], int]]:
    """The pairs of each portion, and a bound on the heap of all."""
    simulation, counts, heap_bytes = shop.simulation, [], 0
    countings, events = {}, []
    for number, portion in enumerate(portions):
        if not hasattr(shop.built.module(f"spe_map{portion.suffix}"), "region_pairs"):
            task = "runahead" if shop.built.has("spe_runahead") else "count"
            stage = shop.stage("runahead", f"spe_{task}{portion.suffix}", Sink)
            countings[number] = counting = Counting(shop, stage, portion)
            if method == "runahead":
                events.append(counting.start(portion.fits, partial(_always, stage.spaces)))
            else:
                yield from _untimed(counting)
    if events:
        yield from simulation.results(events)
        simulation.end_stage("runahead")
    for number, portion in enumerate(portions):
        module = shop.built.module(f"spe_map{portion.suffix}")
        pairs = (
            countings[number].pairs if number in countings else module.region_pairs(portion.size)
        )
        counts.append(pairs)
        if (growth := shop.manifest.cell["heap_growth"]) is not None:
            heap_bytes += pairs * growth * (module.BUFFERS.input + 1)
        elif number in countings:
            heap_bytes += countings[number].heap_bytes
    return counts, heap_bytes


def _untimed(counting: Counting) -> Activity[None]:
    """A formula over records of varying length is summed as they are cut, which is not timed."""
    core = PpeCore(counting.stage.simulation.chip, "cutting")
    for chunk in counting.load():
        yield from counting.on_ppe(core, chunk)
