"""Containers of many small arrays, and batches of scattered rows, which are read together."""

import os
import pickle
from pathlib import Path

import featio
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

PROTOCOLS = range(2, 6)


def numbered(count, shape, dtype="f4"):
    stacked = np.random.default_rng(1).integers(0, 99, (count, *shape)).astype(dtype)
    return {f"item-{number}": array for number, array in enumerate(stacked)}


def dump(*things, protocol=4):
    Path("a.pkl").write_bytes(b"".join(pickle.dumps(thing, protocol) for thing in things))
    return "a.pkl"


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        assert_array_equal(found[name], array, err_msg=name)
        assert found[name].dtype == array.dtype.newbyteorder("=")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("shape", [(3,), (300,), (2, 150), (2, 1, 5)])
def test_alike_arrays_are_stacked_and_read_by_name(protocol, shape):
    arrays = numbered(2000, shape)
    stacked = np.stack([*arrays.values()]) if len(shape) == 1 else np.vstack([*arrays.values()])
    save_file(arrays, "a.safetensors")
    for name in dump(arrays, protocol=protocol), "a.safetensors":
        records = featio.read(name, key="*")
        assert_array_equal(records.data, stacked, strict=True)
        assert list(records.sources) == list(arrays)
        assert records.ids is None if len(shape) > 1 else list(records.ids) == list(arrays)
        assert_array_equal(featio.Dataset(name, key="*")[[1999, 3, 4]], stacked[[1999, 3, 4]])
        assert_same(dict(featio.arrays(name)), arrays)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_arrays_that_differ_from_their_neighbours_keep_their_own_form(protocol):
    square = np.arange(4, dtype="f4").reshape(2, 2)
    odd = [square.T, square.astype(">f4"), square.view("i4"), square[0], square[:0], square > 1]
    odd += [np.array(7, "f4"), np.ones(70_000, "u1"), np.ones((1, 1, 2, 2), "f4")]
    arrays = {}
    for number, array in enumerate(odd * 2):
        arrays |= {f"usual-{number}": square + number, f"odd-{number}": array.copy("K")}
    arrays["again"] = arrays["usual-5"]
    assert_same(dict(featio.arrays(dump(arrays, protocol=protocol))), arrays)


def test_a_later_reference_to_the_shape_of_an_array_is_followed():
    class Shared:
        def __init__(self, array):
            self.parts = array.__reduce__()

        def __reduce__(self):
            return self.parts

    second = Shared(np.arange(6, dtype="f4"))
    content = {"first": np.zeros(6, "f4"), "second": second, "shape": second.parts[2][1]}
    arrays = featio.arrays(dump(content))
    assert_array_equal(arrays["second"], np.arange(6))
    assert_array_equal(arrays["shape"], [6])


def test_several_dumps_of_many_arrays():
    arrays = numbered(5, (4,))
    found = featio.arrays(dump(arrays, {"last": np.ones(2)}))
    assert_same(found, {f"0/{name}": own for name, own in arrays.items()} | {"1/last": np.ones(2)})


def test_an_array_that_was_read_ahead_is_the_callers_own():
    arrays = numbered(5, (4,))
    opened = featio.arrays(dump(arrays))
    for array in opened.values():
        array[:] = -1
    assert_same(opened, arrays)


def test_scattered_batches_until_the_file_shrinks():
    rng = np.random.default_rng(2)
    array = rng.standard_normal((3000, 301), np.float32)
    np.save("a.npy", array)
    dataset = featio.Dataset("a.npy")
    for count in [20, 20, 20, 256, 2500]:
        rows = rng.integers(0, len(array), count)
        assert_array_equal(dataset[rows], array[rows])
    # The first cut leaves a part of the last page, and the second removes whole pages.
    for size in [os.path.getsize("a.npy") - 4, 5000]:
        os.truncate("a.npy", size)
        with pytest.raises(featio.FormatError, match="shrank"):
            dataset[np.arange(2999, 0, -50)]
