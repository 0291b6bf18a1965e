"""The example on each page of `mrc explain` provokes that page's code."""

import re
from importlib.resources import files

import pytest

import mrc
from differential import agree, program
from mrc.lowering import entries

PAGES = {
    page.name.removesuffix(".md"): page.read_text("utf-8")
    for page in (files("mrc.cli") / "explanations").iterdir()
    if page.name.startswith("M1")
}


@pytest.mark.parametrize("code", sorted(PAGES.keys() - {"M199"}))
def test_the_example_provokes_its_code(code):
    example = re.search(r"```python\n(.*?)```", PAGES[code], re.DOTALL)[1]
    (job,) = mrc.analyze(program(example)).to_json()["jobs"]
    assert code in [reason["code"] for reason in job["reasons"]]


def test_every_code_has_a_page(pytestconfig):
    sources = (pytestconfig.rootpath / "mrc").rglob("*.py")
    used = {code for path in sources for code in re.findall(r'"(M1\d\d)"', path.read_text("utf-8"))}
    assert used == PAGES.keys()


def test_a_fault_in_lowering_falls_back_and_says_so(monkeypatch):
    monkeypatch.delenv("MRC_STRICT")
    monkeypatch.setattr(entries, "_write", None)
    seen = agree("def mapper(offset, line):\n    emit(line, 'fault')", ["a"], compiles=False)
    assert seen.pairs == [("a", "fault")]
    assert any("M199" in note for note in seen.notes)
