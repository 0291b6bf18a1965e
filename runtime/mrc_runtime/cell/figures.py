"""What a simulation measured, for `--stats` and in words."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.cell.designs.simulation import Simulation
from mrc_runtime.settings import Settings

_OUTGROWN = {"map": "record", "reduce": "key"}


def figures_of(simulation: Simulation, settings: Settings) -> dict[str, Any]:
    chip, profile = simulation.chip, simulation.setup.profile
    seconds, end = chip.seconds, chip.env.now
    each_spe = {
        spe.name: {"busy": seconds(spe.busy), "dma_wait": seconds(spe.stalled)} for spe in chip.spes
    }
    busy = sum(spe.busy for spe in chip.spes) / len(chip.spes)
    figures = {
        "seconds": seconds(end),
        "stages": {stage: seconds(cycles) for stage, cycles in simulation.stages.items()},
        # As in the paper: of an average SPE, and waiting for a transfer is idle.
        "spe_busy": seconds(busy),
        "spe_idle": seconds(end - busy),
        "dma_bytes": sum(spe.mfc.bytes_moved for spe in chip.spes),
        "dma_commands": sum(spe.mfc.commands for spe in chip.spes),
        "local_store_peak": max(spe.store.peak for spe in chip.spes),
        "local_store_bytes": profile.spe.store_bytes,
        "memory_peak": chip.memory.peak,
        "memory_bytes": profile.chip.memory_bytes,
        "allocation_requests": simulation.allocation_requests,
        "context_switches": chip.ppe.context_switches,
        "on_ppe": {f"{unit}s": simulation.outgrown[stage] for stage, unit in _OUTGROWN.items()},
        "ppe": {activity: seconds(cycles) for activity, cycles in chip.ppe.spent.items()},
        "each_spe": each_spe,
        "rough": simulation.rough,
        "machine": profile.name,
        "spes": len(chip.spes),
        "design": " without ".join([settings.design, *settings.without]),
    }
    return figures | {"bottleneck": bottleneck(figures)}


def bottleneck(figures: dict[str, Any]) -> str:
    """An average SPE computes, waits for transfers, or has no task. The largest decides."""
    end, stages = figures["seconds"], figures["stages"]
    if not end:
        return "none: there was no work"
    busy = figures["spe_busy"] / end
    stalled = sum(spe["dma_wait"] for spe in figures["each_spe"].values()) / figures["spes"] / end
    idle, longest = 1 - busy - stalled, max(stages, key=stages.__getitem__)
    if busy >= max(stalled, idle):
        return f"the SPEs, which computed for {busy:.0%} of the time; {longest} took longest"
    if stalled >= idle:
        return f"DMA: the SPEs waited on transfers for {stalled:.0%} of the time"
    work = {name: time for name, time in figures["ppe"].items() if name != "polling"}
    if sum(work.values()) <= idle * end / 2:
        return f"too few tasks: the SPEs had none for {idle:.0%} of the time"
    chief = max(work, key=work.__getitem__)
    return f"the PPE, chiefly in {chief}: the SPEs had no task for {idle:.0%} of the time"


def in_words(figures: dict[str, Any], reserved: int, emitted: int) -> Iterator[str]:
    stages = ", ".join(
        f"{name} {1e3 * time:.3f}" for name, time in figures["stages"].items() if time
    )
    time = f"{'roughly ' * figures['rough']}{1e3 * figures['seconds']:.3f} ms"
    where = f"{_counted(figures['spes'], 'SPE')} of {figures['machine']}"
    yield f"simulated time  {time} on {where}, design {figures['design']}"
    yield f"stages in ms    {stages or 'none'}"
    yield f"pairs           {reserved:,} reserved, {emitted:,} emitted"
    yield f"bottleneck      {figures['bottleneck']}"
    counts = [_counted(count, unit[:-1]) for unit, count in figures["on_ppe"].items() if count]
    if counts:
        yield f"on the PPE      {' and '.join(counts)} that did not fit a local store"
    if figures["memory_peak"] > figures["memory_bytes"]:
        yield (
            f"memory          {figures['memory_peak'] / 2**20:,.0f} MB, "
            f"more than the {figures['memory_bytes'] / 2**20:,.0f} MB of the real machine"
        )


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"
