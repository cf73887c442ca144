"""Matrix Market, and libsvm files that are too wide to be dense."""

from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


def scattered(rows: int, columns: int, filled: int) -> Any:
    """A CSR matrix with about `filled` values in each row."""
    import scipy.sparse

    rng = inputs.rng()
    cells = np.repeat(np.arange(rows), filled), rng.integers(0, columns, rows * filled)
    cells = tuple(own.astype(np.int32) for own in cells)
    return scipy.sparse.csr_array((rng.standard_normal(rows * filled), cells), (rows, columns))


def same_matrix(ours: Any, expected: Any) -> None:
    assert ours.shape == expected.shape and ours.nnz == expected.nnz
    assert (ours != expected).nnz == 0


@inputs.kept("dense.mtx")
def dense_file(path: Path) -> None:
    import scipy.io

    scipy.io.mmwrite(path, inputs.rng().standard_normal((9_000, 512)))


def coordinate_file(order: str) -> Path:
    import scipy.io

    def make(path: Path) -> None:
        scipy.io.mmwrite(path, scattered(100_000, 80_000, 30).asformat(order))

    return inputs.kept(f"{order}.mtx")(make)()


@inputs.kept("wide.libsvm")
def wide_file(path: Path) -> None:
    from sklearn.datasets import dump_svmlight_file

    matrix = scattered(52_000, 100_000, 75)
    dump_svmlight_file(matrix, np.arange(52_000) % 10, str(path), zero_based=False)


def dense() -> Case:
    import scipy.io

    path = dense_file()
    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, **options).data,
        {"scipy.io.mmread": lambda: scipy.io.mmread(path)},
        equal_to(lambda: scipy.io.mmread(path)),
    )


def coordinate(order: str) -> Case:
    """featio's result is CSR. SciPy's is the list of entries, which is less work."""
    import scipy.io

    path = coordinate_file(order)

    def peer() -> Any:
        return scipy.io.mmread(path, spmatrix=False)

    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, sparse=True, **options).data,
        {"scipy.io.mmread": peer},
        lambda ours: same_matrix(ours, peer()),
        {"mmread and tocsr": lambda: peer().tocsr()},
    )


def wide() -> Case:
    from sklearn.datasets import load_svmlight_file

    path = wide_file()

    def peer() -> Any:
        return load_svmlight_file(str(path))[0]

    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, sparse=True, **options).data,
        {"load_svmlight_file": peer},
        lambda ours: same_matrix(ours, peer()),
    )


ROWS = [
    Row("mtx-dense", "Matrix Market, dense", 1.5, dense),
    Row("mtx-rows", "Matrix Market, coordinates by row", 1.5, lambda: coordinate("csr")),
    Row("mtx-columns", "Matrix Market, coordinates by column", 1.5, lambda: coordinate("csc")),
    Row("libsvm-wide", "libsvm, 75 of 100,000 columns filled, to CSR", 8, wide, charted=True),
]
