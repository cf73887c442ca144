"""Raw dumps, Fortran records, Netpbm and Matrix Market, against NumPy, SciPy and Pillow."""

from pathlib import Path

import featio
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from checks import refusal, same, save
from conftest import run
from PIL import Image

TYPES = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"]
RANDOM = np.random.default_rng(0)

pytestmark = pytest.mark.filterwarnings("error")


def numpy_type(name, order=""):
    return np.dtype(f"{'>' if order else '<'}{name[0]}{int(name[1:]) // 8}")


@pytest.mark.parametrize("order", ["", "be"])
@pytest.mark.parametrize("name", TYPES)
def test_raw_dumps_are_numpy_s_both_ways(name, order):
    values = np.arange(3, 27).astype(numpy_type(name))
    dump = values.astype(numpy_type(name, order)).tobytes()
    same(featio.read(save("a", dump), format=f"raw-{name}{order}").data, values)
    featio.write("b", values.reshape(4, 6), to=f"raw-{name}{order}")
    assert Path("b").read_bytes() == dump


def write_fortran(arrays, marker="<u4"):
    with scipy.io.FortranFile("a.dat", "w", header_dtype=marker) as file:
        for array in arrays:
            file.write_record(array)


@pytest.mark.parametrize("marker", ["u4", "u8"])
@pytest.mark.parametrize("order", ["", "be"])
@pytest.mark.parametrize("name", ["f64", "f32", "i32", "i16"])
def test_fortran_records_are_scipy_s(name, order, marker):
    values = RANDOM.integers(1, 99, (4, 6)).astype(numpy_type(name))
    write_fortran(values.astype(numpy_type(name, order)), (">" if order else "<") + marker)
    same(featio.read("a.dat", format=f"fortran-{name}{order}").data, values)
    assert f"--from fortran-f64{order}," in refusal("a.dat")
    other = "" if order else "be"
    assert f"use --from fortran-{name}{order}\n" in refusal(
        "a.dat", f"--from=fortran-{name}{other}"
    )


@pytest.mark.parametrize("shape", [(1, 30_000), (3, 30_000), (300, 301)])
def test_long_fortran_files_are_recognised_too(shape):
    values = RANDOM.random(shape)
    write_fortran(values)
    assert "--from fortran-f64" in refusal("a.dat")
    same(featio.read("a.dat", format="fortran-f64").data, values)


@pytest.mark.parametrize(
    "name, pixels",
    [
        ("a.pgm", np.uint8([[10, 32, 35], [13, 0, 255]])),
        ("a.pgm", RANDOM.integers(0, 65536, (7, 5), "u2")),
        ("a.ppm", RANDOM.integers(0, 256, (400, 300, 3), "u1")),
        ("a.pfm", RANDOM.standard_normal((700, 500)).astype("f4")),
    ],
)
def test_pictures_are_pillow_s_both_ways(name, pixels):
    Image.fromarray(pixels).save(name)
    same(featio.read(save("bare", Path(name).read_bytes())).data, pixels)
    featio.write(f"b{name}", pixels)
    assert Path(f"b{name}").read_bytes() == Path(name).read_bytes()


SQUARE = RANDOM.standard_normal((6, 6)) * (RANDOM.random((6, 6)) < 0.5)


@pytest.mark.parametrize("stored", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize(
    "symmetry, matrix",
    [
        ("general", SQUARE[:4]),
        ("general", (SQUARE[:, :3] * 100).astype("i8")),
        ("symmetric", SQUARE + SQUARE.T),
        ("skew-symmetric", SQUARE - SQUARE.T),
    ],
)
def test_matrix_market_is_scipy_s(stored, symmetry, matrix):
    scipy.io.mmwrite("a.mtx", stored(matrix), symmetry=symmetry, comment="two\nlines")
    same(featio.read(save("a.txt", Path("a.mtx").read_bytes())).data, matrix.astype("f8"))
    same(featio.read("a.mtx", transpose=True).data, matrix.T.astype("f8"))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_scipy_reads_what_is_written(dtype):
    matrix = (RANDOM.standard_normal((300, 70)) * 100).astype(dtype)
    featio.write("a.mtx", matrix)
    np.testing.assert_array_equal(scipy.io.mmread("a.mtx"), matrix)


def test_a_dump_is_compared_with_text_through_the_fallback():
    values = RANDOM.standard_normal(500).astype("f4")
    save("result.bin", values.tobytes())
    save("gold.dat", "# 0.0001\n" + " ".join(map(str, values)))
    assert "--from raw-f32" in run("compare", "result.bin", "gold.dat", status=1).err
    run("compare", "result.bin", "gold.dat", "--fallback", "raw-f32", "--shape", "-1")
    save("result.bin", (values + 1).tobytes())
    run("compare", "result.bin", "gold.dat", "--fallback", "raw-f32", "--shape", "-1", status=1)


def test_epsilon_none_leaves_out_the_comment_line():
    save("a.dat", "# 0.0001\n1.5 2.5\n")
    run("convert", "a.dat", "-o", "kept.dat")
    run("convert", "a.dat", "-o", "bare.dat", "--epsilon", "none")
    assert Path("kept.dat").read_text().startswith("#")
    assert Path("bare.dat").read_text().split() == ["1.5", "2.5"]


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint64"])
def test_scipy_reads_the_coordinates_of_a_sparse_matrix(dtype):
    matrix = scipy.sparse.random_array((50_000, 10**9), density=2e-9, format="csr", rng=RANDOM)
    matrix.data = (matrix.data * 1e18 + 1).astype(dtype) * 9
    scipy.sparse.save_npz("a.npz", matrix)
    featio.convert("a.npz", "b.mtx", sparse=True)
    assert (scipy.io.mmread("b.mtx").tocsr() != matrix).nnz == 0
    assert (featio.read("b.mtx", sparse=True, dtype=dtype).data != matrix).nnz == 0


def test_only_coordinates_open_as_a_sparse_matrix():
    matrix = np.array([[1.0, 2], [2, 0]])
    scipy.io.mmwrite("dense.mtx", matrix, symmetry="symmetric")
    scipy.io.mmwrite("sparse.mtx", scipy.sparse.coo_array(matrix), symmetry="symmetric")
    assert not featio.open("dense.mtx")["data"].is_sparse
    same(featio.open("sparse.mtx")["data"].sparse().toarray(), matrix)
