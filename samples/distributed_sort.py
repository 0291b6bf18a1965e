"""Sort the numbers of an array. Grouping by key does all the work."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, number):
    emitIntermediate(number)


def reducer(number, copies):
    for _ in copies:
        emit(number)


job = mrc.Job(mapper, reducer, input=mrc.Records())
