"""Files that are large enough for `read` to make their values right in the result."""

import zipfile
from pathlib import Path

import featio
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from numpy.testing import assert_array_equal

ROWS, WIDTH = 9001, 131


def matrix(dtype="f4", rows=ROWS):
    return np.random.default_rng(1).integers(0, 120, (rows, WIDTH)).astype(dtype)


def lists(array, lengths=None):
    ends = np.cumsum([0, *(np.full(ROWS, WIDTH) if lengths is None else lengths)])
    return pa.ListArray.from_arrays(ends, array.ravel())


def save_table(name, columns, **options):
    if name.endswith("parquet"):
        pyarrow.parquet.write_table(pa.table(columns), name, row_group_size=4000, **options)
    else:
        pyarrow.feather.write_feather(pa.table(columns), name, chunksize=4000)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dtype", ["f4", ">f4", "i8", "c8"])
def test_plain_arrays(dtype, threads):
    array = matrix(dtype)
    np.save("c.npy", array)
    np.save("fortran.npy", np.asfortranarray(array))
    np.savez("stored.npz", data=array)
    with h5py.File("a.h5", "w") as file:
        file["data"] = array
    for name in ["c.npy", "fortran.npy", "stored.npz", "a.h5"]:
        assert_array_equal(featio.read(name, threads=threads).data, array)
        assert_array_equal(featio.open(name, threads=threads)["data"][7:8000], array[7:8000])


def test_a_changed_byte_of_a_stored_member_is_found():
    np.savez("a.npz", data=matrix())
    damaged = bytearray(Path("a.npz").read_bytes())
    damaged[3_000_000] ^= 1
    Path("a.npz").write_bytes(damaged)
    assert zipfile.ZipFile("a.npz").testzip() == "data.npy"
    with pytest.raises(featio.FormatError, match="checksum"):
        featio.read("a.npz")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "i2"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_dictionary", [False, True])
def test_lists_of_one_length(dtype, version, has_dictionary):
    array = matrix(dtype)
    if dtype == "f8":
        # So many different values make the writer give up its dictionary in the middle.
        array += np.random.default_rng(2).random(array.shape)
    labels = [f"class {row % 3}" for row in range(ROWS)]
    options = {"data_page_version": version, "use_dictionary": has_dictionary}
    save_table("a.parquet", {"x": lists(array), "label": labels}, data_page_size=50_000, **options)
    records = featio.read("a.parquet")
    assert_array_equal(records.data, array, strict=True)
    assert list(records.labels) == labels


def test_late_lists_of_another_length_keep_their_lengths():
    values, lengths = matrix().ravel()[:-1], np.full(ROWS, WIDTH)
    lengths[8500] -= 1
    save_table("a.parquet", {"x": lists(values, lengths)})
    records = featio.read("a.parquet")
    assert [len(record) for record in records] == lengths.tolist()
    assert_array_equal(records.data, values)


def test_lists_whose_lengths_only_add_up_are_never_cut_evenly():
    lengths = np.full(ROWS, WIDTH)
    lengths[8500:8502] += [-1, 1]
    save_table("a.parquet", {"x": lists(matrix(), lengths)})
    with pytest.raises(featio.FormatError, match=r"record 8500.*131 and 130"):
        featio.read("a.parquet")


@pytest.mark.filterwarnings("ignore::featio.FeatioWarning")
def test_a_null_within_a_list_is_nan():
    array = matrix()
    array[8500, 7] = np.nan
    values = pa.array(array.ravel(), mask=np.isnan(array).ravel())
    save_table("a.parquet", {"x": pa.ListArray.from_arrays(np.arange(ROWS + 1) * WIDTH, values)})
    assert_array_equal(featio.read("a.parquet").data, array)


@pytest.mark.filterwarnings("ignore::featio.FeatioWarning")
@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i2"])
def test_many_columns(name, dtype):
    array = matrix(dtype, rows=2 * ROWS)
    if array.dtype.kind == "f":
        array[8500, 100] = np.nan
    columns = {f"c{at}": pa.array(own, from_pandas=True) for at, own in enumerate(array.T)}
    save_table(name, columns | {"id": [f"row {row}" for row in range(len(array))]})
    records = featio.read(name)
    assert_array_equal(records.data, array, strict=True)
    assert records.ids[-1] == f"row {len(array) - 1}"


@pytest.mark.parametrize("types", [("f4", "f4"), ("f8", "f8"), ("f4", "f8"), ("f8", "f4")])
def test_a_long_comparison_counts_as_numpy_does(types):
    rng = np.random.default_rng(3)
    expected = rng.standard_normal(3_000_000, np.float32)
    actual = expected * np.float32(1.000001)
    actual[rng.integers(1_000_000, len(actual), 40)] += np.float32(0.001)
    sides = actual.astype(types[0]), expected.astype(types[1])
    wide = [side.astype("f8") for side in sides]
    report = featio.compare(*sides, rtol=1e-5, atol=1e-8)
    assert report.mismatches == np.sum(~np.isclose(*wide, rtol=1e-5, atol=1e-8)) == 40
    assert report.max_abs_error == np.abs(wide[0] - wide[1]).max()
    sides[0][-5] = np.nan
    assert featio.compare(*sides, rtol=1e-5, atol=1e-8).mismatches == 41
