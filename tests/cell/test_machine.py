"""The hardware keeps its rules and its time."""

import ctypes

import pytest

from mrc_runtime.cell.machine.chip import Chip
from mrc_runtime.cell.machine.faults import HardwareFault, Hazard, LocalStoreFull
from mrc_runtime.cell.machine.memory import Region
from mrc_runtime.cell.machine.ppe import Thread
from mrc_runtime.cell.machine.profile import load_profile

PS3 = load_profile("ps3")
KB = 1024


@pytest.fixture
def spe():
    return Chip(PS3, 1).spes[0]


@pytest.fixture
def region():
    region = Region(64 * KB)
    region.bytes[:] = bytes(range(256)) * 256
    return region


def test_compiled_code_sees_what_a_get_brought(spe, region):
    buffer = spe.store.allocate("input", 64)
    spe.mfc.get(buffer, 0, region, [(32, 16), (100, 4), (0, 16)], tag=3)
    spe.mfc.wait(3)
    seen = ctypes.string_at(buffer.reading(), 48)
    assert seen == bytes([*range(32, 48), *[0] * 4, *range(100, 104), *[0] * 8, *range(16)])


def test_a_put_reaches_main_memory(spe, region):
    buffer = spe.store.allocate("output", 16)
    buffer.view(writable=True)[:16] = b"sixteen bytes ok"
    spe.mfc.put(buffer, 8, region, [(24, 8)], tag=0)
    assert bytes(region.bytes[23:33]) == b"\x17bytes ok\x20"


@pytest.mark.parametrize(
    ("start", "elements", "tag", "complaint"),
    [
        (0, [(0, 24)], 0, "cannot move 24"),
        (0, [(0, 3)], 0, "cannot move 3"),
        (0, [(0, 0)], 0, "cannot move 0"),
        (0, [(0, 16 * KB + 16)], 0, "cannot move"),
        (0, [(8, 16)], 0, "quadword at both ends"),
        (8, [(0, 16)], 0, "quadword at both ends"),
        (2, [(2, 4)], 0, "aligned to its size"),
        (0, [(8, 8)], 0, "same place in a quadword"),
        (0, [(0, 16)], 32, "no tag group"),
        (0, [], 0, "0 elements"),
        (0, [(0, 16)] * 2049, 0, "2049 elements"),
        (32 * KB, [(0, 16)], 0, "outside input"),
        (0, [(64 * KB, 16)], 0, "outside its region"),
    ],
)
def test_breaking_a_dma_rule_is_caught(spe, region, start, elements, tag, complaint):
    buffer = spe.store.allocate("input", 32 * KB)
    with pytest.raises(HardwareFault, match=complaint):
        spe.mfc.get(buffer, start, region, elements, tag)


def test_reading_before_the_wait_is_caught_however_much_time_has_passed(spe, region):
    buffer = spe.store.allocate("input", 16)
    spe.mfc.get(buffer, 0, region, [(0, 16)], tag=1)
    spe.work(1e9)
    spe.mfc.wait(2)
    with pytest.raises(Hazard, match="input is read before"):
        buffer.reading()


def test_a_buffer_being_put_can_be_read_but_not_written_or_given_up(spe, region):
    buffer = spe.store.allocate("output", 16)
    spe.mfc.put(buffer, 0, region, [(0, 16)], tag=1)
    assert buffer.reading()
    for misuse in buffer.writing, spe.store.clear:
        with pytest.raises(Hazard):
            misuse()


def test_only_a_fence_in_the_same_tag_group_orders_overlapping_transfers(spe, region):
    buffer = spe.store.allocate("shared", 16)
    spe.mfc.put(buffer, 0, region, [(0, 16)], tag=1)
    for tag, order in (1, "any"), (2, "fence"):
        with pytest.raises(Hazard, match="race"):
            spe.mfc.get(buffer, 0, region, [(16, 16)], tag, order)
    spe.mfc.get(buffer, 0, region, [(16, 16)], 1, "fence")
    spe.mfc.wait(1)
    assert spe.clock > 2 * PS3.spe.dma_latency


