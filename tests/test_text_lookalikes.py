"""Reported files in which data looks like something else, and what NumPy prints."""

import json
import shlex

import featio
import numpy as np
import pandas
import pytest
from conftest import run
from makers import same, save
from test_samples import entries


def read(text, name="a.txt", **options):
    return featio.read(save(name, text), **options)


def expect(records, values):
    same(records.data, np.array(values, records.data.dtype))


@pytest.mark.parametrize("case", entries("lookalikes.json", "name"))
def test_reported_problem(case):
    save(case["file"], case["text"])
    command = ["convert", case["file"], *shlex.split(case.get("options", "")), "-o", "out.npz"]
    said = run(*command, status=int("error" in case)).err
    assert all(word in said for word in case.get("error", case.get("says", []))), said
    if "error" not in case:
        assert ("warning" in said) == case.get("warns", "says" in case), said
    if "values" in case:
        out = featio.read("out.npz")
        expect(out, np.array(case["values"], object))
        assert "labels" not in case or out.labels == case["labels"]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_names_in_savetxts_comment_choose_columns_and_reach_csv(delimiter):
    np.savetxt("a.txt", [[1, 2, 3]], delimiter=delimiter, header="a run\n" + delimiter.join("xyz"))
    featio.convert("a.txt", "b.csv", columns="z,x")
    assert pandas.read_csv("b.csv").to_dict("list") == {"z": [3], "x": [1]}


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (4, 2, 3), (60, 7)])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        lambda array: repr(array.astype("f4")),
        lambda array: repr(list(array)),
        lambda array: str(array.tolist()),
        lambda array: json.dumps(array.tolist(), indent=2),
        lambda array: json.dumps(array.tolist(), separators=",:"),
        lambda array: "int a[][2] = " + str(array.tolist()).translate({91: 123, 93: 125}) + ";",
    ],
)
def test_printed_arrays(shape, spell):
    array = np.random.default_rng(0).integers(-999, 999, shape) / 4
    with np.printoptions(threshold=array.size):
        text = spell(array)
    same(read(text).data, array)
    same(read(text, shape=-1).data, array.ravel())


def test_a_printed_vector_is_one_row_however_it_wraps():
    same(read(str(np.arange(100.0))).data, np.arange(100.0)[None])


@pytest.mark.parametrize(
    "text, words", [(str(np.zeros(2000)), "elided"), (repr(np.zeros((2000, 2))), "line 4.*elided")]
)
def test_an_array_that_numpy_has_shortened_is_refused(text, words):
    with pytest.raises(featio.FormatError, match=words):
        read(text)
