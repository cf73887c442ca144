"""Which files, arrays, records and columns form the input, and what is said about the rest."""

import io
import json
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run
from makers import blob, mpf, random, same, save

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
    with pytest.raises(featio.FormatError, match="4 labels for 3 records\n.*--transpose"):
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


def test_labels_beside_data_are_not_dropped_in_silence():
    np.savez("a.npz", data=X, label=[1, 2, 3, 4])
    with pytest.warns(featio.FeatioWarning, match='--label-key label.*label_key="label"'):
        same(featio.read("a.npz").data, X)


@pytest.mark.parametrize("name", ["a.npy", "a.csv", "a.parquet"])
def test_any_array_can_be_transposed(name):
    featio.write(name, X)
    same(featio.read(name, dtype="f32", transpose=True).data, X.T)


def test_an_option_that_cannot_apply_is_named():
    np.save("a.npy", X)
    with pytest.warns(featio.FeatioWarning, match="--columns does not apply to npy"):
        featio.read("a.npy", columns=[0])
    assert "--key does not apply to csv" in run("show", save("a.csv", "1,2\n"), "--key", "x").err


def test_hints_are_spelt_as_keywords_in_python():
    with pytest.raises(featio.FormatError, match="in Python: shape=-1, skip_rows=") as caught:
        featio.read(save("--shape 1.txt", "1 2\n3\n"))
    assert "shape=-1" in caught.value.hint and "--" not in caught.value.hint


@pytest.mark.parametrize("extension", ["csv", "npz"])
def test_columns_are_aligned_by_name(extension):
    tables = ["height,weight\n1,2\n", "Weight,height\n4,3\n", "size,mass\n5,6\n"]
    for index, table in enumerate(tables):
        save(f"in/{index}.{extension}", "")
        featio.convert(save("table.csv", table), f"in/{index}.{extension}", force=True)
    with pytest.warns(featio.FeatioWarning, match="size, mass.*height, weight"):
        assert featio.read("in").data.tolist() == [[1, 2], [3, 4], [5, 6]]
    both = [f"in/0.{extension}", f"in/1.{extension}"]
    assert [item.tolist() for item in featio.Dataset(both)] == [[1, 2], [3, 4]]
    shards = [featio.read(both, shard=(index, 9)).data for index in range(9)]
    assert np.concatenate(shards).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("extension", ["npy", "txt"])
def test_rows_count_through_all_files_and_after_shape(extension):
    array = np.arange(600_000.0).reshape(-1, 6)
    for index, part in enumerate(np.split(array, [10, 70_000])):
        featio.write(save(f"in/{index}.{extension}", ""), part, force=True)
    for rows in slice(0, 3), slice(5, 20), slice(69_990, 70_010), slice(99_999, None):
        same(featio.read("in", rows=rows).data, array[rows])
        same(featio.read("in", rows=rows, shape=(-1, 5)).data, array.reshape(-1, 5)[rows])
        assert featio.info("in", rows=rows).shape == list(array[rows].shape)
        same(featio.Dataset("in", rows=rows)[:], array[rows])
    with pytest.warns(featio.FeatioWarning, match="past the end.*100000 records"):
        same(featio.read("in", rows="99998:100005").data, array[99_998:])


def test_rows_do_not_decode_what_lies_before_them():
    array = np.full((100_000, 4), 0.5)
    array[-20_000:] = 3  # Casting any of the halves before these would be an error.
    np.save("a.npy", array)
    assert featio.read("a.npy", rows=slice(99_998, None), dtype="u8").data.tolist() == [[3] * 4] * 2


@pytest.mark.parametrize(
    "listing",
    [
        "Abuse/a.mp4,1\nb,0\ngone,1\n",
        '\ufeffname;label\r\nin\\Abuse\\a.avi;1\r\n\r\n"b";0\r\ngone;1\r\n',
        "# videos\na 1\nNormal/b.npy   0\ngone 1",
    ],
)
def test_labels_come_from_a_list(listing):
    for name, array in {"Abuse/a": X[:1], "Normal/b": X[1:], "Normal/ab": np.ones(5)}.items():
        np.save(save(f"in/{name}.npy", ""), array)
    with pytest.warns(featio.FeatioWarning, match="1 name with no source: gone"):
        records = featio.read("in", labels=save("in/list.csv", listing))
    same(records.data, X)
    assert (records.labels, records.sources) == (list("1000"), ["Abuse/a.npy", "Normal/b.npy"])
    assert "left out 1 source" in run("info", "in", "--labels", "in/list.csv").err


def test_a_list_names_clips_by_their_video_and_must_name_something():
    for name in "v1/000001", "v1/000017", "v2/000001":
        save(f"in/{name}.fc6", blob(random((1, 4, 1, 1, 1))))
    assert featio.read("in", labels=save("list", "v1 a\nv2.avi b\n")).labels == list("aab")
    with pytest.raises(featio.FormatError, match="names none"):
        featio.read("in", labels=save("list", "v3 a\n"))
    with pytest.raises(featio.FormatError, match="line 2.*two labels"):
        featio.read("in", labels=save("list", "v1 a\nv1 b\n"))


def test_labelled_files_that_give_whole_records_can_be_reshaped():
    save("in/a_C.txt", "1 2\n3 4\n")
    save("in/b_C.txt", "5 6\n7 8\n")
    records = featio.read("in", label_regex="(.)_C", shape=(-1, 2, 2))
    assert (records.data.tolist(), records.labels) == (
        [[[1, 2], [3, 4]], [[5, 6], [7, 8]]],
        ["a", "b"],
    )
    with pytest.raises(featio.FormatError, match="a_C.txt.*whole records"):
        featio.read("in", label_regex="(.)_C", shape=(-1, 8))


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
    assert files["a.mpf"] == {"name": "a.mpf", "format": "mpf", "dtype": "u8", "shape": [2, 5]}
    assert (files["several.npz/x"]["shape"], files["several.npz/y"]["dtype"]) == ([4, 3], "i64")
    problems = {name: own["problem"] for name, own in files.items() if "problem" in own}
    expected = {
        "cut.mpf": "cut short",
        "dump.bin": "--from raw-f32",
        "frame.jpg": "picture",
        "iris.csv": "--label-column",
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


def test_a_sound_file_is_not_damaged_because_of_its_neighbour():
    save("in/1.bin", mpf("ab", random((2, 3), "f4")))
    content = io.BytesIO()
    np.save(content, X)
    save("in/2.bin", content.getvalue())
    assert [kind["format"] for kind in featio.info("in").kinds] == ["mpf", "npy"]
    with pytest.raises(featio.FormatError, match="2.bin: it is npy, but in/1.bin is mpf"):
        featio.read("in")


def test_info_writes_lists_from_standard_input():
    run("info", "-", "--classes-out", "classes.txt", input=b"label,x\nb,1\na,2\n")
    assert Path("classes.txt").read_text() == "a\nb\n"
