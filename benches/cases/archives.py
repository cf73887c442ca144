"""Reading compressed text."""

import gzip
from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


@inputs.kept("fixed.csv.gz")
def gzipped_fixed(path: Path) -> None:
    path.write_bytes(gzip.compress(inputs.fixed().read_bytes(), 6))


def gzipped() -> Case:
    import polars
    import pyarrow.csv

    path = gzipped_fixed()
    names = [f"c{n}" for n in range(512)]
    schema = dict.fromkeys(names, polars.Float32)
    arrow_options = (
        pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20),
        pyarrow.csv.ParseOptions(quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, "f4"), null_values=[]),
    )

    def by_polars() -> polars.DataFrame:
        return polars.read_csv(path, has_header=False, schema=schema, quote_char=None)

    return Case(
        inputs.fixed().stat().st_size,
        lambda **options: featio.read(path, dtype=np.float32, **options).data,
        {"Polars": by_polars, "PyArrow": lambda: pyarrow.csv.read_csv(path, *arrow_options)},
        equal_to(lambda: by_polars().to_numpy()),
    )


ROWS = [Row("gzip", "gzipped `%.6f`, 512 columns", 2, gzipped, charted=True)]
