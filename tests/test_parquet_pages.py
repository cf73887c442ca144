"""The pages that featio writes itself, judged by three other readers."""

import duckdb
import featio
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from makers import gnt, random, same, save

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def values(column):
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return (column.flatten() if pa.types.is_nested(column.type) else column).to_numpy()


def assert_all_read(path, expected):
    tables = [
        pq.read_table(path, page_checksum_verification=True),
        polars.read_parquet(path).to_arrow(),
        pa.table(duckdb.sql(f"from '{path}'")),
    ]
    same(values(tables[0]["data"]), expected.ravel())
    for table in tables[1:]:
        # These two may widen f16.
        same(values(table["data"]).astype(expected.dtype), expected.ravel())
    same(featio.read(path).data, expected)
    return tables


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(5, 3), (4001, 67), (270_001,)])
def test_every_type(dtype, shape):
    array = random(shape, dtype)
    featio.write("a.parquet", array, compress=len(shape) == 2 and dtype[0] == "i")
    assert_all_read("a.parquet", array)


@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 31, 32, 33, 65, 66, 8193, 270_001])
def test_every_width(width):
    array = random((300_000 // width + 2, width), "u1")
    featio.write("a.parquet", array)
    for table in assert_all_read("a.parquet", array):
        assert len(table) == len(array)
        assert table["data"][-1].as_py() == array[-1].tolist()


def test_row_groups_keep_their_labels():
    array = random((9000, 1000))
    labels = [f"class {n % 13}" for n in range(9000)]
    featio.write("a.parquet", array, labels=labels)
    assert pq.ParquetFile("a.parquet").num_row_groups == 2
    for table in assert_all_read("a.parquet", array):
        assert table["label"].to_pylist() == labels
    assert featio.read("a.parquet").labels == labels
    counted = duckdb.sql("select count(*) from 'a.parquet' where label = 'class 3'")
    assert counted.fetchall() == [(693,)]


@pytest.mark.parametrize("compress", [False, True])
def test_records_of_varying_shape(compress):
    bitmaps = [random((n % 50 // 2, 40), "u1", n) for n in range(1500)]
    featio.convert(save("a.gnt", gnt("遏扼!" * 500, bitmaps)), "a.parquet", compress=compress)
    expected = np.concatenate([bitmap.ravel() for bitmap in bitmaps])
    for table in assert_all_read("a.parquet", expected):
        assert [len(row) for row in table["data"]] == [bitmap.size for bitmap in bitmaps]


def test_the_schema():
    featio.write("a.parquet", random((3, 2, 2), "u1"), labels=list("abc"))
    schema = pq.read_schema("a.parquet")
    assert schema == pa.schema({"data": pa.list_(pa.uint8(), 4), "label": pa.string()})
    assert schema.metadata == {b"featio.shape": b"[2,2]"}
    assert pq.ParquetFile("a.parquet").schema.column(0).path == "data.list.item"
