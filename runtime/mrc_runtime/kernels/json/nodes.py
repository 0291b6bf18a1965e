"""The values of a parsed JSON text, each converted when it is read. A node is its address."""

from collections.abc import Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import unlikely
from mrc_runtime.jit.language import Ptr, Replay, inline, outline
from mrc_runtime.kernels.json.parsing import (
    ARRAY,
    ASCII,
    BACKSLASH,
    ESCAPED,
    INTEGER,
    REAL,
    STRING,
    Node,
)
from mrc_runtime.kernels.strings.building import begin, put_byte, put_code
from mrc_runtime.kernels.strings.parsing import parse_float, parse_int
from mrc_runtime.kernels.text import Text, is_ascii, text_equal

# Finding an item takes a walk. A loop of walks this long would lose to CPython.
_FARTHEST = 512
_UNESCAPED = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")


@inline
def node_at(address: int) -> Node:
    return Node.at(Ptr(address))


@inline
def _hexadecimal(at: Ptr) -> int:
    code = 0
    for position in range(4):
        code = code << 4 | (at[position] & 15) + 9 * (at[position] >> 6)
    return code


@outline
def _unescape(node: Node) -> None:
    at, end, start = node.data, node.data + node.size, begin()
    while at < end:
        if at[0] != BACKSLASH:
            put_byte(at[0])
            at += 1
        elif at[1] != ord("u"):
            put_byte(_UNESCAPED[at[1]])
            at += 2
        else:
            code = _hexadecimal(at + 2)
            at += 6
            if code >> 11 == 0xD800 >> 11:
                is_escape = at < end and at[0] == BACKSLASH and at[1] == ord("u")
                low = _hexadecimal(at + 2) if is_escape else 0
                if code >= 0xDC00 or low >> 10 != 0xDC00 >> 10:
                    raise Replay  # a lone surrogate has no UTF-8
                code, at = 0x10000 + ((code & 1023) << 10 | low & 1023), at + 6
            put_code(code)
    node.data, node.size = start, begin() - start
    node.flags = ASCII * is_ascii(start, node.size)


@inline
def text_of(address: int) -> Text:
    node = node_at(address)
    if unlikely(node.flags & ESCAPED):
        _unescape(node)
    return Text(node.data, node.size, node.flags & ASCII != 0)


@outline
def value_of(address: int) -> Any:
    """As the union of all the kinds."""
    node, number, real = node_at(address), 0, 0.0
    text = Text(node.data, 0, True)
    if node.kind == STRING:
        text = text_of(address)
    elif node.kind == INTEGER:
        number = parse_int(text_of(address))
    elif node.kind == REAL:
        real = parse_float(text_of(address))
    return node.kind, None, node.size == len("true"), number, real, text, address, address


@inline
def _after(address: int) -> int:
    node = node_at(address)
    return int(node.data) if node.kind >= ARRAY else address + Node.SIZE


@inline
def size_of(address: int) -> int:
    return node_at(address).size


def each_item(array: int) -> Iterator[int]:
    item = array + Node.SIZE
    for _ in range(size_of(array)):
        yield item
        item = _after(item)


def item_at(array: int, position: int) -> int:
    item = array + Node.SIZE
    if _after(array) == item + size_of(array) * Node.SIZE:
        return item + position * Node.SIZE
    if position > _FARTHEST:
        raise Replay
    for _ in range(position):
        item = _after(item)
    return item


@inline
def member(mapping: int, name: Text) -> int:
    """The value of the last member with this name, or -1."""
    key, found = mapping + Node.SIZE, -1
    if unlikely(size_of(mapping) > _FARTHEST):
        raise Replay
    for _ in range(size_of(mapping)):
        if text_equal(text_of(key), name):
            found = key + Node.SIZE
        key = _after(key + Node.SIZE)
    return found


@outline
def member_count(mapping: int) -> int:
    """A repeated name is left to CPython."""
    key = mapping + Node.SIZE
    for _ in range(size_of(mapping)):
        if member(mapping, text_of(key)) != key + Node.SIZE:
            raise Replay
        key = _after(key + Node.SIZE)
    return size_of(mapping)


def each_member(mapping: int) -> Iterator[tuple[Text, int]]:
    key = mapping + Node.SIZE
    for _ in range(member_count(mapping)):
        yield text_of(key), key + Node.SIZE
        key = _after(key + Node.SIZE)


def unescape_all(address: int) -> None:
    for inner in range(address, _after(address), Node.SIZE):
        if node_at(inner).kind == STRING:
            text_of(inner)
