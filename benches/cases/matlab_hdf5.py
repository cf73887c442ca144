"""Compressed arrays in MAT and HDF5 files."""

from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


def features(rows: int, dtype: str) -> np.ndarray:
    """Like the output of a ReLU: half are zeros, and the others do not compress."""
    return np.maximum(inputs.rng().standard_normal((rows, 512)), 0).astype(dtype)


@inputs.kept("compressed.mat")
def compressed_mat(path: Path) -> None:
    import scipy.io

    scipy.io.savemat(path, {"X": features(48_830, "f8")}, do_compression=True)


@inputs.kept("deflated.h5")
def deflated_hdf5(path: Path) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=features(48_830, "f4"), compression="gzip")


def mat() -> Case:
    import scipy.io

    path = compressed_mat()

    def peer() -> np.ndarray:
        return scipy.io.loadmat(path)["X"]

    return Case(
        48_830 * 512 * 8,
        lambda **options: featio.read(path, **options).data,
        {"scipy.io.loadmat": peer},
        equal_to(peer),
    )


def hdf5() -> Case:
    import h5py

    path = deflated_hdf5()

    def peer() -> np.ndarray:
        with h5py.File(path) as file:
            return file["data"][:]

    return Case(
        48_830 * 512 * 4,
        lambda **options: featio.read(path, **options).data,
        {"h5py": peer},
        equal_to(peer),
    )


ROWS = [
    Row("mat", "compressed MAT file, 200 MB of f64", 1.5, mat, charted=True),
    Row("hdf5", "deflated HDF5, 100 MB of f32", 1.8, hdf5, charted=True),
]
