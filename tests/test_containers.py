"""npz, safetensors, HDF5, Parquet and Arrow, against their own libraries."""

import json
import os
import zipfile
from pathlib import Path

import featio
import h5py
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import safetensors.numpy
from makers import clips, dgrl, gnt, mpf, random, same, save

NAMED = ["npz", "safetensors", "h5"]
TABLES = ["parquet", "arrow"]
DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def arrays(path):
    """An output's named arrays, by its real reader."""
    if path.endswith("npz"):
        assert zipfile.ZipFile(path).testzip() is None
        return dict(np.load(path))
    if path.endswith("h5"):
        with h5py.File(path) as file:
            return {n: d.asstr()[:] if d.dtype == object else d[:] for n, d in file.items()}
    with safetensors.safe_open(path, "numpy") as file:
        strings = {
            name: np.array(json.loads(text)) for name, text in (file.metadata() or {}).items()
        }
    return safetensors.numpy.load_file(path) | strings


def table(path):
    return (pa.parquet if path.endswith("parquet") else pa.feather).read_table(path)


@pytest.fixture
def vectors():
    vectors = random((2, 3000, 501), "u1")
    save("in/1.mpf", mpf("遏扼!" * 1000, vectors[0]))
    save("in/2.mpf", mpf("啊" * 3000, vectors[1]))
    return vectors.reshape(6000, 501)


LABELS = list("遏扼!" * 1000 + "啊" * 3000)


@pytest.mark.parametrize("extension", NAMED)
def test_named_arrays(vectors, extension):
    featio.convert("in", f"a.{extension}", dtype="i16")
    out = arrays(f"a.{extension}")
    same(out["data"], vectors.astype("i2"))
    assert (out["classes"].tolist(), out["classes"][out["label_ids"]].tolist()) == (
        list("!啊扼遏"),
        LABELS,
    )
    assert out["sources"].tolist() == ["1.mpf", "2.mpf"]
    same(out["source_ids"], np.repeat(np.int32([0, 1]), 3000))


@pytest.mark.parametrize("extension", TABLES)
@pytest.mark.parametrize("compress", [False, True])
def test_tables(vectors, extension, compress):
    path = f"a.{extension}"
    featio.convert("in", path, classes=list("扼遏啊!x"), compress=compress)
    out = table(path)
    assert out.column_names == ["data", "label", "label_id", "source"]
    same(out["data"].combine_chunks().flatten().to_numpy(), vectors.ravel())
    frame = (polars.read_parquet if extension == "parquet" else polars.read_ipc)(path)
    same(frame["data"].to_numpy(), vectors)
    assert frame["label"].to_list() == LABELS
    assert frame["label_id"].to_list() == ["扼遏啊!".index(label) for label in LABELS]
    assert frame["source"][2999:3001].to_list() == ["1.mpf", "2.mpf"]


@pytest.mark.parametrize("extension", NAMED + TABLES)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(7,), (7, 2, 3), (0, 3)])
def test_every_type_and_rank(extension, dtype, shape):
    array, path = random(shape, dtype), f"a.{extension}"
    featio.write(path, array)
    same(featio.read(path).data, array)
    if extension in NAMED:
        same(arrays(path)["data"], array)
    else:
        assert np.array(table(path)["data"].to_pylist(), dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("extension", NAMED + TABLES)
@pytest.mark.parametrize("source", ["a.gnt", "a.dgrl", "clips"])
def test_everything_comes_back(extension, source):
    bitmaps = [random((n % 50, 40), "u1", n) for n in range(1500)]
    save("a.gnt", gnt("遏扼!" * 500, bitmaps))
    save("a.dgrl", dgrl([("扼a", -2, 5, bitmaps[3]), ("", 9, 9, bitmaps[4])]))
    clips("clips/v/", random((3, 4)))
    original = featio.read(source)
    featio.convert(source, f"a.{extension}")
    back = featio.read(f"a.{extension}")
    for name in [
        "data",
        "shapes",
        "labels",
        "label_ids",
        "classes",
        "sources",
        "source_ids",
        "frames",
        "boxes",
    ]:
        same(getattr(back, name), getattr(original, name))


@pytest.mark.parametrize("extension", [*NAMED, *TABLES, "csv", "libsvm", "mpf"])
def test_bytes_do_not_depend_on_the_thread_count(vectors, extension):
    # Printing is slow, and 600 records of each file are still many pieces of text.
    rows = slice(2400, 3600) if extension in ["csv", "libsvm"] else None
    for threads in 1, 2, 7:
        names = {"classes_out": f"classes{threads}.txt"} if extension == "libsvm" else {}
        featio.convert(
            "in", f"{threads}.{extension}", threads=threads, dtype="f32", rows=rows, **names
        )
    assert len({Path(f"{threads}.{extension}").read_bytes() for threads in (1, 2, 7)}) == 1


@pytest.mark.parametrize("extension", ["npz", "h5", *TABLES])
def test_compress_shrinks_and_keeps_the_values(extension):
    array = np.tile(random(1000), (2000, 1))
    featio.write(f"a.{extension}", array, compress=True)
    assert os.path.getsize(f"a.{extension}") < array.nbytes / 10
    same(featio.read(f"a.{extension}").data, array)
    if extension in NAMED:
        same(arrays(f"a.{extension}")["data"], array)


def test_arrays_that_other_libraries_write():
    array = random((3000, 4, 50))
    matrix = array.reshape(3000, 200)
    safetensors.numpy.save_file({"weight": array, "bias": np.arange(3)}, "a.safetensors")
    same(featio.read("a.safetensors", key="weight").data, array)
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["plain"] = array
        file.create_dataset(
            "group/packed", data=array.astype(">f4"), compression="gzip", shuffle=True
        )
        file["scalar"] = 2.5
    same(featio.read("a.h5", key="plain").data, array)
    same(featio.read("a.h5", key="/group/packed").data, array)
    assert featio.read("a.h5", key="scalar").data.tolist() == [2.5]
    pa.parquet.write_table(
        pa.table({"id": range(3000), "x": list(matrix)}), "a.parquet", row_group_size=700
    )
    same(featio.read("a.parquet").data, matrix)
    pa.feather.write_feather(
        pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(array)}),
        "a.feather",
        chunksize=700,
    )
    same(featio.read("a.feather").data, array)
    frame = polars.DataFrame({"data": array, "label": ["a", "b"] * 1500})
    frame.write_ipc("b.arrow")
    frame.with_columns(polars.col("label").cast(polars.Categorical)).write_parquet("b.parquet")
    for path in "b.arrow", "b.parquet":
        same(featio.read(path).data, array)
        assert featio.read(path).labels == ["a", "b"] * 1500


def test_plain_columns_form_a_matrix():
    pandas.DataFrame({"x": [1, 2], "y": [0.5, np.nan], "kind": ["a", "b"]}).to_parquet("a.parquet")
    with pytest.warns(featio.FeatioWarning) as said:
        featio.read("a.parquet")
    assert any('left out the column "kind"' in str(own.message) for own in said)
    with pytest.warns(featio.FeatioWarning, match="1 missing value"):
        records = featio.read("a.parquet", label_column="kind")
    same(records.data, np.array([[1, 0.5], [2, np.nan]]))
    pa.parquet.write_table(pa.table({"data": [[1, 2], [3]]}), "b.parquet")
    ragged = featio.read("b.parquet")
    assert (ragged.data.tolist(), ragged.shapes.tolist()) == ([1, 2, 3], [[2], [1]])
