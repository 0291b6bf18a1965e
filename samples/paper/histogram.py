"""The paper's histogram. A block emits only the levels that occur in it, so it needs runahead.

The key is 256 * channel + level, for blue, green and red.
"""

import mrc
from mrc import emit, emitIntermediate

BLOCK = mrc.param("block", 4096)


def mapper(index, pixels):
    counts = [0] * 768
    for red, green, blue in pixels:
        counts[blue] += 1
        counts[256 + green] += 1
        counts[512 + red] += 1
    for level in range(768):
        if counts[level]:
            emitIntermediate(level, counts[level])


def reducer(level, counts):
    emit(level, sum(counts))


job = mrc.Job(mapper, reducer, input=mrc.Pixels(block=BLOCK))
