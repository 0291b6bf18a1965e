"""What crosses between two of a job's functions, and in which form.

mrjob writes each pair as a line and reads it back. Under `JSONProtocol` a *frozen* value has the
same effect without the text: lists are held as tuples, and only dicts as the bytes of their JSON.
Keys that are grouped are held as their JSON, since that is what orders them.
"""

import json
from collections.abc import Callable
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from mrc_runtime.mrjob.api import protocol
from mrc_runtime.program.calls import Pair

JSON, JSON_VALUE, TEXT, TEXT_VALUE, OTHER = "json", "json value", "text", "text value", "other"
_KINDS = {
    protocol.JSONProtocol: JSON,
    protocol.JSONValueProtocol: JSON_VALUE,
    protocol.TextProtocol: TEXT,
    protocol.TextValueProtocol: TEXT_VALUE,
}
SCALARS = frozenset({type(None), bool, int, float, str})


class Wire(NamedTuple):
    write: Callable[[Any, Any], bytes]
    read: Callable[[bytes], Pair]
    kind: str  # compiled code knows all but OTHER


def wire(write: Callable[..., Any], read: Callable[..., Any]) -> Wire:
    owners = {type(getattr(each, "__self__", None)) for each in (write, read)}
    return Wire(write, read, _KINDS.get(owners.pop(), OTHER) if len(owners) == 1 else OTHER)


def encoded(value: Any) -> str:
    kind = type(value)
    if kind is str:
        return encode_basestring_ascii(value)
    return repr(value) if kind is int else json.dumps(value)


def held_key(key: Any) -> bytes | tuple[bytes, bytes]:
    """Its JSON, which from "[" on is in two pieces, so that each may be short enough for a pair.

    A list is cut after its first comma. No such piece begins another, so the order is the same.
    """
    data = encoded(key).encode()
    if data < b"[":
        return data
    is_cut = isinstance(key, (list, tuple)) and len(key) > 1
    cut = len(encoded(key[0])) + len("[,") if is_cut else len(data)
    return data[:cut], data[cut:]


def key_of(held: Any) -> Any:
    return json.loads((held if type(held) is bytes else b"".join(held)).decode())


def frozen(value: Any) -> Any:
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind is tuple or kind is list:
        return tuple(value if SCALARS.issuperset(map(type, value)) else map(frozen, value))
    text = json.dumps(value)
    return text.encode() if isinstance(value, dict) else frozen(json.loads(text))


def thawed(value: Any) -> Any:
    kind = type(value)
    if kind is tuple:
        return [item if type(item) in SCALARS else thawed(item) for item in value]
    return json.loads(value.decode()) if kind is bytes else value


def line_of(wire: Wire, key: Any, value: Any) -> bytes:
    line = wire.write(key, value)
    if not isinstance(line, (bytes, bytearray)):
        raise TypeError(f"a protocol must write bytes, not {type(line).__name__}")
    return bytes(line)
