"""Parquet and Arrow in layouts that other programs write."""

from typing import Any

import inputs
import numpy as np

from . import Row, featio, to_npy


def with_images(copies: int) -> list[str]:
    import pyarrow
    import pyarrow.parquet

    rows = 1000 * copies
    vectors = inputs.rng().standard_normal(rows * 512, np.float32)
    images = pyarrow.chunked_array([[inputs.rng().bytes(200_000)] * 1000] * copies)
    table = {"image": images, "x": pyarrow.FixedSizeListArray.from_arrays(vectors, 512)}
    settings = {"compression": "none", "use_dictionary": False}
    pyarrow.parquet.write_table(pyarrow.table(table), "images.parquet", **settings)
    return to_npy("images.parquet")


def wide(copies: int) -> list[str]:
    import pandas

    columns = inputs.rng().standard_normal((2048, 25_000 * copies), np.float32)
    pandas.DataFrame(columns.T, copy=False).rename(columns=str).to_parquet("wide.parquet")
    return to_npy("wide.parquet")


def labelled(rows: int) -> Any:
    import pyarrow

    labels = [f"label {row}" for row in range(rows)]
    return pyarrow.table({"x": np.arange(rows, dtype="f4"), "label": labels})


def dictionary_labels(copies: int) -> list[str]:
    import pyarrow.feather

    table = labelled(50_000 * copies)
    table = table.set_column(1, "label", table["label"].dictionary_encode())
    pyarrow.feather.write_feather(table, "coded.arrow", chunksize=1000)
    return to_npy("coded.arrow")


def distinct_labels(copies: int) -> list[str]:
    import pyarrow.parquet

    pyarrow.parquet.write_table(labelled(1_000_000 * copies), "labels.parquet")
    return featio("convert", "labels.parquet", "-o", "out.npz")


ROWS = [
    Row("parquet-images", "Parquet of 2 MB of vectors beside 200 MB of images", with_images),
    Row("parquet-wide", "pandas' Parquet of 2,048 columns and 195 MiB", wide),
    Row(
        "arrow-dictionary", "Arrow with 50,000 coded labels, in batches of 1,000", dictionary_labels
    ),
    Row("labels", "A million different labels, to npz", distinct_labels),
]
