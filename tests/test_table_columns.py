"""What the columns of Parquet and Arrow become: values, labels, ids and fields."""

import datetime
import json
from pathlib import Path

import featio
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from conftest import run
from makers import random, same
from test_tables import NO_LABEL, lists, path, save, save_stream  # noqa: F401

# ruff: noqa: F811

FRAME = pandas.DataFrame({"x": [1.0, 2, 3, 4], "y": [5.0, 6, 7, 8]})


def load(path):
    return pq.read_table(path) if path.endswith("parquet") else pa.feather.read_table(path)


@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (FRAME, None),
        (FRAME.set_axis(pandas.Index([0, 1, 2, 3])), None),
        (FRAME.iloc[[3, 0, 1]], ["3", "0", "1"]),
        (FRAME.iloc[1::2], ["1", "3"]),
        (FRAME.set_axis(list("abcd")), list("abcd")),
        (FRAME.iloc[[3, 0, 1]].reset_index(), ["3", "0", "1"]),
        (FRAME.assign(id=[2**60 + 1, 7, 7, 8]), [str(2**60 + 1), "7", "7", "8"]),
        (FRAME.assign(**{"Unnamed: 0": list("pqrs")}), list("pqrs")),
    ],
)
def test_ids_are_no_features(path, frame, ids):
    records = featio.read(save(pa.Table.from_pandas(frame), path, 2))
    same(records.data, frame[["x", "y"]].to_numpy())
    assert records.ids == ids


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.tfrecord"])
def test_ids_and_fields_come_back_unchanged(name):
    fields = {
        "boxes": random((5, 4), "i4"),
        "half": random(5, "f2"),
        "hash": random((5, 1), "u8"),
        "mask": random((5, 2, 3), "u1") > 99,
        "note": np.array(["é", "", "\0b", "a,b", "7"]),
        "score": random(5, "f8"),
    }
    ids = ["007", "b c", "", "é", "007"]
    featio.write(name, random((5, 3)), labels=[1.5, 2, 3, 4, 5], ids=ids, fields=fields)
    records = featio.read(name)
    assert (records.ids, sorted(records.fields)) == (ids, list(fields))
    assert records.targets.tolist() == [1.5, 2, 3, 4, 5]
    for field, expected in fields.items():
        assert records.fields[field].tolist() == expected.tolist()
        assert records.fields[field].dtype == expected.dtype or field == "note"
    if name != "a.tfrecord":
        assert load(name)["id"].to_pylist() == ids
        assert load(name)["mask"].to_pylist() == fields["mask"].tolist()


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
@pytest.mark.parametrize("shape", [(11,), (11, 3), (9000, 37)])
def test_booleans_stay_booleans(name, shape):
    mask = random(shape, "u1") > 99
    featio.write(name, mask)
    assert load(name)["data"].to_pylist() == mask.tolist()
    same(featio.read(name).data, mask)


def test_other_columns_are_carried_along(path):
    columns = {"e": lists(random((3, 4))), "year": [1, None, 3], "title": ["a", None, "c"]}
    columns |= {"source": list("xyz"), "day": [datetime.date.min] * 3}
    said = run("convert", save(columns, path), "-o", "b.parquet").err
    assert 'left out the columns "source", "day"' in said and "U+FFFD" in said
    same(load("b.parquet")["year"].to_numpy(), np.array([1, np.nan, 3]))
    assert load("b.parquet")["title"].to_pylist() == ["a", NO_LABEL, "c"]


@pytest.mark.filterwarnings("ignore:.*missing label")
def test_categories_keep_their_order(path):
    labels = pandas.Categorical(["zebra", "moth", None, "zebra"], ["zebra", "ant", "moth"])
    records = featio.read(save(pa.Table.from_pandas(FRAME.assign(label=labels)), path, 2))
    assert records.classes == ["zebra", "ant", "moth", NO_LABEL]
    assert records.label_ids.tolist() == [0, 2, 3, 0]


