"""The specification of a pipeline."""

from typing import NamedTuple

from mrc_runtime.program.calls import Function


class Pipeline(NamedTuple):
    """`driver` is called with the inputs. It runs jobs, and returns or yields the output."""

    driver: Function
