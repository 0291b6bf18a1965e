import mrc

K = mrc.param("k", 2)


def mapper(offset, line):
    for word in line.split():
        if word.endswith("at"):
            yield word, K


def reducer(word, counts):
    yield word, sum(counts)
