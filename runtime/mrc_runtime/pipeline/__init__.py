"""Pipelines: a driver in ordinary Python that runs jobs, on their results and on arrays."""
