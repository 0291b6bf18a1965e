"""CSV and JSON Lines, as `formats.text_writers` writes them. Each replaces `write_lines`."""

from mrc_runtime.formats.text_writers import FORMULA_SIGNS, QUOTED
from mrc_runtime.jit.language import Ptr, outline
from mrc_runtime.kernels.forms import Layout
from mrc_runtime.kernels.json.writing import Style, put_json
from mrc_runtime.kernels.memory import heap_room
from mrc_runtime.kernels.output_lines import Columns, write_plain, write_row
from mrc_runtime.kernels.pairs import each_pair, load_field
from mrc_runtime.kernels.strings.building import begin, finish, put
from mrc_runtime.kernels.strings.utf8 import read_code
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text, literal

_QUOTE, _APOSTROPHE = b"\"'"
_SIGNS = tuple(map(ord, FORMULA_SIGNS))
_UNSEEN = (0, 0xFEFF, *(code for code in range(0x3001) if chr(code).isspace()))
_IS_QUOTED = bytes(chr(byte) in QUOTED for byte in range(256))
_READABLE = Style(ensure_ascii=False)


def _starts_formula(text: Text) -> bool:
    at = text.data
    while at < text.end:
        code, width = read_code(at)
        if code in _SIGNS or (at == text.data and code in b"\t\r\n"):
            return True
        if code not in _UNSEEN:
            break
        at += width
    return False


@outline
def _write_csv_text(text: Text) -> None:
    at, quoted = heap_room(2 * text.size + 3), 0
    for n in range(text.size):
        quoted |= _IS_QUOTED[text.data[n]]
    at[0] = _QUOTE
    at += quoted
    at[0] = _APOSTROPHE
    at += _starts_formula(text)
    for n in range(text.size):
        at[0], at[1] = text.data[n], _QUOTE
        at += 1 + (text.data[n] == _QUOTE)
    at[0] = _QUOTE
    task.heap = at + quoted


_CSV = Columns(ord(","), _write_csv_text, "'")


def write_csv(layout: Layout, start: Ptr, stop: Ptr) -> None:
    for pair in each_pair(layout, start, stop):
        write_plain(literal("\r\n") if write_row(_CSV, layout, pair) else literal('""\r\n'))


def write_json(layout: Layout, start: Ptr, stop: Ptr) -> None:
    for pair in each_pair(layout, start, stop):
        task.arena = task.arena_start
        key, value = load_field(layout.key, pair), load_field(layout.value, pair + layout.key.size)
        line = begin()
        put(literal("["))
        put_json(_READABLE, layout.key, key)
        put(literal(", "))
        put_json(_READABLE, layout.value, value)
        put(literal("]\n"))
        write_plain(finish(line, False))


WRITERS = {".csv": write_csv, ".jsonl": write_json}
