"""Reading and writing numbers as text."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


def text(
    make: Callable[[], Path],
    dtype: str,
    separator: str = ",",
    *,
    labelled: bool = False,
    quoted: bool = False,
    missing: bool = False,
) -> Case:
    """`labelled` says that the last column is text."""
    import pandas
    import polars
    import pyarrow.csv

    path = make()
    with open(path) as file:
        names = [f"c{n}" for n in range(file.readline().count(separator) + 1)]
    numbers = names[:-1] if labelled else names
    label = names[len(numbers) :]
    for_polars = dict.fromkeys(numbers, polars.Series(np.zeros(1, dtype)).dtype)
    for_polars |= dict.fromkeys(label, polars.String)
    for_arrow = dict.fromkeys(numbers, pyarrow.from_numpy_dtype(dtype))
    for_arrow |= dict.fromkeys(label, pyarrow.string())
    quote = '"' if quoted else None
    arrow_options = (
        pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote or False),
        pyarrow.csv.ConvertOptions(column_types=for_arrow, null_values=[""] if missing else []),
    )

    def by_numpy() -> np.ndarray:
        converters = (lambda token: float(token or "nan")) if missing else None
        columns = range(len(numbers)) if labelled else None
        return np.loadtxt(path, dtype, None, separator, converters, 0, columns, quotechar=quote)

    def ours(**options: Any) -> np.ndarray:
        label_column = -1 if labelled else None
        return featio.read(path, dtype=np.dtype(dtype), label_column=label_column, **options).data

    def agree(values: np.ndarray) -> None:
        if dtype != "f4":
            return np.testing.assert_array_equal(values, by_numpy(), strict=True)
        # NumPy reaches f32 through f64, which is sometimes one unit off.
        np.testing.assert_array_max_ulp(*(np.nan_to_num(a, nan=99) for a in (values, by_numpy())))

    return Case(
        path.stat().st_size,
        ours,
        {
            "Polars": lambda: polars.read_csv(
                path, has_header=False, separator=separator, schema=for_polars, quote_char=quote
            ),
            "PyArrow": lambda: pyarrow.csv.read_csv(path, *arrow_options),
        },
        agree,
        {
            "np.loadtxt": by_numpy,
            "pandas": lambda: pandas.read_csv(
                path, names=names, sep=separator, dtype=dict.fromkeys(numbers, dtype)
            ),
        },
        vectorised=True,
    )


def write_text(decimals: int | None) -> Case:
    import polars

    array = inputs.rng().standard_normal((1_250_000, 8), np.float32)
    frame = polars.DataFrame(array)
    path = inputs.FOLDER / "out" / "written.csv"

    def ours(**options: Any) -> Path:
        featio.write(path, array, decimals=decimals, **options)
        return path

    def agree(written: Path) -> None:
        if decimals is None:
            np.testing.assert_array_equal(np.loadtxt(written, "f4", delimiter=","), array)
        else:
            expected = frame.write_csv(include_header=False, float_precision=decimals)
            assert written.read_text() == expected

    peer = functools.partial(frame.write_csv, path, include_header=False, float_precision=decimals)
    return Case(array.nbytes, ours, {"Polars": peer}, agree, vectorised=True)


def small_text() -> Case:
    path = str(inputs.small_text())
    peer = functools.partial(np.loadtxt, path)
    size = inputs.small_text().stat().st_size
    return Case(
        size, lambda **_: featio.loadtxt(path), {"np.loadtxt": peer}, equal_to(peer), calls=500
    )


ROWS = [
    Row(
        "fixed",
        "`%.6f` CSV, 512 columns, to f32",
        6,
        lambda: text(inputs.fixed, "f4"),
        charted=True,
    ),
    Row("spaced", "the same with spaces", 6, lambda: text(inputs.fixed_spaced, "f4", " ")),
    Row(
        "other",
        "`%.4f`, 37 columns, `;`, CRLF, to f64",
        6,
        lambda: text(inputs.fixed_other, "f8", ";"),
    ),
    Row(
        "labelled",
        "`%.6f`, 16 columns and a label",
        4,
        lambda: text(inputs.labelled, "f4", labelled=True),
        charted=True,
    ),
    Row(
        "missing",
        "`%.6f`, 64 columns, 1% empty",
        None,
        lambda: text(inputs.missing, "f4", missing=True),
    ),
    Row(
        "quoted",
        "`%.6f` in quotes, 64 columns",
        None,
        lambda: text(inputs.quoted, "f4", quoted=True),
    ),
    Row("shortest", "shortest digits, 8 columns, to f32", 5, lambda: text(inputs.shortest, "f4")),
    Row("long", "`%.18e`, 64 columns, to f64", 4, lambda: text(inputs.long_digits, "f8")),
    Row(
        "pixels",
        "integers 0–255, 784 columns, to i32",
        6,
        lambda: text(inputs.pixels, "i4"),
        charted=True,
    ),
    Row("write", "write 10 million f32, shortest", 3, lambda: write_text(None), charted=True),
    Row("write-fixed", "write 10 million f32, `%.6f`", 3, lambda: write_text(6)),
    Row("small-text", "`loadtxt` of 200 numbers, per call", 1, small_text),
]
