"""Out to scikit-learn and pandas, and back."""

from pathlib import Path

import featio
import numpy as np
import pandas as pd
import pytest
from makers import gnt, mpf, random, same, save

TABLE = "height,label,weight\n1.5,b,60\n1.75,a,80\n2,b,100\n"
VALUES = np.array([[1.5, 60], [1.75, 80], [2, 100]])


@pytest.fixture
def records():
    return featio.read(save("a.csv", TABLE), classes=["c", "b", "a"])


def test_with_data_keeps_all_but_the_values(records):
    scaled = records.with_data(VALUES / 2)
    assert (scaled.labels, scaled.classes) == (["b", "a", "b"], ["c", "b", "a"])
    assert (scaled.sources, scaled.column_names) == (["a.csv"], ["height", "weight"])
    same(records.data, VALUES)
    featio.write("a.npz", records.with_data(VALUES[:, :1]))
    back = featio.read("a.npz")
    same(back.data, VALUES[:, :1])
    assert (back.label_ids.tolist(), back.column_names) == ([1, 2, 1], None)
    assert records.with_data(pd.DataFrame({"pc": [1, 2, 3]})).column_names == ["pc"]
    with pytest.raises(ValueError, match="not 3 records"):
        records.with_data(VALUES[:2])


def test_with_data_changes_the_type_and_shape_of_casia_records():
    records = featio.read(save("a.mpf", mpf("啊扼", random((2, 8), "u1"))))
    featio.write("b.mpf", records.with_data(random((2, 3))))
    same(featio.read("b.mpf").data, random((2, 3)))

    bitmaps = [random((n, 3), "u1", n) for n in (1, 4)]
    glyphs = featio.read(save("a.gnt", gnt("ab", bitmaps)))
    same(glyphs.with_data(255 - glyphs.data)[1], 255 - bitmaps[1])
    featio.write("a.csv", glyphs.with_data([[1], [2]]))
    assert Path("a.csv").read_text() == "label,0\na,1\nb,2\n"
    with pytest.raises(ValueError, match="resize"):
        glyphs.to_pandas()


def test_names_that_do_not_fit_are_not_written(records):
    records.data = records.data[:, :1]
    featio.write("b.csv", records)
    assert Path("b.csv").read_text().startswith("label,0\n")


def test_to_pandas(records):
    frame = records.to_pandas()
    assert list(frame.to_dict("list").items()) == [
        ("height", [1.5, 1.75, 2]),
        ("weight", [60, 80, 100]),
        ("label", ["b", "a", "b"]),
        ("source", ["a.csv"] * 3),
    ]
    np.save("a.npy", random((2, 2, 2), "i2"))
    frame = featio.read("a.npy").to_pandas()
    assert list(frame) == ["0", "1", "2", "3", "source"]
    same(frame.iloc[:, :4].to_numpy(), random((2, 2, 2), "i2").reshape(2, 4))


@pytest.mark.parametrize("extension", ["npz", "safetensors", "h5"])
def test_a_dataframe_goes_to_a_file_and_back(records, extension):
    featio.write(f"a.{extension}", records.to_pandas())
    back = featio.read(f"a.{extension}")
    same(back.data, VALUES)
    for name in "column_names", "labels", "classes", "sources":
        assert getattr(back, name) == getattr(records, name)


def test_any_dataframe_of_numbers_is_written():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "x": np.array([0.5, 2], "f4"),
            "kind": ["p", None],
        },
        index=[5, 9],
    )
    with pytest.raises(TypeError, match="labels='kind'"):
        featio.write("a.npz", frame)
    featio.write("a.npz", frame, labels="kind")
    back = featio.read("a.npz")
    same(back.data, np.array([[1, 1, 0.5], [np.nan, 0, 2]]))
    assert (back.column_names, back.labels) == (["count", "flag", "x"], ["p", "\ufffd"])

    featio.write("a.csv", pd.DataFrame({"label": [1.0, 2.0], "source": [3, 4]}))
    assert Path("a.csv").read_text() == "label,source\n1,3\n2,4\n"
    featio.write("a.txt", pd.DataFrame(np.eye(2, dtype="u1")))
    assert Path("a.txt").read_text() == "1 0\n0 1\n"
    with pytest.raises(ValueError, match="'n' has whole numbers"):
        featio.write("a.npy", pd.DataFrame({"n": [2**53 + 1], "x": [0.5]}))


def test_write_takes_classes():
    featio.write("a.npz", VALUES, ["b", "a", "b"], classes=["c", "b", "a"])
    assert np.load("a.npz")["label_ids"].tolist() == [1, 2, 1]
    with pytest.warns(featio.FeatioWarning, match="left out 1 record"):
        featio.write("b.npz", VALUES, ["a", "z", "c"], classes="a.npz")
    same(np.load("b.npz")["data"], VALUES[[0, 2]])
    assert np.load("b.npz")["label_ids"].tolist() == [2, 0]
    with pytest.raises(ValueError, match='no label is among.*"0"'):
        featio.write("c.npz", VALUES, [0, 1, 0], classes=["cat", "dog"])
    with pytest.raises(ValueError, match="needs labels"):
        featio.write("c.npz", VALUES, classes=["cat"])


def test_pooled_vectors_keep_their_names():
    save("in/a.csv", "x,y\n1,2\n3,4\n")
    frame = featio.pool("in", recipe="mean").to_pandas()
    assert frame.to_dict("records") == [{"x": 2, "y": 3, "id": "a", "source": "a"}]
