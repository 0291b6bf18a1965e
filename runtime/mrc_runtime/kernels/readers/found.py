"""Where a record lies."""

from typing import NamedTuple

from mrc_runtime.jit.language import Ptr


class Found(NamedTuple):
    start: Ptr
    stop: Ptr  # where the next one starts
    size: int  # without its line end or padding; for a block, its number of records
    flags: int  # the reader's own; BLANK for what is no record and takes no key


BLANK = -1
