"""Each case in golden/ is a program beside what the analyzer says of it, checked by running it.

A case is the body of `mapper(key, row)`, of `mapper(key, line)` if it mentions `line`, or a whole
program. MRC_UPDATE_GOLDEN=1 rewrites the expectations.
"""

import os
import re
from pathlib import Path
from textwrap import indent

import pytest

from analysis.mappers import ROWS, TEXTS
from analysis.oracle import analyzed, check, check_fold, job_of
from mrc.analysis import reasons
from mrc.library.analysis_text import note

FILES = sorted((Path(__file__).parent / "golden").glob("*.txt"))
CASE = re.compile(r"^=== (.*)\n((?:(?!^--- ).*\n)*)((?:(?!^=== ).*\n)*)", re.MULTILINE)
CASES = [(path, *case) for path in FILES for case in CASE.findall(path.read_text("utf-8"))]
HEADER = """\
import contextlib, csv, itertools, json, math, random, re
import numpy as np
K, M, FLAG = mrc.param("k", 3), mrc.param("m", 2), mrc.param("flag", True)
def costly(x):
    return sum(len(str(x)) * i for i in range(20))
"""
SETTINGS = [{"k": 0, "m": 3, "flag": False}, {"k": 7, "m": -2}, {"k": -1, "m": 1}]


def program(body):
    text = re.search(r"\bline\b", body)
    if "def reducer" in body and "mapper" not in body:
        body = f"def mapper(key, row):\n    emit(key, row)\n{body}"
    elif "mapper" not in body:
        body = f"def mapper(key, {'line' if text else 'row'}):\n{indent(body, '    ')}"
    if "job =" not in body and not text and "def reducer" not in body:
        body += "job = mrc.Job(mapper, input=mrc.Records())\n"
    return HEADER + body, TEXTS if text else ROWS


def report(kind, facts):
    count, fold = facts.count, facts.folds.get("reducer")
    if kind == "diagnostics":
        return f"--- {facts.sizing}\n" + "".join(f"{note(reason)}\n" for reason in facts.reasons)
    if kind == "folds" and fold:
        names = (
            a.kind + f"({a.start})" * (a.kind == "add") + "[]" * a.by_component
            for a in fold.accumulators
        )
        return f"--- {' '.join(names)}{', bare' * fold.bare}\n" + re.sub("\n+", "\n", fold.source)
    if kind == "folds":
        return f"--- {'identity' if facts.identity_reducer else 'no fold'}\n"
    amount = f"exactly {count.exact}" if count.exact else f"at most {count.at_most}"
    clone = re.sub("\n+", "\n", facts.clone.source) if kind == "clones" and facts.clone else ""
    return f"--- {facts.sizing}, {amount}\n{clone}"


@pytest.mark.parametrize(("path", "name", "body", "expected"), CASES, ids=[c[1] for c in CASES])
def test_case(path, name, body, expected):
    source, records = program(body)
    analysis = analyzed(job := job_of(source))
    found = report(path.stem, analysis[0]) + "\n"
    if os.environ.get("MRC_UPDATE_GOLDEN"):
        text, head = path.read_text("utf-8"), f"=== {name}\n{body}"
        path.write_text(text.replace(head + expected, head + found), "utf-8")
    else:
        assert found.strip() == expected.strip()
    if path.stem == "folds":
        assert not analysis[0].folds or check_fold(job, analysis[0].folds["reducer"])
    elif path.stem != "diagnostics":
        assert check(job, records, analysis)
        for given in SETTINGS:  # the same formulas and clones, under other parameters
            check(job_of(source, **given), records, analysis)


def test_every_code_has_a_case_and_a_page(pytestconfig):
    codes = {r.code for r in vars(reasons).values() if isinstance(r, reasons.Reason)}
    shown = set(re.findall(r"note\[(M\d+)\]", "".join(case[3] for case in CASES)))
    pages = (pytestconfig.rootpath / "mrc/cli/explanations").glob("M0*.md")
    assert codes == shown == {page.stem for page in pages}
