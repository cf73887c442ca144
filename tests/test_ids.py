"""Ids, targets and fields in Python, and through every format that stores them."""

import pickle

import featio
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

X = np.arange(6, dtype="f4").reshape(3, 2)
IDS = ["b", "007", "ä"]
FIELDS = {
    "score": np.array([0.5, np.nan, 2], "f4"),
    "mask": np.array([[True, False]] * 3),
    "corners": np.arange(12, dtype="i2").reshape(3, 2, 2),
    "note": np.array(["x", "", "y z"]),
}


def assert_whole(records):
    np.testing.assert_array_equal(records.data, X, strict=True)
    assert (records.ids, records.targets.tolist()) == (IDS, [0, 4, 2])
    assert records.fields.keys() == FIELDS.keys()
    for name, field in FIELDS.items():
        np.testing.assert_array_equal(records.fields[name], field, strict=True)


@pytest.fixture
def records():
    return featio.Records(X, labels=[0, 4, 2], ids=IDS, fields=FIELDS)


@pytest.mark.parametrize("kind", ["npz", "safetensors", "h5", "mat", "parquet", "arrow"])
def test_they_come_back_unchanged(kind):
    featio.write(f"a.{kind}", X, [0, 4, 2], ids=IDS, fields=FIELDS)
    assert_whole(featio.read(f"a.{kind}"))
    featio.convert(f"a.{kind}", "b.npz")
    assert_whole(featio.read("b.npz"))


def test_they_survive_a_pickle_and_a_data_frame(records):
    assert_whole(pickle.loads(pickle.dumps(records)))
    frame = records.to_pandas()
    assert list(frame) == ["0", "1", "id", *FIELDS, "label"]
    featio.write("a.npz", frame)
    assert_whole(featio.read("a.npz"))


def test_an_output_that_cannot_hold_them_says_so():
    with pytest.warns(featio.FeatioWarning) as said:
        featio.write("a.npy", X, ids=IDS, fields={"score": FIELDS["score"]})
    text = " ".join(str(warning.message) for warning in said)
    assert "ids" in text and "score" in text


def test_records_are_looked_up_by_id(records):
    assert records["007"].tolist() == [2, 3] and "b" in records and "c" not in records
    some = records[["ä", "b"]]
    assert (some.ids, some.fields["note"].tolist(), some.shape) == (
        ["ä", "b"],
        ["y z", "x"],
        (2, 2),
    )
    with pytest.raises(KeyError):
        records["c"]
    repeated = featio.Records(X, ids=[1, 2, 1])
    assert repeated["2"].tolist() == [2, 3]
    with pytest.raises(ValueError, match="several records"):
        repeated["1"]


@pytest.mark.parametrize("key", [True, np.False_, np.array(True)])
def test_a_truth_value_picks_no_record(records, key):
    with pytest.raises(TypeError, match="mask"):
        records[key]


@pytest.mark.parametrize("y", [np.array([0, 2, 4], "u1"), np.array([0.1, -1.25, 3], "f4"), X])
def test_targets_are_the_numbers_that_were_stored(y):
    np.savez("a.npz", x=X, y=y)
    np.testing.assert_array_equal(
        featio.read("a.npz", key="x", label_key="y").targets, y, strict=True
    )
    assert featio.Records(X, ["a", "1", "2"]).targets is None


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = np.array(values).__dlpack__
        self.__dlpack_device__ = np.array(values).__dlpack_device__


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)


@pytest.mark.parametrize("tensor", [OnlyDlpack, OnlyArray])
def test_anything_that_holds_values_is_taken(tensor):
    for labels in (tensor([1.0, 0.0, 1.0]), [tensor(1.0), tensor(0), tensor(1)]):
        records = featio.Records(tensor(X), labels, tensor([7, 8, 9]), {"w": tensor([3, 2, 1])})
        assert (records.labels, records.ids) == (["1", "0", "1"], ["7", "8", "9"])
        assert (records.data.tolist(), records.fields["w"].tolist()) == (X.tolist(), [3, 2, 1])


def test_a_masked_value_is_nan_or_an_error():
    featio.write("a.npy", np.ma.masked_equal([[1.0, -999.0]], -999.0))
    np.testing.assert_array_equal(np.load("a.npy"), [[1, np.nan]])
    with pytest.raises(ValueError, match="mask"):
        featio.write("b.npy", np.ma.masked_equal([[1, -999]], -999))


def test_a_data_frame_names_its_ids_and_fields():
    frame = pd.DataFrame({"x": [1.0, 2.0], "w": [3, 4], "name": ["p", "q"]})
    records = featio.Records(frame, ids="name", fields=["w"])
    assert (records.column_names, records.ids, records.fields["w"].tolist()) == (
        ["x"],
        ["p", "q"],
        [3, 4],
    )
    assert featio.Records(frame.set_index("name")).ids == ["p", "q"]
    assert featio.Records(frame[["x"]]).ids is None


def test_a_dict_of_vectors_gives_a_record_for_each_name():
    records = featio.read({"p": X[0], "q": X[1]})
    assert (records.ids, records.data.tolist()) == (["p", "q"], X[:2].tolist())


def test_a_sparse_matrix_is_written_with_its_labels():
    matrix = scipy.sparse.csr_array(X)
    featio.write("a.npz", matrix, [0, 4, 2], ids=IDS)
    assert (scipy.sparse.load_npz("a.npz") != matrix).nnz == 0
    back = featio.read("a.npz", sparse=True)
    assert (back.ids, back["007"].tolist(), back[1:].labels) == (IDS, [2, 3], ["4", "2"])


def test_a_field_cannot_take_the_name_of_featios_own_arrays():
    with pytest.raises(featio.FormatError, match='"classes"'):
        featio.write("a.npz", X, fields={"classes": [1, 2, 3]})


@pytest.mark.parametrize("extension", ["npz", "safetensors", "h5", "mat", "parquet", "arrow"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_targets_that_are_whole_floats_stay_floats(extension, dtype):
    ratings = np.array([1, 5, 3], dtype)
    featio.write(f"a.{extension}", np.ones((3, 2)), labels=ratings)
    np.testing.assert_array_equal(featio.read(f"a.{extension}").targets, ratings, strict=True)


def test_labels_that_are_given_to_records_of_a_file_need_a_place():
    np.save("a.npy", np.ones((2, 2)))
    with pytest.raises(featio.FormatError, match="cannot hold the labels"):
        featio.write("b.npy", featio.read("a.npy"), labels=["x", "y"])
