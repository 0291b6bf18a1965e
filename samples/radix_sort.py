"""Sort an array of integers digit by digit, least significant first, as SPLASH-2's Radix does."""

import mrc

BITS = mrc.param("bits", 10)
RADIX = 1 << BITS

NEGATIVE, WIDEST = mrc.Sum("negative", int), mrc.Max("widest", int)
HISTOGRAM = mrc.Sum("histogram", int, bins=RADIX)


def measure(key):
    NEGATIVE.add(key.value < 0)
    WIDEST.add(key.value.bit_length())


def count_digit(key, shift):
    HISTOGRAM.add(1, bin=(key.value >> shift) % RADIX)


def move_by_digit(key, shift):
    # Elements that move to one partition keep their order, so each pass is stable.
    key.partition = (key.value >> shift) % RADIX


def driver(path):
    keys = mrc.Array(path, partitions=RADIX)
    found = keys.map(measure)
    if found[NEGATIVE]:
        raise ValueError(f"the keys must not be negative, but {found[NEGATIVE]} are")
    for shift in range(0, max(found[WIDEST], 0), BITS):
        histogram = keys.map(count_digit, shift=shift)[HISTOGRAM]
        if max(histogram) < len(keys):  # a digit that all keys share orders nothing
            keys.map(move_by_digit, shift=shift)
    return keys
