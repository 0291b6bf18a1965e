"""The paper's word count. Each record is one word, so the output's size is known beforehand."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, word):
    emitIntermediate(word.lower(), 1)


def reducer(word, counts):
    emit(word, sum(counts))


job = mrc.Job(mapper, reducer, input=mrc.Words())
