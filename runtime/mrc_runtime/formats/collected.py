"""An output that stays in memory."""

from mrc_runtime.formats.batch import Batch, Output


class Collected(Output):
    def __init__(self) -> None:
        self.batches: list[Batch] = []

    def append(self, prepared: Batch) -> None:
        self.batches.append(prepared)

    def clear(self) -> None:
        self.batches.clear()
