"""What other programs put into npy, npz and safetensors files."""

import io
import json
import os
import signal
import struct
import threading
import time
import zipfile
from pathlib import Path

import featio
import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse
from conftest import run
from makers import random, same, save

DENSE = np.where(random((6, 8), "u1") < 80, random((6, 8)), 0)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("dense", [DENSE, DENSE.T.astype("f8"), DENSE * 0, DENSE != 0])
def test_sparse_npz_is_the_matrix(layout, dense):
    matrix = scipy.sparse.csr_array(dense)
    matrix = matrix.tobsr((2, 2)) if layout == "bsr" else matrix.asformat(layout)
    scipy.sparse.save_npz("a.npz", matrix)
    expected = dense.astype("u1") if dense.dtype == bool else dense
    same(featio.read("a.npz").data, expected)
    same(featio.read("a.npz", key="*", transpose=True).data, expected.T)


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_sparse_vectors(layout):
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_array(DENSE.ravel()).asformat(layout))
    same(featio.read("a.npz").data, DENSE.ravel())


@pytest.mark.parametrize("dtype", ["i4", "?"])
def test_repeated_entries_add_up_as_in_scipy(dtype):
    matrix = scipy.sparse.coo_matrix((np.array([1, 2, 0, 4], dtype), ([1, 0, 0, 1], [2, 0, 1, 2])))
    scipy.sparse.save_npz("a.npz", matrix)
    same(featio.read("a.npz").data, matrix.toarray().astype("u1" if dtype == "?" else dtype))


def parts(matrix):
    return {name: getattr(matrix, name) for name in ["data", "indices", "indptr", "shape"]}


def test_sparse_parts_that_were_saved_by_hand():
    for matrix in [scipy.sparse.csr_matrix(DENSE), scipy.sparse.csc_matrix(DENSE)]:
        np.savez("a.npz", **parts(matrix), y=np.arange(6))
        records = featio.read("a.npz", label_key="y")
        same(records.data, DENSE)
        assert records.labels == list("012345")
        same(featio.read("a.npz", key="indptr").data, matrix.indptr)
    np.savez("square.npz", **parts(scipy.sparse.csr_matrix(DENSE[:, :6])))
    with pytest.warns(featio.FeatioWarning, match="taken for CSR"):
        same(featio.read("square.npz").data, DENSE[:, :6])


@pytest.mark.parametrize(
    "change",
    [{"indptr": [0, 2, 1]}, {"indptr": [0, 1, 9]}, {"indices": [0, 2]}, {"indices": [0, -1]}],
)
def test_sparse_parts_that_do_not_fit_are_refused(change):
    np.savez("a.npz", format="csr", **parts(scipy.sparse.csr_matrix(np.eye(2))) | change)
    with pytest.raises(featio.FormatError, match="sparse matrix"):
        featio.read("a.npz")


@pytest.mark.parametrize("dtype", ["S", ">U3", "O"])
def test_classes_of_any_kind_of_string(dtype):
    np.savez("a.npz", data=DENSE[:3], label_ids=[1, 0, 1], classes=np.array(["cat", "ox"], dtype))
    assert featio.read("a.npz").labels == ["ox", "cat", "ox"]


def test_labels_that_are_not_utf8_stay_distinct():
    np.savez("a.npz", x=DENSE[:2], y=np.array(["啊".encode("gbk"), "阿".encode("gbk")]))
    assert featio.read("a.npz", label_key="y").labels == ["\\xb0\\xa1", "\\xb0\\xa2"]


def test_shapes_and_strings_in_fortran_order():
    np.savez("a.npz", data=np.arange(10), shapes=np.asfortranarray([[2, 3], [4, 1]]))
    assert [record.shape for record in featio.read("a.npz")] == [(2, 3), (4, 1)]
    np.savez("b.npz", x=DENSE[:4], y=np.asfortranarray([["a", "bb"], ["c", "d"]]))
    assert featio.read("b.npz", label_key="y").labels == ["a", "bb", "c", "d"]


def test_python2_headers():
    text = b"{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }".ljust(69) + b"\n"
    path = save("a.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + b"\1\0\2\0")
    same(featio.read(path).data, np.array([[1, 2]], "i2"))


def test_keys_that_start_with_a_slash():
    np.savez("a.npz", **{"/videos/a": DENSE, "/videos/b": DENSE + 1})
    for key in ["/videos/b", "videos/b"]:
        same(featio.read("a.npz", key=key).data, DENSE + 1)
    assert featio.read("a.npz", key="/videos/*").sources == ["a", "b"]


def test_members_that_are_no_arrays():
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("notes.txt", "1 2 3")
        archive.writestr("x", npy(DENSE))
    same(featio.read("a.npz").data, DENSE)
    with pytest.raises(featio.FormatError, match="no array"):
        featio.read("a.npz", key="notes.txt")


def test_bfloat16_in_safetensors():
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    path = save("a.safetensors", struct.pack("<Q", len(header)) + header + b"\xc0\x3f\x00\xc0")
    same(featio.read(path).data, np.array([1.5, -2], "f4"))


def test_booleans_are_u8():
    flags = DENSE != 0
    np.save("a.npy", np.asfortranarray(flags))
    np.savez("a.npz", x=flags)
    safetensors.numpy.save_file({"x": flags}, "a.safetensors")
    for path in ["a.npy", "a.npz", "a.safetensors"]:
        same(featio.read(path).data, flags.astype("u1"))


def test_raw_pairs_of_bytes_are_not_taken_for_numbers():
    np.save("a.npy", np.zeros(3, "V2"))
    with pytest.raises(featio.FormatError, match="bfloat16"):
        featio.read("a.npy")


@pytest.mark.parametrize("name", ["label", "Labels", "Y"])
def test_labels_beside_data_are_not_dropped_in_silence(name):
    arrays = {"data": DENSE, name: np.arange(6)}
    np.savez("a.npz", **arrays)
    safetensors.numpy.save_file(arrays, "a.safetensors")
    for path in ["a.npz", "a.safetensors"]:
        assert f"--label-key {name}" in run("convert", path, "-o", "-").err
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


def test_ctrl_c_while_an_npz_is_deflated_leaves_the_old_output():
    array = random((40_000, 1024), "u1") % 16
    save("out.npz", b"old")

    def interrupt_once_deflating():
        # The values wait in a spool, so the hidden output only grows when they are deflated.
        while sum(entry.stat().st_size for entry in os.scandir()) < array.nbytes + 100_000:
            time.sleep(0.005)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_once_deflating, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        featio.write("out.npz", array, compress=True, force=True)
    assert (os.listdir(), Path("out.npz").read_bytes()) == (["out.npz"], b"old")
