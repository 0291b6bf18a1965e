"""What can go wrong, and whose fault it is.

An exception in a user's function stays that exception: `blame` only attaches the place.
Anything that is neither blamed nor an `MrcError` is a fault in mrc.
"""

from typing import NamedTuple, TypeVar

E = TypeVar("E", bound=BaseException)


class MrcError(Exception):
    """A failure that mrc explains in one message."""

    exit_status = 1


class DataError(MrcError):
    """The job failed on its data, or on the storage that holds it."""


class UsageError(MrcError):
    """The call is wrong: a missing file, an unknown option or parameter."""

    exit_status = 2


class ProgramError(UsageError):
    """The program is wrong: it does not load, or defines no job."""


class Place(NamedTuple):
    """Where a user's function was when it raised."""

    role: str  # "mapper", "combiner", "reducer", or a hook's name
    where: str = ""  # "books.txt, line 12" or "key 'a'"
    record: str = ""  # the record's repr, shortened

    def __str__(self) -> str:
        return f"in the {self.role}" + (f", at {self.where}" if self.where else "")


def blame(error: E, place: Place) -> E:
    """Mark `error` as the user's, unless an inner job already has."""
    if place_of(error) is None:
        error.__dict__["mrc_place"] = place
        error.add_note(f"{place}: {place.record}" if place.record else str(place))
    return error


def place_of(error: BaseException) -> Place | None:
    place: Place | None = error.__dict__.get("mrc_place")
    return place
