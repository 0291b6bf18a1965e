"""The five sums of a least-squares line through points of two signed bytes."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, point):
    x, y = point
    emitIntermediate("x", x)
    emitIntermediate("y", y)
    emitIntermediate("xx", x * x)
    emitIntermediate("yy", y * y)
    emitIntermediate("xy", x * y)


def reducer(name, terms):
    emit(name, sum(terms))


job = mrc.Job(mapper, reducer, input=mrc.Records([("x", "i1"), ("y", "i1")]))
