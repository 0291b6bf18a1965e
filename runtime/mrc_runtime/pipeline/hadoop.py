"""The Hadoop-like ways that `--without` falls back on. They give the same answer, the long way."""

import pickle
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Any

from mrc_runtime.formats.batch import Batch, ListBatch
from mrc_runtime.formats.collected import Collected
from mrc_runtime.pipeline.aggregates import Partial
from mrc_runtime.pipeline.pairs import Directed
from mrc_runtime.pipeline.plain import Draft
from mrc_runtime.pipeline.session import Session
from mrc_runtime.pipeline.store import Store
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.job import Job
from mrc_runtime.tasks.run import run_job


def _through_file(session: Session, views: list[Any]) -> None:
    """Write the bytes out, and read them back to where they were."""
    with TemporaryFile() as file:
        with session.clock.part("output"):
            size = sum(file.write(view) for view in views)
            file.seek(0)
            session.streamed(size)
        with session.clock.part("input"):
            for view in views:
                file.readinto(view)
            session.streamed(size)


def pairs_through_file(session: Session, batches: list[Batch]) -> list[Batch]:
    with session.clock.part("transform"):
        pairs = [pair for batch in batches for pair in batch.pairs()]
        try:
            data = bytearray(pickle.dumps(pairs, pickle.HIGHEST_PROTOCOL))
        except (pickle.PicklingError, AttributeError, TypeError):
            session.note("pairs that cannot be pickled stayed in memory")
            return batches
        _through_file(session, [data])
        return [ListBatch(pickle.loads(data))]


def _beside_rows(store: Store) -> Iterator[tuple[Any, Any]]:
    """The bytes of each field: in its column, and in the rows."""
    import numpy

    if store.rows is None:
        width = sum(kind.size for kind in store.kinds.values())
        store.rows = numpy.empty((store.length, width), "u1")
    offset = 0
    for name, kind in store.kinds.items():
        item = f"V{kind.size}"
        column = numpy.ndarray(store.length, item, store.columns[name].memory)
        yield column, numpy.ndarray(store.length, item, store.rows, offset, store.rows.strides[:1])
        offset += kind.size


def _join_rows(session: Session, store: Store) -> None:
    with session.clock.part("transform"):
        for column, field in _beside_rows(store):
            field[:] = column
        session.streamed(2 * store.rows.nbytes)


def fetch(session: Session, store: Store) -> None:
    """Without array storage, a job gets whole elements, whichever fields it needs."""
    if "array-storage" in session.without and store.length and store.kinds:
        if store.rows is None:
            _join_rows(session, store)
        with session.clock.part("transform"):
            for column, field in _beside_rows(store):
                column[:] = field
            session.streamed(2 * store.rows.nbytes)


def deliver(session: Session, store: Store, draft: Draft) -> None:
    """And it writes whole elements. Without output directing, what it writes goes to a file."""
    names = store.kinds if draft.destinations else draft.columns
    written = [store.columns[name].view(store.columns[name].size) for name in names]
    if written and store.rows is not None:
        _join_rows(session, store)
        written = [store.rows.reshape(-1).data]
    if written and "output-directing" in session.without:
        _through_file(session, written)


def _pass_on(key: Any, table: list[Any]) -> Iterator[Pair]:
    yield key, table


def reduced(session: Session, partials: list[Partial]) -> Partial:
    """Without simple aggregation, each section's totals are pairs for a job with one reducer."""
    aggregates = [*dict.fromkeys(aggregate for partial in partials for aggregate in partial)]
    pairs = [(aggregates.index(a), table) for partial in partials for a, table in partial.items()]

    def reducer(number: int, tables: Any) -> Iterator[Pair]:
        yield number, aggregates[number].merged(list(tables))

    carried: list[Batch] = [ListBatch(pairs)]
    output = Collected()
    if "output-directing" in session.without:
        carried = pairs_through_file(session, carried)
    job = Job(_pass_on, reducer)
    job.input = Directed(job.input, "python")
    settings = session.settings._replace(target="python")
    run_job(job, carried, settings, output, session.compiler)
    session.interpreted(len(pairs))
    return {aggregates[number]: table for b in output.batches for number, table in b.pairs()}
