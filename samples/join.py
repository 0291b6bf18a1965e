"""Join orders to their customers. The name of its file says which of the two a line is.

mrc run samples/join.py samples/data/customers.tsv samples/data/orders.tsv
"""

import mrc
from mrc import emit, emitIntermediate


def mapper(offset, line):
    if mrc.input_name().endswith("customers.tsv"):
        customer, name = line.split("\t")
        emitIntermediate(int(customer), ("customer", name, 0.0))
    else:
        order, customer, amount = line.split("\t")
        emitIntermediate(int(customer), ("order", order, float(amount)))


def reducer(customer, rows):
    name = next((text for kind, text, _ in rows if kind == "customer"), "unknown")
    for kind, order, amount in rows:
        if kind == "order":
            emit(order, (name, amount))
