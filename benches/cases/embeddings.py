"""Embeddings as text, with an id and a vector in each row: JSON lines, and lists in CSV cells."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to

# Python prints about 21 bytes for each value, which makes 100 MB.
SHAPE = (6_250, 768)


def vectors() -> np.ndarray:
    """f32 values in f64, which is what `tolist()` makes of a model's output."""
    return inputs.rng().standard_normal(SHAPE, np.float32).astype(np.float64)


def rows() -> Iterator[tuple[str, list[float]]]:
    return ((f"doc-{number}", vector.tolist()) for number, vector in enumerate(vectors()))


@inputs.kept("embeddings.jsonl")
def as_json_lines(path: Path) -> None:
    with path.open("w") as file:
        for name, vector in rows():
            print(json.dumps({"id": name, "embedding": vector}), file=file)


@inputs.kept("embeddings.csv")
def as_cells(path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "embedding"])
        writer.writerows(rows())


def json_lines() -> Case:
    import polars
    import pyarrow
    import pyarrow.json

    path = as_json_lines()
    polars_schema = polars.Schema({"id": polars.String, "embedding": polars.List(polars.Float64)})
    arrow_schema = pyarrow.schema(
        {"id": pyarrow.string(), "embedding": pyarrow.list_(pyarrow.float64())}
    )
    with_schema = pyarrow.json.ParseOptions(explicit_schema=arrow_schema)
    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, **options).data,
        {
            "Polars": lambda: polars.read_ndjson(path, schema=polars_schema),
            "PyArrow": lambda: pyarrow.json.read_json(path, parse_options=with_schema),
        },
        equal_to(vectors),
        vectorised=True,
    )


def cells() -> Case:
    import pandas

    path = as_cells()

    def ours(**options: Any) -> np.ndarray:
        return featio.read(path, **options).data

    def peer() -> np.ndarray:
        return np.array([json.loads(cell) for cell in pandas.read_csv(path)["embedding"]])

    peers = {"pandas with `json.loads`": peer}
    return Case(path.stat().st_size, ours, peers, equal_to(vectors), vectorised=True)


ROWS = [
    Row("json-lines", "JSON lines, an id and 768 values a line", 3, json_lines),
    Row("csv-cells", "CSV, an id and a list of 768 values a row", 10, cells),
]
