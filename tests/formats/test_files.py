"""Paths, archives and encodings: what all formats share."""

import bz2
import gzip
import io
import lzma
import os
import random
import shutil
import threading
from contextlib import ExitStack

import pytest
from backports import zstd

import mrc
from mrc_runtime.errors import DataError, UsageError
from mrc_runtime.formats import opening
from mrc_runtime.formats.source import ReadOptions
from reading import opened, records, told, values

ARCHIVES = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
archives = pytest.mark.parametrize("suffix", ARCHIVES)
LINES = mrc.Lines()


def test_a_directory_is_read_in_name_order_without_hidden_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name in "c", "a", "b/2", "b/1", ".DS_Store", "_SUCCESS", "_kept":
        (tmp_path / name).write_text(name)
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert values(LINES, tmp_path) == ["_kept", "a", "b/1", "b/2", "c"]


def test_files_keep_the_order_given_and_a_glob_is_sorted(tmp_path):
    for name in "b.txt", "a.txt", "c.log":
        (tmp_path / name).write_text(name)
    assert values(LINES, tmp_path / "c.log", f"{tmp_path}/*.txt") == ["c.log", "a.txt", "b.txt"]
    assert values(LINES, [tmp_path / "b.txt", tmp_path / "a.txt"]) == ["b.txt", "a.txt"]


def test_a_recursive_glob_reads_each_file_once(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "a").write_text("a")
    assert values(LINES, f"{tmp_path}/**") == ["a"]


def test_a_name_that_exists_is_not_a_pattern(tmp_path):
    (tmp_path / "año [1].txt").write_text("named")
    (tmp_path / "año 1.txt").write_text("matched")
    assert values(LINES, tmp_path / "año [1].txt") == ["named"]


@pytest.mark.parametrize("name", ["absent.txt", "*.absent"])
def test_a_missing_input_is_named(tmp_path, name):
    with pytest.raises(UsageError, match="absent"):
        values(LINES, tmp_path / name)


def test_a_named_pipe_and_a_stream(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(b"a\nb\n")])
    writer.start()
    assert values(LINES, pipe, io.BytesIO(b"c")) == ["a", "b", "c"]
    writer.join()


def test_many_files_take_few_descriptors(tmp_path):
    for number in range(300):
        pack, suffix = (gzip.compress, ".gz") if number % 2 else (bytes, "")
        (tmp_path / f"{number:03}{suffix}").write_bytes(pack(b"%d\n" % number))
    before = len(os.listdir("/dev/fd"))
    with ExitStack() as cleanup:
        sources = LINES.open([tmp_path], ReadOptions(), cleanup)
        assert len(os.listdir("/dev/fd")) - before < 40
        read = [value for source in sources for _, value in source.whole().records()]
        (tmp_path / "other").write_bytes(b"999\n")
        (tmp_path / "other").replace(tmp_path / "298")
        with pytest.raises(DataError, match="298 was replaced"):
            list(sources[298].whole().records())
    assert read == [str(number) for number in range(300)]
    assert len(os.listdir("/dev/fd")) == before


def test_an_input_that_shrinks_is_an_error(tmp_path):
    (path := tmp_path / "a.txt").write_text("line\n" * 100)
    with opened(LINES, path) as source:
        os.truncate(path, 50)
        with pytest.raises(DataError, match=r"a\.txt shrank"):
            list(source.whole().records())
        with pytest.raises(DataError, match=r"a\.txt shrank"):
            source.read_into(memoryview(bytearray(500)), 0)


@archives
def test_all_members_of_an_archive_are_read(tmp_path, suffix):
    pack = ARCHIVES[suffix].compress
    (path := tmp_path / f"a{suffix}").write_bytes(pack(b"a\n") + pack(b"") + pack(b"b\n"))
    assert records(LINES, path) == [(0, "a"), (2, "b")]
    assert values(LINES, path.rename(tmp_path / "no suffix")) == ["a", "b"]


@archives
def test_an_archive_of_many_pieces(suffix):
    text = random.Random(1).randbytes(300_000).hex("\n", 20) + "\nsame" * 200_000
    assert values(LINES, ARCHIVES[suffix].compress(text.encode())) == text.split("\n")


@archives
def test_a_truncated_or_damaged_archive_is_never_a_shorter_input(tmp_path, suffix):
    member, path = ARCHIVES[suffix].compress(b"some text\n"), tmp_path / f"a{suffix}"
    cut = [(member * 2)[:length] for length in range(2 * len(member)) if length != len(member)]
    for content in [*cut, member + b"\xff" + member[1:], b"plain text"]:
        path.write_bytes(content)
        with pytest.raises(DataError, match=r"a\.\w+ is (truncated|not intact)"):
            values(LINES, path)


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_an_archive_of_files_is_not_read_as_text(tmp_path, kind):
    (tmp_path / "a.txt").write_text("a")
    with pytest.raises(DataError, match="unpack it"):
        values(LINES, shutil.make_archive(tmp_path / "all", kind, tmp_path, "a.txt"))


def test_raw_records_that_begin_like_an_archive_are_records():
    assert values(mrc.Records("u1"), b"\x1f\x8b\x08\x00") == [0x1F, 0x8B, 8, 0]


@pytest.mark.parametrize(
    ("saved_as", "named"),
    [
        ("utf-8-sig", "utf-8"),
        ("utf-16", "utf-16"),
        ("utf-16-be", "UTF-16BE"),
        ("cp1252", "cp1252"),
    ],
)
def test_other_encodings_give_the_same_records(saved_as, named):
    text = "é €\nb\n"
    assert records(LINES, text.encode(saved_as), encoding=named) == [(0, "é €"), (7, "b")]


@pytest.mark.parametrize("format", [LINES, mrc.Words(), mrc.JsonLines(), mrc.Csv()])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_bytes_that_do_not_decode_give_the_file_the_line_and_advice(tmp_path, format, encoding):
    (path := tmp_path / "a.txt").write_bytes(b'1\n2\n"\x81"\n4\n')
    with opened(format, path, encoding=encoding) as source:
        reading = source.whole().records()
        assert next(reading)[0] == 0
        with pytest.raises(DataError, match=f"not valid {encoding.upper()}.*--encoding") as caught:
            list(reading)
    assert "a.txt, line 3" in told(caught.value)


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(UsageError, match="unknown text encoding"):
        values(LINES, b"a", encoding=encoding)


@pytest.mark.parametrize("format", [LINES, mrc.Words(), mrc.JsonLines(), mrc.Csv()])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, format, pack):
    for module in "opening", "text", "words":
        monkeypatch.setattr(f"mrc_runtime.formats.{module}.LONGEST_RECORD", opening.PIECE)
    (path := tmp_path / "a").write_bytes(pack(b"1\n2\n3\n4\n" + b"5" * 2_000_000))
    with pytest.raises(DataError, match="longer than the limit"):
        values(format, path)
