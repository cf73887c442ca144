"""What other programs put into npy, npz and safetensors files."""

import contextlib
import json
import os
import signal
import struct
import threading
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


def test_booleans_are_u8():
    flags = DENSE != 0
    np.save("a.npy", np.asfortranarray(flags))
    np.savez("a.npz", x=flags)
    safetensors.numpy.save_file({"x": flags}, "a.safetensors")
    for path in ["a.npy", "a.npz", "a.safetensors"]:
        same(featio.read(path).data, flags.astype("u1"))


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
    spooled = bytes_in_open_files() + array.nbytes
    has_ended = threading.Event()

    def interrupt_once_deflating():
        # The values wait in a spool, so the output only grows when they are deflated.
        while not has_ended.wait(0.005):
            if bytes_in_open_files() > spooled + 100_000:
                return signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_once_deflating, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            featio.write("out.npz", array, compress=True, force=True)
    finally:
        has_ended.set()
    assert (os.listdir(), Path("out.npz").read_bytes()) == (["out.npz"], b"old")
