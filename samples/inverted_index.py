"""For each word, the files that hold it and how many of their lines do."""

import re
from collections import Counter

import mrc
from mrc import emit, emitIntermediate

WORD = re.compile(r"[\w']+")


def mapper(offset, line):
    document = mrc.input_name().rpartition("/")[2]
    for word in set(WORD.findall(line.lower())):
        emitIntermediate(word, document)


def reducer(word, documents):
    postings = Counter(documents).most_common()
    emit(word, " ".join(f"{document}:{lines}" for document, lines in postings))
