"""The types that lowering infers. Each stands for values of exactly one Python type, or a union."""

import collections
from dataclasses import dataclass, field
from typing import Any, ClassVar

from mrc.lowering.refusal import Refusal
from mrc_runtime.kernels import forms
from mrc_runtime.kernels.forms import Form

INT_MIN, INT_MAX, UINT_MAX = -(1 << 63), (1 << 63) - 1, (1 << 64) - 1
_DEEPEST = 8


@dataclass(frozen=True)
class Type:
    """A type that lives only in variables, unless a subclass gives it a real form."""

    python: ClassVar[Any] = object
    is_handle: ClassVar[bool] = False  # its form is an address: fit for a union, but not for a pair

    @property
    def form(self) -> Form:
        return Form("opaque", literal=repr(self))

    @property
    def family(self) -> object:
        """Two types of one family join without a union."""
        return type(self)

    @property
    def is_static(self) -> bool:
        """Whether the type alone gives the value."""
        return False

    def __str__(self) -> str:
        return str(self.python.__name__)


@dataclass(frozen=True)
class Never(Type):
    """Of the items of a container that nothing was put in."""

    form = forms.NONE

    def __str__(self) -> str:
        return "nothing"


@dataclass(frozen=True)
class Bool(Type):
    python, form = bool, forms.BOOL


@dataclass(frozen=True)
class Int(Type):
    """Held unsigned if `high` is above `INT_MAX`; `low` is then not negative."""

    low: int = INT_MIN
    high: int = INT_MAX
    python = int

    @property
    def form(self) -> Form:
        return forms.UINT if self.high > INT_MAX else forms.INT


@dataclass(frozen=True)
class Float(Type):
    python, form = float, forms.FLOAT


@dataclass(frozen=True)
class Text(Type):
    growth: int | None = None  # its UTF-8 is at most this times (the record's bytes + 1)
    python, form = str, forms.TEXT


@dataclass(frozen=True)
class Bytes(Type):
    python, form = bytes, forms.BYTES


@dataclass(frozen=True)
class Const(Type):
    """None, a bool, a number, text or bytes that is known while compiling."""

    value: Any = field(compare=False)
    literal: str = field(init=False)
    is_static = True

    def __post_init__(self) -> None:
        huge = isinstance(self.value, int) and self.value.bit_length() > 4096
        if huge or (isinstance(self.value, str) and _has_surrogate(self.value)):
            raise Refusal("M104", "this constant has no native form")
        object.__setattr__(self, "literal", repr(self.value))

    @property
    def python(self) -> Any:
        return type(self.value)

    @property
    def form(self) -> Form:
        return Form("constant", literal=self.literal)

    @property
    def family(self) -> object:
        return self.literal if self.value in (None, ...) else general(self).family

    def __str__(self) -> str:
        return (
            "None" if self.value is None else "unbound" if self.value is ... else super().__str__()
        )


@dataclass(frozen=True)
class Tuple(Type):
    items: tuple[Type, ...]
    python = tuple

    @property
    def form(self) -> Form:
        return forms.tuple_of(*(item.form for item in self.items))

    @property
    def family(self) -> object:
        return Tuple, len(self.items)

    @property
    def is_static(self) -> bool:
        return all(item.is_static for item in self.items)

    def __str__(self) -> str:
        if len(self.items) > 4 and len({str(item) for item in self.items}) == 1:
            return f"tuple[{len(self.items)} x {self.items[0]}]"
        return f"tuple[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Named(Tuple):
    """A named tuple. A pair cannot hold one, since it would come back as a plain tuple."""

    class_: type

    @property
    def python(self) -> Any:  # type: ignore[override]
        return self.class_

    @property
    def family(self) -> object:
        return self.class_

    def __str__(self) -> str:
        return self.class_.__name__


@dataclass(frozen=True)
class Union(Type):
    members: tuple[Type, ...]  # one for each family, in the order of keys

    @property
    def form(self) -> Form:
        return forms.union_of(*(member.form for member in self.members))

    def __str__(self) -> str:
        return " | ".join(map(str, self.members))


@dataclass(frozen=True)
class Choice(Type):
    """A pair's key that is one of a few constants, listed in key order. Only its number is held."""

    constants: tuple[Type, ...]

    @property
    def form(self) -> Form:
        return forms.union_of(*(constant.form for constant in self.constants))

    def __str__(self) -> str:
        return " | ".join(constant.form.literal for constant in self.constants)


class Site:
    """What is known of all containers that may be one another: those made at one place, and any
    that meet them in a variable. It only grows, and lowering repeats until no site has."""

    def __init__(self, arity: int, grew: list["Site"], length: int | None = None) -> None:
        self.members: list[Type] = [NEVER] * arity  # the items' type; for a dict, keys and values
        self.length = length  # if all have the same one, all their lives
        self.resized_later = False  # after it was made, so perhaps while a loop walks it
        self.written = False  # after it was made
        self.factory: Type | None = None  # of a defaultdict
        self.frozen = False  # captured or read from a pair: shared, and in a form already fixed
        self.growths = 0
        self.grew = grew
        self.merged_into: Site | None = None

    @property
    def root(self) -> "Site":
        return self.merged_into.root if self.merged_into else self


