"""Pickles."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


def load(path: Path) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def one_array(protocol: int) -> Callable[[], Case]:
    @inputs.kept(f"array-{protocol}.pkl")
    def pickled(path: Path) -> None:
        array = inputs.rng().standard_normal((25_000, 1024), "f4")
        path.write_bytes(pickle.dumps(array, protocol))

    def case() -> Case:
        return Case(
            25_000 * 4096,
            lambda **options: featio.read(pickled(), **options).data,
            {"pickle.load": lambda: load(pickled())},
            equal_to(lambda: load(pickled())),
        )

    return case


@inputs.kept("videos.pkl")
def videos(path: Path) -> None:
    arrays = inputs.rng().standard_normal((2000, 32, 512), "f4")
    path.write_bytes(pickle.dumps({f"v{n}": own for n, own in enumerate(arrays)}, 4))


def many_arrays() -> Case:
    def peer() -> np.ndarray:
        return np.concatenate(list(load(videos()).values()))

    return Case(
        2000 * 32 * 2048,
        lambda **options: featio.read(videos(), key="*", **options).data,
        {"pickle.load and concatenate": peer},
        equal_to(peer),
        {"pickle.load alone": lambda: load(videos())},
    )


ROWS = [
    Row("pickle", "a pickled array of 100 MB", 1, one_array(4), charted=True),
    Row("pickle-5", "the same in protocol 5", 1, one_array(5)),
    Row("pickle-2", "the same in protocol 2", 1, one_array(2)),
    Row("pickle-dict", "a pickled dict of 2,000 videos", None, many_arrays),
]
