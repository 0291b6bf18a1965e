"""Lines of kernel-language source, which can still be added to after later ones were written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mrc.lowering.types import Type


class Value(NamedTuple):
    """`code` is an expression that cannot fail and reads only variables, so it may be repeated.

    Whatever can fail or reads memory is put in a temporary first, which keeps CPython's order.
    """

    type: Type
    code: str = "None"  # a static type needs none
    parts: tuple["Value", ...] | None = None  # of a tuple or generator whose parts are at hand
    whole: "Value | None" = None  # the union that this was narrowed from


@dataclass(eq=False)
class Block:
    """An indented suite, or with no header a run of lines in its parent's."""

    header: str = ""
    lines: list["str | Block"] = field(default_factory=list)

    def add(self, header: str = "") -> "Block":
        self.lines.append(block := Block(header))
        return block

    def render(self) -> Iterator[str]:
        body = [
            text
            for line in self.lines
            for text in ([line] if isinstance(line, str) else line.render())
        ]
        if not self.header:
            yield from body
        elif body or self.header != "else":
            yield f"{self.header}:"
            yield from (f"    {line}" for line in body or ["pass"])


def tuple_code(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def bare(code: str) -> str:
    """`code` without parentheses around all of it, where a statement or an argument needs none."""
    depth = 0
    for position, character in enumerate(code):
        depth += (character == "(") - (character == ")")
        if character in "'\"" or (depth == 1 and character == ","):
            return code
        if depth == 0:
            return code[1:-1] if 1 < position == len(code) - 1 else code
    return code
