"""npy, npz and safetensors files, against NumPy, SciPy and safetensors."""

import contextlib
import json
import os
import signal
import struct
import threading
import warnings
from pathlib import Path

import featio
import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse
from conftest import run
from makers import random, same, save

DENSE = np.where(random((6, 8), "u1") < 80, random((6, 8)), 0)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("dense", [DENSE, DENSE.T.astype("f8"), DENSE * 0, DENSE != 0])
def test_sparse_npz_is_the_matrix(layout, dense):
    matrix = scipy.sparse.csr_array(dense)
    matrix = matrix.tobsr((2, 2)) if layout == "bsr" else matrix.asformat(layout)
    scipy.sparse.save_npz("a.npz", matrix)
    same(featio.read("a.npz").data, dense)
    same(featio.read("a.npz", key="*", transpose=True).data, dense.T)
    same(featio.read("a.npz", sparse=True).data.toarray(), dense)
    same(featio.open("a.npz")["data"].sparse().toarray(), dense)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("width", [8, 2**40])
def test_scipy_reads_a_sparse_npz_and_the_rest_comes_back(width, compress):
    narrow = scipy.sparse.csr_array(DENSE)
    matrix = scipy.sparse.csr_array((narrow.data, narrow.indices, narrow.indptr), (6, width))
    ids, row = list("uvwxyz"), np.arange(6)
    options = {"labels": list("abcabc"), "ids": ids, "fields": {"row": row}, "compress": compress}
    featio.write("a.npz", matrix, **options)
    records = featio.read("a.npz", sparse=True)
    for copy in scipy.sparse.load_npz("a.npz"), records.data:
        assert copy.shape == matrix.shape
        same(copy.data, matrix.data)
        assert copy.indices.tolist() == matrix.indices.tolist()
        assert copy.indptr.tolist() == matrix.indptr.tolist()
    assert (records.labels, records.ids) == (list("abcabc"), ids)
    same(records.fields["row"], row)


def test_a_sparse_matrix_of_f16_is_widened_for_scipy():
    np.save("a.npy", DENSE.astype("f2"))
    featio.convert("a.npy", "b.npz", sparse=True)
    same(scipy.sparse.load_npz("b.npz").toarray(), DENSE.astype("f2").astype("f4"))


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_sparse_vectors(layout):
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_array(DENSE.ravel()).asformat(layout))
    same(featio.read("a.npz").data, DENSE.ravel())


@pytest.mark.parametrize("dtype", ["i4", "?"])
def test_repeated_entries_add_up_as_in_scipy(dtype):
    matrix = scipy.sparse.coo_matrix((np.array([1, 2, 0, 4], dtype), ([1, 0, 0, 1], [2, 0, 1, 2])))
    scipy.sparse.save_npz("a.npz", matrix)
    same(featio.read("a.npz").data, matrix.toarray())


def parts(matrix):
    return {name: getattr(matrix, name) for name in ["data", "indices", "indptr", "shape"]}


def test_sparse_parts_that_were_saved_by_hand():
    for matrix in [scipy.sparse.csr_matrix(DENSE), scipy.sparse.csc_matrix(DENSE)]:
        np.savez("a.npz", **parts(matrix), y=np.arange(6))
        records = featio.read("a.npz", label_key="y")
        same(records.data, DENSE)
        assert records.labels == list("012345")
        same(featio.read("a.npz", key="indptr").data, matrix.indptr)
    for layout in "csr", "csc":
        np.savez("square.npz", **parts(scipy.sparse.coo_matrix(DENSE[:, :6]).asformat(layout)))
        assert f"--key data/{layout}" in run("convert", "square.npz", "-o", "b.npy", status=1).err
        same(featio.read("square.npz", key=f"data/{layout}").data, DENSE[:, :6])


@pytest.mark.parametrize("dtype", ["S", ">U3", "O"])
def test_classes_of_any_kind_of_string(dtype):
    np.savez("a.npz", data=DENSE[:3], label_ids=[1, 0, 1], classes=np.array(["cat", "ox"], dtype))
    assert featio.read("a.npz").labels == ["ox", "cat", "ox"]


