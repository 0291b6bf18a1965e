"""The `statistics` functions that need no fractions."""

import math
import statistics
from typing import Any

from mrc.lowering.registry import function

# An empty input raises StatisticsError, which only a replay can.


@function(statistics.median, model=True)
def _median(data: Any) -> Any:
    ordered = sorted(data)
    if not ordered:
        raise NotImplementedError
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


@function(statistics.fmean, model=True)
def _float_mean(data: Any) -> Any:
    items = list(data)
    if not items:
        raise NotImplementedError
    return math.fsum(items) / len(items)
