"""MPF, C3D blobs, mean files, npy and npz."""

import struct
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import blob, clips, mpf, random, same, save

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("length, labels", [(1, "a!Z"), (2, "扼!啰"), (4, "扼!啰")])
def test_mpf_of_every_type_and_code_length_reads_and_copies(dtype, length, labels):
    vectors = random((3, 5), dtype)
    original = mpf(labels, vectors, length=length, code_type=b"GB\0junk", text=b"#k=v\0\xcc\xcc")
    records = featio.read(save("a.mpf", original))
    same(records.data, vectors)
    assert records.labels == list(labels)
    assert records.label_codes.tolist() == [int.from_bytes(c.encode("gbk"), "big") for c in labels]
    assert (records.meta[0]["illustration"], records.meta[0]["code_type"]) == ("#k=v", "GB")
    featio.convert("a.mpf", "b.mpf")
    featio.write("c.mpf", records)
    assert Path("b.mpf").read_bytes() == Path("c.mpf").read_bytes() == original


def test_odd_mpf_labels_stay_distinct():
    vectors = random((3, 2), "u1")
    odd = [b"\xff\xff", b"\x81\x20", b"\x81\x21"]
    assert featio.read(save("a.mpf", mpf(odd, vectors))).labels == ["\ufffd", "0x8120", "0x8121"]
    assert (
        featio.read(save("b.mpf", mpf("扼啊!", vectors, code_type=b"BIG5"))).labels[0] == "0xB6F3"
    )


def test_casia_classes_are_ordered_by_gbk_code():
    records = featio.read(save("a.mpf", mpf("座啊!啊", random((4, 2), "u1"))))
    assert (records.classes, records.label_ids.tolist()) == (["!", "啊", "座"], [2, 1, 0, 1])


@pytest.mark.parametrize(
    "damage, words",
    [
        (lambda good: good[:-3], "record 2 (byte 81): cut short"),
        (lambda good: good + b"x", "1 byte too many"),
        (lambda good: b"", "empty"),
        (lambda good: good.replace(b"unsigned char", b"double\0\0\0\0\0\0\0"), '"double"'),
        (lambda good: b"G01 X10 Y20 ; a CNC program\n", "not MPF"),
        (lambda good: good[:59] + b"\xff" * 8 + good[67:], "cut short"),
    ],
)
def test_bad_mpf_is_a_located_error(damage, words):
    save("a.mpf", damage(mpf("扼遏鄂", random((3, 5), "u1"))))
    message = run("convert", "a.mpf", "-o", "out.npz", status=1).err
    assert "a.mpf" in message and words in message and "byte" in message
    assert not Path("out.npz").exists()


def test_an_array_with_labels_becomes_an_mpf_that_numpy_reads():
    vectors = random((2, 7), "u1")
    featio.write("a.mpf", vectors, labels=["扼", "!"])
    content = Path("a.mpf").read_bytes()
    (size,) = struct.unpack_from("<I", content)
    assert struct.unpack_from("<II", content, size - 8) == (2, 7)
    rows = np.frombuffer(content, [("code", "V2"), ("vector", "u1", 7)], offset=size)
    assert [bytes(code) for code in rows["code"]] == [b"\xb6\xf3", b"!\0"]
    same(rows["vector"], vectors)
    with pytest.raises(featio.FormatError, match="GBK"):
        featio.write("b.mpf", vectors, labels=["扼", "dog"])


@pytest.mark.parametrize("dtype, name", [("f4", "c3d"), ("f8", "c3d-f64"), ("u1", "c3d-u8")])
def test_a_blobs_size_tells_its_type(dtype, name):
    array = random((2, 3, 4, 5, 6), dtype)
    same(featio.read(save("a.bin", blob(array))).data, array)
    featio.write("b.bin", array, to=name)
    assert Path("b.bin").read_bytes() == blob(array)


def test_a_blob_cut_to_a_quarter_is_not_taken_for_bytes():
    whole = blob(random((1, 8)))
    with pytest.raises(featio.FormatError, match="52 bytes.*28"):
        featio.read(save("1.fc6", whole[:28]))
    assert featio.read("1.fc6", format="c3d-u8").data.shape == (1, 8, 1, 1, 1)
    save("v/1.feat", whole[:28])
    save("v/17.feat", whole)
    with pytest.raises(featio.FormatError, match="v/1.feat.*cut short"):
        featio.read("v")


def test_lookalikes_are_named():
    save("w.conv1", blob(random((2, 3))) + bytes(8))
    assert "filter dump" in run("info", "w.conv1", status=1).err
    save("walk.c3d", b"\x02\x50" + bytes(600))
    assert "motion-capture" in run("info", "walk.c3d", status=1).err
    save("old.rar", b"Rar!\x1a\x07\x00" + bytes(50))
    assert "RAR" in run("info", "old.rar", status=1).err
    save("raw.dat", random(500).tobytes())
    assert "binary data" in run("info", "raw.dat", status=1).err