def test_shapes_and_strings_in_fortran_order():
    np.savez("a.npz", data=np.arange(10), shapes=np.asfortranarray([[2, 3], [4, 1]]))
    assert [record.shape for record in featio.read("a.npz")] == [(2, 3), (4, 1)]
    np.savez("b.npz", x=DENSE[:4], y=np.asfortranarray([["a", "bb"], ["c", "d"]]))
    assert featio.read("b.npz", label_key="y").labels == ["a", "bb", "c", "d"]


def test_bfloat16_in_safetensors():
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    path = save("a.safetensors", struct.pack("<Q", len(header)) + header + b"\xc0\x3f\x00\xc0")
    same(featio.read(path).data, np.array([1.5, -2], "f4"))


@pytest.mark.parametrize("array", [DENSE != 0, (DENSE + 2j * DENSE).astype("c8")])
def test_booleans_and_complex_numbers_keep_their_type(array):
    np.save("a.npy", np.asfortranarray(array, array.dtype.newbyteorder(">")))
    np.savez("a.npz", x=array)
    safetensors.numpy.save_file({"x": array}, "a.safetensors")
    for path in ["a.npy", "a.npz", "a.safetensors"]:
        same(featio.read(path).data, array)
        featio.convert("a.npy", path.replace("a.", "b."))
    same(np.load("b.npy"), array)
    same(np.load("b.npz")["data"], array)
    same(safetensors.numpy.load_file("b.safetensors")["data"], array)


def test_bfloat16_is_kept_by_safetensors_and_widened_for_numpy():
    stored = b"\xc0\x3f\x00\xc0"
    save("a.bin", stored)
    for path in "a.safetensors", "a.npy":
        featio.convert("a.bin", path, format="raw-bf16")
    tensor = dict(safetensors.deserialize(Path("a.safetensors").read_bytes()))["data"]
    assert (tensor["dtype"], bytes(tensor["data"])) == ("BF16", stored)
    same(np.load("a.npy"), np.array([1.5, -2], "f4"))


ARRAYS = {
    "mask": DENSE != 0,
    "layer.0/weight": np.asfortranarray(DENSE),
    "step": np.array(7, "i2"),
    "back\\slash": np.zeros((3, 0)),
    "权重": np.array([1j, 2], "c8"),
    "names": np.array(["a", "猫"]),
}


@pytest.mark.parametrize("compress", [False, True])
def test_whole_containers_keep_their_names_types_and_shapes(compress):
    np.savez("a.npz", **ARRAYS)
    featio.convert("a.npz", "b.safetensors")
    tensors = safetensors.numpy.load_file("b.safetensors")
    assert set(tensors) == set(ARRAYS) - {"names"}
    for name, tensor in tensors.items():
        same(tensor, ARRAYS[name])
    featio.convert("b.safetensors", "c.npz", compress=compress)
    with np.load("c.npz") as copy:
        assert set(copy) == set(ARRAYS)
        for name, array in ARRAYS.items():
            same(copy[name], array)


@pytest.mark.parametrize("path, name", [("a.npz", "a\0b"), ("a.safetensors", "__metadata__")])
def test_a_name_that_would_not_come_back_is_refused(path, name):
    with pytest.raises(featio.FormatError, match="cannot hold the name"):
        featio.write(path, {name: DENSE, "a": DENSE})
    assert os.listdir() == []


@pytest.mark.parametrize("path", ["a.npz", "a.safetensors"])
def test_ids_and_fields_come_back_unchanged(path):
    ids = ["007", "", "猫", "a,b", "1.0", "007"]
    fields = {"mask": DENSE != 0, "score": np.arange(6.0), "tag": np.array(list("abcdef"))}
    featio.write(path, DENSE, ids=ids, fields=fields)
    records = featio.read(path)
    assert records.ids == ids
    assert {name: own.tolist() for name, own in records.fields.items()} == {
        name: own.tolist() for name, own in fields.items()
    }
    same(records.fields["mask"], fields["mask"])


