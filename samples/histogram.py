"""Count how often each level of blue, green and red occurs in an image.

The key is 256 * channel + level.
"""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, pixel):
    red, green, blue = pixel
    emitIntermediate(blue, 1)
    emitIntermediate(256 + green, 1)
    emitIntermediate(512 + red, 1)


def reducer(level, counts):
    emit(level, sum(counts))


job = mrc.Job(mapper, reducer, input=mrc.Pixels())
