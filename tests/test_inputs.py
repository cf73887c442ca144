"""Folders, archives and streams, and the choice of files among them."""

import gzip
import io
import json
import os
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import blob, clips, mpf, random, same, save

VECTORS = random((3, 2, 4), "u1")
NAMES = ["set/2.mpf", "set/10.MPF", "set/sub/1.mpf"]


@pytest.fixture
def folder():
    for name, vectors in zip(NAMES, VECTORS, strict=True):
        save(name, mpf("扼遏", vectors))
    for clutter in ["README.txt", ".hidden.mpf", "__MACOSX/._2.mpf", "list.txt"]:
        save(f"set/{clutter}", "see set/2.mpf\n")


def test_a_folder_is_walked_in_natural_order(folder):
    records = featio.read("set")
    same(records.data, VECTORS.reshape(6, 4))
    assert records.sources == ["2.mpf", "10.MPF", "sub/1.mpf"]
    assert records.source_ids.tolist() == [0, 0, 1, 1, 2, 2]
    assert "passed over 2 files" in run("info", "set").err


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
    records = featio.read(save("a.zip", local + central + end))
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


def test_glob_layer_and_files_from_choose_files(folder):
    assert featio.read("set", glob="1*.mpf").sources == ["10.MPF", "sub/1.mpf"]
    save("list", "set/sub/1.mpf\r\n\r\nset/2.mpf\r\n")
    assert featio.read(files_from="list").sources == ["sub/1.mpf", "2.mpf"]
    clips("v/", random((2, 3)), "fc6")
    clips("v/", random((2, 5)), "fc7")
    save("clips.txt", "v/000017\n")
    assert featio.read(files_from="clips.txt", layer="fc7").data.shape == (1, 5, 1, 1, 1)
    assert "--layer" in run("convert", "v", "-o", "a.npy", status=1).err
    assert "fc6, fc7" in run("convert", "v", "--layer", "fc8", "-o", "a.npy", status=1).err
    summary = json.loads(run("info", "v", "--json").out)
    assert [(k["layer"], k["videos"], k["records"]) for k in summary["kinds"]] == [
        ("fc6", 1, 2),
        ("fc7", 1, 2),
    ]


def test_source_names_are_never_repeated(folder):
    assert len(set(featio.read(["set/2.mpf", "set/2.mpf"]).sources)) == 2
    featio.convert("set", "train.npz")
    featio.convert("set", "test.npz")
    assert featio.read(["train.npz", "test.npz"]).sources[::3] == [
        "train.npz/2.mpf",
        "test.npz/2.mpf",
    ]


def test_a_damaged_file_among_its_kind_is_never_passed_over():
    save("t/1.out", "oops\n")
    save("t/2.out", "1 2\n")
    with pytest.raises(featio.FormatError, match="t/1.out"):
        featio.read("t")


def test_unlike_files_name_the_way_out(folder):
    save("set/3.mpf", mpf("扼", random((1, 5), "u1")))
    with pytest.raises(featio.FormatError, match=r"3.mpf.*\(5,\).*2.mpf.*\(4,\)"):
        featio.read("set")
    np.save("set/x.npy", np.zeros(3))
    with pytest.raises(featio.FormatError, match="mpf.*npy.*\n.*--glob"):
        featio.read("set")


def test_links_are_followed_but_not_in_circles(folder):
    os.symlink("..", "set/sub/up")
    os.mkdir("view")
    os.symlink("../set", "view/linked")
    assert len(featio.read("view")) == 6


def test_missing_input_is_an_os_error():
    with pytest.raises(FileNotFoundError) as raised:
        featio.read("absent.mpf")
    assert raised.value.filename == "absent.mpf"
    assert "absent.mpf" in run("info", "absent.mpf", status=2).err


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_skip_leaves_out_a_file_that_fails_half_way(threads):
    rows = "".join(f"w{n} {n} 1\n" for n in range(60_000))
    save("d/1.txt", "a 1 2\n")
    save("d/2.txt", rows + "x oops 3\n" + rows)
    save("d/3.txt", "b 3 4\n")
    os.symlink("gone", "d/4.txt")
    with pytest.warns(featio.FeatioWarning) as said:
        records = featio.read("d", label_column=0, on_error="skip", threads=threads)
    assert (records.data.tolist(), records.labels) == ([[1, 2], [3, 4]], ["a", "b"])
    assert [str(w.message).split(":")[0] for w in said] == ["d/2.txt", "d/4.txt"]
    assert "line 60001" in str(said[0].message)
