"""Converting, checking and summing up containers array by array, judged by the real libraries."""

import bz2
import collections
import gzip
import io
import json
import lzma
import os
import pickle
from pathlib import Path

import featio
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse
import zstandard
from conftest import run
from makers import random, same, save

ARRAYS = {
    "weight": random((3, 4)),
    "data": random((2, 3, 4), "f8"),
    "mask": np.array([[True, False], [False, True]]),
    "steps": np.array(7),
    "empty": np.zeros((0, 3), "i2"),
}


def save_as(path, arrays):
    if path.endswith(".npz"):
        np.savez(path, **arrays)
    elif path.endswith(".safetensors"):
        safetensors.numpy.save_file(arrays, path)
    elif path.endswith(".h5"):
        with h5py.File(path, "w") as file:
            file.update(arrays)
    else:
        Path(path).write_bytes(pickle.dumps(arrays))
    return path


def loaded(path):
    if path.endswith(".npz"):
        return dict(np.load(path))
    if path.endswith(".safetensors"):
        return safetensors.numpy.load_file(path)
    with h5py.File(path) as file:
        return {name: np.asarray(array[()]) for name, array in file.items()}


@pytest.mark.parametrize("output", ["npz", "safetensors", "h5"])
@pytest.mark.parametrize("kind", ["npz", "safetensors", "h5", "pkl"])
def test_every_array_keeps_its_name_type_and_shape(kind, output):
    assert run("convert", save_as(f"in.{kind}", ARRAYS), "-o", f"out.{output}").err == ""
    copied = loaded(f"out.{output}")
    assert copied.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        same(copied[name], array)


def test_matlab_variables_go_both_ways():
    arrays = {"X": random((3, 4)), "z": np.array([[1 + 2j]]), "ok": np.array([[True, False]])}
    scipy.io.savemat("in.mat", arrays)
    assert featio.convert("in.mat", "out.npz").arrays == 3
    featio.convert("out.npz", "back.mat")
    for name, array in arrays.items():
        same(np.load("out.npz")[name], array)
        assert scipy.io.loadmat("back.mat")[name].tolist() == array.tolist()


def test_bf16_is_kept_where_the_output_has_it_and_else_widened():
    featio.write("half.safetensors", {"a": np.array([1.5, -2]), "b": np.ones(1)}, dtype="bf16")
    featio.convert("half.safetensors", "copy.safetensors")
    stored = dict(safetensors.deserialize(Path("copy.safetensors").read_bytes()))["a"]
    assert stored["dtype"] == "BF16" and stored["data"] == b"\xc0\x3f\x00\xc0"
    featio.convert("half.safetensors", "wide.npz")
    same(np.load("wide.npz")["a"], np.array([1.5, -2], "f4"))


def test_patterns_pick_arrays_and_rules_rename_them():
    save_as("in.h5", {"net/a/w": np.ones(2), "net/b/w": np.zeros(2), "optimiser/m": np.ones(1)})
    options = ["--arrays", "net", "--rename", "^net/=", "--rename", "/=."]
    run("convert", "in.h5", *options, "-o", "out.npz")
    assert list(np.load("out.npz")) == ["a.w", "b.w"]
    for options, status, words in [
        (["--rename", "/[ab]/=/"], 2, '"net/a/w", "net/b/w" the one name "net/w"'),
        (["--arrays", "head*"], 1, "matches none of"),
        (["--arrays", "net", "--key", "net/a/w"], 2, "--key does not go with"),
    ]:
        assert words in run("convert", "in.h5", *options, "-o", "no.npz", status=status).err
    assert "--key" in run("convert", "in.h5", "--arrays", "net", "-o", "no.npy", status=2).err
    assert not list(Path().glob("no.*"))


def test_the_files_of_a_folder_can_be_its_arrays():
    np.save(save("layers/a.npy", ""), np.arange(3))
    save("layers/deep/b.csv", "1,2\n3,4\n")
    run("convert", "layers", "--arrays", "*", "-o", "out.npz")
    found = {name: array.tolist() for name, array in np.load("out.npz").items()}
    assert found == {"a": [0, 1, 2], "deep/b": [[1, 2], [3, 4]]}


def test_settings_are_named_and_other_refusals_need_leave():
    checkpoint = {"w": np.ones(2), "v": np.ones(1), "arch": "small", "make": collections.deque}
    said = run("convert", save_as("a.pkl", checkpoint), "-o", "a.safetensors").err
    assert "make" in said and set(loaded("a.safetensors")) == {"v", "w"}
    np.savez("b.npz", w=np.ones(2), z=np.array([1j, 2j]))
    assert "--on-error skip" in run("convert", "b.npz", "-o", "b.safetensors", status=1).err
    assert '"z"' in run("convert", "b.npz", "-o", "b.safetensors", "--on-error", "skip").err
    assert list(loaded("b.safetensors")) == ["w"]


