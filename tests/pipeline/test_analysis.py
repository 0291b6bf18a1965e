"""What `mrc analyze` and the report say of a pipeline."""

import pytest

import mrc
from differential import SAMPLES, program
from mrc.cli.report import write_report

JOBS = """
TOTAL = mrc.Sum("total")

def write(e): e.x = e.y * 2.0
def divide(e): e.x = 1.0 / e.y if e.y else math.sqrt(e.x)
def look(e): e.y = sum(other.x for other in e.neighbours)
def feed(e): TOTAL.add(e.x)
def move(e): e.partition = 0
def tell(e): emit(e.x)
def shout(e): print(e.x)
"""


def passes_of(jobs):
    source = f"{JOBS}def driver(): mrc.Array(4, x=float, y=float, z=int).map({jobs})"
    return mrc.analyze(program(source)).to_json()["passes"]


@pytest.mark.parametrize(
    ("jobs", "why"),
    [
        ("look, write, feed, tell, move", None),
        ("write, look", "it reads its neighbours' x, which write writes"),
        ("move, feed", "move moves elements"),
        ("tell, tell", "its pairs must follow all those of tell"),
        ("feed, feed", "it and feed both feed total"),
        ("write, shout", "it runs in CPython"),
        ("shout, write", "shout runs in CPython"),
    ],
)
def test_jobs_are_fused_unless_a_dependence_forbids_it(jobs, why):
    passes = passes_of(jobs)
    assert [job for each in passes for job in each["jobs"]] == jobs.split(", ")
    assert len(passes) == 1 + bool(why)
    assert passes[-1]["why_apart"] == why


def test_a_pass_touches_only_its_fields_and_in_place_where_that_is_safe():
    (safe,), (may_fail,) = passes_of("write, feed"), passes_of("divide")
    assert (safe["kind"], safe["reads"], safe["writes"]) == ("mixed", ["y"], ["x"])
    assert (safe["in_place"], may_fail["in_place"]) == (["x"], [])


def test_a_driver_is_rehearsed_on_made_up_input():
    text = str(mrc.analyze(SAMPLES / "kmeans.py"))
    assert "join_nearest (aggregation)" in text
    jobs = mrc.analyze(SAMPLES / "pagerank.py", ["a b"], iterations=1).to_json()["jobs"]
    assert [all(job["compiled"].values()) for job in jobs] == [True] * 4


def test_a_rehearsal_changes_no_file_and_ends(tmp_path):
    (kept := tmp_path / "results.txt").write_text("a week's work")
    writing = f"def driver():\n    mrc.Array(4, x=float).map(feed)\n    open({str(kept)!r}, 'w')"
    assert "about to change" in mrc.analyze(program(JOBS + writing)).to_json()["stopped"]
    assert kept.read_text() == "a week's work"
    endless = "def driver():\n    while True: mrc.Array(4, x=float).map(feed)"
    assert "same jobs" in mrc.analyze(program(JOBS + endless)).to_json()["stopped"]


@pytest.mark.parametrize("target", ["python", "native", "cell"])
def test_the_report_splits_the_time_by_job(target, tmp_path):
    path = program(JOBS + "def driver(): mrc.Array(99, x=float).map(feed)")
    outcome = mrc.compile(path, target=target, trace=True).run().outcome
    write_report(outcome, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<td>feed</td>" in page
    assert "<th>Map and reduce</th>" in page
