"""The sets of nearest-neighbour search, against files that NumPy puts together."""

import gzip
import json
import os
import struct
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same, save
from conftest import run

TYPES = {"fvecs": "f4", "ivecs": "i4", "bvecs": "u1"}
TYPES |= {"fbin": "f4", "ibin": "i4", "u8bin": "u1", "i8bin": "i1"}

pytestmark = pytest.mark.filterwarnings("error")


def vectors(name, shape=(3000, 50)):
    return (np.random.default_rng(0).random(shape) * 120).astype(TYPES[name])


def stored(name, values):
    if name.endswith("bin"):
        return struct.pack("<II", *values.shape) + values.tobytes()
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in values)


@pytest.mark.parametrize("name", TYPES)
def test_both_ways(name):
    values = vectors(name)
    same(featio.read(save(f"a.{name}", stored(name, values))).data, values)
    same(
        featio.read(save(f"A.{name.upper()}.gz", gzip.compress(stored(name, values)))).data, values
    )
    featio.write(f"b.{name}", values)
    assert Path(f"b.{name}").read_bytes() == stored(name, values)


@pytest.mark.parametrize("name", ["fvecs", "ivecs", "bvecs"])
def test_the_values_tell_the_type_where_no_extension_does(name):
    same(featio.read(save("base", stored(name, vectors(name)))).data, vectors(name))


@pytest.mark.parametrize("name", ["fbin", "u8bin"])
def test_a_bin_of_no_stated_type_names_the_formats_that_fit(name):
    assert f"--from {name}" in refusal(save("a.bin", stored(name, vectors(name))))
    same(featio.read("a.bin", format=name).data, vectors(name))


@pytest.mark.parametrize("name", ["fvecs", "fbin", "u8bin"])
def test_info_and_rows_leave_the_rest_of_a_vast_file_unread(name):
    """The file is a terabyte of hole, in which no length is right."""
    last = vectors(name, (4096, 1000))
    tail = stored(name, last)[8 if name.endswith("bin") else 0 :]
    stride = len(tail) // len(last)
    count = 2**40 // stride
    top = struct.pack("<II", count, 1000) if name.endswith("bin") else b""
    with open(f"a.{name}", "wb") as file:
        file.write(top + tail)
        file.seek(len(top) + count * stride - len(tail))
        file.write(tail)
    assert json.loads(run("info", f"a.{name}", "--json").out)["shape"] == [count, 1000]
    same(featio.read(f"a.{name}", rows=f"{count - 3}:{count}").data, last[-3:])
    os.remove(f"a.{name}")


@pytest.mark.parametrize("name", TYPES)
def test_a_dataset_reads_in_place(name):
    os.mkdir("cache")
    values = vectors(name, (3000, 500))
    dataset = featio.Dataset(save(f"a.{name}", stored(name, values)), cache_dir="cache")
    same(dataset[2999], values[2999])
    assert os.listdir("cache") == []


@pytest.mark.parametrize("name", ["a.fvecs", "a.fvecs.gz"])
@pytest.mark.parametrize("lengths", [[4, 6], [4]])
def test_every_length_is_checked(name, lengths):
    rows = [np.ones(length, "f4") for length in [5] * 20_000 + lengths + [5] * 9]
    content = stored("fvecs", rows)
    save(name, gzip.compress(content) if name.endswith("gz") else content)
    assert "record 20000 (byte 480000): its length is 4" in refusal(name)


def test_a_cut_file_says_where():
    assert "record 2999 (byte 611796): cut short" in refusal(
        save("a.fvecs", stored("fvecs", vectors("fvecs"))[:-1])
    )


def test_a_download_of_the_first_rows_gives_both_counts_and_a_way_to_read_it():
    error = refusal(save("a.fbin", stored("fbin", vectors("fbin"))[: 8 + 200 * 7]))
    assert "promises 3000 vectors" in error
    assert "holds 7\n" in error
    run("convert", "a.fbin", *error.split("use ")[1].split(), "-o", "a.npy")
    same(np.load("a.npy"), vectors("fbin")[:7])


def test_ground_truth_gives_its_ids_and_wide_ids_are_refused():
    ids = vectors("ibin")
    save("a.ibin", stored("ibin", ids) + vectors("fbin").tobytes())
    same(featio.read("a.ibin").data, ids)
    assert "64 bits" in refusal(save("b.ibin", stored("ibin", ids.astype("i8"))))
    assert "--from ibin" in refusal(save("gt100", Path("a.ibin").read_bytes()))


@pytest.mark.parametrize("name", TYPES)
def test_a_table_stays_one_under_these_extensions(name):
    same(featio.read(save(f"a.{name}", "1 2\n3 4\n")).data, np.float64([[1, 2], [3, 4]]))