def damaged():
    np.savez("bad.npz", first=np.ones(3), second=np.full(9999, 1 / 3), third=np.ones(1))
    content = bytearray(Path("bad.npz").read_bytes())
    content[len(content) // 2] ^= 1
    return save("bad.npz", bytes(content))


def test_a_damaged_array_is_named_with_its_file():
    said = run("convert", damaged(), "-o", "out.h5", status=1).err
    assert said.startswith("error: bad.npz") and '"second"' in said and os.listdir() == ["bad.npz"]
    run("convert", "bad.npz", "-o", "out.npz", "--on-error", "skip")
    assert list(np.load("out.npz")) == ["first", "third"]
    (finding,) = featio.check("bad.npz").findings
    assert finding.kind == "damaged" and '"second"' in finding.message
    assert '"second"' in run("info", "bad.npz", "--stats", status=1).err


def test_featios_own_layout_stays_records():
    save("t.csv", "label,x\ncat,1\ndog,2\n")
    featio.convert("t.csv", "t.npz")
    assert featio.convert("t.npz", "t.safetensors").records == 2
    assert featio.read("t.safetensors").labels == ["cat", "dog"]


def test_check_decodes_every_array_of_every_container():
    save_as("a.npz", ARRAYS)
    assert run("check", "a.npz").out == "checked 1 file with 5 arrays: all fine\n"
    save_as("b.h5", ARRAYS | {"loss": np.array([1, np.nan, np.inf])})
    (finding,) = featio.check(".").findings
    assert finding.kind == "not_finite" and finding.message.startswith(
        '"loss": NaN or infinity in 2'
    )
    assert featio.check("b.h5", arrays=["weight"])


def test_check_names_an_array_that_it_cannot_read_and_passes_the_file():
    np.savez("a.npz", x=np.ones(2), when=np.array(["2020-01-01"], "M8[D]"))
    report = featio.check("a.npz")
    assert report and [own.kind for own in report.findings] == ["unchecked_array"]
    assert '"when"' in report.findings[0].message


def test_expect_matches_keys_and_ids():
    save("wanted.txt", "first\nvideos/second.mp4\nthird\n")
    save_as("flat.h5", {"first": np.ones((2, 3)), "second": np.ones((1, 3))})
    save_as("deep.h5", {"first/rgb": np.ones((2, 3)), "second/rgb": np.ones((1, 3))})
    save("t.csv", "id,x\nfirst,1\nsecond,2\n")
    for path, options in ("flat.h5", {"key": "*"}), ("deep.h5", {}), ("t.csv", {}):
        findings = featio.check(path, "wanted.txt", **options).findings
        assert [(own.kind, own.file) for own in findings] == [("missing", "third")]


def test_stats_are_given_for_each_array():
    arrays = {"a": np.array([[0.0, 3], [np.nan, -6]]), "z": np.array([[3 + 4j, -2]])}
    scipy.io.savemat("a.mat", arrays | {"s": scipy.sparse.csc_array([[0, 8.0], [0, 0]])})
    listed = json.loads(run("info", "a.mat", "--stats", "--json").out)["arrays"]
    keys = "min", "max", "mean", "zeros", "nan"
    found = {own["name"]: [own["stats"][key] for key in keys] for own in listed}
    assert found == {"a": [-6, 3, -1, 1, 1], "z": [2, 5, 3.5, 0, 0], "s": [0, 8, 2, 3, 0]}
    assert "-6.0 to 3.0, mean -1.0, 1 zero, 1 NaN" in run("info", "a.mat", "--stats").out


def test_a_table_takes_its_other_columns_along_or_names_them():
    pq.write_table(pa.table({"x": [[1.0], [2.0]], "city": ["Oslo", "Rome"]}), "t.parquet")
    assert run("convert", "t.parquet", "-o", "t.npz").err == ""
    assert np.load("t.npz")["city"].tolist() == ["Oslo", "Rome"]
    assert '"city"' in run("convert", "t.parquet", "-o", "t.npy").err
    assert '"city"' in run("convert", "t.npz", "-o", "u.npy").err


UNPACK = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstandard}


@pytest.mark.parametrize("suffix", UNPACK)
def test_an_output_is_compressed_by_its_name(suffix):
    np.save("a.npy", random((3000, 100)))
    save_as("all.npz", ARRAYS)
    for given, name in ("a.npy", "t.csv"), ("a.npy", "t.npy"), ("all.npz", "t.safetensors"):
        featio.convert(given, name)
        featio.convert(given, f"{name}.{suffix}")
        packed = Path(f"{name}.{suffix}").read_bytes()
        assert UNPACK[suffix].decompress(packed) == Path(name).read_bytes()
        assert featio.compare(f"{name}.{suffix}", given)


def test_no_plain_bytes_go_under_a_compressed_name():
    save("t.csv", "label,x\ncat,1\n")
    assert ".zst" in run("convert", "t.csv", "-o", "u.csv.lz4", "--to", "csv", status=2).err
    run("convert", "t.csv", "-o", "u.gz", "--to", "npy", "--labels-out", "labels.txt.gz")
    assert gzip.decompress(Path("labels.txt.gz").read_bytes()) == b"cat\n"
    assert np.load(io.BytesIO(gzip.decompress(Path("u.gz").read_bytes()))).tolist() == [[1]]
    assert sorted(os.listdir()) == ["labels.txt.gz", "t.csv", "u.gz"]
