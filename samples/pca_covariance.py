"""The covariance matrix of rows of numbers, whose eigenvectors are their principal components."""

from itertools import combinations_with_replacement

import mrc
from mrc import emit, emitIntermediate


def mapper(index, row):
    for (i, x), (j, y) in combinations_with_replacement(enumerate(row), 2):
        emitIntermediate((i, j), (x, y, x * y))


def reducer(cell, terms):
    x, y, xy = (sum(column) / len(terms) for column in zip(*terms))
    emit(cell, xy - x * y)


job = mrc.Job(mapper, reducer, input=mrc.Records())
