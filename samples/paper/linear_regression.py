"""The paper's linear regression: five sums for each block of points of two signed bytes."""

import mrc
from mrc import emit, emitIntermediate

BLOCK = mrc.param("block", 8192)


def mapper(index, points):
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0
    for x, y in points:
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_yy += y * y
        sum_xy += x * y
    emitIntermediate("x", sum_x)
    emitIntermediate("y", sum_y)
    emitIntermediate("xx", sum_xx)
    emitIntermediate("yy", sum_yy)
    emitIntermediate("xy", sum_xy)


def reducer(name, sums):
    emit(name, sum(sums))


job = mrc.Job(mapper, reducer, input=mrc.Records([("x", "i1"), ("y", "i1")], block=BLOCK))
