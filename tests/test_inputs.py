"""Zips, pipes and Python's open files as inputs."""

import gzip
import io
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import blob, mpf, random, same, save

VECTORS = random((3, 2, 4), "u1")
NAMES = ["set/2.mpf", "set/10.MPF", "set/sub/1.mpf"]


@pytest.fixture
def folder():
    for name, vectors in zip(NAMES, VECTORS, strict=True):
        save(name, mpf("扼遏", vectors))
    for clutter in ["README.txt", ".hidden.mpf", "__MACOSX/._2.mpf", "list.txt"]:
        save(f"set/{clutter}", "see set/2.mpf\n")


def test_a_zip_reads_like_its_folder_even_nested_or_piped(folder):
    shutil.make_archive("set", "zip", "set")
    with zipfile.ZipFile("outer.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.write("set.zip")
    shutil.copy("set.zip", "download")
    for given in ["set.zip", "outer.zip", "download", io.BytesIO(Path("set.zip").read_bytes())]:
        same(featio.read(given).data, VECTORS.reshape(6, 4))
    assert featio.read("set.zip").sources == featio.read("set").sources


def test_zip64_stored_and_large_members():
    large = random((30_000, 256), "u1")
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name, method in [("1.mpf", zipfile.ZIP_STORED), ("2.mpf", zipfile.ZIP_DEFLATED)]:
            member = zipfile.ZipInfo(name)
            member.compress_type = method
            with archive.open(member, "w", force_zip64=True) as file:
                file.write(mpf("扼" * len(large), large))
    same(featio.read("a.zip").data, np.concatenate([large, large]))


def test_deflate64_and_gbk_member_names():
    content, name = b"1 2\n3 4\n", "数据.txt".encode("gbk")
    # Deflate64 differs from Deflate only in its longest matches, which this text does not have.
    packed = zlib.compress(content)[2:-4]
    shared = struct.pack("<5H3I2H", 21, 0, 9, 0, 33, zlib.crc32(content), len(packed), 8, 8, 0)
    local = b"PK\3\4" + shared + name + packed
    central = b"PK\1\2\x15\0" + shared + bytes(14) + name
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(central), len(local), 0)
    records = featio.read(save("a.zip", local + central + end), encoding="gbk")
    assert (records.data.tolist(), records.sources) == ([[1, 2], [3, 4]], ["数据.txt"])


def test_gzip_and_standard_input_for_text_and_binary():
    array = random((300, 1, 1, 1, 500))
    text = io.BytesIO()
    np.savetxt(text, array.reshape(300, 500))
    for name, content in [("a.fc6", blob(array)), ("a.txt", text.getvalue())]:
        save(name + ".gz", gzip.compress(content[:1000], 1) + gzip.compress(content[1000:], 1))
        same(featio.read(name + ".gz", dtype="f32").data.ravel(), array.ravel())
        for piped in content, Path(name + ".gz").read_bytes():
            done = run("convert", "-", "--dtype", "f32", "-o", "-", "--to", "npy", input=piped)
            same(np.load(io.BytesIO(done.stdout)).ravel(), array.ravel())


def test_open_files_in_either_mode_and_their_errors():
    for mode in "r", "rb":
        with open(
            save("a.csv", "label,x\né,1\n"), mode, encoding=None if "b" in mode else "utf-8"
        ) as file:
            assert featio.read(file).labels == ["é"]

    class Failing:
        def read(self, size):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        featio.read(Failing())


def test_missing_input_is_an_os_error():
    with pytest.raises(FileNotFoundError) as raised:
        featio.read("absent.mpf")
    assert raised.value.filename == "absent.mpf"
    assert "absent.mpf" in run("info", "absent.mpf", status=2).err
