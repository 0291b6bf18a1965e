"""One step of k-means: move each centre to the mean of the points nearest to it."""

import math
import random

import mrc
from mrc import emit, emitIntermediate

K = mrc.param("k", 16)
DIMENSIONS = mrc.param("dimensions", 8)

seeded = random.Random(2010)
CENTRES = [[seeded.uniform(-10, 10) for _ in range(DIMENSIONS)] for _ in range(K)]


def squared_distance(point, centre):
    return sum((a - b) * (a - b) for a, b in zip(point, centre))


def mapper(index, point):
    nearest, shortest = 0, math.inf
    for cluster, centre in enumerate(CENTRES):
        distance = squared_distance(point, centre)
        if distance < shortest:
            nearest, shortest = cluster, distance
    emitIntermediate(nearest, point)


def reducer(cluster, points):
    emit(cluster, tuple(sum(axis) / len(points) for axis in zip(*points)))


job = mrc.Job(mapper, reducer, input=mrc.Records())
