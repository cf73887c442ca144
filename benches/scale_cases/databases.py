"""Pickles, LMDB and TFRecord."""

import pickle
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from . import Row, featio, to_npy


def images(copies: int) -> np.ndarray:
    return np.full((10_000 * copies, 3, 32, 32), 200, "u1")


def pickled(protocol: int) -> Callable[[int], list[str]]:
    def prepare(copies: int) -> list[str]:
        Path("a.pkl").write_bytes(pickle.dumps({"data": images(copies)}, protocol))
        return to_npy("a.pkl")

    return prepare


def converted(name: str) -> Callable[[int], list[str]]:
    def prepare(copies: int) -> list[str]:
        np.save("a.npy", images(copies))
        subprocess.run(featio("convert", "a.npy", "-o", name), check=True, capture_output=True)
        return to_npy(name)

    return prepare


ROWS = [
    Row("pickle", "a pickled array of 30 MB", pickled(4)),
    Row("pickle-2", "the same in protocol 2", pickled(2)),
    Row("lmdb", "an LMDB of 10,000 Datums", converted("a.lmdb")),
    Row("tfrecord", "a TFRecord of 10,000 Examples", converted("a.tfrecord")),
]
