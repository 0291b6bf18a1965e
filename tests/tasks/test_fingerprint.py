"""Whatever way a function reads a value, a change in the value never runs stale code."""

import builtins
import csv
import os
import string
import subprocess
import sys

import pytest

from differential import agree, observe, program
from mrc_runtime.program.loading import load
from mrc_runtime.tasks.fingerprint import fingerprint

IMPORTS = "import builtins, collections, csv, enum, functools, operator, re, string, types\n"

# How `V` is kept, and an expression that reads it back. The program's text never changes.
READS = {
    "global": ("K = V", "K"),
    "type": ("K = [1, 1.0][V]", "K"),
    "sign of NaN": ("N = math.copysign(math.nan, V - 0.5)", "math.copysign(1, N)"),
    "closure": ("def make(k):\n    return lambda: k\nf = make(V)", "f()"),
    "default": ("def f(k=V): return k", "f()"),
    "keyword default": ("def f(*, k=V): return k", "f()"),
    "function attribute": ("def f(): pass\nf.k = V", "f.k"),
    "chosen function": ("f = [min, max][V]", "f([1, 2])"),
    "chosen lambda": ("f = [lambda: 1, lambda: 2][V]", "f()"),
    "wrapped": ("K = V\n@functools.wraps(math.sqrt)\ndef f(): return K", "f()"),
    "cached": ("K = V\n@functools.cache\ndef f(): return K", "f()"),
    "partial": ("f = functools.partial(max, V)", "f(-1)"),
    "nested table": ("T = {'a': [(V, 2)]}", "T['a'][0][0]"),
    "large table": ("T = [[n, (V,)] for n in range(999)]", "T[998][1][0]"),
    "dict order": ("T = dict.fromkeys([V, 1 - V])", "list(T)"),
    "set": ("S = {V, 'a'}", "1 in S"),
    "bound method": ("get = {'a': V}.get", "get('a')"),
    "default factory": ("T = collections.defaultdict([int, str][V])", "T[0]"),
    "deque": ("D = collections.deque([V])", "D[0]"),
    "proxy": ("P = types.MappingProxyType({'a': V})", "P['a']"),
    "bytearray": ("B = bytearray([V])", "B[0]"),
    "range": ("R = range(V)", "len(R)"),
    "instance": ("class C: pass\nc = C(); c.k = V", "c.k"),
    "slots": ("class C: __slots__ = ('k',)\nc = C(); c.k = V", "c.k"),
    "base class": ("class B: k = V\nclass C(B): pass\nc = C()", "c.k"),
    "metaclass": ("class M(type): k = V\nclass C(metaclass=M): pass", "C.k"),
    "class name": ("C = type('C' + str(V), (), {})", "C.__name__"),
    "property": ("K = V\nclass C:\n    k = property(lambda self: K)\nc = C()", "c.k"),
    "static method": ("K = V\nclass C:\n    f = staticmethod(lambda: K)", "C.f()"),
    "named tuple": ("p = collections.namedtuple('P', 'k')(V)", "p.k"),
    "made class": ("import dataclasses as d\nC = d.make_dataclass('C', [('k', int, V)])", "C.k"),
    "enum": ("class E(enum.Enum): A = V", "E.A.value"),
    "text subclass": ("class S(str): pass\ns = S(V)", "s"),
    "namespace": ("n = types.SimpleNamespace(k=V)", "n.k"),
    "getattr": ("m = types.ModuleType('m'); m.k = V", "getattr(m, 'k')"),
    "computed": ("m = types.ModuleType('m'); m.__getattr__ = {'k': V}.get", "m.k"),
    "pattern": ("P = re.compile('a' * V)", "P.findall('aa')"),
    "flags": ("F = [re.I, re.M][V]", "len(re.findall('A', line, F))"),
    "match": ("M = re.match('.', str(V))", "M.string"),
    "item getter": ("f = operator.itemgetter(V)", "f((5, 6, 7))"),
    "array": ("import numpy\nA = numpy.array([V, 2])", "A[0]"),
    "array type": ("import numpy\nA = numpy.zeros(1, ['i8', 'f8'][V])", "A[0]"),
    "library's module": ("string.patched = V", "string.patched"),
    "inner import": ("string.patched = V\ndel string\ndef f(): from string import patched", "f()"),
    "library's class": ("csv.excel_tab.patched = V", "csv.excel_tab.patched"),
    "library's object": ("t = string.Template(''); t.f = [min, max][V]", "t.f(1, 2)"),
    "builtin": ("builtins.patched = V", "patched"),
}


def reading(name):
    kept, read = READS[name]
    mapper = f"def mapper(_, line):\n    emit(line, {read})\n"
    return program(f"{IMPORTS}V = mrc.param('v', 0)\n{kept}\n{mapper}")


@pytest.fixture(autouse=True)
def _tidy_libraries(monkeypatch):
    for owner in builtins, string, csv.excel_tab:
        monkeypatch.setattr(owner, "patched", None, raising=False)


@pytest.mark.parametrize("name", READS)
def test_a_changed_value_changes_the_fingerprint(name):
    path = reading(name)
    first, second, again = (fingerprint(load(path, v=v).job) for v in (0, 1, 0))
    assert first != second
    assert first == again or name == "computed"


@pytest.mark.parametrize("name", ["global", "nested table", "instance", "flags"])
def test_each_value_gets_its_own_code(name):
    path = reading(name)
    first, second = (agree(path, ["a"], parameters={"v": v}).pairs for v in (0, 1))
    assert first != second


@pytest.mark.parametrize(
    "use",
    [
        "import helper\ndef mapper(_, line):\n    yield line, helper.scale(2)",
        "from helper import scale\ndef mapper(_, line):\n    yield line, scale(2)",
        "import helper\ndef mapper(_, line):\n    yield line, 2 * helper.inner.K",
    ],
)
def test_a_changed_helper_module(use, tmp_path):
    (tmp_path / "job.py").write_text(use)
    (tmp_path / "helper.py").write_text("import inner\ndef scale(n):\n    return n * inner.K\n")
    for factor in 3, 4:
        (tmp_path / "inner.py").write_text(f"K = {factor}\n")
        assert agree(tmp_path / "job.py", ["a"]).pairs == [("a", 2 * factor)]


INSTALLED = """
import mrc
seen = []
def keep(line):
    seen.append(line)
def job_for(step):
    return mrc.Job(lambda _, line: mrc.emit(line, (step(line), len(seen))))
"""


def test_a_job_that_an_installed_package_defines(tmp_path, monkeypatch):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "installed_jobs.py").write_text(INSTALLED)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    import installed_jobs

    for step, last in (len, (1, 0)), (installed_jobs.keep, (None, 100)):
        seen = observe(installed_jobs.job_for(step), [["a"] * 100], "native", workers=2)
        assert seen.pairs[-1] == ("a", last)


FINGERPRINTING = """
import sys
from mrc_runtime.program.loading import load
from mrc_runtime.tasks.fingerprint import fingerprint
print(fingerprint(load(sys.argv[1]).job))
"""


def test_processes_agree_on_a_fingerprint():
    path = program("""
        import json, logging, os, random, re, sys
        S, LOG = set("abcdefgh"), logging.getLogger("job")
        def mapper(_, line):
            LOG.info(json.loads(line), random.random(), os.environ.get("A"))
            print(line in S, line in {"a", "b", "c"}, re.I, file=sys.stderr)
    """)
    command = [sys.executable, "-c", FINGERPRINTING, path]
    seen = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"}
    assert len(seen) == 1
