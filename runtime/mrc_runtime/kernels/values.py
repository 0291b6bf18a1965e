"""What every form of value can do: stand blank, and enter a union."""

from typing import Any

from mrc_runtime.jit.language import Const, Ptr, Struct, inline
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.text import Text


class List(Struct):
    items: Ptr
    size: int
    capacity: int


class Table(List):
    """A set or dict: a list of (key, value) in the order of insertion, and an index into it."""

    slots: Ptr  # 32-bit positions plus one; 0 is empty
    mask: int
    removed: int  # entries that are still in the list, but no longer in the index
    version: int  # changes whenever a key comes or goes


@inline
def blank(form: Form) -> Any:
    """Some value of the form: for a union's unused members, and to show a kernel the kind."""
    if form.kind == "constant":
        return None
    if form.kind == "bool":
        return False
    if form.kind == "float":
        return 0.0
    if form.is_text:
        return Text(Ptr(0), 0, True)
    if form.kind == "union":
        return (0, blank(form.members[0]), *blank(form.rest))
    if form.kind == "tuple":
        return (blank(form.members[0]), *blank(form.rest)) if form.members else ()
    if form.kind in ("set", "dict"):
        return Table.at(Ptr(0))
    return List.at(Ptr(0)) if form.is_container else 0


@inline
def inject(union: Form, tag: Const[int], value: Any) -> Any:
    """`value` as the member `tag` of a union."""
    members = blank(union)
    return (tag, *members[1 : tag + 1], value, *members[tag + 2 :])
