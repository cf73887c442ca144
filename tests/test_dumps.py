"""Raw dumps, Fortran records, Netpbm and Matrix Market, against NumPy, SciPy and Pillow."""

import struct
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


def test_a_raw_dump_takes_a_header_and_a_shape():
    values = RANDOM.random((5, 4), "f4")
    save("a.raw", b"header!" + values.tobytes())
    same(featio.read("a.raw", format="raw-f32", skip_bytes=7, shape=(-1, 4)).data, values)
    assert "--skip-bytes" in refusal("a.raw", "--from", "raw-f32")
    assert "more than its 87 bytes" in refusal("a.raw", "--from", "raw-f32", "--skip-bytes", 88)


def test_many_dumps_below_headers_that_differ():
    values = RANDOM.random((12, 6), "f4")
    Path("in").mkdir()
    for index, row in enumerate(values):
        save(f"in/{index}.raw", struct.pack("<i", index) + row.tobytes())
    same(featio.read("in", format="raw-f32", skip_bytes=4, shape=(-1, 6)).data, values)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.standard_normal(999).astype("f4"),
        RANDOM.standard_normal(70_000),
        np.zeros(64, "f4"),
        np.ones(64, "f4"),
        np.full(64, 3, "i4"),
        np.ones(64, "i4"),
        np.arange(64, dtype="i4"),
        RANDOM.integers(0, 256, 5000, "u1"),
    ],
)
def test_a_dump_is_never_taken_for_another_format(values):
    assert "--from raw-f32" in refusal(save("a.bin", values.tobytes()))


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


def test_fortran_records_keep_their_own_lengths():
    write_fortran([np.float32([1, 2]), np.float32([]), np.float32([3, 4, 5])])
    records = featio.read("a.dat", format="fortran-f32")
    assert records.shapes.tolist() == [[2], [0], [3]]
    assert records.data.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("sizes", [[3, 5], [3, 5, 1]])
def test_a_fortran_record_of_sizes_is_not_silently_data(sizes):
    values = RANDOM.random((3, 5))
    write_fortran([np.int32(sizes), *values])
    skipped = 8 + 4 * len(sizes)
    done = run("convert", "a.dat", "--from", "fortran-f64", "-o", "a.npz", status=len(sizes) % 2)
    assert f"--skip-bytes {skipped}" in done.err
    same(featio.read("a.dat", format="fortran-f64", skip_bytes=skipped).data, values)
    assert "fortran" in refusal("a.dat", "--force")


def test_a_damaged_fortran_record_is_named():
    write_fortran(RANDOM.random((3, 5)))
    sound = Path("a.dat").read_bytes()
    assert "record 2 (byte 96): cut short" in refusal(save("b", sound[:-9]), "--from=fortran-f64")
    changed = sound[:92] + b"\x29" + sound[93:]
    assert "differ: 40 and 41" in refusal(save("c", changed), "--from=fortran-f64")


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


def test_a_colour_float_map_is_turned_and_not_scaled():
    pixels = RANDOM.random((3, 2, 3), "f4")
    records = featio.read(save("a.pfm", b"PF\n2 3\n2.5\n" + pixels[::-1].astype(">f4").tobytes()))
    same(records.data, pixels)
    assert records.meta == [{"scale": 2.5}]


def test_plain_pictures_keep_their_values_and_their_largest_value():
    save("a.ppm", "P3\r\n# by hand\r\n2 1\r\n1000\r\n1 2 3 # red\r\n4 5 1000\r\n")
    same(featio.read("a.ppm").data, np.uint16([[[1, 2, 3], [4, 5, 1000]]]))
    featio.convert("a.ppm", "b.ppm")
    assert Path("b.ppm").read_bytes().startswith(b"P6\n2 1\n1000\n\0\1")
    assert "line 4, column 3" in refusal(save("c.pgm", "P2\n2 1\n9\n1 10\n"))
    assert "has 3 values" in refusal(save("d.pgm", "P2\n2 2\n9\n1 2 3\n"))


def test_bytes_after_a_picture_are_never_dropped_in_silence():
    picture = b"P5\n2 1\n255\n\x80\x81"
    assert "saved as text" in refusal(save("a.pgm", picture.decode(errors="replace")))
    assert "cut short" in refusal(save("b.pgm", picture[:-1]))
    assert "only the first" in run("convert", save("c.pgm", picture * 2), "-o", "c.npy").err


@pytest.mark.parametrize(
    "text, expected",
    [
        ("P2\n1\n2\n3\n1\n2\n", [1, 2, 3, 1, 2]),
        ("P2\n1 3\n5 1\n2 3\n", [1, 3, 5, 1, 2, 3]),
        ("P5\n1\n2\n3\n4\n", [1, 2, 3, 4]),
        ("Pf\n1\n1\n3\n0.5\n", [1, 1, 3, 0.5]),
    ],
)
def test_a_table_whose_title_is_a_magic_word_stays_a_table(text, expected):
    run("convert", save("a.txt", text), "-o", "a.npy")
    assert np.load("a.npy").ravel().tolist() == expected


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


def test_large_integers_keep_their_digits_in_an_integer_type():
    save("a.mtx", f"%%MatrixMarket matrix coordinate integer general\n1 2 1\n1 2 {2**60 + 1}\n")
    assert featio.read("a.mtx", dtype="i64").data.tolist() == [[0, 2**60 + 1]]
    assert "rounded" in run("convert", "a.mtx", "-o", "a.npy").err


@pytest.mark.parametrize(
    "text, says",
    [
        ("coordinate real general\n2 2 2\n1 1 5\n", "has 1 value, and the sizes promise 2"),
        ("coordinate real general\n2 2 1\n1 1 5\n2 2 6\n", "line 4, column 5: too many"),
        ("coordinate real general\n2 2 1\n1 3 5\n", "is not a column from 1 to 2"),
        ("coordinate real general\n2 2 1\n0 1 5\n", "is not a row from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 1\n", "row column value"),
        ("coordinate real symmetric\n2 3 0\n", "cannot have the shape (2, 3)"),
        ("coordinate complex general\n1 1 1\n1 1 1 2\n", "complex"),
        ("array real general\n1 2\n1\nx\n", 'line 4, column 1: "x" is not a number'),
        ("coordinate real general\n9000000 9000000 1\n1 1 5\n", "648000000000000 bytes"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(text, says):
    assert says in refusal(save("a.mtx", f"%%MatrixMarket matrix {text}"))


def test_a_damaged_banner_does_not_make_the_triplets_data():
    text = "%%MatrixMarket\N{NO-BREAK SPACE}matrix coordinate real general\n2 2 1\n1 1 5\n"
    assert 'the banner has "coordinate"' in refusal(save("a.mtx", text))


@pytest.mark.parametrize("extension", ["mtx", "mm", "raw", "bin", "pgm", "pfm"])
def test_a_table_stays_one_under_any_extension(extension):
    same(featio.read(save(f"a.{extension}", "1 2\n3 4\n")).data, np.float64([[1, 2], [3, 4]]))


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
