"""Why the compiler did not do something better: a code, a place and advice."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """Lines count from 1 and columns, in characters, from 0. The end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str  # `mrc explain` says more
    message: str
    span: Span | None = None
    label: str = ""  # shown under the span
    help: str = ""
