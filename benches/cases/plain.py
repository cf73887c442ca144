"""Arrays that their files hold just as they are in memory: reading, writing and comparing them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to

VALUES = 25_600_000


def matrix(width: int = 512) -> np.ndarray:
    return inputs.rng().standard_normal((VALUES // width, width), np.float32)


def npy_file(width: int = 512, name: str = "plain") -> Path:
    return inputs.kept(f"{name}-{width}.npy")(lambda path: np.save(path, matrix(width)))()


def save_hdf5(path: Path, array: np.ndarray, **options: Any) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=array, **options)


def load_hdf5(path: Path, rows: Any = ()) -> np.ndarray:
    import h5py

    with h5py.File(path) as file:
        return file["data"][rows]


@inputs.kept("plain.h5")
def hdf5_file(path: Path) -> None:
    save_hdf5(path, matrix())


def read(file: Callable[[], Path], peer: str, load: Callable[[Path], np.ndarray]) -> Case:
    path = file()
    return Case(
        4 * VALUES,
        lambda **options: featio.read(path, **options).data,
        {peer: lambda: load(path)},
        equal_to(matrix),
    )


def mapped_rows(path: Path, rows: Any) -> np.ndarray:
    return np.load(path, mmap_mode="r")[rows]


def first_batch(file: Callable[[], Path], peer: str, load: Callable[..., np.ndarray]) -> Case:
    path = file()
    rows = np.sort(inputs.rng().choice(VALUES // 512, 256, replace=False))
    return Case(
        256 * 2048,
        lambda **options: featio.Dataset(path, **options)[rows],
        {peer: lambda: load(path, rows)},
        equal_to(lambda: matrix()[rows]),
        calls=20,
    )


def random_batches(width: int) -> Case:
    """Both sides are open already, and the pages of the map have been touched."""
    path = npy_file(width)
    dataset, mapped = featio.Dataset(path), np.load(path, mmap_mode="r")
    batches = inputs.rng().integers(0, len(mapped), (200, 256))

    def last_of(source: Any) -> np.ndarray:
        for rows in batches:
            batch = source[rows]
        return batch

    return Case(
        batches.size * width * 4,
        lambda **_: last_of(dataset),
        {"mapped np.load": lambda: last_of(mapped)},
        equal_to(lambda: matrix(width)[batches[-1]]),
    )


def write(name: str, peer: str, save: Callable[..., None], compress: bool = False) -> Case:
    # Half are zeros, as after a ReLU, so that there is something to compress.
    array = np.maximum(matrix(), 0)
    output = inputs.FOLDER / "out" / name
    load = {".npy": np.load, ".npz": lambda path: np.load(path)["data"], ".h5": load_hdf5}
    return Case(
        array.nbytes,
        lambda **options: featio.write(output, array, compress=compress, **options),
        {peer: lambda: save(output, array)},
        lambda _: np.testing.assert_array_equal(load[output.suffix](output), array, strict=True),
    )


def write_deflated_hdf5() -> Case:
    def save(path: Path, array: np.ndarray) -> None:
        save_hdf5(path, array, compression="gzip")

    return write("a.h5", "h5py", save, compress=True)


def write_deflated_npz() -> Case:
    def save(path: Path, array: np.ndarray) -> None:
        np.savez_compressed(path, data=array)

    return write("a.npz", "np.savez_compressed", save, compress=True)


def matches(report: featio.Report) -> None:
    assert report.ok and report.count == VALUES, report


def compare(is_exact: bool, from_files: bool) -> Case:
    """Within a tolerance, nearly every value differs a little."""

    def changed() -> np.ndarray:
        return matrix() * np.float32(1 if is_exact else 1.000001)

    if from_files:
        other = inputs.kept(f"other-{is_exact}.npy")(lambda path: np.save(path, changed()))
        sides, load = (other(), npy_file()), np.load
    else:
        sides, load = (changed(), matrix()), np.asarray
    tolerance = {} if is_exact else {"rtol": 1e-5, "atol": 1e-8}
    peer = np.array_equal if is_exact else np.allclose
    return Case(
        8 * VALUES,
        lambda **options: featio.compare(*sides, **tolerance, **options),
        {f"np.{peer.__name__}": lambda: peer(*map(load, sides))},
        matches,
    )


ROWS = [
    Row("npy", "npy", 1.2, lambda: read(npy_file, "np.load", np.load), charted=True),
    Row("plain-hdf5", "plain HDF5", 1.2, lambda: read(hdf5_file, "h5py", load_hdf5)),
    Row(
        "first-batch-npy",
        "open a `Dataset` on npy and get 256 rows",
        0.5,
        lambda: first_batch(npy_file, "mapped np.load", mapped_rows),
    ),
    Row(
        "first-batch-hdf5",
        "the same on plain HDF5",
        0.5,
        lambda: first_batch(hdf5_file, "h5py", load_hdf5),
    ),
    Row("batches-128", "random batches from npy, 128 wide", 0.4, lambda: random_batches(128)),
    Row(
        "batches-1024",
        "random batches from npy, 1,024 wide",
        1,
        lambda: random_batches(1024),
        charted=True,
    ),
    Row("write-npy", "write npy", 1, lambda: write("a.npy", "np.save", np.save)),
    Row("write-hdf5", "write plain HDF5", 1, lambda: write("a.h5", "h5py", save_hdf5)),
    Row("write-deflated-hdf5", "write deflated HDF5", 4, write_deflated_hdf5),
    Row("write-deflated-npz", "write deflated npz", 4, write_deflated_npz),
    Row("compare", "`compare` in memory", 4, lambda: compare(False, False), charted=True),
    Row("compare-files", "`compare` two npy files", 4, lambda: compare(False, True)),
    Row("equal", "`compare` in memory, exactly", 1.2, lambda: compare(True, False)),
    Row("equal-files", "`compare` two npy files, exactly", 1.2, lambda: compare(True, True)),
]
