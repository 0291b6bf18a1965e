"""The mean amount of each customer's orders, from a CSV file."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, row):
    emitIntermediate(int(row["customer_id"]), float(row["amount"]))


def reducer(customer, amounts):
    emit(customer, sum(amounts) / len(amounts))


job = mrc.Job(mapper, reducer, input=mrc.Csv())
