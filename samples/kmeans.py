"""K-means on the rows of an array, starting from its first k points."""

import math

import mrc

K = mrc.param("k", 16)
ITERATIONS = mrc.param("iterations", 10)

MEMBERS = mrc.Sum("members", int, bins=K)


def squared_distance(point, centre):
    total = 0.0
    for a, b in zip(point, centre):
        total += (a - b) * (a - b)
    return total


def join_nearest(point, centres, sums):
    nearest, shortest = 0, math.inf
    for cluster, centre in enumerate(centres):
        distance = squared_distance(point.value, centre)
        if distance < shortest:
            nearest, shortest = cluster, distance
    sums.add(point.value, bin=nearest)
    MEMBERS.add(1, bin=nearest)


def driver(path):
    points = mrc.Array(path)
    if len(points) < K:
        raise ValueError(f"{len(points)} points cannot start {K} clusters")
    centres = [tuple(map(float, point.value)) for point in points[:K]]
    sums = mrc.Sum("sums", (float, len(centres[0])), bins=K)
    for _ in range(ITERATIONS):
        totals = points.map(join_nearest, centres=centres, sums=sums)
        moved = [
            tuple(axis / members for axis in total) if members else centre
            for centre, total, members in zip(centres, totals[sums], totals[MEMBERS])
        ]
        if moved == centres:
            break
        centres = moved
    return enumerate(centres)
