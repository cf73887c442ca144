"""Archives and compression, as other programs write them."""

import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import zipfile
import zlib
from pathlib import Path

import featio
import lz4.frame
import numpy as np
import openpyxl
import pytest
import zstandard
from conftest import run
from makers import mpf, random, same, save

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.ZstdCompressor(write_checksum=True).compress,
    "lz4": lambda content: lz4.frame.compress(content, content_checksum=True),
    "lzma": lambda content: lzma.compress(content, lzma.FORMAT_ALONE),
    "z": zlib.compress,
}
TABLE = np.arange(60_000.0).reshape(-1, 3)
TEXT = "".join(f"{a:.0f} {b:.0f} {c:.0f}\n" for a, b, c in TABLE).encode()


@pytest.mark.parametrize("suffix", PACKERS)
def test_compression_is_known_by_content_in_files_folders_and_streams(suffix):
    packed = PACKERS[suffix](TEXT)
    for source in save(f"in/a.txt.{suffix}", packed), "in", save("b", packed), io.BytesIO(packed):
        same(featio.read(source).data, TABLE)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "lz4"])
def test_streams_end_to_end_are_one_file(suffix):
    packed = PACKERS[suffix](TEXT[:1001]) + PACKERS[suffix](TEXT[1001:])
    same(featio.read(save(f"a.txt.{suffix}", packed)).data, TABLE)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_stream_is_an_error(suffix):
    packed = PACKERS[suffix](TEXT)
    for length in len(packed) // 2, len(packed) - 8, len(packed) - 4, len(packed) - 1:
        with pytest.raises(featio.FormatError, match=f"a.txt.{suffix}"):
            featio.read(save(f"a.txt.{suffix}", packed[:length]))


def test_gzip_may_be_padded_with_zeros_but_not_with_more():
    same(featio.read(save("a.txt.gz", gzip.compress(TEXT) + bytes(100_000))).data, TABLE)
    with pytest.raises(featio.FormatError, match="damaged"):
        featio.read(save("a.txt.gz", gzip.compress(TEXT) + bytes(10) + b"1 2 3\n" * 9))


@pytest.mark.parametrize("header_size", [93, 376])
def test_a_header_that_starts_like_a_compressed_stream_is_not_one(header_size):
    vectors = random((40, 200), "u1")
    content = mpf("a" * 40, vectors, text=bytes(header_size - 62))
    same(featio.read(save("a.mpf", content)).data, vectors)


def test_misnamed_small_files_that_unpack_to_much_keep_their_order():
    for index in range(5):
        save(f"in/{index}.txt", gzip.compress(b"%d\n" % index * (3_000_000 if index % 2 else 2)))
    expected = np.repeat(np.arange(5, dtype="u1"), [2, 3_000_000] * 2 + [2])[:, None]
    same(featio.read("in", dtype="u8").data, expected)
    featio.convert("in", "out.npy", dtype="u8")
    same(np.load("out.npy"), expected)
    with pytest.raises(featio.FormatError, match="memory limit"):
        featio.read("in", dtype="u8", limits={"memory": 1 << 20})


def tar_of(name, mode, members, layout=tarfile.PAX_FORMAT):
    with tarfile.open(name, mode, format=layout) as archive:
        for member, content in members:
            info = tarfile.TarInfo(member)
            if isinstance(content, tuple):
                info.type, info.linkname = content
                content = b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return name


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize(
    "name, mode", [("a.tar", "w"), ("a.tgz", "w:gz"), ("a.tar.bz2", "w:bz2"), ("bare", "w:xz")]
)
def test_a_tar_reads_as_its_folder_would(name, mode, layout):
    long = "set/" + "一" * 60 + "/1.txt"
    members = [
        ("./set/10.txt", b"stale\n"),
        (long, b"5\n"),
        ("set/._2.txt", b"\0\5"),
        ("set/2.txt", b"2\n"),
        ("set/3.txt", (tarfile.LNKTYPE, "set/2.txt")),
        ("set/4.txt", (tarfile.SYMTYPE, "../set/10.txt")),
        ("set/10.txt", b"10\n"),
    ]
    tar_of(name, mode, members, layout)
    for source in name, io.BytesIO(Path(name).read_bytes()):
        records = featio.read(source)
        assert records.data.ravel().tolist() == [2, 2, 10, 10, 5]
        assert records.sources == ["set/2.txt", "set/3.txt", "set/4.txt", "set/10.txt", long]
    assert [item.tolist() for item in featio.Dataset(name)] == [[2], [2], [10], [10], [5]]


def test_a_tar_that_is_cut_anywhere_is_an_error():
    content = Path(tar_of("a.tar", "w", [("1.txt", b"1\n"), ("2.txt", b"2\n")])).read_bytes()
    for length in 100, 513, 1024, 1100, 1537, 2048:
        with pytest.raises(featio.FormatError, match="damaged or cut short"):
            featio.read(save("cut.tar", content[:length]))


def test_archives_within_folders_and_archives_are_opened():
    os.mkdir("in")
    with zipfile.ZipFile("in/b.zip", "w") as archive:
        archive.write(tar_of("c.tar.gz", "w:gz", [("1.txt.bz2", bz2.compress(b"2\n"))]))
    tar_of("in/a.tar", "w", [("1.txt", b"1\n")])
    assert featio.read("in").data.tolist() == [[1], [2]]


def test_unmarked_names_in_a_zip_are_decided_once():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("AA/1.txt", "1\n")
        archive.writestr("BB/1.txt", "2\n")
    content = Path("a.zip").read_bytes()
    content = content.replace(b"AA/", "一/".encode("gbk")).replace(b"BB/", "二/".encode("gbk"))
    assert sorted(featio.read(save("a.zip", content), label_regex="(.*)/").labels) == ["一", "二"]


@pytest.mark.parametrize("name", ["a.xlsx", "a.zip", "a"])
def test_a_spreadsheet_is_not_a_folder(name):
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    book.save(name)
    with pytest.raises(featio.FormatError, match="spreadsheet\n.*CSV"):
        featio.read(name)
    assert (
        "spreadsheet"
        in json.loads(run("info", "--files", "--json", name).out)["files"][0]["problem"]
    )


def test_a_file_that_is_only_named_as_an_archive_is_read_as_what_it_is():
    values = np.arange(6.0).reshape(2, 3)
    Path("runs").mkdir()
    with open("runs/checkpoint.pth.tar", "wb") as file:
        np.save(file, values)
    for given in ["runs", "runs/checkpoint.pth.tar"]:
        np.testing.assert_array_equal(featio.read(given).data, values)
