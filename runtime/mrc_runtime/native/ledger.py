"""What a map stage in CPython has emitted, kept exactly.

The layout is planned only after the last record, and grouping can start over from here in another
layout. So no pair can misfit in a way that would run the mapper twice.
"""

import marshal
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from mrc_runtime.errors import DataError
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.task import MARSHAL_VERSION
from mrc_runtime.program.calls import Pair
from mrc_runtime.program.keys import Group, group
from mrc_runtime.tasks import pickling
from mrc_runtime.tasks.observed import Formless, form_of

if TYPE_CHECKING:
    from mrc_runtime.native.disk import SpillFile


class Page(NamedTuple):
    """Keys, each with a list of its values: marshalled if they have forms, and else pickled."""

    forms: tuple[Form, Form] | None
    keys: int
    pairs: int
    data: bytes

    @classmethod
    def of_pairs(cls, pairs: list[Pair]) -> "Page":
        try:
            key_form = form_of([*map(itemgetter(0), pairs)], are_keys=True)
        except Formless:
            with suppress(DataError):  # which is due only after the last record
                return cls._of(group(pairs), None, len(pairs))
            return cls._of([(key, [value]) for key, value in pairs], None, len(pairs))
        by_key: defaultdict[Any, list[Any]] = defaultdict(list)
        for key, value in pairs:
            by_key[key].append(value)
        return cls._of([*by_key.items()], key_form, len(pairs))

    @classmethod
    def _of(cls, groups: list[Group], key_form: Form | None, pairs: int) -> "Page":
        with suppress(Formless):
            if key_form:
                values = [*chain.from_iterable(map(itemgetter(1), groups))]
                forms = key_form, form_of(values, are_keys=False)
                return cls(forms, len(groups), pairs, marshal.dumps(groups, MARSHAL_VERSION))
        return cls(None, len(groups), pairs, pickling.dumps(groups))

    def groups(self) -> list[Group]:
        groups: list[Group] = (marshal.loads if self.forms else pickling.loads)(self.data)
        return groups


class Ledger:
    """Pages in input order. Those beyond `limit` bytes lie in a temporary file."""

    def __init__(self, limit: int) -> None:
        self._pages: list[tuple[Page, int, int]] = []
        self._file: SpillFile | None = None
        self._limit = limit
        self.size = self.keys = self.pairs = 0

    def __len__(self) -> int:
        return len(self._pages)

    def __getitem__(self, number: int) -> Page:
        page, start, stop = self._pages[number]
        return (
            page._replace(data=self._file.stored.read(start, stop)) if self._file and stop else page
        )

    def add(self, page: Page) -> None:
        self.size += (size := len(page.data))
        self.keys, self.pairs = self.keys + page.keys, self.pairs + page.pairs
        if page.pairs and self.size <= self._limit:
            self._pages.append((page, 0, 0))
        elif page.pairs:
            from mrc_runtime.native.disk import SpillFile

            self._file = self._file or SpillFile()
            start = self._file.append(page.data)
            self._pages.append((page._replace(data=b""), start, start + size))

    def extend(self, pages: Iterable[Page]) -> None:
        for page in pages:
            self.add(page)

    @property
    def forms(self) -> tuple[tuple[Form, Form], ...]:
        """All that the pages have, or none if one has none."""
        seen = {page.forms for page, _, _ in self._pages}
        return () if None in seen else tuple(sorted(filter(None, seen)))
