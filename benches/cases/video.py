"""C3D clips: reading and pooling them."""

import functools
import glob
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to
from ._floor import floor


def stack_clips(pattern: str) -> np.ndarray:
    return np.stack([np.fromfile(name, "<f4", offset=20) for name in sorted(glob.glob(pattern))])


def clips() -> Case:
    pattern = f"{inputs.clips()}/*/*.fc6-1"
    peer = functools.partial(stack_clips, pattern)
    files = sorted(glob.glob(pattern))
    return Case(
        len(files) * 16404,
        lambda **options: featio.read(inputs.clips(), flatten=True, **options).data,
        {"glob, np.fromfile and stack": peer},
        equal_to(peer),
        floor=floor(files),
    )


def pool() -> Case:
    def peer() -> np.ndarray:
        videos = []
        for folder in sorted(glob.glob(f"{inputs.clips()}/*")):
            matrix = stack_clips(f"{folder}/*.fc6-1")
            edges = np.floor(np.linspace(0, len(matrix) - 1, 33) + 0.5).astype(int)
            pairs = zip(edges, edges[1:], strict=False)
            means = np.array([matrix[a : max(b, a + 1)].mean(0, "f8") for a, b in pairs])
            videos.append((means / np.linalg.norm(means, axis=1, keepdims=True)).astype("f4"))
        return np.stack(videos)

    return Case(
        20_000 * 16404,
        lambda **options: featio.pool(inputs.clips(), recipe="sultani", **options).data,
        {"NumPy script": peer},
        lambda ours: np.testing.assert_allclose(ours, peer(), rtol=1e-6),
    )


def small_blob() -> Case:
    path = f"{inputs.clips()}/v000/000001.fc6-1"

    def peer() -> np.ndarray:
        with open(path, "rb") as file:
            shape = np.fromfile(file, "<i4", 5)
            return np.fromfile(file, "<f4").reshape(shape)

    def ours(**options: Any) -> np.ndarray:
        return featio.read(path, **options).data

    others = {"np.fromfile, header skipped": lambda: np.fromfile(path, "<f4", offset=20)}
    return Case(16404, ours, {"np.fromfile": peer}, equal_to(peer), others, calls=2000)


ROWS = [
    Row("clips", "20,000 C3D clips in 500 folders", 4, clips, charted=True),
    Row("pool", "pooling them, `sultani`", 4, pool),
    Row("small-blob", "one 16 kB blob, per call", 1, small_blob),
]
