"""Parquet and Feather, with a list of values in each row or with a column for each value."""

import functools
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to

WIDTH = 512


def vectors(dtype: str) -> np.ndarray:
    shape = (100_000_000 // WIDTH // np.dtype(dtype).itemsize, WIDTH)
    if dtype == "u1":
        return inputs.rng().integers(0, 256, shape, np.uint8)
    return inputs.rng().standard_normal(shape, np.float32)


def output(name: str) -> Path:
    return inputs.FOLDER / "out" / name


def stored(dtype: str, extension: str) -> Path:
    name = f"vectors-{dtype}.{extension}"
    return inputs.kept(name)(lambda path: featio.write(path, vectors(dtype)))()


def read_by_pyarrow(path: Path) -> np.ndarray:
    import pyarrow.parquet

    lists = pyarrow.parquet.read_table(path)["data"].combine_chunks()
    return lists.flatten().to_numpy().reshape(-1, WIDTH)


def write(dtype: str) -> Case:
    import pyarrow
    import pyarrow.parquet

    array = vectors(dtype)
    table = pyarrow.table({"data": pyarrow.FixedSizeListArray.from_arrays(array.ravel(), WIDTH)})

    def ours(name: str = "written.parquet", **options: Any) -> Path:
        featio.write(output(name), array, **options)
        return output(name)

    def peer(use_dictionary: bool) -> None:
        settings = {"compression": "none", "write_statistics": False}
        path = output("peer.parquet")
        pyarrow.parquet.write_table(table, path, use_dictionary=use_dictionary, **settings)

    peers = {"PyArrow": functools.partial(peer, False)}
    if dtype == "u1":
        peers["PyArrow with a dictionary"] = functools.partial(peer, True)
    return Case(
        array.nbytes,
        ours,
        peers,
        lambda written: np.testing.assert_array_equal(read_by_pyarrow(written), array, strict=True),
        {"featio, as Arrow": functools.partial(ours, "written.arrow")},
    )


def read(dtype: str) -> Case:
    import polars
    import pyarrow.parquet

    array = vectors(dtype)
    path = stored(dtype, "parquet")
    as_arrow = stored(dtype, "arrow")
    return Case(
        array.nbytes,
        lambda **options: featio.read(path, **options).data,
        {"PyArrow": lambda: pyarrow.parquet.read_table(path)},
        equal_to(lambda: array),
        {
            "Polars": lambda: polars.read_parquet(path),
            "featio, as Arrow": lambda: featio.read(as_arrow),
        },
    )


def plain_columns(extension: str) -> Case:
    """Written with pandas' defaults, which are Snappy and dictionaries, or LZ4."""
    import pandas
    import polars
    import pyarrow.feather
    import pyarrow.parquet

    array = inputs.rng().standard_normal((32_500, 768), np.float32)
    is_parquet = extension == "parquet"

    @inputs.kept(f"columns.{extension}")
    def file(path: Path) -> None:
        frame = pandas.DataFrame(array).rename(columns=str)
        (frame.to_parquet if is_parquet else frame.to_feather)(path)

    path = file()
    by_polars = polars.read_parquet if is_parquet else polars.read_ipc
    by_pyarrow = (pyarrow.parquet if is_parquet else pyarrow.feather).read_table
    return Case(
        array.nbytes,
        lambda **options: featio.read(path, **options).data,
        {
            "Polars": lambda: by_polars(path).to_numpy(),
            "PyArrow": lambda: by_pyarrow(path).to_pandas().to_numpy(),
        },
        equal_to(lambda: array),
    )


def others_lists() -> Case:
    import polars
    import pyarrow
    import pyarrow.parquet

    array = vectors("f4")

    @inputs.kept("lists.parquet")
    def file(path: Path) -> None:
        starts = np.arange(0, array.size + 1, WIDTH, dtype=np.int32)
        lists = pyarrow.ListArray.from_arrays(starts, array.ravel())
        pyarrow.parquet.write_table(pyarrow.table({"data": lists}), path)

    path = file()
    return Case(
        array.nbytes,
        lambda **options: featio.read(path, **options).data,
        {
            "PyArrow": lambda: read_by_pyarrow(path),
            "Polars": lambda: polars.read_parquet(path)["data"].list.to_array(WIDTH).to_numpy(),
        },
        equal_to(lambda: array),
    )


ROWS = [
    Row("write-parquet-f32", "write Parquet, 512 f32 a row", 4, lambda: write("f4")),
    Row("write-parquet-u8", "write Parquet, 512 u8 a row", 8, lambda: write("u1")),
    Row("parquet-f32", "featio's Parquet, 512 f32 a row", 3, lambda: read("f4"), charted=True),
    Row("parquet-u8", "featio's Parquet, 512 u8 a row", 5, lambda: read("u1")),
    Row("parquet-lists", "PyArrow's Parquet of `list<float>`", 2, others_lists),
    Row(
        "parquet-columns",
        "Parquet of 768 columns",
        1.2,
        lambda: plain_columns("parquet"),
        charted=True,
    ),
    Row("feather-columns", "Feather of 768 columns", 1, lambda: plain_columns("feather")),
]
