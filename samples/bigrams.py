"""Count the pairs of words that follow each other in a line."""

import re
from itertools import pairwise

from mrc import emit, emitIntermediate

WORD = re.compile(r"[\w']+")


def mapper(offset, line):
    words = WORD.findall(line.lower())
    for first, second in pairwise(words):
        emitIntermediate((first, second), 1)


def reducer(pair, counts):
    emit(pair, sum(counts))
