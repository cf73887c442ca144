"""`featio.open`: indexing as NumPy does it, and reading no more than is asked for."""

import gzip
import io
import pickle
from pathlib import Path

import dask.array
import featio
import fsspec
import h5py
import kaldiio
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

CUBE = np.arange(120, dtype="f4").reshape(6, 4, 5)
MASK = np.array([True, False, False, True, True, False])
KEYS = [
    *(2, -1, np.int64(3), np.array(1), slice(1, 4), slice(4, 1), slice(None, None, -2)),
    *([5, 0, 5], [], [[1, 2], [3, -1]], MASK, CUBE[:, :, 0] > 50, (), ..., None),
    *((1, 2), (1, 2, 3), (slice(1, 3), slice(None, 2)), (..., 1), (..., 1, 2, 3), (2, ..., None)),
    *(([1, 2], [0, 3]), ([1, 2], slice(None), [0, 3]), (1, slice(None), [0, 3]), (MASK, 1)),
    *((slice(None), [1, 2], [0, 3]), (..., [0, 3])),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("order", "CF")
def test_indexing_gives_what_numpy_gives(key, order, monkeypatch):
    monkeypatch.setattr("featio._array._BATCH", 200)
    np.save("a.npy", np.asarray(CUBE, order=order))
    np.testing.assert_array_equal(featio.open("a.npy")["data"][key], CUBE[key], strict=True)


@pytest.mark.parametrize("key", [6, -7, [0, 6], [0.5], MASK[:5], (0, 0, 0, 0)], ids=str)
def test_what_numpy_refuses_is_refused(key):
    np.save("a.npy", CUBE)
    with pytest.raises(IndexError):
        featio.open("a.npy")["data"][key]


def test_a_container_is_a_mapping_of_arrays():
    arrays = {"x": CUBE, "step": np.int16(7), "names": ["a", "b"], "mask": MASK, "z": [1j, 2]}
    np.savez_compressed("a.npz", **arrays)
    with featio.open("a.npz") as opened:
        assert list(opened) == list(arrays) and "x" in opened and "y" not in opened
        x = opened["x"]
        for name, array in arrays.items():
            np.testing.assert_array_equal(np.asarray(opened[name]), array, strict=True)
        with pytest.raises(KeyError):
            opened["y"]
    assert (x.shape, x.dtype, x.ndim, len(x), x.is_sparse) == ((6, 4, 5), "f4", 3, 6, False)
    np.testing.assert_array_equal(x[[4, 1]], CUBE[[4, 1]])
    with pytest.raises(ValueError, match="closed"):
        opened["x"]


def test_an_array_can_be_pickled_and_given_to_dask(monkeypatch, tmp_path):
    np.savez("a.npz", x=CUBE)
    pickled = pickle.dumps(featio.open("a.npz")["x"])
    monkeypatch.chdir(tmp_path.parent)
    lazy = dask.array.from_array(pickle.loads(pickled), chunks=(2, 3, 5))
    np.testing.assert_array_equal(lazy.sum(axis=0).compute(), CUBE.sum(axis=0))


def test_a_sparse_matrix_stays_sparse():
    matrix = scipy.sparse.csr_array(([1.5, 2.5], ([0, 2], [10**9, 3])), shape=(3, 10**11))
    scipy.sparse.save_npz("a.npz", matrix)
    (array,) = featio.open("a.npz").values()
    assert array.is_sparse and array.shape == matrix.shape
    for found in (array.sparse(), featio.read("a.npz", sparse=True).data):
        assert isinstance(found, scipy.sparse.csr_array) and found.shape == matrix.shape
        assert (found.indices.tolist(), found.data.tolist()) == ([10**9, 3], [1.5, 2.5])
    with pytest.raises(featio.FormatError, match="sparse=True"):
        featio.read("a.npz")


class Counting(io.FileIO):
    count = 0

    def read(self, size=-1):
        got = super().read(size)
        self.count += len(got)
        return got


def table(x):
    return pa.table({"x": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})


def to_hdf5(name, x, **options):
    with h5py.File(name, "w") as file:
        file.create_dataset("x", data=x, **options)


WRITERS = {
    "a.npy": np.save,
    "a.npz": lambda name, x: np.savez(name, x=x),
    "a.safetensors": lambda name, x: safetensors.numpy.save_file({"x": x}, name),
    "a.pkl": lambda name, x: Path(name).write_bytes(pickle.dumps({"x": x}, 4)),
    "a.mat": lambda name, x: scipy.io.savemat(name, {"x": x}),
    "a.parquet": lambda name, x: pq.write_table(table(x), name, row_group_size=250),
    "a.arrow": lambda name, x: pyarrow.feather.write_feather(table(x), name, "uncompressed"),
    "a.ark": lambda name, x: kaldiio.save_ark(name, {"x": x}),
    "a.fvecs": lambda name, x: np.insert(x.view("i4"), 0, x.shape[1], axis=1).tofile(name),
    "a.h5": to_hdf5,
    "chunked.h5": lambda name, x: to_hdf5(name, x, chunks=(50, 200), compression="gzip"),
}


@pytest.fixture(scope="module")
def large():
    return np.random.default_rng(0).random((25_000, 200), "f4")


def bytes_moved():
    fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(fields["rchar"]), int(fields["wchar"])])


@pytest.mark.skipif(
    not Path("/proc/self/io").exists(), reason="only Linux counts a process's bytes"
)
@pytest.mark.parametrize("name", WRITERS)
def test_three_rows_are_read_without_the_rest(name, large):
    WRITERS[name](name, large)
    featio.open({"x": CUBE})["x"][0]
    before = bytes_moved()
    (array,) = featio.open(name).values()
    rows = array[[20_000, 7, 11_111]]
    read, written = bytes_moved() - before
    np.testing.assert_array_equal(rows, large[[20_000, 7, 11_111]])
    assert read < 2e6 and written == 0


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(".h5")])
def test_an_open_file_costs_only_the_ranges_asked_for(name, large):
    WRITERS[name](name, large)
    with Counting(name) as file:
        (array,) = featio.open(file).values()
        np.testing.assert_array_equal(array[20_000:20_003], large[20_000:20_003])
    assert file.count < 2e6


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_a_url_is_opened_through_fsspec(name):
    WRITERS[name](name, CUBE)
    url = f"memory://test_open/{name}"
    with fsspec.open(url, "wb") as file:
        file.write(Path(name).read_bytes())
    np.testing.assert_array_equal(featio.open(url)["x"][2:4], CUBE[2:4])
    np.testing.assert_array_equal(featio.read(url).data, CUBE)
    with fsspec.open(url) as file:
        np.testing.assert_array_equal(featio.arrays(file)["x"], CUBE)


def test_a_file_is_read_from_where_it_stands():
    text = b"junk\n1 2\n"
    for file in (io.BytesIO(text), gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(text)))):
        file.readline()
        assert featio.read(file, header=False).data.tolist() == [[1, 2]]


def test_an_exception_in_a_file_object_comes_through():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if size:
                raise ConnectionError("gone")
            return b""

    with pytest.raises(ConnectionError, match="gone"):
        featio.open(Failing(b"1 2\n"))
