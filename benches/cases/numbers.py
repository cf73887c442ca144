"""Floats in other spellings than a few fixed decimals, read and written."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row
from .text import text


def read(name: str, spelling: str, shape: tuple[int, int], decades: int = 0) -> Case:
    """Normal values, each times a power of ten of up to `decades` in either direction."""

    @inputs.kept(f"{name}.csv")
    def make(path: Path) -> None:
        generator = inputs.rng()
        scales = 10.0 ** generator.uniform(-decades, decades, shape)
        values = generator.standard_normal(shape) * scales
        line = ",".join([spelling] * shape[1]) + "\n"
        path.write_text(line * shape[0] % tuple(values.ravel().tolist()))

    case = text(make, "f8")
    # NumPy drops the axis of a single column.
    return replace(case, agree=lambda values: case.agree(values.squeeze()))


def write_doubles() -> Case:
    import polars

    array = inputs.rng().standard_normal((625_000, 8))
    path = inputs.FOLDER / "out" / "written.csv"

    def ours(**options: Any) -> Path:
        featio.write(path, array, **options)
        return path

    def agree(written: Path) -> None:
        np.testing.assert_array_equal(np.loadtxt(written, delimiter=","), array)

    peer = functools.partial(polars.DataFrame(array).write_csv, path, include_header=False)
    return Case(array.nbytes, ours, {"Polars": peer}, agree, vectorised=True)


ROWS = [
    Row(
        "repr",
        "Python's `repr` of f64, 3 columns",
        3.5,
        lambda: read("repr", "%r", (1_700_000, 3)),
        charted=True,
    ),
    Row(
        "repr-wide",
        "the same from 1e-30 to 1e30",
        3.5,
        lambda: read("repr-wide", "%r", (1_530_000, 3), decades=30),
    ),
    Row("general", "`%g`, one column, to f64", 5, lambda: read("general", "%g", (10_900_000, 1))),
    Row(
        "general-wide",
        "the same from 1e-10 to 1e10",
        5,
        lambda: read("general-wide", "%g", (9_200_000, 1), decades=10),
    ),
    Row(
        "overlong",
        "`%.25e`, 64 columns, to f64",
        2,
        lambda: read("overlong", "%.25e", (48_000, 64)),
    ),
    Row("write-doubles", "write 5 million f64, shortest", 2.5, write_doubles),
]