def test_a_whole_read_of_a_stored_npz_checks_its_crc():
    np.savez("a.npz", x=np.zeros((4000, 100), "f4"))
    content = bytearray(Path("a.npz").read_bytes())
    content[len(content) // 2] = 1
    array = featio.open(save("a.npz", bytes(content)))["x"]
    same(array[:3], np.zeros((3, 100), "f4"))
    with pytest.raises(featio.FormatError, match="CRC"):
        np.asarray(array)


@pytest.mark.parametrize("name", ["target", "Y"])
def test_labels_beside_data_are_not_dropped_in_silence(name):
    arrays = {"data": DENSE, name: np.arange(6)}
    np.savez("a.npz", **arrays)
    safetensors.numpy.save_file(arrays, "a.safetensors")
    for path in ["a.npz", "a.safetensors"]:
        with pytest.warns(featio.FeatioWarning, match=f'label_key="{name}"'):
            featio.read(path)
        assert featio.read(path, label_key=name).labels == list("012345")


@pytest.mark.parametrize("path", ["a.npz", "a.safetensors"])
def test_column_names_survive(path):
    save("a.csv", "height,重量\n1.5,2\n3,4\n")
    run("convert", "a.csv", "-o", path)
    assert run("convert", path, "-o", "-", "--to", "csv").out.startswith("height,重量\n")
    if path == "a.npz":
        assert np.load(path)["columns"].tolist() == ["height", "重量"]
    else:
        with safetensors.safe_open(path, "np") as file:
            assert json.loads(file.metadata()["columns"]) == ["height", "重量"]


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("path", ["a.npy", "a.npz", "b.npz"])
def test_a_structured_array_is_a_table(path, align):
    fields = [("id", "S3"), ("重量", ">f4"), ("at", [("x", "u1"), ("y", "i8")]), ("label", "U2")]
    table = np.zeros(30_000, np.dtype(fields, align=align))
    table["id"], table["label"] = b"abc", "猫"
    table["重量"], table["at"]["x"], table["at"]["y"] = random(30_000), 7, np.arange(30_000)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.save("a.npy", table)
        np.savez("a.npz", t=table)
        np.savez_compressed("b.npz", t=table, other=DENSE)
    records = featio.read(path, key="t" if path == "b.npz" else None)
    same(records.data, np.column_stack([table["重量"], table["at"]["x"], table["at"]["y"]]))
    assert list(records.column_names) == ["重量", "at/x", "at/y"]
    assert (records.ids[-1], records.labels[-1]) == ("abc", "猫")
    name = "at/y" if path == "a.npy" else "t/at/y"
    same(featio.open(path)[name][[29_999, 5]], np.array([29_999, 5]))


def test_a_field_of_vectors_is_the_data():
    table = np.zeros(6, [("when", "M8[s]"), ("embedding", "f4", (2, 4)), ("score", "f2")])
    table["embedding"], table["score"] = DENSE.reshape(6, 2, 4), np.arange(6)
    np.save("a.npy", table)
    with pytest.warns(featio.FeatioWarning, match='"when"'):
        records = featio.read("a.npy", fields=["score"])
    same(records.data, table["embedding"])
    same(records.fields["score"], table["score"])


@pytest.mark.parametrize("width", [8, 20_000])
def test_arrays_that_were_saved_to_one_file_are_stacked(width):
    matrix = random((6, width))
    for name, arrays in {"rows.npy": matrix, "batches.npy": np.split(matrix, [1, 4])}.items():
        with open(name, "wb") as file:
            for array in arrays:
                np.save(file, array)
        same(featio.read(name).data, matrix)
        same(featio.read(name, key="2").data, arrays[2])


def bytes_in_open_files():
    sizes = {}
    for descriptor in range(256):
        with contextlib.suppress(OSError):
            about = os.fstat(descriptor)
            sizes[about.st_dev, about.st_ino] = about.st_size
    return sum(sizes.values())


@pytest.mark.skipif(os.name != "posix", reason="it watches the process's file descriptors")
def test_ctrl_c_while_an_npz_is_deflated_leaves_the_old_output():
    array = random((40_000, 1024), "u1") % 16
    save("out.npz", b"old")
    before = bytes_in_open_files()
    has_ended = threading.Event()

    def interrupt_once_deflating():
        while not has_ended.wait(0.005):
            if bytes_in_open_files() > before + 100_000:
                return signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_once_deflating, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            featio.write("out.npz", array, compress=True, force=True)
    finally:
        has_ended.set()
    assert (os.listdir(), Path("out.npz").read_bytes()) == (["out.npz"], b"old")
