"""Random mappers over every construct that the counter and the slicer know."""

import random

PRELUDE = """\
import contextlib, itertools, re
import mrc
from collections import Counter, defaultdict
from mrc import emit, emitIntermediate as out

K = mrc.param("k", 3)
M = mrc.param("m", 2)
FLAG = mrc.param("flag", True)
MODE = mrc.param("mode", "a")
N = K * 2 - M
SIZES = (1, 0, 3)
TABLE = [[0] * 2 for _ in range(K)]
WORD = re.compile(r"[a-z0-9]+")


class Emitter:
    def twice(self, n):
        for _ in range(n):
            emit("method", 1)
        return 2


BOX = Emitter()


def grow(items, n):
    items.append(n)
    return len(items)


def countdown(n):
    if n > 0:
        emit("down", n)
        countdown(n - 1)


def apply(function, n):
    function("applied", n)
"""
TEXTS = ["", "a", "1 2 3", "x,4,,y z", "İ ß 7", " 0 b  2,2 a a ", "3,1", "q w e r t"]
ROWS = [(0,), (2, 1), (-1, 3, 0), (4, 0, 2, 2), (1, -2, 3, 0, 1)]


class Writer:
    """Writes one function. `tame` programs stay near what has a closed form."""

    def __init__(self, chance, text, tame, helpers, yields):
        self.chance, self.text, self.tame = chance, text, tame
        self.helpers, self.yields = helpers, yields
        self.numbers, self.loops, self.names = ["a", "b"], 0, 0

    def pick(self, *options, wild=()):
        wild = () if self.tame and self.chance.random() < 0.93 else wild
        option = self.chance.choice([*options, *wild])
        return option() if callable(option) else option

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def number(self, depth=0):
        def inner():
            return self.number(depth + 1)

        simple = ("0", "1", "2", "3", "-1", "K", "M", "N", "len(record)", *self.numbers * 2)
        data = ("len(items)", "len(words)", "len(seen)", "box[0]", "key % 3", "counts[1]")
        data += ("int(words[0])", "int(record[-1])", "len(set(record))")
        if depth > 1 or self.chance.random() < 0.6:
            return self.pick(*simple, wild=data)
        return self.pick(
            lambda: f"({inner()} {self.pick('+', '-')} {inner()})",
            lambda: f"({inner()} {self.pick('//', '%')} {self.pick('2', '3', '-2', 'M')})",
            lambda: f"{self.pick('min', 'max')}({inner()}, {inner()})",
            lambda: f"({inner()} if {self.test(depth + 1)} else {inner()})",
            lambda: f"({inner()} * {self.pick('2', '-1', 'FLAG')})",
            lambda: f"abs({inner()})",
            lambda: f"len(list({self.sequence(depth + 1)}))",
            wild=(lambda: f"grow(items, {inner()})", "items.pop()", "next(cursor, 1)"),
        )

    def test(self, depth=0):
        def compare():
            sign = self.pick("<", "<=", ">", ">=", "==", "!=")
            return f"{self.number(depth + 1)} {sign} {self.number(depth + 1)}"

        if depth > 1:
            return self.pick("FLAG", compare)
        return self.pick(
            *(compare, compare, "FLAG", "MODE == 'a'", "record", "MODE in ('b', 'c')"),
            lambda: f"not ({self.test(depth + 1)})",
            lambda: f"({self.test(depth + 1)} {self.pick('and', 'or')} {self.test(depth + 1)})",
            lambda: f"0 < {self.number(1)} < {self.number(1)}",
            lambda: self.number(1),
            wild=("items", "1 in seen", "'a' in words", lambda: f"(b := {self.number(1)}) > 1"),
        )

    def sequence(self, depth=0):
        def n():
            return self.number(depth + 1)

        def inner():
            return self.sequence(depth + 1)

        def end():
            return self.pick("", "", n)

        plain = (
            *(lambda: f"range({n()})", lambda: f"range({n()}, {n()})") * 2,
            lambda: f"range({n()}, {n()}, {self.pick('2', '-1', '-2', '3', 'M')})",
            *("record", "SIZES", "TABLE", "'ab'", "()"),
            lambda: f"[{n()}, {n()}]",
            lambda: f"record[{end()}:{end()}:{self.pick('', '', '2', '-1', '-2')}]",
        )
        data = ("words", "items[:4]", "sorted(seen)", "cursor", "list(counts)", "Counter(record)")
        if self.text:
            data += ("record.upper().split()", "record.split(',')", "WORD.findall(record.lower())")
            data += ("record.strip().split(' ', 1)", "re.split('(,)', record)", "record.upper()")
        if depth > 0 or self.chance.random() < 0.7:
            return self.pick(*plain, wild=data)
        choose = self.pick("combinations", "permutations", "combinations_with_replacement")
        return self.pick(
            lambda: f"{self.pick('enumerate', 'sorted', 'list', 'iter', 'tuple')}({inner()})",
            lambda: f"reversed(list({inner()}))",
            lambda: (
                f"{self.pick('zip', 'itertools.product', 'itertools.chain')}({inner()}, {inner()})"
            ),
            lambda: f"itertools.{choose}({inner()}, {self.pick('0', '2', '2', '3')})",
            lambda: f"itertools.islice({inner()}, 2)",
            lambda: f"[0 for _ in {inner()} if {self.test(1).replace(':=', '+')}]".replace(
                ":=", "+"
            ),
            lambda: f"(z for z in range({n()}) for _ in range(z))".replace(":=", "+"),
            lambda: f"[1] * {n()}",
            wild=(lambda: f"filter(None, {inner()})", lambda: f"map(str, {inner()})"),
        )

    def value(self):
        return self.pick("1", "'text'", "(a, str(b))", self.number, wild=("6 // a", "words[1]"))

    def emit(self):
        return f"{self.pick('emit', 'out', 'mrc.emitIntermediate')}({self.value()}, {self.value()})"

    def simple(self):
        options = [
            *(self.emit,) * 4,
            lambda: f"{self.pick('a', 'b')} {self.pick('=', '+=', '-=')} {self.number()}",
            lambda: f"a, b = {self.number()}, {self.number()}",
            lambda: f"{self.emit()} if {self.test()} else {self.pick('None', self.emit)}",
            lambda: f"({self.test()}) {self.pick('and', 'or')} {self.emit()}",
            lambda: f"[{self.emit()} for _ in {self.sequence()} if {self.test()}]".replace(
                ":=", "+"
            ),
            lambda: f"list({self.emit()} for _ in {self.sequence()})".replace(":=", "+"),
            lambda: f"b = BOX.twice({self.number()})",
            lambda: f"apply(emit, {self.number()})",
            "mrc.count('events')",
        ]
        for name, generator in self.helpers:
            call = f"{name}(key, record, {self.number()})"
            options += [f"yield from {call}" if self.yields else f"list({call})"] * generator
            options += [call, f"a = {call} or 0"] * (not generator)
        if self.yields:
            options += [lambda: f"yield {self.value()}, {self.value()}"] * 4
            options += [
                lambda: f"yield from ((1, 'v') for _ in {self.sequence()})".replace(":=", "+")
            ]
        wild = (
            *(lambda: f"items.append({self.number()})", lambda: f"seen.add({self.number()})"),
            *("alias.append(1)", "alias = [1]", "del items[:1]", "items += [2]", "counts[a] += 1"),
            *(lambda: f"box[0] = {self.number()}", lambda: f"countdown({self.number()})"),
            *(
                "words = words[1:]",
                "words.sort()",
                "words.extend('7'[len(words) // 6 :])",
                "cursor = iter(items[:3])",
            ),
            *("bump()", "shout(a)", "later = (emit(a, z) for z in range(b))", "list(later)"),
            *("any(emit(z, 1) or z for z in range(3))", "nest['items'].append(0)"),
            *(lambda: f"waiting.append(({self.number()}, a))", "scores[a] = b", "scores[b] += a"),
            "[emit(x, y) for x, y in waiting]",
            "a = len(scores) + len(waiting)",
        )
        return self.pick(*options, wild=wild)

    def jump(self):
        options = ["return", "return" if self.yields else f"return {self.number()}"]
        options += ["break", "continue"] * 2 * bool(self.loops)
        return self.pick(*options, wild=("raise ValueError", "assert a"))

    def block(self, depth, looping=False, bound=(), first=()):
        self.loops, self.numbers = self.loops + looping, [*self.numbers, *bound]
        lines = [*first]
        for _ in range(self.chance.choice([1, 1, 2, 3] if depth else [1, 2, 3, 4])):
            lines += self.statement(depth)
        if depth and self.chance.random() < 0.15:
            lines.append(self.jump())
        self.loops, self.numbers = (
            self.loops - looping,
            self.numbers[: len(self.numbers) - len(bound)],
        )
        return [f"    {line}" for line in lines]

    def clause(self, keyword, depth, odds):
        return [f"{keyword}:", *self.block(depth + 1)] if self.chance.random() < odds else []

    def statement(self, depth):
        if self.chance.random() < 0.35 + 0.22 * depth:
            return [self.simple()]
        kinds = (self.branch, self.branch, self.loop, self.loop, self.counting, self.guard)
        return self.chance.choice([*kinds, self.attempt, self.matching, self.loop])(depth)

    def branch(self, depth):
        lines = [f"if {self.test()}:", *self.block(depth + 1)]
        return (
            lines + self.clause(f"elif {self.test()}", depth, 0.2) + self.clause("else", depth, 0.4)
        )

    def guard(self, depth):
        return [f"if {self.test()}:", f"    {self.jump()}"]

    def loop(self, depth):
        index, source = self.name("i"), self.sequence()
        if not self.tame and not self.loops and self.chance.random() < 0.2:
            walk = self.pick("waiting", "scores.items()", "sorted(scores.items())")
            body = [
                self.emit(),
                self.pick(f"b = {index}", f"{index} and emit(1)", "a = held", "pass"),
            ]
            return [f"for {index}, held in {walk}:", *(f"    {s}" for s in body)]
        if source.startswith(("range", "SIZES")):
            header = f"for {index} in {source}:"
        else:
            header = f"for {index}, _ in enumerate({source}, {self.pick('0', '1')}):"
        return [header, *self.block(depth + 1, True, [index]), *self.clause("else", depth, 0.2)]

    def counting(self, depth):
        index, up = self.name("w"), self.chance.random() < 0.6
        limit = self.pick("K", "N", "3", "len(record)", "-2", wild=("len(words)", "min(a, 4)"))
        test = f"{index} {self.pick('<', '<=') if up else self.pick('>', '>=')} {limit}"
        test = (
            self.pick(test, test, lambda: f"{test} and ({self.test(1)})")
            if up
            else f"{test} and {index} > -3"
        )
        step = f"{index} {'+=' if up else '-='} {self.pick('1', '1', '2')}"
        start = f"{index} = {self.number()}"
        if self.chance.random() < 0.2:
            first = [f"if not ({test}):", "    break", step]
            return [start, "while True:", *self.block(depth + 1, True, [index], first)]
        body = self.block(depth + 1, True, [index], [step])
        if self.chance.random() < 0.5 and not any("continue" in line for line in body):
            body = [*body[1:], body[0]]
        after = [f"a = {index}"] * (self.chance.random() < 0.3)
        return [start, f"while {test}:", *body, *self.clause("else", depth, 0.2), *after]

    def attempt(self, depth):
        if self.chance.random() < 0.15:
            return ["with contextlib.suppress(ValueError, IndexError):", *self.block(depth + 1)]
        risky = [self.pick("b = 4 // a", "int(words[0])", "a = int(record[1])", "pass")]
        body = self.block(depth + 1)
        body.insert(self.pick(0, len(body)), f"    {risky[0]}")
        caught = self.pick("except Exception", "except (ValueError, ZeroDivisionError)", "except")
        handlers = self.clause(caught, depth, 0.85)
        rest = self.clause("else", depth, 0.25 * bool(handlers))
        return [
            "try:",
            *body,
            *handlers,
            *rest,
            *self.clause("finally", depth, 0.25 if handlers else 1),
        ]

    def matching(self, depth):
        cases = ["case 0:", *self.block(depth + 1)]
        cases += self.clause(self.pick("case 1 | 2", "case b if b > 1", "case 3"), depth, 0.7)
        cases += self.clause("case _", depth, 0.6)
        return [f"match {self.number()}:", *(f"    {line}" for line in cases)]

    def function(self, header, start):
        body = self.block(0)
        words = "record.split()" if self.text else "[str(x) for x in record if x]"
        locals_ = {
            "waiting": ["waiting = [(z, 1) for z in SIZES]"],
            "scores": ["scores = Counter()"],
            "later": ["later = iter(())"],
            "shout": ["def shout(n):", "    for _ in range(n):", "        emit('nested', b)"],
            "bump": ["def bump():", "    nonlocal a", "    a += 1"],
            "nest": ["nest = {'items': items}"],
            "alias": ["alias = items"],
            "cursor": ["cursor = iter(SIZES)"],
            "counts": ["counts = defaultdict(int)"],
            "box": ["box = [1]"],
            "seen": ["seen = set()"],
            "items": ["items = [1, 2]"],
            "words": [f"words = {words}"],
        }
        for name, lines in locals_.items():
            if any(name in line for line in body):
                body[:0] = (f"    {line}" for line in lines)
        return "\n".join(
            [
                "",
                "",
                header,
                f"    {start}",
                *body,
                *["    yield 0, 0"] * (self.yields and not any("yield" in line for line in body)),
                "",
            ]
        )


def program(seed):
    """The source of a job, its records, and settings of its parameters."""
    chance = random.Random(seed)
    text, tame = chance.random() < 0.5, chance.random() < 0.5
    source, helpers = PRELUDE, []
    for number in range(chance.choice([0, 0, 1, 2])):
        writer = Writer(chance, text, tame, list(helpers), chance.random() < 0.4)
        source += writer.function(f"def helper{number}(key, record, a, b=1):", "pass")
        helpers.append((f"helper{number}", writer.yields))
    writer = Writer(chance, text, tame, helpers, chance.random() < 0.3)
    source += writer.function("def mapper(key, record):", "a, b = 1, 2")
    source += f"\n\njob = mrc.Job(mapper, input=mrc.{'Lines' if text else 'Records'}())\n"
    settings = [{}] + [
        {"k": chance.randint(-1, 4), "m": chance.choice([0, 1, 3, -2]), "flag": flag, "mode": mode}
        for flag, mode in ((False, "b"), (True, "z"))
    ]
    return source, TEXTS if text else ROWS, settings
