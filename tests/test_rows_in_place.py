"""Rows of tables and databases are read without the others."""

import io
from pathlib import Path

import featio
import kaldiio
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from makers import random, same
from test_databases import database, datum, numbered, saved
from test_tables import lists

ARRAY = random((6000, 768))


class Counting(io.FileIO):
    count = 0

    def readinto(self, buffer):
        self.count += (size := super().readinto(buffer))
        return size

    def read(self, size=-1):
        self.count += len(content := super().read(size))
        return content


def parquet(column, **options):
    return lambda name: pq.write_table(pa.table({"data": column()}), name, **options)


def fixed():
    return pa.FixedSizeListArray.from_arrays(ARRAY.ravel(), 768)


def varying():
    return lists(ARRAY)


def arrow(name):
    pa.feather.write_feather(pa.table({"data": varying()}), name, compression="uncompressed")


def caffe(name):
    database(numbered(datum(row.reshape(-1, 1, 1)) for row in ARRAY), name, subdir=False)


WRITERS = {
    "own.parquet": lambda name: featio.write(name, ARRAY),
    "fixed.parquet": parquet(fixed),
    "lists.parquet": parquet(varying),
    "second.parquet": parquet(varying, data_page_version="2.0", row_group_size=3500),
    "a.arrow": arrow,
    "a.ark": lambda name: kaldiio.save_ark(name, {"other": ARRAY[:900], "data": ARRAY}),
    "a.mdb": caffe,
}


@pytest.mark.parametrize("name", WRITERS)
def test_three_rows_cost_a_small_part_of_the_file(name):
    WRITERS[name](name)
    with Counting(name) as file, featio.open(file) as opened:
        same(opened["data"][5000:5003].reshape(3, -1), ARRAY[5000:5003])
        assert file.count < 3_000_000 < Path(name).stat().st_size / 5
        rows = [5999, 0, 3499, 3500, 341, 342, 0]
        same(opened["data"][rows].reshape(7, -1), ARRAY[rows])
        same(np.asarray(opened["data"]).reshape(ARRAY.shape), ARRAY)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_any_rows_of_small_pages_with_a_dictionary(version):
    array = random((3000, 7), "u1") % 5
    table = pa.table({"x": lists(array), "n": array[:, 0], "s": [{"v": row} for row in array]})
    pq.write_table(table, "a.parquet", data_page_size=100, data_page_version=version)
    opened = featio.open("a.parquet")
    for rows in slice(2999, 3000), slice(1000, 2500), slice(3, 4), [7, 2998, 1500]:
        same(opened["x"][rows], array[rows])
        same(opened["s/v"][rows], array[rows])
        same(opened["n"][rows], array[rows, 0])


BY_KEY = {
    "vectors.ark": lambda name: kaldiio.save_ark(name, {f"k{n}": v for n, v in enumerate(ARRAY)}),
    "packed.mdb": lambda name: database(
        numbered(saved(np.save, row) for row in ARRAY), name, subdir=False
    ),
}


@pytest.mark.parametrize("name", ["a.arrow", "a.ark", "a.mdb", *BY_KEY])
def test_a_dataset_reads_and_writes_little(name):
    def moved():
        lines = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
        return int(lines["rchar"]) + int(lines["wchar"])

    if not Path("/proc/self/io").exists():
        pytest.skip("needs the system's count of bytes")
    (WRITERS | BY_KEY)[name](name)
    before = moved()
    dataset = featio.Dataset(name)
    same(dataset[len(dataset) - 2].ravel(), ARRAY[-2])
    assert moved() - before < 1_500_000
