"""The paper's sort of quad-word integers, each read as a high and a low half."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, number):
    emitIntermediate(number)


def reducer(number, copies):
    for _ in copies:
        emit(number)


job = mrc.Job(mapper, reducer, input=mrc.Records([("high", ">u8"), ("low", ">u8")]))
