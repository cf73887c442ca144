"""Arrays that are stored by columns, although records are rows."""

import numpy as np

from . import Row, to_npy


def values(*shape: int) -> np.ndarray:
    """In Fortran order. They repeat, so that compressing them is quick."""
    return np.resize(np.arange(1009, dtype="f4"), shape[::-1]).T


def tall_chunks(copies: int) -> list[str]:
    import h5py

    array = values(20_000 * copies, 512)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", data=array, chunks=(len(array), 8), compression=1)
    return to_npy("a.h5")


def fortran_npy(copies: int) -> list[str]:
    np.save("a.npy", values(2000, 5000 * copies))
    return to_npy("a.npy")


def compressed_mat(copies: int) -> list[str]:
    import scipy.io

    scipy.io.savemat("a.mat", {"X": values(2000, 5000 * copies)}, do_compression=True)
    return to_npy("a.mat")


ROWS = [
    Row("tall-chunks", "deflated HDF5 with chunks of (all rows, 8), 41 MB", tall_chunks),
    Row("fortran-npy", "Fortran-order npy of (2000, w), 40 MB", fortran_npy),
    Row("compressed-mat", "compressed MAT file of (2000, w), 40 MB", compressed_mat),
]
