"""The K largest responses for each status in a web server's log."""

import heapq

import mrc
from mrc import emit, emitIntermediate

K = mrc.param("k", 3)


def mapper(offset, line):
    _, request, outcome, *_ = line.split('"')
    status, size = outcome.split()
    if size.isdigit():
        emitIntermediate(int(status), (int(size), request))


def reducer(status, responses):
    largest = []
    for response in responses:
        if len(largest) < K:
            heapq.heappush(largest, response)
        else:
            heapq.heappushpop(largest, response)
    for size, request in sorted(largest, reverse=True):
        emit(status, (size, request))
