"""The two ways in which lowering stops early."""

import re

from mrc.diagnostics import Span


class Refusal(Exception):
    """The function cannot be compiled exactly, so CPython will run it.

    M101 syntax, M102 a call, M103 an operation on these types, M104 a captured value,
    M105 a value that cannot be kept, M106 too large.
    """

    def __init__(self, code: str, reason: str) -> None:
        reason = re.sub(r"\ba (?=[aeio])", "an ", reason)  # before the name of a type
        super().__init__(reason)
        self.code, self.reason = code, reason
        self.span: Span | None = None  # of the innermost of the user's code, once that is known


class UnknownLength(Refusal):
    def __init__(self, of: object) -> None:
        super().__init__("M103", f"the length of this {of} is not known while compiling")


class Dead(Exception):
    """Control cannot pass the code that was just written: it returned, jumped or raised."""
