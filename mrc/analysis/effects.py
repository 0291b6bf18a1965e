"""What a function does besides emitting."""

from mrc.analysis import reasons
from mrc.analysis.facts import Effects
from mrc.analysis.heap.model import Kind, Site, Thing
from mrc.analysis.heap.solved import Footprint, Heap
from mrc.analysis.reasons import Reason
from mrc.diagnostics import Diagnostic


def effects_of(heap: Heap, role: str) -> Effects:
    footprint = heap.of_role(role)
    return Effects(state_write(heap, footprint, role), other_effect(heap, footprint))


def state_write(heap: Heap, footprint: Footprint, role: str) -> Diagnostic | None:
    """The first change to anything that a call in `role` did not make itself."""
    found = [
        explain(heap, reasons.WRITES_STATE, site, name_of(thing, site))
        for thing, site in footprint.writes.items()
        if thing.role != role
    ]
    if site := footprint.effects.get(reasons.SEEDED_DRAW):
        found.append(explain(heap, reasons.SEEDED_DRAW, site))
    return min(found, key=in_source_order, default=None)


def other_effect(heap: Heap, footprint: Footprint) -> Diagnostic | None:
    for reason in (reasons.UNKNOWN_CODE, reasons.RANDOMNESS, reasons.OUTSIDE_EFFECT):
        if site := footprint.effects.get(reason):
            return explain(heap, reason, site)
    return None


def explain(heap: Heap, reason: Reason, site: Site, subject: str | None = None) -> Diagnostic:
    role = site.unit.role
    if site == heap.sites[role]:  # the runtime's own call, which has no source
        entry = heap.entries[role]
        return reason.at(None, getattr(entry.function or entry.original, "__name__", role))
    return site.unit.reason(reason, site.node, subject)


def name_of(thing: Thing, site: Site) -> str | None:
    """The user's name for `thing`, where it is clearer than the code at `site`."""
    if thing.kind is Kind.SLOT:
        return None
    return thing.path if thing.path and "__" not in thing.path else thing.name or None


def in_source_order(reason: Diagnostic) -> tuple[object, ...]:
    span = reason.span
    return (
        (span.path, span.line, span.column, reason.message) if span else ("", 0, 0, reason.message)
    )
