#!/usr/bin/env python3
"""Make the seeded benchmark inputs.

usage: make_inputs.py [--out DIR] [--scale X] [NAME ...]

--scale 1 gives the full sizes (MB = 10**6 bytes). Each file has its own seed
and appears under its final name only once complete.
"""

import argparse
import contextlib
import os
import struct
import time
import zlib
from pathlib import Path

import numpy as np

MB = 10**6
LETTERS = np.frombuffer(b"etaoinshrdlcumwfgypbvkjxqz", np.uint8)
LETTER_P = np.array(
    [
        12.7,
        9.1,
        8.2,
        7.5,
        7,
        6.7,
        6.3,
        6.1,
        6,
        4.3,
        4,
        2.8,
        2.8,
        2.4,
        2.4,
        2.2,
        2,
        2,
        1.9,
        1.5,
        1,
        0.8,
        0.15,
        0.15,
        0.1,
        0.07,
    ]
)
LETTER_P /= LETTER_P.sum()


def seeded(name):
    return np.random.default_rng([2008, zlib.crc32(name.encode())])


@contextlib.contextmanager
def create(path):
    tmp = path.with_name(f".{path.name}.part")
    with open(tmp, "wb") as f:
        yield f
    os.replace(tmp, path)


def zipf_sampler(n, rng, shift=2.0):
    """Zipf-Mandelbrot ranks, p ~ 1/(rank + shift), by table look-up."""
    p = 1 / (np.arange(n) + shift)
    slots = np.maximum(1, np.rint(p / p.sum() * 2**24)).astype(np.int64)
    table = np.repeat(np.arange(n, dtype=np.int32), slots)
    return lambda size: table[rng.integers(0, len(table), size)]


# Text is built as byte matrices, one row per record, padded with zero bytes
# that are squeezed out at the end.


def table_of(strings):
    a = np.array(strings, dtype="S")
    return a.view(np.uint8).reshape(len(a), -1)


