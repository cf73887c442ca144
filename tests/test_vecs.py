"""The sets of nearest-neighbour search: what `info` and `Dataset` leave unread."""

import json
import os
import struct

import featio
import numpy as np
import pytest
from checks import same, save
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
