"""The forms that Python values are seen to have, so that a layout can be planned for them."""

from itertools import chain
from math import isnan
from operator import itemgetter
from typing import Any

from mrc_runtime.kernels import forms
from mrc_runtime.kernels.forms import Form

_ATOMS = {
    type(None): forms.NONE,
    bool: forms.BOOL,
    int: forms.INT,
    float: forms.FLOAT,
    str: forms.TEXT,
    bytes: forms.BYTES,
}
_DEEPEST, _MOST_LENGTHS, _LONGEST_TUPLE = 4, 3, 32


class Formless(Exception):
    """Only a pickle keeps these values as they are."""


def form_of(values: list[Any], are_keys: bool, depth: int = 0) -> Form:
    """The union of their exact types. Keys that have one are grouped rightly by a dict."""
    kinds, members = set(map(type, values)), list[Form]()
    if depth > _DEEPEST:
        raise Formless
    for kind in kinds:
        alike: list[Any] = (
            values if len(kinds) == 1 else [each for each in values if type(each) is kind]
        )
        if kind in _ATOMS and not (are_keys and kind is float and any(map(isnan, alike))):
            members.append(_ATOMS[kind])
        elif kind is tuple:
            members += _tuple_forms(alike, are_keys, depth + 1)
        elif kind is list and not are_keys:
            members.append(forms.list_of(form_of([*chain.from_iterable(alike)], False, depth + 1)))
        else:
            raise Formless
    return forms.union_of(*sorted(members))


def _tuple_forms(tuples: list[Any], are_keys: bool, depth: int) -> list[Form]:
    lengths = set(map(len, tuples))
    if len(lengths) > _MOST_LENGTHS or max(lengths) > _LONGEST_TUPLE:
        return [forms.long_tuple_of(form_of([*chain.from_iterable(tuples)], are_keys, depth))]
    found = []
    for length in lengths:
        alike = tuples if len(lengths) == 1 else [each for each in tuples if len(each) == length]
        columns = ([*map(itemgetter(n), alike)] for n in range(length))
        found.append(forms.tuple_of(*(form_of(column, are_keys, depth) for column in columns)))
    return found
