"""Add up the bytes sent for each status code of a web server's access log."""

from mrc import emit, emitIntermediate


def mapper(offset, line):
    # host - - [time] "request" status size "referrer" "agent"
    status, size = line.split('"')[2].split()
    emitIntermediate(int(status), 0 if size == "-" else int(size))


def reducer(status, sizes):
    emit(status, sum(sizes))
