"""Text that featio writes, as other programs read it."""

import base64
import csv
from pathlib import Path

import featio
import numpy as np
import pandas
import pytest
from makers import random, same
from sklearn.datasets import load_svmlight_file

TABLE = np.array([[1.5, -2.25, 300.0], [0.125, 5.0, -6.5], [7.0, 8.75, 0.0]])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8", "i8"])
@pytest.mark.parametrize("name, delimiter", [("a.txt", None), ("a.csv", ","), ("a.tsv", "\t")])
@pytest.mark.parametrize("shape", [(9_000, 9), (2, 70_000)])
def test_written_text_reads_back_exactly(dtype, name, delimiter, shape):
    array = random(shape, dtype)
    featio.write(name, array)
    same(np.loadtxt(name, dtype, delimiter=delimiter), array)
    same(featio.read(name, dtype=np.dtype(dtype)).data, array)


def test_decimals_are_printfs():
    array = random((500, 4)) * 1000
    featio.write("a.txt", array, decimals=3)
    np.savetxt("b.txt", array, "%.3f")
    assert Path("a.txt").read_text() == Path("b.txt").read_text()


@pytest.mark.parametrize("name, delimiter", [("a.csv", ","), ("a.tsv", "\t")])
def test_labels_stay_text_in_a_spreadsheet_and_read_back(name, delimiter):
    labels = [*"=+-@#%\"',; 扼", "=1+1", "'=x", "", "NA", "1", "-1", "a\tb", "1 2", "label"]
    array = random((len(labels), 2))
    for first in range(len(labels)):
        turned = labels[first:] + labels[:first]
        featio.write(name, array, labels=turned, force=True)
        back = featio.read(name, dtype="f32")
        assert back.labels == turned
        same(back.data, array)
    with open(name, encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter=delimiter)]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-1"]


def test_column_names_travel_between_pandas_and_featio():
    pandas.DataFrame(TABLE, index=list("abc"), columns=["x", "y, z", "=w"]).to_csv("a.csv")
    featio.convert("a.csv", "b.tsv")
    frame = pandas.read_csv("b.tsv", sep="\t", index_col="id")
    assert (list(frame.index), list(frame.columns)) == (list("abc"), ["x", "y, z", "'=w"])
    assert featio.read("b.tsv").meta == [{"columns": ["x", "y, z", "=w"]}]


@pytest.mark.parametrize(
    "labels, classes, targets",
    [
        (None, None, [0, 0, 0]),
        (["-1", "2.5", "-1"], None, [-1, 2.5, -1]),
        (["c10", "c2", "c10"], ["c2", "c10"], [1, 0, 1]),
        (["5", "7", "5"], ["7", "6", "5"], [2, 0, 2]),
    ],
)
def test_libsvm_is_read_by_scikit_learn(labels, classes, targets):
    array = np.array([[0, 1.5, 0], [-0.0, 0, 0], [2, 0, 0]])
    featio.write("a.npz", array, labels=labels)
    featio.convert("a.npz", "a.libsvm", classes=classes)
    matrix, found = load_svmlight_file("a.libsvm", zero_based=False)
    assert (matrix.toarray().tolist(), found.tolist()) == (array.tolist(), targets)
    assert Path("a.libsvm").read_text().splitlines()[1].endswith(" 3:0.0")


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("a.tsv", "\t")])
def test_a_data_frame_with_text_reads_as_pandas_wrote_it(name, separator):
    notes = ["take #2", 'two\n"lines", or 3\n', "1;2"] * 9_000
    array = random((len(notes), 2))
    frame = pandas.DataFrame({"Na": array[:, 0], "note": notes, "ch #1": array[:, 1]})
    frame["label"] = np.arange(len(notes)) % 3 * 2.0
    frame.index = [f"v{number}" for number in frame.index]
    frame.to_csv(name, sep=separator)
    records = featio.read(name, fields=["note"], dtype=array.dtype)
    same(records.data, array)
    assert (records.ids, list(records.fields["note"])) == (list(frame.index), notes)
    assert (records.labels[:3], list(records.column_names)) == (["0", "2", "4"], ["Na", "ch #1"])


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("a.tsv", "\t")])
def test_ids_are_the_first_column_and_read_back(name, separator):
    ids = ["007", "#1", "a,\nb"]
    featio.write(name, TABLE, ids=ids)
    frame = pandas.read_csv(name, sep=separator, dtype={"id": str})
    assert (list(frame.columns), list(frame["id"])) == (["id", "0", "1", "2"], ids)
    back = featio.read(name)
    same(back.data, TABLE)
    assert back.ids == ids


@pytest.mark.parametrize("spell", [np.ndarray.tolist, list])
def test_vectors_that_pandas_saved_in_cells_are_the_records(spell):
    array = np.random.default_rng(0).integers(-999, 999, (900, 70)) / 8
    pandas.DataFrame({"label": np.arange(900) % 2, "embedding": spell(array)}).to_csv("a.csv")
    records = featio.read("a.csv")
    same(records.data, array)
    assert records.labels[:2] == ["0", "1"]


def test_base64_features_are_read_as_bottom_up_attention_stores_them():
    array = random((3, 36, 2048), "f4")

    def cell(values):
        return base64.b64encode(values.tobytes()).decode()

    rows = [f"{i}\t640\t480\t36\t{cell(f[:, :4])}\t{cell(f)}\r\n" for i, f in enumerate(array)]
    Path("a.tsv").write_text("".join(rows))
    records = featio.read("a.tsv", bytes_as="f32", columns=[5], id_key="0", shape=(-1, 36, 2048))
    same(records.data, array)
    assert records.ids == ["0", "1", "2"]
