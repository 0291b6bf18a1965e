"""Runs built MapReduce jobs. Nothing here imports the compiler."""

__version__ = "0.1.0"
