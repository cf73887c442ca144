"""Pooling videos that are files with crops, or arrays of one container."""

from collections.abc import Iterable
from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row

CLIPS = range(20, 120, 2)


@inputs.kept("i3d")
def i3d_files(path: Path) -> None:
    path.mkdir()
    rng = inputs.rng()
    for index, clips in enumerate(CLIPS):
        np.save(path / f"v{index:03}.npy", rng.random((clips, 10, 2048), "f4"))


@inputs.kept("videos.npz")
def container(path: Path) -> None:
    rng = inputs.rng()
    np.savez(path, **{f"v{n}": rng.random((20 + n % 100, 2048), "f4") for n in range(500)})


def rtfm(videos: Iterable[np.ndarray]) -> np.ndarray:
    """As the paper's code has it, with sums in f32."""
    pooled = []
    for video in videos:
        edges = np.arange(33) * len(video) // 32
        pairs = zip(edges, edges[1:], strict=False)
        pooled.append(np.stack([video[a : max(b, a + 1)].mean(0) for a, b in pairs]))
    return np.stack(pooled)


def crops() -> Case:
    def peer() -> np.ndarray:
        return rtfm(np.load(path).mean(1) for path in sorted(i3d_files().iterdir()))

    return Case(
        sum(path.stat().st_size for path in i3d_files().iterdir()),
        lambda **options: featio.pool(i3d_files(), recipe="rtfm", crops="mean", **options).data,
        {"NumPy script": peer},
        lambda ours: np.testing.assert_allclose(ours, peer(), rtol=1e-5),
    )


def arrays() -> Case:
    def peer() -> np.ndarray:
        with np.load(container()) as videos:
            return rtfm(videos.values())

    return Case(
        container().stat().st_size,
        lambda **options: featio.pool(container(), key="*", recipe="rtfm", **options).data,
        {"NumPy script": peer},
        lambda ours: np.testing.assert_allclose(ours, peer(), rtol=1e-5),
    )


ROWS = [
    Row("pool-crops", "pooling 50 I3D files, `--crops mean`", None, crops),
    Row("pool-npz", "pooling an npz of 500 videos", None, arrays),
]
