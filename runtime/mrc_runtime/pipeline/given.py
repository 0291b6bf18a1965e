"""Python values as run-time data: compiled code knows their form, and never their content."""

import marshal
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from mrc_runtime.kernels import forms
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.task import MARSHAL_VERSION

_SIMPLE = {type(None): forms.NONE, bool: forms.BOOL, float: forms.FLOAT, bytes: forms.BYTES}
_UNION_ORDER = (type(None), bool, int, float, str, bytes, tuple, list, dict)
_SHORT_TUPLE, _DEEPEST = 32, 6
SMALL = 1 << 31


class Formless(Exception):
    """The values have no native form."""


class Given(NamedTuple):
    """Stands for an argument while a job is analysed and compiled."""

    name: str
    form: Form

    @property
    def sample(self) -> Any:
        """A value that is as mutable, as deeply."""
        return _sample(self.form)


@cache  # the analyzer tells objects apart by identity
def _sample(form: Form) -> Any:
    inner = [*map(_sample, form.members)]
    return inner if inner else 0


def form_of(values: Sequence[Any], sized: bool = False, depth: int = 0) -> Form:
    """One form for all of `values`.

    With `sized`, a form's `literal` gives the one length of its lists, or says that its integers
    are natural numbers below `SMALL`.
    """
    kinds = set(map(type, values))
    if depth > _DEEPEST or not kinds.issubset(_UNION_ORDER):
        raise Formless
    if len(kinds) > 1:
        alike = ([v for v in values if type(v) is kind] for kind in _UNION_ORDER if kind in kinds)
        return forms.union_of(*(form_of(each, sized, depth) for each in alike))
    kind = kinds.pop() if kinds else type(None)
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    if kind is int:
        low, high = min(values), max(values)
        if low < -(1 << 63) or high >= 1 << (63 if low < 0 else 64):
            raise Formless
        if sized and 0 <= low <= high < SMALL:
            return Form("int", literal="small")
        return forms.UINT if high >> 63 > 0 else forms.INT
    if kind is str:
        try:
            "".join(values).encode()
        except UnicodeEncodeError:
            raise Formless from None
        return forms.TEXT
    lengths = set(map(len, values))
    if kind is tuple and len(lengths) == 1 and max(lengths) <= _SHORT_TUPLE:
        return forms.tuple_of(*(form_of(column, sized, depth + 1) for column in zip(*values)))
    item = form_of([*chain.from_iterable(values)], sized, depth + 1)
    if kind is dict:
        if item.kind not in ("int", "text", "bytes", "constant"):
            raise Formless
        held = [*chain.from_iterable(map(dict.values, values))]
        return forms.dict_of(item, form_of(held, sized, depth + 1))
    length = str(lengths.pop()) if sized and len(lengths) == 1 else ""
    return Form("list" if kind is list else "long_tuple", (item,), length)


def with_arguments(tables: bytes | None, arguments: Mapping[str, Any]) -> bytes | None:
    """Marshalled tables, with each argument's name replaced by a list that holds its value."""
    if not tables or not arguments:
        return tables
    filled = ([arguments[each]] if type(each) is str else each for each in marshal.loads(tables))
    return marshal.dumps(tuple(filled), MARSHAL_VERSION)
