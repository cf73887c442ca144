"""Finding out from Python what a folder or a container holds."""

import json
import os
import pickle

import featio
import h5py
import numpy as np
import pytest
import safetensors.numpy
from conftest import ROOT, run
from makers import random, same, save

ARRAYS = {"x": random((4, 3)), "deep/y": np.arange(5), "a*": random((2, 2, 2), "u1")}


def test_info_lists_files_as_the_command_does():
    np.savez(save("in/a.npz", ""), **ARRAYS)
    save("in/iris.csv", "1,setosa\n2,virginica\n")
    report = featio.info("in", files=True)
    assert report == json.loads(run("info", "in", "--files", "--json").out)
    assert [file.shape for file in report.files if file.name == "a.npz/x"] == [[4, 3]]
    assert "--label-column" in report.files[-1].problem
    with pytest.raises(ValueError, match="exclude"):
        featio.info("in", stats=True, files=True)


@pytest.mark.parametrize("kind", ["npz", "h5", "safetensors"])
def test_arrays_is_a_read_only_mapping(kind, monkeypatch):
    stored = ARRAYS | {"large": random((2100, 2048)), "empty": np.ones((0, 3))}
    if kind == "h5":
        with h5py.File("a.h5", "w") as file:
            file.update(stored)
    elif kind == "npz":
        np.savez("a.npz", **stored)
    else:
        safetensors.numpy.save_file(stored, "a.safetensors")
    arrays = featio.arrays(f"a.{kind}")
    assert list(arrays) == [array.name for array in featio.info(f"a.{kind}").arrays]
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    for mapping in arrays, pickle.loads(pickle.dumps(arrays)):
        assert mapping.keys() == stored.keys()
        for name, array in mapping.items():
            same(array, stored[name])
    assert "deep/y" in arrays and "*" not in arrays and arrays.get("z") is None
    with pytest.raises(TypeError):
        arrays["x"] = 1


def test_an_array_is_read_only_when_it_is_asked_for():
    np.savez("a.npz", good=np.ones(2), words=["a", "bc"], odd=np.ones(2, "M8[D]"), one=7)
    arrays = featio.arrays("a.npz")
    assert "odd" in arrays and "good, words, odd, one" in repr(arrays)
    assert [arrays[name].tolist() for name in ("words", "one")] == [["a", "bc"], 7]
    with pytest.raises(featio.FormatError, match="a.npz.*odd"):
        arrays["odd"]
    np.save("a.npy", np.ones(2))
    assert list(featio.arrays("a.npy")) == ["data"]


def test_info_counts_records_of_varying_shape_and_knows_a_list_of_names():
    lines = run("info", ROOT / "examples" / "data", "--files").out.splitlines()
    said = dict(line.split(None, 1) for line in lines)
    assert said["glyphs.gnt"].endswith(" records of varying shape")
    assert said["classes.txt"].startswith("a list of names,")
    assert said["i3d_train.csv"].startswith("a list of names and labels")


def test_show_gives_ids_fields_and_sparse_values():
    featio.write("a.npz", np.array([[0, 2.5, 0]]), ids=["r1"], fields={"score": [7]})
    assert run("show", "a.npz", "--sparse").out.strip() == "0  r1  score=7  (3,)  1:2.5"


def test_reports_print_as_the_command_does():
    np.savez("a.npz", **ARRAYS)
    assert f"{featio.info('a.npz', stats=True)}\n" == run("info", "a.npz", "--stats").out
    assert f"{featio.check('a.npz')}\n" == run("check", "a.npz").out
    assert str(featio.convert("a.npz", "b.h5")) == "wrote b.h5: 3 arrays"
