"""Archives and compression, as other programs write them."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import featio
import lz4.frame
import numpy as np
import pytest
import zstandard
from conftest import run
from makers import mpf, nested_zip, random, same, save, sizes_of_files_in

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


@pytest.mark.parametrize("suffix", PACKERS)
def test_streams_end_to_end_are_one_file(suffix):
    parts = TEXT[:1001], TEXT[1001:1002], TEXT[1002:300_000], TEXT[300_000:]
    packed = b"".join(map(PACKERS[suffix], parts))
    same(featio.read(save(f"a.txt.{suffix}", packed)).data, TABLE)


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("text", [b"1 2 3\n", TEXT], ids=["short", "long"])
@pytest.mark.parametrize("more", [b"4", b"4 5 6\n" * 9])
def test_bytes_after_the_last_stream_are_an_error(suffix, text, more):
    with pytest.raises(featio.FormatError, match=f"a.txt.{suffix}.*damaged"):
        featio.read(save(f"a.txt.{suffix}", PACKERS[suffix](text) + more))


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


def gbk_names(kind):
    """Three files whose names are the GBK of 一, 二 and 昞, in a zip, a tar or a folder.

    The first is valid UTF-8 too, and the second byte of 昞 is a backslash.
    """
    files = {name.encode("gbk") + b".txt": b"%d\n" % at for at, name in enumerate("一二昞")}
    if kind == "zip":
        with zipfile.ZipFile("a.zip", "w") as archive:
            for at, content in enumerate(files.values()):
                archive.writestr(f"N{at}.txt", content)
        content = Path("a.zip").read_bytes()
        for at, name in enumerate(files):
            content = content.replace(b"N%d.txt" % at, name)
        return save("a.zip", content)
    decoded = [(os.fsdecode(name), content) for name, content in files.items()]
    layout = {"gnu": tarfile.GNU_FORMAT, "pax": tarfile.PAX_FORMAT}[kind]
    return tar_of("a.tar", "w", decoded, layout)


@pytest.mark.parametrize("kind", ["zip", "gnu", "pax"])
def test_names_that_are_not_utf8_stay_apart_and_take_an_encoding(kind):
    name = gbk_names(kind)
    with pytest.warns(featio.FeatioWarning, match='not UTF-8.*encoding="gbk"'):
        escaped = featio.read(name)
    assert sorted(escaped.data.ravel()) == [0, 1, 2] and "\\xb6\\xfe.txt" in escaped.sources
    named = featio.read(name, encoding="gbk")
    assert named.data.ravel()[named.sources.index("二.txt")] == 1 and "昞.txt" in named.sources


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode names")
def test_names_in_a_folder_that_are_not_utf8_stay_apart_and_take_an_encoding():
    for at, name in enumerate("二三"):
        save(os.fsdecode(b"in/" + name.encode("gbk") + b".txt"), f"{at}\n")
    with pytest.warns(featio.FeatioWarning, match="not UTF-8"):
        assert featio.read("in").sources == ["\\xb6\\xfe.txt", "\\xc8\\xfd.txt"]
    assert sorted(featio.read("in", encoding="gbk").sources) == ["三.txt", "二.txt"]


def test_names_that_an_archive_marks_as_utf8_ignore_the_encoding():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("二.txt", "1\n")
    for name in "a.zip", tar_of("a.tar", "w", [("二.txt", b"1\n")]):
        assert featio.read(name, encoding="gbk").sources == ["二.txt"]


def has_gnu_tar():
    return shutil.which("tar") and b"GNU tar" in subprocess.check_output(["tar", "--version"])


@pytest.mark.skipif(not has_gnu_tar(), reason="GNU tar is absent")
@pytest.mark.parametrize("version", ["gnu", "0.0", "0.1", "1.0"])
@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_a_sparse_member_has_its_holes(version, name):
    array = np.lib.format.open_memmap("a.npy", "w+", "u1", (60, 1 << 15))
    array[:-2:2, 5] = np.arange(1, 30)
    array.flush()
    layout = (
        ["--format=gnu"] if version == "gnu" else ["--format=pax", f"--sparse-version={version}"]
    )
    subprocess.run(["tar", "--sparse", "--hole-detection=raw", *layout, "-caf", name, "a.npy"])
    with tarfile.open(name) as archive:
        assert archive.next().issparse()
    records = featio.read(name)
    same(records.data, np.array(array))
    assert records.sources == ["a.npy"]


def test_tars_end_to_end_are_one_archive_and_nothing_else_may_follow():
    first, second = (
        Path(tar_of("a.tar", "w", [(f"{n}.txt", b"%d\n" % n)])).read_bytes() for n in (1, 2)
    )
    assert featio.read(save("a.tar", first + second)).data.tolist() == [[1], [2]]
    with pytest.raises(featio.FormatError, match="damaged"):
        featio.read(save("a.tar", first + b"3 4\n" * 200))


def test_a_zip_may_be_padded_but_not_joined_to_more():
    np.savez("a.npz", data=TABLE)
    content = Path("a.npz").read_bytes()
    same(featio.read(save("a.npz", content + bytes(10_000))).data, TABLE)
    with pytest.raises(featio.FormatError, match=f"byte {len(content)}: more bytes follow"):
        featio.read(save("a.npz", content + b"1 2 3\n"))
    with open("a.npz", "wb") as file:
        np.savez(file, data=TABLE)
        np.savez(file, data=TABLE + 1)
    with pytest.raises(featio.FormatError, match=f"byte {len(content)}: .*several zip archives"):
        featio.read("a.npz")
    np.savez("b.npz", data=TABLE + 1)
    with pytest.raises(featio.FormatError, match=f"byte {len(content)}: .*several zip archives"):
        featio.read(save("a.npz", content + Path("b.npz").read_bytes()))


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_long_names_in_a_tar_count_against_the_header_limit(layout, mode):
    one = tar_of("one.tar", mode, [("x" * 3_000_000 + ".txt", b"1\n")], layout)
    many = tar_of("many.tar", mode, [(f"{n}{'x' * 50_000}.txt", b"1\n") for n in range(9)], layout)
    for name in one, many:
        with pytest.raises(featio.FormatError, match="header limit"):
            featio.info(name, limits={"header": 200_000})


@pytest.mark.skipif(sys.platform != "linux", reason="looks at the open files in /proc")
def test_a_folder_of_compressed_tars_is_unpacked_a_few_at_a_time(monkeypatch):
    os.mkdir("in"), os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    size = 16 << 20
    for index in range(10):
        np.save("a.npy", np.full((size >> 20, 1 << 20), index, "u1"))
        tar = Path(tar_of("a.tar", "w", [("a.npy", Path("a.npy").read_bytes())])).read_bytes()
        save(f"in/{index}.tar.zst", PACKERS["zst"](tar))
    seen = []
    for batch in featio.batches("in", 16, threads=2):
        seen.append((batch.data[-1, -1], len(sizes_of_files_in("scratch"))))
    assert [index for index, _ in seen] == list(range(10))
    assert 1 <= max(unpacked for _, unpacked in seen) <= 4


def test_a_file_that_is_only_named_as_an_archive_is_read_as_what_it_is():
    values = np.arange(6.0).reshape(2, 3)
    Path("runs").mkdir()
    with open("runs/checkpoint.pth.tar", "wb") as file:
        np.save(file, values)
    for given in ["runs", "runs/checkpoint.pth.tar"]:
        np.testing.assert_array_equal(featio.read(given).data, values)


def test_a_tiny_compressed_file_cannot_stand_for_endless_bytes():
    header = io.BytesIO()
    description = {"descr": "|u1", "fortran_order": False, "shape": (1 << 14, 1 << 20)}
    np.lib.format.write_array_header_1_0(header, description)
    megabytes = gzip.compress(bytes(1 << 24)) * 16
    save("a.npy.gz.gz", gzip.compress(gzip.compress(header.getvalue()) + megabytes * 64))
    assert "expansion limit" in run("check", "a.npy.gz.gz", status=1).out
    # Through a pipe the size is not known beforehand.
    piped = {"input": Path("a.npy.gz.gz").read_bytes(), "status": 1}
    assert "expansion limit" in run("check", "-", "--limit", "expansion=1000", **piped).out


def test_archives_within_archives_cannot_multiply_without_end():
    content = nested_zip(b"0\n" * (1 << 23), levels=3)
    assert "expansion limit" in run("info", save("a.zip", content), status=1).err


ROWS = b"".join(b"%d %d\n" % (row, row * row) for row in range(3000))
SQUARES = [[row, row * row] for row in range(3000)]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_members_in_bzip2_or_lzma(method):
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        archive.writestr("a.txt", ROWS)
    assert featio.read("a.zip").data.tolist() == SQUARES


@pytest.mark.parametrize("rows", [2, 3000])
def test_lzma_with_a_stated_size(rows):
    text = b"".join(ROWS.splitlines(keepends=True)[:rows])
    packed = lzma.compress(text, lzma.FORMAT_ALONE)
    Path("a.lzma").write_bytes(packed[:5] + struct.pack("<Q", len(text)) + packed[13:])
    assert featio.read("a.lzma").data.tolist() == SQUARES[:rows]


@pytest.mark.parametrize("compress", [lz4.frame.compress, zstandard.compress])
def test_frames_that_are_to_be_skipped(compress):
    skipped = struct.pack("<II", 0x184D2A53, 5) + b"notes"
    Path("a.txt").write_bytes(
        skipped + compress(ROWS[:999]) + skipped + compress(ROWS[999:]) + skipped
    )
    assert featio.read("a.txt").data.tolist() == SQUARES


def zstandard_stream(text):
    parameters = zstandard.ZstdCompressionParameters(window_log=24)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(text) + stream.flush()


@pytest.mark.parametrize(
    "compress",
    [lzma.compress, zstandard_stream, lambda text: lzma.compress(text, lzma.FORMAT_ALONE)],
)
def test_a_decoders_memory_cap_is_a_limit_with_a_name(compress):
    Path("a.txt").write_bytes(compress(ROWS))
    with pytest.raises(featio.FormatError, match="window limit"):
        featio.read("a.txt", limits={"window": 2**20})
    assert featio.read("a.txt", limits={"window": 2**31}).data.tolist() == SQUARES


def test_a_file_that_only_starts_like_gzip_is_not_unpacked():
    values = np.frombuffer(b"\x1f\x8b\x08\0\0\0\0\0" + b"\xff" * 8, "u1")
    values.tofile("a.bin")
    assert featio.read("a.bin", format="raw-u8").data.ravel().tolist() == values.tolist()
