"""Removes the temporaries that only carry a value to the very next line."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from mrc.lowering.code import Block

_COPY = re.compile(r"(\w+ =|return|yield) (\w+)")
_LOOP = re.compile(r"for ([\w, ]+?) in (.*)", re.DOTALL)


def tidy(block: Block, temporaries: Collection[str]) -> None:
    words = Counter(re.findall(r"\w+", "\n".join(block.render())))
    _tidy(block, {name: words[name] for name in temporaries})


def _flat(block: Block) -> Iterator[str | Block]:
    for line in block.lines:
        yield from _flat(line) if isinstance(line, Block) and not line.header else [line]


def _tidy(block: Block, mentions: dict[str, int]) -> None:
    pending, block.lines = list(_flat(block)), []
    for line in pending:
        copy = _COPY.fullmatch(line) if isinstance(line, str) else None
        if isinstance(line, Block):
            _tidy(line, mentions)
        elif copy and copy[2] in mentions and _absorb(block, copy[1], copy[2], mentions):
            continue
        block.lines.append(line)


def _absorb(block: Block, action: str, temporary: str, mentions: dict[str, int]) -> bool:
    """Have whatever sets `temporary` do `action` to the value itself."""
    name = action.removesuffix(" =")
    if not block.lines and (loop := _LOOP.fullmatch(block.header)):
        targets = loop[1].split(", ")
        if name == action or name in targets or temporary not in targets or mentions[temporary] > 2:
            return False
        targets[targets.index(temporary)] = name
        block.header = f"for {', '.join(targets)} in {loop[2]}"
        return True
    setters = [each for each in _ends(block) if str(each.lines[-1]).startswith(f"{temporary} = ")]
    if len(setters) != mentions[temporary] - 1 or (action == "yield" and setters != [block]):
        return False
    if name in mentions:
        mentions[name] += len(setters) - 1
    for each in setters:
        each.lines[-1] = action + str(each.lines[-1]).removeprefix(f"{temporary} =")
    return True


def _ends(block: Block) -> Iterator[Block]:
    """The suites whose last line may be the last that `block` runs, through any `if`."""
    if block.lines and isinstance(block.lines[-1], str):
        yield block
        return
    arms = []
    for line in reversed(block.lines):
        if isinstance(line, str) or not line.header.startswith(("if ", "elif ", "else")):
            return
        arms.append(line)
        if line.header.startswith("if "):
            break
    for arm in arms:
        yield from _ends(arm)
