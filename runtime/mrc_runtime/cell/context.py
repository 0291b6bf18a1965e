"""The state that a simulated core shares with the compiled code that it runs."""

from mrc_runtime.jit.language import Ptr, Struct, context
from mrc_runtime.kernels.task import Task


class CellTask(Task):
    on_ppe: int
    store: Ptr  # an SPE's local store
    store_end: Ptr
    outgrown: int  # the record or run in hand failed only for want of arena
    far_gets: int  # blocking gets that the code has made by itself
    far_bytes: int


class Cursor(Struct):
    """The unread part of a sorted run."""

    head: Ptr
    end: Ptr


cell = context(CellTask)
