"""What programs import as `mrjob`."""

from mrc_runtime.mrjob.api import compat, job, protocol, py2, step, util

__all__ = ["compat", "job", "protocol", "py2", "step", "util"]
__version__ = "0.7.4"
