"""Containers of very many small arrays."""

import pickle
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to
from .pickles import load

ARRAYS = 10_000
VECTORS = 100_000


def clips() -> np.ndarray:
    return inputs.rng().standard_normal((ARRAYS, 20, 128), np.float32)


def one_of_hdf5(below: str) -> Case:
    import h5py

    @inputs.kept(f"many{below.replace('/', '-')}.h5")
    def file(path: Path) -> None:
        with h5py.File(path, "w") as opened:
            for number, array in enumerate(clips()):
                opened[f"v_{number:05}{below}"] = array

    path, key = file(), f"v_07000{below}"

    def peer() -> np.ndarray:
        with h5py.File(path) as opened:
            return opened[key][:]

    return Case(
        20 * 512,
        lambda **options: featio.read(path, key=key, **options).data,
        {"h5py": peer},
        equal_to(lambda: clips()[7000]),
        calls=20,
    )


def vectors() -> np.ndarray:
    return inputs.rng().standard_normal((VECTORS, 256), np.float32)


@inputs.kept("vectors.pkl")
def pickled(path: Path) -> None:
    path.write_bytes(pickle.dumps({f"doc-{n}": own for n, own in enumerate(vectors())}, 4))


def stacked() -> Case:
    path = pickled()
    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, key="*", **options).data,
        {"pickle.load and np.array": lambda: np.array(list(load(path).values()))},
        equal_to(vectors),
    )


def as_dict() -> Case:
    path = pickled()
    return Case(
        path.stat().st_size,
        lambda **options: dict(featio.arrays(path, **options)),
        {"pickle.load": lambda: load(path)},
        lambda ours: equal_to(vectors)(np.array([ours[f"doc-{n}"] for n in range(VECTORS)])),
    )


def one_vector() -> Case:
    path = pickled()
    return Case(
        path.stat().st_size,
        lambda **options: featio.arrays(path, **options)["doc-70000"],
        {"pickle.load": lambda: load(path)["doc-70000"]},
        equal_to(lambda: vectors()[70_000]),
    )


@inputs.kept("many.safetensors")
def tensors(path: Path) -> None:
    from safetensors.numpy import save_file

    save_file({f"layers.{number}.weight": array for number, array in enumerate(clips())}, path)


def listing() -> Case:
    from safetensors import safe_open

    path = tensors()

    def peer() -> dict[str, Any]:
        with safe_open(path, "numpy") as opened:
            slices = {name: opened.get_slice(name) for name in opened.keys()}  # noqa: SIM118
            return {name: (own.get_dtype(), own.get_shape()) for name, own in slices.items()}

    def agree(ours: featio.Report) -> None:
        shapes = {name: shape for name, (_, shape) in peer().items()}
        assert {own.name: own.shape for own in ours.arrays} == shapes

    return Case(
        path.stat().st_size,
        lambda **options: featio.info(path, **options),
        {"safetensors": peer},
        agree,
    )


ROWS = [
    Row("hdf5-one-dataset", "one of 10,000 HDF5 datasets", 0.5, lambda: one_of_hdf5("")),
    Row("hdf5-one-group", "one array of 10,000 HDF5 groups", 0.5, lambda: one_of_hdf5("/rgb")),
    Row("pickle-stacked", "a pickled dict of 100,000 vectors, stacked", 2, stacked, charted=True),
    Row("pickle-as-dict", "the same as a dict", 1, as_dict),
    Row("pickle-one", "one of those vectors", 2, one_vector),
    Row("info-safetensors", "`info` on 10,000 safetensors", 1, listing, charted=True),
]
