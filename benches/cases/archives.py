"""Reading compressed text."""

import bz2
import gzip
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, Work, equal_to

NAMES = [f"c{n}" for n in range(512)]


@inputs.kept("fixed.csv.gz")
def gzipped_fixed(path: Path) -> None:
    path.write_bytes(gzip.compress(inputs.fixed().read_bytes(), 6))


@inputs.kept("fixed.csv.bz2")
def bzipped_fixed(path: Path) -> None:
    path.write_bytes(bz2.compress(inputs.fixed().read_bytes()))


@inputs.kept("fixed.csv.xz")
def xz_fixed(path: Path) -> None:
    """With more than one thread, xz writes several blocks."""
    with path.open("wb") as packed:
        subprocess.run(["xz", "-T2", "-3", "--stdout", inputs.fixed()], stdout=packed, check=True)


def by_polars(source: Any) -> Any:
    import polars

    schema = dict.fromkeys(NAMES, polars.Float32)
    return polars.read_csv(source, has_header=False, schema=schema, quote_char=None)


def compressed(make: Callable[[], Path], peers: dict[str, Work]) -> Case:
    path = make()
    return Case(
        inputs.fixed().stat().st_size,
        lambda **options: featio.read(path, dtype=np.float32, **options).data,
        peers,
        equal_to(lambda: by_polars(inputs.fixed()).to_numpy()),
    )


def gzipped() -> Case:
    import pyarrow.csv

    arrow_options = (
        pyarrow.csv.ReadOptions(column_names=NAMES, block_size=4 << 20),
        pyarrow.csv.ParseOptions(quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(NAMES, "f4"), null_values=[]),
    )
    peers = {
        "Polars": lambda: by_polars(gzipped_fixed()),
        "PyArrow": lambda: pyarrow.csv.read_csv(gzipped_fixed(), *arrow_options),
    }
    return compressed(gzipped_fixed, peers)


def bzipped() -> Case:
    import indexed_bzip2

    def peer() -> Any:
        with indexed_bzip2.open(str(bzipped_fixed()), parallelization=os.cpu_count()) as file:
            return by_polars(file.read())

    return compressed(bzipped_fixed, {"indexed_bzip2 and Polars": peer})


def in_xz() -> Case:
    def peer() -> Any:
        return by_polars(subprocess.check_output(["xz", "-T0", "-d", "--stdout", xz_fixed()]))

    return compressed(xz_fixed, {"`xz -T0` and Polars": peer})


ROWS = [
    Row("gzip", "gzipped `%.6f`, 512 columns", 2, gzipped, charted=True),
    Row("bzip2", "the same in bzip2", 0.3, bzipped),
    Row("xz", "the same in xz of several blocks", 1, in_xz),
]
