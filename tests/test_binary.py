"""npy and npz against NumPy, and the call that C3D's own scripts make."""

import featio
import numpy as np
import pytest
from makers import blob, random, same, save

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def test_read_binary_blob_keeps_the_old_call():
    array = random((1, 6, 1, 2, 2))
    sizes, found, status = featio.read_binary_blob(save("1.fc6", blob(array)))
    assert (sizes, found.size, status) == ([1, 6, 1, 2, 2], sizes, 1)
    same(found.data, array)
    with pytest.warns(featio.FeatioWarning, match="cut short"):
        sizes, found, status = featio.read_binary_blob(save("2.fc6", blob(array)[:-1]))
    assert (sizes, found.data.size, status) == ([], 0, 0)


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
        (np.zeros(2, "M8[s]"), "dates"),
        (np.array(["a"]), "strings"),
        (np.zeros(2, "i4,O"), "Python objects"),
        (np.array([{}]), "pickled"),
    ],
)
def test_npy_of_other_types_is_refused_by_name(array, words):
    np.save("a.npy", array)
    with pytest.raises(featio.FormatError, match=words):
        featio.read("a.npy")


def test_key_picks_an_array():
    np.savez("a.npz", x=np.arange(3), y=np.ones(2))
    with pytest.raises(featio.FormatError, match="x, y\n.*key="):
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