def digits(x, width, pad=False):
    power = 10 ** np.arange(width - 1, -1, -1, dtype=np.uint32)
    x = x.astype(np.uint32)[:, None]
    out = (x // power % 10 + 48).astype(np.uint8)
    if not pad:
        out[:, :-1][x < power[:-1]] = 0
    return out


def join_rows(n, *cols):
    m = np.hstack(
        [
            np.broadcast_to(np.frombuffer(c, np.uint8), (n, len(c))) if isinstance(c, bytes) else c
            for c in cols
        ]
    )
    return m[m != 0].tobytes()


def write_lines(path, size, chunk, header=b""):
    """Write chunk() until the file has the last whole line within size."""
    with create(path) as f:
        f.write(header)
        while True:
            data, left = chunk(), size - f.tell()
            if len(data) >= left:
                f.write(data[: data.rfind(b"\n", 0, left) + 1])
                return
            f.write(data)


def vocabulary(n):
    """n distinct words, by rank: the frequent ones are short."""
    rng = seeded("vocabulary")
    rank = np.arange(2 * n)
    mean = np.minimum(1.6 + 0.6 * np.log(rank + 1), 8.5)
    length = np.clip(np.rint(mean * rng.lognormal(0, 0.28, 2 * n)), 1, 20)
    m = rng.choice(LETTERS, (2 * n, 20), p=LETTER_P)
    m[np.arange(20) >= length[:, None]] = 0
    words = m.view("S20").ravel()
    return words[np.sort(np.unique(words, return_index=True)[1])[:n]]


def words(path, size):
    rng, vocab = seeded(path.name), vocabulary(200_000)
    length = np.char.str_len(vocab) + 1
    table, draw = table_of(vocab.astype("S21")), zipf_sampler(len(vocab), rng)

    def chunk(n=1_000_000):
        ids = draw(n)
        m, size = table.take(ids, axis=0), length[ids]
        m[rng.random(n) < 0.1, 0] -= 32
        line = np.cumsum(size) // 70
        m[np.arange(n), size - 1] = np.where(np.diff(line, append=-1), 10, 32)
        return m[m != 0].tobytes()

    write_lines(path, size, chunk)


def pixels(path, size):
    rng = seeded(path.name)
    w = max(4, int((size / 3 * 4 / 3) ** 0.5) // 4 * 4)  # rows need no padding
    h = max(1, size // (3 * w))
    x = np.linspace(0, 1, w, dtype=np.float32)[:, None]
    y = np.linspace(0, 1, h, dtype=np.float32)[:, None, None]
    phase = np.float32([0, 0.5, 1.1])
    across = 55 * np.sin(5 * x + phase) + 18 * np.sin(37 * x + 2 * phase)
    down = np.float32([108, 120, 130]) + 45 * np.cos(4 * y + phase) + 14 * np.sin(29 * y)
    with create(path) as f:
        f.write(
            struct.pack(
                "<2sIHHIIiiHHIIiiII",
                b"BM",
                54 + 3 * w * h,
                0,
                0,
                54,
                40,
                w,
                h,
                1,
                24,
                0,
                3 * w * h,
                2835,
                2835,
                0,
                0,
            )
        )
        for top in range(0, h, 64):
            band = down[top : top + 64] + across
            noise = rng.integers(0, 256, band.shape, np.uint8)
            band += (noise & 15).view(np.int8) - (noise >> 4).view(np.int8)
            f.write(band.clip(0, 255).astype(np.uint8))


def keys(path, n):
    with create(path) as f:
        np.save(f, seeded(path.name).integers(0, 2**64, n, np.uint64))


def points(path, size):
    """(int8 x, int8 y) pairs with y = x / 2 + 10 + noise."""
    rng = seeded(path.name)
    with create(path) as f:
        for done in range(0, size // 2, 10 * MB):
            n = min(10 * MB, size // 2 - done)
            xy = np.frombuffer(rng.bytes(2 * n), np.int8).reshape(n, 2).copy()
            xy[:, 1] = (xy[:, 0] >> 1) + 10 + (xy[:, 1] >> 2)
            f.write(xy)


def kmeans(path, n):
    rng = seeded(path.name)
    centres = rng.uniform(-10, 10, (16, 8))
    with create(path) as f:
        np.save(f, centres[rng.integers(0, 16, n)] + rng.normal(0, 2, (n, 8)))


def access_log(path, size):
    rng, vocab = seeded(path.name), [w.decode() for w in vocabulary(5000)]
    hosts = table_of(["10.{}.{}.{}".format(*r) for r in rng.integers(1, 255, (100_000, 3))])
    urls = [
        f"/{vocab[a]}/{vocab[b]}{('.html', '.png', '.js', '', '?page=2')[b % 5]}"
        for a, b in rng.integers(0, 5000, (20_000, 2))
    ]
    referers = table_of(["-"] + ["https://www.example.com" + u for u in urls[:999]])
    urls, methods = table_of(urls), table_of(["GET"] * 17 + ["POST"] * 2 + ["PUT"])
    agents = table_of(
        [
            "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
            "Chrome/120.0.0.0 Safari/537.36",
            "Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/121.0",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 17_2 like Mac OS X) AppleWebKit/605.1.15 "
            "Mobile/15E148",
            "Mozilla/5.0 (compatible; ExampleBot/2.1; +http://www.example.com/bot.html)",
            "curl/8.4.0",
        ]
    )
    codes = np.repeat([200, 206, 301, 302, 304, 403, 404, 500, 503], [76, 1, 3, 3, 9, 1, 5, 1, 1])
    host, url, referer = (zipf_sampler(len(t), rng) for t in (hosts, urls, referers))
    clock = 0.0

    def chunk(n=100_000):
        nonlocal clock
        t = clock + np.cumsum(rng.exponential(0.5, n))
        clock, t = t[-1], t.astype(np.int64)
        status = rng.choice(codes, n)
        sent = digits(rng.lognormal(8.5, 1.5, n).clip(1, 9_999_999), 7)
        sent[status == 304] = [45, 0, 0, 0, 0, 0, 0]  # "-", as Apache writes it
        return join_rows(
            n,
            hosts[host(n)],
            b" - - [",
            digits(t // 86400 % 31 + 1, 2, True),
            b"/Mar/2024:",
            digits(t // 3600 % 24, 2, True),
            b":",
            digits(t // 60 % 60, 2, True),
            b":",
            digits(t % 60, 2, True),
            b' +0000] "',
            rng.choice(methods, n),
            b" ",
            urls[url(n)],
            b' HTTP/1.1" ',
            digits(status, 3),
            b" ",
            sent,
            b' "',
            referers[referer(n)],
            b'" "',
            rng.choice(agents, n),
            b'"\n',
        )

    write_lines(path, size, chunk)


def sales(path, size):
    rng, done = seeded(path.name), 0
    days = table_of(np.arange("2023-01-01", "2025-01-01", dtype="M8[D]").astype("S10").tolist())
    kinds = table_of(
        ["books", "electronics", "garden", "grocery", "clothing", "toys", "sports", "health"]
    )
    regions = table_of(["north", "south", "east", "west", "central"])
    customers = rng.permutation(1_000_000) + 1

    def chunk(n=200_000):
        nonlocal done
        row = np.arange(done, done + n)
        done += n
        # The first million rows name each customer once, so that all appear.
        who = customers[np.where(row < len(customers), row, rng.integers(0, len(customers), n))]
        cents = rng.lognormal(8, 1, n).clip(1, 9_999_999).astype(np.int64)
        return join_rows(
            n,
            digits(row + 1, 9),
            b",",
            rng.choice(days, n),
            b",",
            digits(who, 7),
            b",SKU-",
            digits(rng.integers(0, 50_000, n), 5, True),
            b",",
            rng.choice(kinds, n),
            b",",
            rng.choice(regions, n),
            b",",
            digits(rng.integers(1, 13, n), 2),
            b",",
            digits(cents // 100, 5),
            b".",
            digits(cents % 100, 2, True),
            b"\n",
        )

    write_lines(
        path, size, chunk, b"order_id,date,customer_id,sku,category,region,quantity,amount\n"
    )


INPUTS = {
    "words10.txt": (words, 10 * MB),
    "words.txt": (words, 500 * MB),
    "pixels.bmp": (pixels, 1000 * MB),
    "keys.npy": (keys, 50_000_000),
    "pixels50.bmp": (pixels, 50 * MB),
    "points.bin": (points, 1000 * MB),
    "kmeans.npy": (kmeans, 2_000_000),
    "access.log": (access_log, 500 * MB),
    "sales.csv": (sales, 500 * MB),
}


def main():
    ap = argparse.ArgumentParser(description=__doc__)
    ap.add_argument("names", nargs="*", metavar="NAME", help=", ".join(INPUTS))
    ap.add_argument("--out", type=Path, default=Path("data"))
    ap.add_argument("--scale", type=float, default=1.0)
    args = ap.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names or INPUTS:
        make, size = INPUTS[name]
        start, path = time.perf_counter(), args.out / name
        make(path, int(size * args.scale))
        print(
            f"{path}: {path.stat().st_size} bytes, {time.perf_counter() - start:.1f} s", flush=True
        )


if __name__ == "__main__":
    main()