@pytest.mark.filterwarnings("ignore:.*missing label")
def test_a_class_label_of_hugging_face_gives_its_names(path):
    features = {"label": {"names": ["neg", "mixed", "pos"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    save(pa.table({"x": [1.0, 2, 3], "label": [2, 0, -1]}, metadata=metadata), path)
    records = featio.read(path)
    assert (records.labels, records.label_ids.tolist()) == (["pos", "neg", NO_LABEL], [2, 0, 3])
    assert featio.arrays(path)["label"].tolist() == records.labels


def test_stored_label_ids_are_kept(path):
    records = featio.read(save({"x": [1.0, 2], "label": ["z", "m"], "label_id": [0, 2]}, path))
    assert (records.data.shape, records.label_ids.tolist()) == ((2, 1), [0, 2])
    save({"x": [1.0, 2], "label": ["z", "z"], "label_id": [0, 2]}, path)
    with pytest.warns(featio.FeatioWarning, match="does not number the labels"):
        featio.read(path)


def test_targets_keep_their_type_and_width(path):
    targets = random((3, 2))
    save({"x": lists(random((3, 4))), "label": lists(targets), "n": np.int16([0, 4, 2])}, path)
    same(featio.read(path, key="x").targets, targets)
    same(featio.read(path, key="x", label_key="n").targets, np.int16([0, 4, 2]))


def test_labels_that_cannot_be_spelt_are_refused(path):
    columns = {"day": [datetime.date.min], "fixed": pa.array([b"a"], pa.binary(1))}
    if not path.endswith("parquet"):
        columns["runs"] = pc.run_end_encode(pa.array(["a"]))
    save({"x": [[1.0]]} | columns, path)
    for name in columns:
        with pytest.raises(featio.FormatError, match=f'"{name}": it holds .*not numbers or str'):
            featio.read(path, label_key=name)


def test_a_plain_column_called_data_is_one_among_the_others(path):
    same(featio.read(save({"a": [1.0], "data": [2.0]}, path)).data, np.array([[1.0, 2]]))


@pytest.mark.parametrize("tags", [[[7.0]], [[7, 8, 9]]])
def test_plain_columns_may_rival_the_only_lists(path, tags):
    save({"a": [1.5], "b": [2.5], "tags": tags}, path)
    assert "--key tags or --columns 0:2" in run("convert", path, "-o", "a.npy", status=1).err
    run("convert", path, "--columns", "0:2", "-o", "a.npy")
    same(np.load("a.npy"), np.array([[1.5, 2.5]]))


def test_a_large_integer_is_not_rounded_unasked(path):
    save({"a": [2**53 + 1], "b": np.int32([1])}, path)
    assert "--dtype" in run("convert", path, "-o", "a.npy", status=1).err
    same(featio.read(path, dtype="i64").data, np.array([[2**53 + 1, 1]]))


def test_a_struct_is_a_table(path):
    save({"meta": [{"a": 1, "b": 2}], "e": [[5.0]]}, path)
    same(featio.read(path, key="meta").data, np.array([[1, 2]]))


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_integers_of_128_bits_do_not_block_their_neighbours(write):
    values = random((2, 3))
    frame = polars.DataFrame({"n": polars.Series([1, 2], dtype=polars.Int128), "e": values})
    getattr(frame, write)("a")
    same(featio.read("a", key="e").data, values)
    with pytest.raises(featio.FormatError, match="128 bits"):
        featio.read("a", key="n")


def test_the_caches_of_hugging_face_are_no_data():
    Path("set").mkdir()
    for name in "cache-0123456789abcdef", "cache-0123456789abcdef_00000_of_00002", "cache-me":
        save_stream(pa.table({"x": [float(len(name))]}), f"set/{name}.arrow")
    assert featio.read("set").data.tolist() == [[8]]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2]] * 4 + [[1, 2, 3]] * 2,
        [[1, 2], [3, 4], [5], [6, 7, 8]],
        [[], [1], []],
        [[[1, 2, 3], [4, 5, 6]]] * 2 + [[[1, 2], [3, 4], [5, 6]]] * 2,
    ],
)
def test_rows_of_varying_length_are_records_of_varying_shape(path, rows):
    save({"x": rows, "label": list(map(str, range(len(rows))))}, path, 2)
    records = featio.read(path)
    assert records.shapes.tolist() == [list(np.shape(row)) for row in rows]
    assert records.data.tolist() == [value for row in rows for value in np.ravel(row)]
    assert featio.Dataset(path)[1][0].tolist() == rows[1]
    run("check", path)


def test_files_that_go_on_with_one_count_have_no_ids():
    Path("set").mkdir()
    for start in 0, 2:
        FRAME[start : start + 2].to_parquet(f"set/{start}.parquet", index=True)
    assert featio.read("set").ids is None
