#!/usr/bin/env python3
"""What a user would write instead of mrc: DuckDB, Polars, NumPy and CPython.

usage: peers.py WORKLOAD PEER INPUT OUTPUT

Runs the function WORKLOAD_PEER on two threads (PEER_THREADS) and prints the
job's seconds, imports excluded. Outputs are tab-separated and sorted by key:

  wordcount  word, count
  histogram  256 * channel + level (channels in file order: B, G, R), count
  linreg     one row: sum of x, y, x*x, y*y, x*y
  sort       the sorted keys as .npy
  kmeans     16 centres after 10 iterations, starting from the first 16 points
  log        status, bytes sent
  sales      customer, mean amount
"""

import importlib
import os
import sys
import time
from array import array
from collections import Counter, defaultdict

THREADS = int(os.environ.get("PEER_THREADS", 2))
os.environ["POLARS_MAX_THREADS"] = str(THREADS)
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the NumPy peers bring their own threads
K, DIM, ITERATIONS = 16, 8, 10
NPY_HEADER = 128
LOG_COLUMNS = [
    "host",
    "ident",
    "user",
    "time",
    "zone",
    "request",
    "status",
    "bytes",
    "referer",
    "agent",
]


# ---- shared ----


def write_rows(dst, rows):
    with open(dst, "w") as f:
        f.writelines("\t".join(map(str, row)) + "\n" for row in rows)


def bmp_offset(src):
    with open(src, "rb") as f:
        return int.from_bytes(f.read(14)[10:], "little")


def mapped(src, dtype, width, offset=0):
    import numpy as np

    return np.asarray(np.memmap(src, dtype, "r", offset)).reshape(-1, width)


