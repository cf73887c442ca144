"""Which files, arrays, records and columns form the input, and what is said about the rest."""

import json
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run
from makers import mpf, random, same, save

X = np.arange(12, dtype="f4").reshape(4, 3)


def write_container(kind, arrays):
    if kind == "npz":
        np.savez("a.npz", **arrays)
    else:
        with h5py.File("a.h5", "w") as file:
            file.update(arrays)
    return f"a.{kind}"


@pytest.mark.parametrize("kind", ["npz", "h5"])
def test_containers_list_their_arrays_and_take_keys_alike(kind):
    name = write_container(kind, {"X": X, "Xt": X.T, "y": np.array([[3.0], [1], [2.5], [3]])})
    assert [(a["name"], a["dtype"], a["shape"]) for a in featio.info(name).arrays] == [
        ("X", "f32", [4, 3]),
        ("Xt", "f32", [3, 4]),
        ("y", "f64", [4, 1]),
    ]
    with pytest.raises(featio.FormatError, match=r"X is f32 \(4, 3\), Xt is f32 \(3, 4\)"):
        featio.read(name)
    for records in (
        featio.read(name, key="X", label_key="y"),
        featio.read(name, key="Xt", label_key="y", transpose=True),
    ):
        same(records.data, X)
        assert records.labels == ["3", "1", "2.5", "3"]
    with pytest.raises(featio.FormatError, match="4 labels for 3 records\n.*transpose=True"):
        featio.read(name, key="Xt", label_key="y")


@pytest.mark.parametrize("kind", ["npz", "h5"])
def test_a_pattern_makes_each_array_a_source(kind):
    arrays = {"v1/feat": X[:3], "v1/label": 7, "v2/feat": X[3:], "v2/label": 8}
    records = featio.read(write_container(kind, arrays), key="*/feat", label_key="*/label")
    same(records.data, X)
    assert (records.sources, records.labels) == (["v1", "v2"], ["7", "7", "7", "8"])
    name = write_container(kind, {"v1": X, "v2": X[:, :2]})
    assert '"v2" holds' in run("check", name, "--key", "*", status=1).out
    assert '"v2" holds' in run("info", name, "--key", "*", status=1).err


def test_arrays_beside_data_are_labels_or_are_named():
    np.savez("a.npz", data=X, label=[1, 2, 3, 4])
    assert featio.read("a.npz").labels == ["1", "2", "3", "4"]
    np.savez("b.npz", data=X, y=[1, 2, 3, 4], mask=X > 0)
    with pytest.warns(featio.FeatioWarning, match='"y", "mask"; label_key="y" takes it'):
        same(featio.read("b.npz").data, X)


def test_hints_are_spelt_as_keywords_in_python():
    with pytest.raises(featio.FormatError, match="^--shape 1.txt.*\nhint: .*shape=-1") as caught:
        featio.read(save("--shape 1.txt", "1 2\n3\n"))
    assert "shape=-1" in caught.value.hint and "--" not in caught.value.hint


def test_the_keywords_that_choose_files_records_and_labels():
    for index in range(3):
        save(f"in/{index}.txt", f"{index}\n")
    save("list", "in/2.txt\nin/0.txt\n")
    assert featio.read("in", glob="1*").sources == ["1.txt"]
    assert featio.read(files_from="list").sources == ["2.txt", "0.txt"]
    for rows in slice(1, None), "1:3", range(1, 3), (1, None):
        assert featio.read("in", rows=rows).data.tolist() == [[1], [2]]
    assert featio.read("in", labels=save("labels", "0 a\n1 b\n2 a\n")).labels == list("aba")
    with pytest.warns(featio.FeatioWarning, match="skipped the file"):
        assert len(featio.read(["in", save("bad.txt", "1\n1x\n")], on_error="skip")) == 3


def test_glob_can_be_repeated():
    for index in range(3):
        save(f"in/{index}.txt", f"{index}\n")
    assert run("convert", "in", "--glob", "0*", "--glob", "2*", "-o", "-").out == "0.0\n2.0\n"


def test_info_says_what_every_file_is():
    save("in/a.mpf", mpf("ab", random((2, 5), "u1")))
    save("in/cut.mpf", mpf("ab", random((2, 5), "u1"))[:-1])
    save("in/dump.bin", b"\xff\xfe\xfd\0"[::-1] * 9)
    save("in/frame.jpg", b"\xff\xd8")
    save("in/iris.csv", "x,y,kind\n1,2,setosa\n3,4,virginica\n")
    np.savez("in/several.npz", x=X, y=np.arange(4))
    files = {
        own["name"]: own for own in json.loads(run("info", "in", "--files", "--json").out)["files"]
    }
    assert files["a.mpf"] == {
        "name": "a.mpf",
        "format": "mpf",
        "dtype": "u8",
        "shape": [2, 5],
        "records": 2,
    }
    assert (files["several.npz/x"]["shape"], files["several.npz/y"]["dtype"]) == ([4, 3], "i64")
    problems = {name: own["problem"] for name, own in files.items() if "problem" in own}
    expected = {
        "cut.mpf": "cut short",
        "dump.bin": "--from raw-f32",
        "frame.jpg": "picture",
        "several.npz": "--key",
    }
    assert problems.keys() == expected.keys()
    assert all(words in problems[name] for name, words in expected.items()), problems
    assert len(run("info", "in", "--files").out.splitlines()) == 8


def test_check_names_what_it_passed_over():
    np.save(save("in/a.npy", ""), X)
    save("in/iris.csv", "x,y,kind\n1,2,setosa\n3,4,virginica\n")
    said = run("check", "in").out
    assert "in/iris.csv" in said and "--label-column" in said and "all fine" not in said


def test_info_writes_lists_from_standard_input():
    run("info", "-", "--classes-out", "classes.txt", input=b"label,x\nb,1\na,2\n")
    assert Path("classes.txt").read_text() == "a\nb\n"
