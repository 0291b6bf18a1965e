"""For a reducer in CPython: the values of a key that are too many to be Python objects at once."""

from collections import UserList
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.task import Task
from mrc_runtime.native.ordering import Ordering
from mrc_runtime.native.walking import only_walks
from mrc_runtime.program.calls import Function, Pair, take_emitted
from mrc_runtime.program.keys import Group, group, rank
from mrc_runtime.tasks.boxed import regroup
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.replay import groups_between

_SLICE_BYTES = 256 << 10


class Values(UserList[Any]):
    """Walked a part at a time. Any other use of a list makes it a whole one first."""

    def __init__(self, count: int, parts: Callable[[], Iterator[list[Any]]]) -> None:
        self._count, self._parts = count, parts

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return list(chain.from_iterable(self._parts()))

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance`, and so that slices, copies and sums are plain lists."""
        return list

    @property
    def _is_whole(self) -> bool:
        return "data" in vars(self)

    def __len__(self) -> int:
        return len(self.data) if self._is_whole else self._count

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data) if self._is_whole else chain.from_iterable(self._parts())

    def __reversed__(self) -> Iterator[Any]:
        return iter(self.data[::-1])

    def __contains__(self, item: object) -> bool:
        return item in iter(self)

    def __getitem__(self, index: Any) -> Any:
        is_early = type(index) is int and 0 <= index < min(self._count, 2)
        return next(islice(self, index, None)) if is_early else self.data[index]

    def __copy__(self) -> Any:
        return list(self)

    def __deepcopy__(self, memo: Any) -> Any:
        return deepcopy(self.data, memo)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (self.data,)


def large_groups(
    ordering: Ordering, start: Ptr, stop: Ptr, reducer: Function, take: Callable[[list[Pair]], None]
) -> Iterator[list[tuple[Any, Any]]]:
    """The groups of pairs that sort as one. What the reducer emits meanwhile goes to `take`."""
    failures: list[BaseException] = []

    def flush() -> None:
        try:
            emitted = take_emitted()
            if not failures:
                take(emitted)
        except BaseException as error:  # raised here, the reducer might catch it and go on
            failures.append(error)

    in_parts = only_walks(reducer)
    for groups in _groups(ordering, start, stop, flush):
        yield groups if in_parts else [(key, list(values)) for key, values in groups]
        if failures:
            raise failures[0]


def _groups(
    ordering: Ordering, start: Ptr, stop: Ptr, flush: Callable[[], None]
) -> Iterator[list[tuple[Any, Any]]]:
    limit = ordering.budget.in_flight
    slices = list(ordering.slices(Task.new(), start, stop, min(_SLICE_BYTES, limit)))

    def load(part: Segment) -> list[Group]:
        return groups_between(ordering.built, part.start, part.stop, ordering.prefix)

    def walk(parts: list[Segment], place: Any) -> Iterator[list[Any]]:
        for part in parts:
            flush()
            yield from (values for key, values in load(part) if rank(key) == place)

    if not ordering.built.manifest.boxed:
        key = load(slices[0])[0][0]
        yield [(key, Values((stop - start) // ordering.width, partial(walk, slices, rank(key))))]
        return
    # Boxed keys that their bytes cannot tell apart are mixed here. A first pass finds them.
    census: list[Pair] = []
    for number, part in enumerate(slices):
        groups = load(part)
        weight = part.weight / sum(len(values) for _, values in groups)
        census += [(key, (number, len(values), weight * len(values))) for key, values in groups]
    batch: dict[Any, list[int]] = {}  # small keys, which are loaded together

    def load_batch() -> list[Group]:
        parts = (slices[number] for number in sorted({*chain.from_iterable(batch.values())}))
        found = regroup(each for part in parts for each in load(part) if rank(each[0]) in batch)
        batch.clear()
        return found

    room = limit
    for key, places in group(census):
        numbers, counts, weights = zip(*places)
        if (room := room - sum(weights)) < 0:
            yield load_batch()
            room = limit - sum(weights)
        if room < 0:
            yield [
                (key, Values(sum(counts), partial(walk, [slices[n] for n in numbers], rank(key))))
            ]
        else:
            batch[rank(key)] = list(numbers)
    yield load_batch()