def in_threads(fn, data):
    """fn over one share of data per thread; NumPy releases the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(fn, np.array_split(data, THREADS)))


def blocks(data, rows):
    return (data[i : i + rows] for i in range(0, len(data), rows))


# ---- NumPy ----


def histogram_numpy(src, dst):
    import numpy as np

    def count(share):  # two bytes per bincount element halves the work
        pairs = np.zeros((3, 65536), np.int64)
        for block in blocks(share, 1 << 19):
            for i in range(3):
                pairs[i] += np.bincount(block[:, i], minlength=65536)
        return pairs

    pixels = mapped(src, np.uint8, 3, bmp_offset(src))
    even = len(pixels) // 2 * 2
    pairs = sum(in_threads(count, pixels[:even].reshape(-1, 6).view("<u2"))).reshape(3, 256, 256)
    low, high = pairs.sum(1), pairs.sum(2)
    counts = np.stack([low[0] + high[1], high[0] + low[2], low[1] + high[2]])
    counts[np.arange(3), pixels[even:]] += 1
    write_rows(dst, ((k, n) for k, n in enumerate(counts.ravel().tolist()) if n))


def linreg_numpy(src, dst):
    import numpy as np

    def sums(share):  # BLAS dot products on cache-sized blocks; exact in float64
        total, ones = np.zeros(5), np.ones(1 << 15)
        for block in blocks(share, len(ones)):
            x, y = (block << 8 >> 8).astype(float), (block >> 8).astype(float)
            one = ones[: len(x)]
            total += x.dot(one), y.dot(one), x.dot(x), y.dot(y), x.dot(y)
        return total

    write_rows(dst, [sum(in_threads(sums, mapped(src, "<i2", 1).ravel())).astype(np.int64)])


def sort_numpy(src, dst):
    import numpy as np

    keys = np.load(src)
    if THREADS > 1:
        keys.partition(np.cumsum([len(s) for s in np.array_split(keys, THREADS)][:-1]))
    in_threads(np.ndarray.sort, keys)
    np.save(dst, keys)


def kmeans_numpy(src, dst):
    import numpy as np

    points = np.asarray(np.load(src, mmap_mode="r"))
    centres, eye = points[:K], np.eye(K)

    def assign(share):
        total, half_norm = np.zeros((K, DIM + 1)), (centres**2).sum(1) / 2
        axes = centres.T.copy()
        for block in blocks(share, 4096):
            score = block @ axes
            score -= half_norm
            nearest = score.argmax(1)
            total[:, :DIM] += eye.take(nearest, 0).T @ block
            total[:, DIM] += np.bincount(nearest, minlength=K)
        return total

    for _ in range(ITERATIONS):
        total = sum(in_threads(assign, points))
        centres = total[:, :DIM] / total[:, DIM:]
    write_rows(dst, centres.tolist())


def sales_numpy(src, dst):
    import numpy as np

    rows = np.loadtxt(src, "i8,f8", delimiter=",", skiprows=1, usecols=(2, 7))
    n, total = np.bincount(rows["f0"]), np.bincount(rows["f0"], rows["f1"])
    ids = n.nonzero()[0]
    write_rows(dst, zip(ids.tolist(), (total[ids] / n[ids]).tolist()))


# ---- DuckDB ----


def duck(**tables):
    import duckdb

    db = duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    for name, table in tables.items():
        db.register(name, table)
    return db


def duck_write(db, query, dst):
    db.sql(query).write_csv(dst, sep="\t", header=False)


def wordcount_duckdb(src, dst):
    duck_write(
        duck(),
        f"""
        WITH words AS (
            SELECT unnest(string_split(line, ' ')) AS word
            FROM read_csv('{src}', columns = {{line: VARCHAR}}, delim = '\x01',
                          quote = '', escape = '', header = false, auto_detect = false)),
        cased AS (SELECT word, count(*) AS n FROM words GROUP BY word)
        SELECT lower(word), sum(n) FROM cased WHERE word <> '' GROUP BY 1 ORDER BY 1""",
        dst,
    )


def histogram_duckdb(src, dst):
    db = duck(pixels=dict(zip("bgr", mapped(src, "u1", 3, bmp_offset(src)).T)))
    duck_write(
        db,
        """
        SELECT b::INT, count(*) FROM pixels GROUP BY b UNION ALL
        SELECT g::INT + 256, count(*) FROM pixels GROUP BY g UNION ALL
        SELECT r::INT + 512, count(*) FROM pixels GROUP BY r ORDER BY 1""",
        dst,
    )


def linreg_duckdb(src, dst):
    db = duck(points=dict(zip("xy", mapped(src, "i1", 2).T)))
    duck_write(
        db,
        """
        SELECT sum(x), sum(y), sum(x * x), sum(y * y), sum(x * y)
        FROM (SELECT x::INT AS x, y::INT AS y FROM points)""",
        dst,
    )


def sort_duckdb(src, dst):
    import numpy as np

    db = duck(keys={"k": np.asarray(np.load(src, mmap_mode="r"))})
    np.save(dst, db.sql("SELECT k FROM keys ORDER BY k").fetchnumpy()["k"])


def kmeans_duckdb(src, dst):
    import numpy as np

    points = np.load(src)
    db = duck(raw={f"x{d}": points[:, d] for d in range(DIM)})
    db.execute("CREATE TABLE points AS FROM raw")
    centres, means = points[:K].tolist(), ", ".join(f"avg(x{d})" for d in range(DIM))
    for _ in range(ITERATIONS):
        scores = ", ".join(
            " + ".join(f"x{d} * {v:.17e}" for d, v in enumerate(c))
            + f" - {sum(v * v for v in c) / 2:.17e} AS s{k}"
            for k, c in enumerate(centres)
        )
        best = ", ".join(f"s{k}" for k in range(K))
        cases = " ".join(f"WHEN s{k} THEN {k}" for k in range(K))
        centres = db.sql(f"""
            SELECT {means} FROM (SELECT *, CASE best {cases} END AS k FROM (
                SELECT *, greatest({best}) AS best FROM (SELECT *, {scores} FROM points)))
            GROUP BY k ORDER BY k""").fetchall()
    write_rows(dst, centres)


def log_duckdb(src, dst):
    columns = {c: "INTEGER" if c in ("status", "bytes") else "VARCHAR" for c in LOG_COLUMNS}
    duck_write(
        duck(),
        f"""
        SELECT status, coalesce(sum(bytes), 0)
        FROM read_csv('{src}', columns = {columns}, delim = ' ', quote = '"',
                      nullstr = '-', header = false, auto_detect = false)
        GROUP BY 1 ORDER BY 1""",
        dst,
    )


def sales_duckdb(src, dst):
    duck_write(
        duck(),
        f"""
        SELECT customer_id, avg(amount) FROM read_csv('{src}', types = {{customer_id: INTEGER}})
        GROUP BY 1 ORDER BY 1""",
        dst,
    )


# ---- Polars ----


def polars_write(query, dst):
    query.collect(engine="streaming").write_csv(dst, separator="\t", include_header=False)


def wordcount_polars(src, dst):
    import polars as pl

    word = pl.col("word")
    polars_write(
        pl.scan_lines(src, name="word")
        .select(word.str.split(" "))
        .explode("word")
        .group_by(word)
        .len()
        .filter(word != "")
        .group_by(word.str.to_lowercase())
        .agg(pl.col("len").sum())
        .sort(word),
        dst,
    )


def histogram_polars(src, dst):
    import polars as pl

    pixels = pl.LazyFrame(dict(zip("bgr", mapped(src, "u1", 3, bmp_offset(src)).T)))
    polars_write(
        pl.concat(
            pixels.group_by(key=c).len().with_columns(pl.col("key").cast(pl.Int32) + 256 * i)
            for i, c in enumerate("bgr")
        ).sort("key"),
        dst,
    )


def linreg_polars(src, dst):
    import polars as pl

    points = pl.LazyFrame(dict(zip("xy", mapped(src, "i1", 2).T)))
    x, y = pl.col("x").cast(pl.Int16), pl.col("y").cast(pl.Int16)  # summed as Int64
    polars_write(
        points.select(x.sum(), y.sum(), xx=(x * x).sum(), yy=(y * y).sum(), xy=(x * y).sum()), dst
    )


def sort_polars(src, dst):
    import numpy as np
    import polars as pl

    np.save(dst, pl.Series(np.asarray(np.load(src, mmap_mode="r"))).sort().to_numpy())


def kmeans_polars(src, dst):
    import numpy as np
    import polars as pl

    points = pl.from_numpy(np.load(src, mmap_mode="r"), [f"x{d}" for d in range(DIM)])
    centres = points.head(K).rows()
    for _ in range(ITERATIONS):
        scores = {
            f"s{k}": sum((pl.col(f"x{d}") * v for d, v in enumerate(c)), -sum(v * v for v in c) / 2)
            for k, c in enumerate(centres)
        }
        centres = (
            points.lazy()
            .with_columns(**scores)
            .with_columns(best=pl.max_horizontal(*scores))
            .group_by(
                k=pl.max_horizontal(
                    (pl.col(s) == pl.col("best")).cast(pl.UInt8) * k for k, s in enumerate(scores)
                )
            )
            .agg(pl.col(points.columns).mean())
            .sort("k")
            .drop("k")
            .collect(engine="streaming")
            .rows()
        )
    write_rows(dst, centres)


def log_polars(src, dst):
    import polars as pl

    schema = {c: pl.Int64 if c in ("status", "bytes") else pl.String for c in LOG_COLUMNS}
    polars_write(
        pl.scan_csv(src, separator=" ", has_header=False, schema=schema, null_values="-")
        .group_by("status")
        .agg(pl.col("bytes").sum())
        .sort("status"),
        dst,
    )


def sales_polars(src, dst):
    import polars as pl

    polars_write(
        pl.scan_csv(src, schema_overrides={"customer_id": pl.Int32})
        .group_by("customer_id")
        .agg(pl.col("amount").mean())
        .sort("customer_id"),
        dst,
    )


# ---- CPython, standard library only ----
# Peer "cpython" is one process; "mp" runs the same function in THREADS processes.


def read_blocks(src, start, end, record):
    """Blocks of whole records (record=0: lines) from a byte range."""
    with open(src, "rb") as f:
        f.seek(start)
        while f.tell() < end:
            block = f.read(min(3 << 16, end - f.tell()))
            yield block if record or block.endswith(b"\n") else block + f.readline()


def run_share(fn, src, start, end, record, args):
    return fn(read_blocks(src, start, end, record), *args)


def fan_out(fn, src, procs, start=0, record=0, args=()):
    """[fn(blocks of one share of src, *args)], one share per process."""
    size, cuts = os.path.getsize(src), [start]
    with open(src, "rb") as f:
        for i in range(1, procs):
            cut = (size - start) * i // procs
            f.seek(start + cut)
            cuts.append(start + cut + (-cut % record if record else len(f.readline())))
    jobs = [(fn, src, a, b, record, args) for a, b in zip(cuts, cuts[1:] + [size])]
    if procs == 1:
        return [run_share(*jobs[0])]
    import multiprocessing

    with multiprocessing.Pool(procs) as pool:
        return pool.starmap(run_share, jobs)


def added(parts):
    total = Counter(parts[0])
    for part in parts[1:]:
        total.update(part)
    return sorted(total.items())


def count_words(blocks):
    counts = Counter()
    for block in blocks:
        counts.update(block.decode().lower().split())
    return counts


def wordcount_cpython(src, dst, procs=1):
    write_rows(dst, added(fan_out(count_words, src, procs)))


def wordcount_mapreduce(src, dst):
    """The textbook shape, a map generator feeding a dict: what mrc would be given."""

    def mapper(line):
        for word in line.lower().split():
            yield word, 1

    counts = defaultdict(int)
    with open(src) as f:
        for line in f:
            for key, value in mapper(line):
                counts[key] += value
    write_rows(dst, sorted(counts.items()))


def count_levels(blocks):
    counts = [[0] * 256 for _ in range(3)]
    for block in blocks:
        for channel, count in enumerate(counts):
            for level in block[channel::3]:
                count[level] += 1
    return {k: n for k, n in enumerate(sum(counts, [])) if n}


def histogram_cpython(src, dst, procs=1):
    write_rows(dst, added(fan_out(count_levels, src, procs, bmp_offset(src), 3)))


def sum_points(blocks):
    seen = [0] * 65536  # there are only 65536 different points
    for block in blocks:
        for point in array("H", block):
            seen[point] += 1
    sx = sy = sxx = syy = sxy = 0
    for point, n in enumerate(seen):
        x, y = (point & 255 ^ 128) - 128, (point >> 8 ^ 128) - 128
        sx, sy = sx + n * x, sy + n * y
        sxx, syy, sxy = sxx + n * x * x, syy + n * y * y, sxy + n * x * y
    return sx, sy, sxx, syy, sxy


def linreg_cpython(src, dst, procs=1):
    write_rows(dst, [map(sum, zip(*fan_out(sum_points, src, procs, record=2)))])


def sort_keys(blocks):
    return array("Q", sorted(array("Q", b"".join(blocks))))


def sort_cpython(src, dst, procs=1):
    keys, *runs = fan_out(sort_keys, src, procs, NPY_HEADER, 8)
    if runs:
        keys = array("Q", sorted(sum(runs, keys)))  # timsort merges the runs
    with open(src, "rb") as f, open(dst, "wb") as out:
        out.write(f.read(NPY_HEADER))
        keys.tofile(out)


def assign_points(blocks, centres):
    from itertools import repeat
    from math import dist
    from struct import iter_unpack

    totals = [[0.0] * (DIM + 1) for _ in centres]
    for block in blocks:
        members = [[] for _ in centres]
        for point in iter_unpack(f"{DIM}d", block):
            distances = list(map(dist, repeat(point), centres))
            members[distances.index(min(distances))].append(point)
        for total, points in zip(totals, members):
            total[DIM] += len(points)
            for d, column in enumerate(zip(*points)):
                total[d] += sum(column)
    return totals


def kmeans_cpython(src, dst, procs=1):
    from struct import iter_unpack

    with open(src, "rb") as f:
        centres = list(iter_unpack(f"{DIM}d", f.read(NPY_HEADER + 8 * DIM * K)[NPY_HEADER:]))
    for _ in range(ITERATIONS):
        parts = fan_out(assign_points, src, procs, NPY_HEADER, 8 * DIM, (centres,))
        totals = [list(map(sum, zip(*rows))) for rows in zip(*parts)]
        centres = [tuple(v / t[DIM] for v in t[:DIM]) for t in totals]
    write_rows(dst, centres)


def sum_bytes(blocks):
    sent = defaultdict(int)
    for block in blocks:
        for line in block.decode().split("\n")[:-1]:
            status, size = line.split('"', 3)[2].split()
            sent[status] += 0 if size == "-" else int(size)
    return sent


def log_cpython(src, dst, procs=1):
    write_rows(dst, added(fan_out(sum_bytes, src, procs)))


def sum_amounts(blocks):
    totals = defaultdict(complex)  # real: amount, imaginary: rows
    for block in blocks:
        fields = block.replace(b"\n", b",").split(b",")  # the file has no quoting
        for customer, amount in zip(map(int, fields[2::8]), map(float, fields[7::8])):
            totals[customer] += amount + 1j
    return totals


def sales_cpython(src, dst, procs=1):
    with open(src, "rb") as f:
        header = len(f.readline())
    write_rows(
        dst, ((c, t.real / t.imag) for c, t in added(fan_out(sum_amounts, src, procs, header)))
    )


def main():
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    workload, peer, src, dst = sys.argv[1:]
    job = globals().get(f"{workload}_{'cpython' if peer == 'mp' else peer}")
    if job is None:
        sys.exit(f"no {peer} program for {workload}")
    if peer in ("numpy", "duckdb", "polars"):
        importlib.import_module(peer)
        if workload not in ("wordcount", "log", "sales"):
            importlib.import_module("numpy")
    start = time.perf_counter()
    job(src, dst, THREADS) if peer == "mp" else job(src, dst)
    print(f"job_seconds {time.perf_counter() - start:.4f}")


if __name__ == "__main__":
    main()
