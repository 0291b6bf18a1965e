"""Compute time: each block's static cost, times the number of times that it ran.

User code and kernels are measured alike, on a form of the IR that is the same on every host.
"""

PARTS = 16  # costs are held in these parts of a cycle
