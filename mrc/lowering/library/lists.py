"""Lists, and tuples whose length is not known while compiling."""

import ast

from mrc.lowering import operations, order
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import coerce, const, of_type, tuple_of
from mrc.lowering.expressions import plain
from mrc.lowering.flow import dispatch
from mrc.lowering.lattice import hold
from mrc.lowering.library.integers import bounds, signed
from mrc.lowering.library.sequences import each_by_position, indexable, position_in
from mrc.lowering.loops import each
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function, method, syntax
from mrc.lowering.types import (
    LENGTH,
    NEVER,
    NONE,
    Bag,
    Container,
    Generator,
    List,
    LongTuple,
    Sequence,
    Site,
)
from mrc.lowering.walk import evaluate
from mrc_runtime.kernels import lists

_EMPTY = tuple_of([])


def kind_of(items: Value) -> Sequence:
    assert isinstance(items.type, Sequence)
    return items.type


def site_of(items: Value) -> Site:
    assert isinstance(items.type, Container)
    return items.type.site


def new(body: Body, kind: type[Sequence], length: int | None = None) -> Value:
    """An empty list or tuple, to be filled by `push`: with `length` items, if that is given."""
    type_ = body.container(kind, length)
    return body.call(type_, lists.new_list, type_.item.form, str(8 if length is None else length))


def as_item(body: Body, items: Value, value: Value) -> str:
    """Code for `value` in the form of the container's items, which now include its type."""
    return coerce(body, value, hold(kind_of(items).site, 0, value.type))


def push(body: Body, items: Value, value: Value) -> None:
    """Add to a sequence that is still being made, and that nothing else can see yet."""
    code = as_item(body, items, value)
    body.call(NONE, lists.append, kind_of(items).item.form, items, code)


def collect(body: Body, kind: type[Sequence], source: Value) -> Value:
    loop = operations.iterate(body, source)
    assert isinstance(loop.type, Generator)
    made = new(body, kind, loop.type.length)
    is_bag = loop.type.unordered and kind is List
    each(body, order.accepted(loop) if is_bag else loop, lambda item: push(body, made, item))
    return made._replace(type=Bag(site_of(made))) if is_bag else made


def in_some_order(body: Body, source: Value) -> Value:
    """For a use that stops early, but whose result no order can change.

    All the items from a set are made first, since CPython might meet a failing one sooner.
    """
    loop = operations.iterate(body, source)
    assert isinstance(loop.type, Generator)
    if not loop.type.unordered:
        return loop
    if loop.type.emits or loop.type.writes:
        raise order.refusal()
    with order.failures_replayed(body):
        return collect(body, List, order.accepted(loop))


function(list, lazy=True, raw=True)(lambda body, source=_EMPTY, /: collect(body, List, source))


@function(tuple, lazy=True)
def _tuple(body: Body, source: Value = _EMPTY, /) -> Value:
    if source.type.python is tuple:
        return source
    made = collect(body, LongTuple, source)
    length = kind_of(made).site.length
    # A tuple of known length can be a key, and needs no heap in a pair.
    return (
        operations.invoke(body, made, "__unpack__", const(length))
        if length is not None and length <= 32
        else made
    )


@syntax(ast.List)
def _display(body: Body, node: ast.List) -> Value:
    starred = any(isinstance(item, ast.Starred) for item in node.elts)
    made = new(body, List, None if starred else len(node.elts))
    for item in node.elts:
        if isinstance(item, ast.Starred):
            each(body, evaluate(body, item.value), lambda value: push(body, made, value))
        else:
            push(body, made, plain(body, evaluate(body, item)))
    return made


indexable(Sequence)


@method(Sequence, "__len__")
def _length(body: Body, items: Value) -> Value:
    known = kind_of(items).site.length
    return body.keep(LENGTH, f"{items.code}.size") if known is None else const(known)


@method(Sequence, "__at__")
def _at(body: Body, items: Value, position: Value) -> Value:
    item = kind_of(items).item
    if item.is_static or item == NEVER:
        return body.fail() if item == NEVER else of_type(item, "")
    return body.call(item, lists.item_at, item.form, items, position, safe=True)


@method(List, "__iter__")
def _each(body: Body, items: Value) -> Value:
    kind = kind_of(items)
    if not kind.site.resized_later:
        return operations.model(body, each_by_position, items)
    call = f"{body.module.kernel(lists.each_item)}({body.form(kind.item)}, {{}})"
    return tuple_of([items])._replace(type=Generator(call, (kind,), kind.item))


@method(List, "append", raw=True)
def _append(body: Body, items: Value, value: Value, /) -> None:
    body.change(items)
    push(body, items, value)


@method(List, "__setitem__", raw=True)
def _set_item(body: Body, items: Value, index: Value, value: Value) -> None:
    body.change(items, resize=False)
    position = dispatch(body, [index], lambda index: position_in(body, items, index))
    code = as_item(body, items, value)
    body.call(NONE, lists.set_item_at, kind_of(items).item.form, items, position, code, safe=True)


def _like(body: Body, items: Value, length: int | None = None) -> Sequence:
    """The type of a new sequence with the same items, held in the same form."""
    made = body.container(type(kind_of(items)), length)
    if not kind_of(items).site.frozen:  # the copy's items may widen, and the original's with them
        hold(kind_of(items).site, 0, made.item)
    if (
        hold(made.site, 0, kind_of(items).item).form != kind_of(items).item.form
        and kind_of(items).site.frozen
    ):
        raise Refusal("M103", "a copy of a captured table gets items of another type")
    return made


def slice_ends(body: Body, start: Value, stop: Value, step: Value) -> list[Value]:
    """As `kernels.lists.slice_bounds` takes them."""
    ends = [end if end.type == NONE else signed(body, end) for end in (start, stop)]
    return [*ends, const(1) if step.type == NONE else signed(body, step)]


@method(Sequence, "__getslice__")
def _slice(body: Body, items: Value, *ends: Value) -> Value:
    made = _like(body, items)
    return body.call(made, lists.list_slice, made.item.form, items, *slice_ends(body, *ends))


@method(Sequence, "__mul__", "__rmul__")
def _repeat(body: Body, items: Value, times: Value) -> Value:
    known, times = kind_of(items).site.length, signed(body, times)
    low, high = bounds(times)
    made = _like(body, items, known * max(low, 0) if known is not None and low == high else None)
    return body.call(made, lists.list_repeat, made.item.form, items, times)
