"""One clear message, the right status and nothing left behind, on every target."""

import json
import os
import resource
import signal
import time

import pytest

from mrc_runtime.settings import TARGETS

SUM = """\
def mapper(offset, line):
    yield "seen", 1
    yield "sum", int(line)

def reducer(name, numbers):
    yield name, 100 // sum(numbers)
"""
ECHO = "def mapper(offset, line):\n    yield line, offset\n"


@pytest.fixture(params=[target for target in TARGETS if target != "dask"])
def target(request):
    return "--target", request.param, "--compile", "always"


def test_the_first_bad_record_is_named_and_the_old_output_survives(mrc, target):
    mrc.write("out.tsv", "old")
    inputs = mrc.write("a.txt", "1\n"), mrc.write("b.txt", "2\n" * 50_000 + "x\n" + "y\n" * 50_000)
    _, errors = mrc("run", mrc.write("p.py", SUM), *inputs, "-o", "out.tsv", *target, status=1)
    assert errors == (
        "error: ValueError: invalid literal for int() with base 10: 'x'\n"
        "  in the mapper, at b.txt, line 50001\n"
        "  record: 'x'\n"
        " --> p.py:3, in mapper\n"
        "  |\n"
        '3 |     yield "sum", int(line)\n'
        "  |                  ^^^^^^^^^\n"
        "  = help: --skip-bad N goes past up to N bad records\n"
    )
    assert (mrc.read("out.tsv"), mrc.files()) == ("old", ["a.txt", "b.txt", "out.tsv", "p.py"])


def test_a_reducer_that_raises_names_its_key(mrc, target):
    _, errors = mrc("run", mrc.write("p.py", SUM), *target, input="0", status=1)
    assert "ZeroDivisionError" in errors
    assert "in the reducer, at key 'sum'\n --> p.py:6" in errors


def test_bad_records_are_skipped_with_all_their_emits(mrc, target):
    call = "run", mrc.write("p.py", SUM), mrc.write("a.txt", b"1\nx\r\n3\n\xff"), *target
    output, errors = mrc(*call, "--skip-bad", 2, "--skipped", "bad", "--stats", "s.json")
    assert output == "seen\t50\nsum\t25\n"
    assert "skipped 2 bad records" in errors
    assert (mrc.folder / "bad").read_bytes() == b"x\r\n\xff\n"
    assert json.loads(mrc.read("s.json"))["records"]["skipped"] == 2
    _, errors = mrc(*call, "--skip-bad", 1, status=1)
    assert "not valid UTF-8" in errors
    assert "a.txt, line 4" in errors


@pytest.mark.parametrize(
    ("program", "status", "message"),
    [
        ("def mapper(a, b)\n", 2, "SyntaxError: expected ':'\n --> p.py:1\n"),
        ("def reducer(a, b): pass\n", 2, "p.py defines no job"),
        ("\nimport absent\n", 2, "No module named 'absent'\n --> p.py:2\n"),
        ("import mrc\nmrc.Lines(block=0)\n", 2, "at least 1, not 0\n --> p.py:2\n"),
        ("import sys\ndef mapper(a, b): sys.exit(0)\n", 1, "called exit(0)"),
        ("def mapper(a, b): raise BrokenPipeError('\\x1b[2J')", 1, "BrokenPipeError: \\x1b[2J"),
        ("def mapper(a, b): mapper(a, b)", 1, "RecursionError"),
        ("def mapper(a, b): yield [], 1\ndef reducer(a, b): pass", 1, "keys must be hashable"),
        ("x = 1\n" * 200_000, 2, "p.py is larger than 1 MB, the limit for a program"),
    ],
    ids=range(9),
)
def test_a_fault_in_the_program(mrc, program, status, message):
    _, errors = mrc("run", mrc.write("p.py", program), "-o", "o.tsv", input="a", status=status)
    assert message in errors
    assert (errors.count("error:"), "mrc_runtime" in errors, mrc.files()) == (1, False, ["p.py"])


def test_a_fault_in_mrc_has_its_own_status(mrc):
    program = ECHO + "import mrc_runtime.formats.writers as ours\nours.tsv_bytes = None\n"
    assert "a fault in mrc" in mrc("run", mrc.write("p.py", program), input="a", status=70)[1]


def test_a_full_disk(mrc, target):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    call = "run", mrc.write("p.py", ECHO), mrc.write("a.txt", f"{'a' * 99}\n" * 20_000), *target
    _, errors = mrc(*call, "-o", "out.tsv", status=1, preexec_fn=limit_files)
    assert errors == "error: cannot write out.tsv: File too large\n"
    assert mrc.files() == ["a.txt", "p.py"]


def test_an_input_that_shrinks(mrc, target):
    program = ECHO + "import os\ndef mapper_setup(): os.truncate('a.txt', 10)\n"
    inputs = mrc.write("a.txt", "a\n" * 100)
    _, errors = mrc("run", mrc.write("p.py", program), inputs, *target, status=1)
    assert errors == "error: a.txt shrank while it was being read\n"


def group_is_running(leader):
    for process in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{process}/stat") as file:
                state, _, group = file.read().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(group) == leader and state != "Z":
            return True
    return False


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="looks for processes in /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_an_endless_call_and_leaves_nothing(mrc, target, number):
    program = """
        import itertools, os
        def mapper(offset, line):
            os.write(2, b"started\\n")
            yield line, sum(itertools.repeat(0))
    """
    call = "run", mrc.write("p.py", program), mrc.write("a.txt", "a\n" * 10**6), "-o", "o.tsv"

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with mrc.start(*call, *target, start_new_session=True, preexec_fn=as_in_a_terminal) as process:
        try:
            assert "started\n" in iter(process.stderr.readline, "")
            process.send_signal(number)
            assert process.wait(60) == -number
            patience = time.monotonic() + 60
            while group_is_running(process.pid):
                assert time.monotonic() < patience
        finally:
            if group_is_running(process.pid):
                os.killpg(process.pid, signal.SIGKILL)
    assert mrc.files() == ["a.txt", "p.py"]


def test_a_signal_ends_an_endless_compiled_loop(mrc):
    program = """
        import os
        def mapper_setup():
            os.write(2, b"started\\n")
        def mapper(offset, line):
            number = len(line)
            while number:
                number = number * 2 % 3
            yield line, number
    """
    call = "run", mrc.write("p.py", program), "a.txt", "--target", "native", "--compile", "always"
    mrc.write("a.txt", "abc")
    mrc(*call, "--stats", "s.json")
    assert json.loads(mrc.read("s.json"))["records"]["compiled"] == 1
    mrc.write("a.txt", "ab")
    with mrc.start(*call, "-o", "o.tsv") as process:
        try:
            assert process.stderr.readline() == "started\n"
            time.sleep(0.3)  # for the loop to be entered
            process.terminate()
            assert process.wait(60) == -signal.SIGTERM
        finally:
            process.kill()
    assert mrc.files() == ["a.txt", "p.py", "s.json"]


def test_a_killed_worker(mrc):
    program = """
        import os
        FIRST = os.getpid()
        def mapper(offset, line):
            if os.getpid() != FIRST:
                os.kill(os.getpid(), 9)
            yield line, 1
    """
    call = "run", mrc.write("p.py", program), mrc.write("a.txt", f"{'a' * 99}\n" * 100_000)
    options = "--target", "native", "--workers", 2, "--compile", "always"
    _, errors = mrc(*call, *options, "-o", "o.tsv", status=1)
    assert "worker" in errors
    assert mrc.files() == ["a.txt", "p.py"]
