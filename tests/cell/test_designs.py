"""Every design gives the plain loop's answer, also where a local store is far too small."""

import random
from pathlib import Path

import numpy
import pytest

from differential import SAMPLES, agree, saved
from mrc_runtime.cell.designs.choices import DESIGNS, techniques

# With a sixth of the room for data, small inputs already take many buffers, runs and merges.
SMALL = str(saved('base = "ps3"\n[spe]\nstore_bytes = 49152\ncode_bytes = 16384\n', ".toml"))

COUNT = SAMPLES / "word_count.py"
POSITIONS = saved(
    """
from mrc import emit, emitIntermediate

def mapper(offset, line):
    for word in line.split():
        emitIntermediate(word, offset)

def reducer(word, offsets):
    state = 0
    for offset in offsets:
        state = (state * 31 + offset) % 1000003
    emit(word, (len(offsets), state))
""",
    ".py",
)


def lines_of(words):
    return [" ".join(words[at : at + 7]) for at in range(0, len(words), 7)]


def skewed(count=20_000):
    rng = random.Random(1)
    stems = ["", "é", "語", "a-long-shared-beginning-", "x" * 300]
    ranks = [int(rng.paretovariate(0.4)) % 5000 for _ in range(count)]
    return lines_of([f"{stems[rank % 23 % 5 * (rank % 3 == 0)]}{rank}" for rank in ranks])


TEXTS = {
    "skewed": skewed(),
    "equal": lines_of(["same"] * 20_000),
    "sorted": lines_of([f"{n:06}" for n in range(20_000)]),
    "reversed": lines_of([f"{n:06}" for n in range(20_000, 0, -1)]),
    "huge": [
        "a b",
        "k" * 300_000,
        "c " * 150_000,
        "k" * 300_000 + "!",
        "a",
        "d " * 1500,
        "é" * 900,
    ],
    "empty": b"",
}


def on_cell(program, *data, **settings):
    return agree(program, *data, target="cell", **{"machine": SMALL, **settings})


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("program", [COUNT, POSITIONS], ids=["fold", "ordered"])
def test_designs_agree_with_the_plain_loop(program, text, design):
    figures = on_cell(program, TEXTS[text], design=design).stats["simulated"]
    assert figures["local_store_peak"] <= 49152
    assert sum(figures["stages"].values()) == pytest.approx(figures["seconds"])
    assert (figures["on_ppe"]["records"] >= 3) == (text == "huge")


@pytest.mark.parametrize(
    ("design", "name"),
    [("paper", name) for name in techniques(DESIGNS["paper"])] + [("tuned", "preallocation")],
)
def test_each_technique_can_be_switched_off(design, name):
    whole, lacking = (
        on_cell(COUNT, TEXTS["skewed"], design=design, without=without).stats["simulated"]
        for without in ((), (name,))
    )
    assert lacking["seconds"] != whole["seconds"]
    assert (lacking["allocation_requests"] > 0) == (name == "preallocation")
    assert (lacking["stages"]["partition"] > 0) == (name == "implicit-partitioning")
    if name == "constant-values":
        assert lacking["dma_bytes"] > 1.2 * whole["dma_bytes"]
    if name == "event-controller":
        assert lacking["context_switches"] > 5 * whole["context_switches"]


@pytest.mark.parametrize("partitions", [1, 5, 300])
def test_any_number_of_partitions(partitions):
    on_cell(POSITIONS, TEXTS["skewed"], design="reference", partitions=partitions, spes=2)


@pytest.mark.parametrize("design", ["paper", "tuned"])
def test_pairs_that_are_not_whole_quadwords(design):
    numbers = numpy.random.default_rng(2).integers(-500, 500, 30_001)
    on_cell(SAMPLES / "distributed_sort.py", numbers, design=design)


def test_many_cores_merge_many_ways_at_once():
    text = 'base = "sw26010pro"\n[spe]\nstore_bytes = 49152\n'
    settings = {"machine": str(saved(text, ".toml")), "design": "tuned"}
    many, two = (
        on_cell(POSITIONS, TEXTS["skewed"], without=without, **settings).stats["simulated"]
        for without in ((), ("multiway-merge",))
    )
    assert many["spes"] == 64
    assert many["dma_bytes"] < 0.9 * two["dma_bytes"]


def test_simulated_time_is_the_same_on_every_run():
    first, second = (on_cell(COUNT, TEXTS["skewed"], design="reference") for _ in range(2))
    assert first.stats["simulated"] == second.stats["simulated"]


def test_polling_threads_slow_the_reference():
    polling = str(saved(Path(SMALL).read_text() + "[system]\npolling = true\n", ".toml"))
    asleep, spinning = (
        on_cell(COUNT, TEXTS["skewed"], design="reference", machine=machine).stats["simulated"]
        for machine in (SMALL, polling)
    )
    assert spinning["seconds"] > 2 * asleep["seconds"]
