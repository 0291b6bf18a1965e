"""The product of two sparse matrices, given as lines of `A|B row column value`."""

import mrc
from mrc import emit, emitIntermediate

ROWS = mrc.param("rows", 3)  # of A
COLUMNS = mrc.param("columns", 2)  # of B


def mapper(offset, line):
    matrix, row, column, text = line.split()
    i, j, value = int(row), int(column), float(text)
    if matrix == "A":
        for k in range(COLUMNS):
            emitIntermediate((i, k), (True, j, value))
    else:
        for k in range(ROWS):
            emitIntermediate((k, j), (False, i, value))


def reducer(cell, entries):
    left = {k: value for is_left, k, value in entries if is_left}
    products = [left[k] * value for is_left, k, value in entries if not is_left and k in left]
    if products:
        emit(cell, sum(products))
