"""`mrjob.protocol`: how a pair is written as a line, and read back."""

import json
from typing import Any

from mrc_runtime.mrjob.api.py2 import to_unicode
from mrc_runtime.program.calls import Pair


class _KeyCachingProtocol:
    """The base of programs' own protocols too, which define `_dumps` and `_loads`."""

    _dumps: Any
    _loads: Any

    def read(self, line: bytes) -> Pair:
        key, value = line.split(b"\t", 1)
        return self._loads(key), self._loads(value)

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join((self._dumps(key), self._dumps(value)))


class _ValueProtocol:
    _dumps: Any
    _loads: Any

    def read(self, line: bytes) -> Pair:
        return None, self._loads(line)

    def write(self, key: Any, value: Any) -> Any:
        return self._dumps(value)


class _Json:
    def _dumps(self, value: Any) -> bytes:
        return json.dumps(value).encode()

    def _loads(self, data: bytes) -> Any:
        return json.loads(data.decode())


class _Pickle:
    def _dumps(self, value: Any) -> bytes:
        import pickle

        return pickle.dumps(value).decode("latin-1").encode("unicode_escape")

    def _loads(self, data: bytes) -> Any:
        import pickle

        return pickle.loads(data.decode("unicode_escape").encode("latin-1"))


class _Repr:
    def _dumps(self, value: Any) -> bytes:
        return repr(value).encode()

    def _loads(self, data: bytes) -> Any:
        from ast import literal_eval

        return literal_eval(data.decode())


class JSONProtocol(_Json, _KeyCachingProtocol):
    pass


class JSONValueProtocol(_Json, _ValueProtocol):
    pass


class PickleProtocol(_Pickle, _KeyCachingProtocol):
    pass


class PickleValueProtocol(_Pickle, _ValueProtocol):
    pass


class ReprProtocol(_Repr, _KeyCachingProtocol):
    pass


class ReprValueProtocol(_Repr, _ValueProtocol):
    pass


class BytesProtocol:
    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        return key, value if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join([part for part in (key, value) if part is not None])


class BytesValueProtocol:
    def read(self, line: bytes) -> Pair:
        return None, line

    def write(self, key: Any, value: Any) -> Any:
        return value


class TextProtocol:
    def read(self, line: bytes) -> Pair:
        key, tab, value = to_unicode(line).partition("\t")
        return key, value if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join([part.encode() for part in (key, value) if part is not None])


class TextValueProtocol:
    def read(self, line: bytes) -> Pair:
        return None, to_unicode(line)

    def write(self, key: Any, value: Any) -> Any:
        return value.encode()


RawProtocol, RawValueProtocol = TextProtocol, TextValueProtocol
StandardJSONProtocol = SimpleJSONProtocol = JSONProtocol
RapidJSONProtocol = UltraJSONProtocol = JSONProtocol
StandardJSONValueProtocol = SimpleJSONValueProtocol = JSONValueProtocol
RapidJSONValueProtocol = UltraJSONValueProtocol = JSONValueProtocol
