"""PageRank. Each line names a page and then pages that it links to; # starts a comment."""

import mrc
from mrc import emit, emitIntermediate

DAMPING = mrc.param("damping", 0.85)
TOLERANCE = mrc.param("tolerance", 1e-9)
ITERATIONS = mrc.param("iterations", 100)


def read_links(offset, line):
    pages = line.partition("#")[0].split()
    if pages:
        emitIntermediate(pages[0], pages[1:])
    for target in pages[1:]:
        emitIntermediate(target, pages[:0])  # a page that is only linked to is a page too


def gather_links(page, lists):
    # Ranks are scaled to an average of 1 until the end.
    emit(page, (1.0, 0.0, [target for targets in lists for target in targets]))


def share_rank(page, state):
    rank, _, targets = state
    emitIntermediate(page, (0.0, rank, targets))
    for target in targets:
        emitIntermediate(target, (rank / len(targets), 0.0, targets[:0]))


def collect_rank(page, messages, base):
    rank, before, targets = base, 0.0, []
    for share, own_rank, own_targets in messages:
        rank += DAMPING * share
        before += own_rank
        for target in own_targets:
            targets.append(target)
    emit(page, (rank, abs(rank - before), targets))


def measure(page, state):
    rank, change, targets = state
    emitIntermediate("change", change)
    emitIntermediate("stranded", 0.0 if targets else rank)


def total(name, values):
    emit(name, sum(values))


def normalise(page, state, pages):
    emit(page, state[0] / pages)


def driver(*paths):
    graph = mrc.run(mrc.Job(read_links, gather_links), *paths)
    if not len(graph):
        return None
    for iteration in range(ITERATIONS + 1):
        totals = dict(mrc.run(mrc.Job(measure, total), graph))
        if iteration == ITERATIONS or (iteration and totals["change"] < TOLERANCE * len(graph)):
            break
        # A page without links shares its rank with all pages.
        base = 1 - DAMPING + DAMPING * totals["stranded"] / len(graph)
        graph = mrc.run(mrc.Job(share_rank, collect_rank), graph, base=base)
    return mrc.run(mrc.Job(normalise), graph, pages=len(graph))