@dataclass(frozen=True, eq=False)
class Container(Type):
    origin: Site
    kind: ClassVar[str]

    @property
    def site(self) -> Site:
        return self.origin.root

    @property
    def item(self) -> Type:
        """Of the items, or of a dict's keys."""
        return self.site.members[0]

    @property
    def form(self) -> Form:
        if _depth(self, 0) > _DEEPEST:
            raise Refusal("M105", "containers are nested too deeply, or hold themselves")
        return Form(self.kind, tuple(member.form for member in self.site.members))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Container) and type(other) is type(self) and other.site is self.site
        )

    def __hash__(self) -> int:
        return hash(type(self))

    def __str__(self) -> str:
        more = ", ..." if self.kind == "long_tuple" else ""
        return f"{self.python.__name__}[{', '.join(map(str, self.site.members))}{more}]"


class Sequence(Container):
    """A list, or a tuple that is held as one."""


class List(Sequence):
    python, kind = list, "list"


class LongTuple(Sequence):
    python, kind = tuple, "long_tuple"


class Bag(Container):
    """A list made from a set, whose order must not show until it is sorted."""

    python, kind = list, "list"


class Table(Container):
    """A set or a dict."""


class Set(Table):
    kind = "set"


class MutableSet(Set):
    python = set


class FrozenSet(Set):
    python = frozenset


class Dict(Table):
    python: ClassVar[Any] = dict
    kind = "dict"


class DefaultDict(Dict):
    python = collections.defaultdict


class Counter(Dict):
    python = collections.Counter


@dataclass(frozen=True)
class Object(Type):
    """A module, function, class, pattern or instance that is known while compiling."""

    value: Any = field(compare=False, repr=False)
    identity: int = field(init=False)
    is_static = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", id(self.value))

    @property
    def python(self) -> Any:
        return type(self.value)


@dataclass(frozen=True)
class Generator(Type):
    """A loop that has not begun. Its value is the tuple of the arguments of `call`."""

    call: str  # what follows `for x in`, with a {} for each argument
    arguments: tuple[Type, ...]
    item: Type
    nonempty: bool = False
    may_fail: bool = False
    emits: bool = False
    length: int | None = None  # if it always has this many items
    is_users: bool = False  # CPython has a real generator here, not some other iterator
    unordered: bool = False  # it walks a set, so CPython's order is another
    writes: bool = False  # to a container or a counter
    may_not_end: bool = False

    def __str__(self) -> str:
        return f"iterator[{self.item}]"


@dataclass(frozen=True)
class LazyList(Generator):
    """A new list whose items are made only as a loop asks, such as `line.split()`.

    Making them must not fail or depend on anything that can change. Any use but a single loop, or
    a handler that asks for lazy arguments, turns it into a real list first.
    """

    python = list

    def stays_lazy(self, origin: Any, name: str) -> bool:
        """Whether a variable that is read more than once may hold it, all the same."""
        return False

    def __str__(self) -> str:
        return f"list[{self.item}]"


@dataclass(frozen=True)
class Walk(Generator):
    """`iter(sequence)`, before its first item. Its one argument is the sequence."""

    def __str__(self) -> str:
        return "iterator"


NEVER, BOOL, INT, FLOAT, TEXT, BYTES = Never(), Bool(), Int(), Float(), Text(), Bytes()
NONE, UNBOUND = Const(None), Const(...)
LENGTH = Int(0, 1 << 40)


def general(type_: Type) -> Type:
    """The type that holds a constant at run time. A huge integer has none, and gets `INT`."""
    match type_:
        case Const(bool()):
            return BOOL
        case Const(int(number)):
            return Int(number, number) if INT_MIN <= number <= UINT_MAX else INT
        case Const(float()):
            return FLOAT
        case Const(str(text)):
            return Text(len(text.encode()))
        case Const(bytes()):
            return BYTES
    return type_


def members(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, Union) else () if type_ == NEVER else (type_,)


def children(type_: Type) -> tuple[Type, ...]:
    if isinstance(type_, Container):
        return tuple(type_.site.members)
    if isinstance(type_, Tuple):
        return type_.items
    return type_.members if isinstance(type_, Union) else ()


def storable(type_: Type) -> Type:
    """`type_`, if its values can go into a container, a union or a pair."""
    if type_.form.kind == "opaque":
        raise Refusal("M105", f"a {type_} cannot be stored, emitted or mixed with other values")
    if isinstance(type_, Tuple):
        for item in type_.items:
            storable(item)
    return type_


def _depth(type_: Type, above: int) -> int:
    if above > _DEEPEST:
        return above
    below = above + isinstance(type_, Container)
    return max((_depth(child, below) for child in children(type_)), default=below)


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text)