def test_clips_come_in_frame_order_without_padding():
    matrix = random((12, 4))
    clips("v/", matrix, name="{}")
    records = featio.read("v", flatten=True)
    same(records.data, matrix)
    assert records.frames.tolist() == list(range(1, 192, 16))


def test_read_binary_blob_keeps_the_old_call():
    array = random((1, 6, 1, 2, 2))
    sizes, found, status = featio.read_binary_blob(save("1.fc6", blob(array)))
    assert (sizes, found.size, status) == ([1, 6, 1, 2, 2], sizes, 1)
    same(found.data, array)
    with pytest.warns(featio.FeatioWarning, match="cut short"):
        sizes, found, status = featio.read_binary_blob(save("2.fc6", blob(array)[:-1]))
    assert (sizes, found.data.size, status) == ([], 0, 0)


def test_mean_files_of_both_schemas():
    values = np.arange(6, dtype="f4")
    packed = b"\x18" + values.tobytes()
    messages = {
        (1, 3, 1, 2): b"\x08\x01\x10\x03\x18\x01\x20\x02\x2a" + packed,
        (1, 3, 2, 1, 1): b"\x08\x01\x10\x03\x18\x02\x20\x01\x28\x01\x32" + packed,
    }
    for shape, message in messages.items():
        same(featio.read(save("a.binaryproto", message)).data, values.reshape(shape))
        featio.write("b.binaryproto", values.reshape(shape), force=True)
        assert Path("b.binaryproto").read_bytes() == message
    with_shape_field = b"\x2a" + packed + b"\x3a\x04\x0a\x02\x02\x03"
    same(featio.read(save("c.binaryproto", with_shape_field)).data, values.reshape(2, 3))
    featio.write("d.binaryproto", values.reshape(3, 1, 2))
    assert Path("d.binaryproto").read_bytes() == messages[1, 3, 1, 2]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order, endian", [("C", "<"), ("F", "<"), ("C", ">"), ("F", ">")])
def test_npy_in_any_order_reads_and_writes(dtype, order, endian):
    array = random((5, 3, 4), dtype)
    stored = array.astype(endian + dtype, order=order)
    np.save("a.npy", stored)
    np.savez_compressed("a.npz", x=stored)
    same(featio.read("a.npy").data, array)
    same(featio.read("a.npz").data, array)
    featio.write("b.npy", stored)
    same(np.load("b.npy"), array)


@pytest.mark.parametrize("shape", [(70_000, 70), (3, 1_500_000), (0, 4), (4, 0), (1_000_000,)])
def test_npy_of_many_pieces_or_none(shape):
    array = random(shape)
    for order in "CF":
        np.save("a.npy", np.asarray(array, order=order))
        same(featio.read("a.npy").data, array)
    featio.convert("a.npy", "b.npz")
    same(np.load("b.npz")["data"], array)


@pytest.mark.parametrize(
    "array, words",
    [
        (np.zeros(2, "c8"), "complex"),
        (np.array(["a"]), "strings"),
        (np.zeros(2, "i4,f4"), "structured"),
        (np.array([{}]), "pickled"),
    ],
)
def test_npy_of_other_types_is_refused_by_name(array, words):
    np.save("a.npy", array)
    with pytest.raises(featio.FormatError, match=words):
        featio.read("a.npy")


def test_key_picks_an_array():
    np.savez("a.npz", x=np.arange(3), y=np.ones(2))
    with pytest.raises(featio.FormatError, match="x, y\n.*--key"):
        featio.read("a.npz")
    same(featio.read("a.npz", key="y").data, np.ones(2))


def test_casts_refuse_or_report_what_is_lost():
    np.save("a.npy", np.array([[1.0, 2.0], [1e39, 4.0]]))
    with pytest.warns(featio.FeatioWarning, match="record 1: 1 number overflowed"):
        assert featio.read("a.npy", dtype="f32").data[1, 0] == np.inf
    with pytest.raises(featio.FormatError, match="record 1: 1e\\+39 is out of range for i32"):
        featio.read("a.npy", dtype="i32")


@pytest.mark.parametrize("shape", [-1, (-1, 7), (7, -1), (2, -1, 5), (700, 600)])
def test_shape_regroups_values_across_pieces_and_files(shape):
    array = random((2, 2100, 100))
    np.save("a.npy", array[0])
    np.save("b.npy", array[1])
    same(featio.read(["a.npy", "b.npy"], shape=shape).data, array.reshape(shape))
    featio.convert(["a.npy", "b.npy"], "out.npz", shape=shape)
    same(np.load("out.npz")["data"], array.reshape(shape))


def test_shape_must_fit_and_keep_labels_with_their_records():
    save("a.mpf", mpf("扼遏", random((2, 6), "u1")))
    assert featio.read("a.mpf", shape=(-1, 2, 3)).labels == ["扼", "遏"]
    with pytest.raises(featio.FormatError, match="first axis must stay"):
        featio.read("a.mpf", shape=(-1, 3))
    with pytest.raises(featio.FormatError, match=r"3 values cannot take the shape \(-1, 2\)"):
        featio.read(save("a.txt", "1 2 3"), shape=(-1, 2))