def test_a_local_store_holds_no_more_than_its_size(spe):
    spe.store.allocate("all", 256 * KB - PS3.spe.code_bytes)
    with pytest.raises(LocalStoreFull):
        spe.store.allocate("more", 1)
    assert spe.store.peak == 256 * KB


def test_a_full_queue_stalls_the_spu(spe, region):
    buffer = spe.store.allocate("input", 17 * 16)
    for index in range(17):
        assert spe.stalled == 0
        spe.mfc.get(buffer, 16 * index, region, [(0, 16)], tag=0)
    assert spe.stalled > 0


def streaming_rate(spes, region, work=0):
    chip = Chip(PS3, spes)

    def stream(spe):
        buffers = [spe.store.allocate("input", 16 * KB) for _ in range(2)]
        for turn in range(200):
            spe.mfc.wait(turn % 2)
            yield spe.compute(work)
            spe.mfc.get(buffers[turn % 2], 0, region, [(0, 16 * KB)], turn % 2)
        spe.mfc.wait_all()
        yield spe.compute()

    def main():
        yield chip.env.all_of([chip.env.process(stream(spe)) for spe in chip.spes])

    chip.run(main())
    return spes * 200 * 16 * KB / chip.seconds(chip.env.now), chip


def test_spes_share_the_bandwidth_of_memory(region):
    for spes in 1, 6:
        assert streaming_rate(spes, region)[0] == pytest.approx(22.5e9, rel=0.02)


def test_double_buffering_hides_transfers_behind_work(region):
    spe = streaming_rate(1, region, work=10_000)[1].spes[0]
    assert spe.stalled < 0.01 * spe.busy


def test_mailboxes_block_when_full_and_signals_gather(spe):
    writes = [spe.inbox.write(word) for word in range(5)]
    assert [write.triggered for write in writes] == [True] * 4 + [False]
    spe.signals[0].send(1)
    spe.signals[0].send(4)

    def read():
        return (yield from spe.read(spe.inbox)), (yield from spe.read(spe.signals[0]))

    assert spe.chip.run(read()) == (0, 5)
    assert not spe.signals[0].read().triggered
    with pytest.raises(HardwareFault, match="32-bit"):
        spe.outbox.write(1 << 32)


def run_threads(works, polling=False, waiters=0):
    chip = Chip(PS3._replace(system=PS3.system._replace(polling=polling)), 1)
    ends = []

    def work(cycles):
        thread = Thread(chip.ppe, "worker")
        yield thread.run(cycles)
        thread.exit()
        ends.append(chip.env.now)

    def main():
        for _ in range(waiters):
            chip.env.process(Thread(chip.ppe, "waiter").wait(chip.env.event()))
        yield chip.env.all_of([chip.env.process(work(cycles)) for cycles in works])

    chip.run(main())
    return ends, chip.ppe


def test_two_hardware_threads_together_are_a_little_faster_than_one():
    assert run_threads([1e9])[0] == pytest.approx([1e9], rel=1e-3)
    assert run_threads([1e9, 1e9])[0] == pytest.approx([2e9 / 1.3] * 2, rel=1e-3)


def test_more_threads_take_turns_and_pay_for_it():
    ends, ppe = run_threads([1e9] * 4)
    assert min(ends) > 0.9 * max(ends) > 0.9 * 4e9 / 1.3
    assert ppe.context_switches > 50
    assert ppe.spent["context switch"] == pytest.approx(
        ppe.context_switches * PS3.system.context_switch / 0.65, rel=0.02
    )


def test_waiting_threads_slow_a_worker_only_if_they_poll():
    assert run_threads([1e9], waiters=3)[0] == pytest.approx([1e9], rel=1e-3)
    assert run_threads([1e9], polling=True, waiters=3)[0] == pytest.approx([4e9 / 1.3], rel=0.05)


def test_a_thread_that_wakes_preempts_one_that_has_run_long():
    chip = Chip(PS3, 1)
    for _ in range(2):
        Thread(chip.ppe, "hog").run(1e10)

    def sleeper():
        yield chip.env.timeout(1e9)
        yield Thread(chip.ppe, "sleeper").run(1000)

    chip.run(sleeper())
    assert chip.env.now - 1e9 == pytest.approx((1000 + PS3.system.context_switch) / 0.65)
