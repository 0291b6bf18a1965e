"""One key's totals, from its sorted run. The run stays as it is, for a replay."""

from mrc_runtime.jit.intrinsics import copy_bytes, fill_bytes
from mrc_runtime.jit.language import Ptr
from mrc_runtime.kernels.folding import Terms, fold_pair
from mrc_runtime.kernels.merging import copy_pair
from mrc_runtime.kernels.pairs import Values, each_pair
from mrc_runtime.kernels.totals import Folding, merge_totals


def total_of_rows(folding: Folding, start: Ptr, stop: Ptr, total: Ptr) -> Values:
    """Of the rows that several tables have written."""
    key_size = folding.pair.key.size
    copy_pair(folding.row, total, start)
    for row in each_pair(folding.row, start + folding.row.width, stop):
        merge_totals(folding, total + key_size, row + key_size)
    return Values(total, 1)


def total_of_pairs(folding: Folding, terms: Terms, start: Ptr, stop: Ptr, total: Ptr) -> Values:
    """Of the pairs themselves, in order: for a reducer that compiles only as a fold."""
    copy_bytes(total, start, folding.pair.key.size)
    fill_bytes(total + folding.pair.key.size, 0, folding.size)
    for pair in each_pair(folding.pair, start, stop):
        fold_pair(folding, terms, total + folding.pair.key.size, pair)
    return Values(total, 1)
