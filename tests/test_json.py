"""JSON and JSON lines, against Python's json module and the files that pandas and Polars write."""

import gzip
import json
from pathlib import Path

import featio
import numpy as np
import pandas as pd
import polars
import pytest
from checks import refusal, same, save
from conftest import run

RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.standard_normal((300, 96)) * 10.0 ** RANDOM.integers(-30, 30, (300, 96))
IDS = [f"doc {number} é" for number in range(300)]
LABELS = [["cat", 'd"og', "啊"][number % 3] for number in range(300)]
ROWS = [
    {"id": name, "embedding": vector, "label": label}
    for name, vector, label in zip(IDS, VECTORS.tolist(), LABELS, strict=True)
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
FRAME = pd.DataFrame({"a": [1, 2, 3], "label": ["x", "y", "x"], "b": [0.5, 1.25, -2.0]})

pytestmark = pytest.mark.filterwarnings("error")


def assert_rows(records):
    same(records.data, VECTORS)
    assert (records.ids, list(records.labels)) == (IDS, LABELS)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_of_arrays_is_what_json_load_gives(indent):
    arrays = {
        "floats": VECTORS.reshape(30, 10, 96),
        "integers": RANDOM.integers(-(2**63), 2**63, (40, 3)),
        "unsigned": np.array([2**64 - 1, 0], "u8"),
        "mask": VECTORS[0] > 0,
        "odd": np.array([np.nan, np.inf, -np.inf, -0.0, 5e-324]),
    }
    nested = {"run": {name: array.tolist() for name, array in arrays.items()}}
    found = featio.arrays(save("a.json", json.dumps(nested, indent=indent)))
    assert list(found) == [f"run/{name}" for name in arrays]
    for name, array in arrays.items():
        same(found[f"run/{name}"], array)


def test_an_object_of_vectors_stacks_with_its_keys_as_ids():
    save("a.json", json.dumps(dict(zip(IDS, VECTORS.tolist(), strict=True))))
    records = featio.read("a.json", key="*")
    same(records.data, VECTORS)
    assert records.ids == IDS


def test_rows_read_alike_from_lines_lists_and_compressed_files():
    assert_rows(featio.read(save("a.jsonl", LINES)))
    assert_rows(featio.read(save("a.jsonl.gz", gzip.compress(LINES.encode()))))
    assert_rows(featio.read(save("a.json", json.dumps(ROWS, indent=1, ensure_ascii=False))))
    polars.DataFrame(ROWS).write_ndjson("b.ndjson")
    assert_rows(featio.read("b.ndjson"))


def test_any_rows_of_json_lines_are_read_in_place():
    save("a.jsonl", LINES)
    with featio.open("a.jsonl") as file:
        same(file["embedding"][[299, 0, 150]], VECTORS[[299, 0, 150]])
    same(featio.read("a.jsonl", key="embedding", transpose=True).data, VECTORS.T)
    same(np.concatenate([batch.data for batch in featio.batches("a.jsonl", 7)]), VECTORS)
    same(featio.Dataset("a.jsonl")[123][0], VECTORS[123])


@pytest.mark.parametrize("orient", ["records", "split", "table", "lines"])
def test_what_pandas_writes_is_a_table(orient):
    options = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient}
    FRAME.to_json("a.json", **options)
    records = featio.read("a.json")
    same(records.data, FRAME[["a", "b"]].to_numpy())
    assert list(records.labels) == list(FRAME["label"])


def test_conversion_carries_the_other_columns():
    rows = [{"x": [n, 0.5], "score": n / 4, "text": f"t{n}"} for n in range(3)]
    save("a.jsonl", "\n".join(map(json.dumps, rows)))
    run("convert", "a.jsonl", "-o", "a.npz")
    table = np.load("a.npz")
    assert (list(table["score"]), list(table["text"])) == ([0, 0.25, 0.5], ["t0", "t1", "t2"])


def test_a_line_that_is_cut_short_leaves_no_output():
    assert "line 300" in refusal(save("a.jsonl", LINES[:-30]))
    assert not Path("out.npz").exists()


def test_settings_and_metadata_beside_arrays_are_passed_over():
    Path("set").mkdir()
    np.save("set/a.npy", VECTORS)
    save("set/config.json", '{"layers": [1, 2]}')
    save("set/split.json", "[1, 2]")
    save("set/metadata.jsonl", '{"file_name": "a.npy", "size": 3}\n')
    with pytest.warns(featio.FeatioWarning, match="metadata.jsonl, split.json"):
        same(featio.read("set").data, VECTORS)
