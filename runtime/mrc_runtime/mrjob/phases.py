"""Calling a job's methods as mrjob does, on what an mrc job holds. Lowering does the same."""

from collections.abc import Iterable, Iterator
from reprlib import repr as short
from typing import Any, NamedTuple

from mrc_runtime.errors import Place, blame
from mrc_runtime.mrjob import wires
from mrc_runtime.mrjob.wires import JSON, SCALARS, Wire, encoded, frozen, held_key, line_of, thawed
from mrc_runtime.program.calls import Function, Pair, emit

# What a function takes: a record of the input, an earlier job's pair, a key with its values, with
# one of them or with a fold's totals, or nothing.
RECORD, PAIR, GROUP, TERM, TOTALS, NOTHING = "record", "pair", "group", "term", "totals", "nothing"
# What it gives besides pairs for the next job: pairs to be grouped, or the columns of output lines.
KEYED, LINE = "keyed", "line"


class Phase(NamedTuple):
    """The adapter of one method."""

    role: str
    takes: str
    source: Wire
    gives: str
    sink: Wire
    sorts_values: bool = False

    def of_parts(self) -> "dict[str, Phase]":
        """The adapters of the functions that the compiler derives from the method."""
        fold = {"terms": self._replace(takes=TERM), "finish": self._replace(takes=TOTALS)}
        return fold | {"runahead": self}

    def call(self, function: Function, *arguments: Any) -> None:
        if self.takes == RECORD or self.takes == NOTHING:
            return self._give(function(*arguments))
        if self.takes == PAIR:
            return self._give(function(*self._pair(*arguments)))
        key, *rest = self._group(*arguments)
        try:
            self._give(function(key, *rest))
        except Exception as error:
            blame(error, Place(self.role, f"key {short(key)}"))
            raise

    def _pair(self, key: Any, value: Any) -> Pair:
        if self.source.kind == JSON:
            return thawed(key), thawed(value)
        return self.source.read(value.rstrip(b"\r\n"))

    def _group(self, key: Any, *held: Any) -> tuple[Any, ...]:
        if self.takes == TOTALS:
            return wires.key_of(key), *held
        (values,) = held
        if self.source.kind == JSON:
            each = (value if type(value) in SCALARS else thawed(value) for value in values)
            in_order = sorted(each, key=encoded) if self.sorts_values else None
            return wires.key_of(key), each if in_order is None else (v for v in in_order)
        # Lines without a key are sorted whole.
        lines = sorted(values, key=_as_in_a_file) if self.sorts_values or not key else values
        first = next(iter(lines))
        return self._pair(key, first)[0], (self._pair(key, line)[1] for line in lines)

    def _give(self, pairs: Any) -> None:
        try:
            if self.gives == KEYED and self.sink.kind == JSON:
                for key, value in pairs or ():
                    emit(held_key(key), value if type(value) in SCALARS else frozen(value))
            else:
                for key, value in self._held(pairs or ()):
                    emit(key, value)
        except Exception as error:
            if frame := getattr(pairs, "gi_frame", None):  # so the error is not the method's own
                error.add_note(
                    f"in writing what {frame.f_code.co_filename}:{frame.f_lineno} yields"
                )
            raise

    def _held(self, pairs: Iterable[Any]) -> Iterator[Pair]:
        sink = self.sink
        for key, value in pairs:
            if self.gives == LINE:
                yield _columns(sink, key, value)
            elif sink.kind == JSON:
                yield frozen(key), frozen(value)
            else:
                line = line_of(sink, key, value)
                head, tab, _ = line.partition(b"\t")
                yield b"" if not tab and sink.read(line)[0] is None else b"\t" + head, line


def _columns(sink: Wire, key: Any, value: Any) -> Pair:
    """Text under the protocols that compiled code knows, and the line's bytes under any other."""
    if sink.kind in (JSON, wires.JSON_VALUE):
        return encoded(key) if sink.kind == JSON else None, encoded(value)
    line = line_of(sink, key, value)
    if sink.kind == wires.OTHER:
        return None, line
    columns = (key if sink.kind == wires.TEXT else None), value
    return columns if SCALARS.issuperset(map(type, columns)) else (None, line.decode())


def _as_in_a_file(line: bytes) -> bytes:
    return line + b"\n"
