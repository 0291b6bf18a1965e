"""Grouping in memory: cut all pairs into ranges of keys, so that each range sorts in a cache."""

import ctypes
from array import array

from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.task import Task
from mrc_runtime.native.threads import in_order
from mrc_runtime.tasks.bridge import Segment
from mrc_runtime.tasks.buffers import Buffer, Scratch
from mrc_runtime.tasks.built import Built
from mrc_runtime.timeline import Timeline

BUCKET_BYTES = 384 << 10
_MOST_BUCKETS = 1024
_PIECE_BYTES = 1 << 20
_SAMPLES_FOR_A_BUCKET = 16
_WORTH_NUMPY = 32 << 20  # bytes of bare integers, from which its vector sort repays its import


class Sorter:
    """One thread's memory for sorting."""

    def __init__(self) -> None:
        self.task, self.pairs, self.scratch = Task.new(), Scratch(), Scratch()


class Shuffle:
    """Stable: the pairs of a key come out in the order of the segments."""

    def __init__(
        self, built: Built, segments: list[Segment], sorters: list[Sorter], timeline: Timeline
    ) -> None:
        self._built, self._entries = built, built.entries("sort")
        self._width = width = built.manifest.widths["sorted"]
        step = max(_PIECE_BYTES // width, 1) * width
        self._pieces = [
            segment._replace(start=Ptr(start), stop=Ptr(min(start + step, segment.stop)))
            for segment in segments
            for start in range(segment.start, segment.stop, step)
        ]
        self._size = sum(piece.size for piece in self._pieces)
        splitters, count = self._splitters(sorters[0])
        self.buckets = count + 1
        self._ends = Buffer(8 * self.buckets * len(self._pieces))
        ends = [self._ends.start + 8 * self.buckets * n for n in range(len(self._pieces))]
        self._runs = array(
            "q", (word for piece, at in zip(self._pieces, ends) for word in (piece.start, at))
        )

        def split(sorter: Sorter, job: tuple[Segment, Ptr]) -> None:
            piece, at = job
            with timeline.span("partition", piece.size):
                scratch = sorter.scratch.of(piece.size + 2 * piece.size // width)
                self._entries.split(
                    sorter.task, piece.start, piece.stop, splitters.start, count, scratch.start, at
                )

        if count:
            in_order(sorters, zip(self._pieces, ends), split, lambda _: None)
        else:
            self._ends.memory.write(array("q", (piece.size for piece in self._pieces)).tobytes())

    def _splitters(self, sorter: Sorter) -> tuple[Buffer, int]:
        width, wanted = self._width, min(self._size // BUCKET_BYTES, _MOST_BUCKETS)
        if wanted < 2 or not self._built.manifest.widths["key"]:
            return Buffer(0), 0
        stride = max(self._size // width // (wanted * _SAMPLES_FOR_A_BUCKET), 1)
        sample, size = Buffer(self._size // stride + width * (len(self._pieces) + 1)), 0
        for piece in self._pieces:
            size += self._entries.sample(
                sorter.task, piece.start, piece.stop, stride, sample.start + size
            )
        self._entries.sort(
            sorter.task, sample.start, sample.start + size, sorter.scratch.of(size).start
        )
        places = (
            sorted({size // width * n // wanted * width for n in range(1, wanted)}) if size else []
        )
        return Buffer.holding(b"".join(sample.memory[at : at + width] for at in places)), len(
            places
        )

    def sorted_bucket(self, sorter: Sorter, bucket: int) -> Segment:
        """It lies in the sorter's memory, until the next call."""
        entries, task, runs = self._entries, sorter.task, self._runs.buffer_info()[0]
        size = entries.gather(task, runs, len(self._pieces), bucket, 0)
        start = sorter.pairs.of(size).start
        entries.gather(task, runs, len(self._pieces), bucket, start)
        if (code := self._built.manifest.sorts_as) and self._size >= _WORTH_NUMPY:
            import numpy

            numpy.frombuffer((ctypes.c_char * size).from_address(start), code).sort()
        else:
            entries.sort(task, start, start + size, sorter.scratch.of(size).start)
        return Segment(start, Ptr(start + size), (self,))
