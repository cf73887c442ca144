"""Containers of many videos, or of one long one."""

import numpy as np

from . import Row, featio, python

VIDEO = np.ones((10, 512), "f4")


def many(copies: int) -> str:
    np.savez("videos.npz", **{f"v{n}": VIDEO for n in range(2000 * copies)})
    return "videos.npz"


def pool_many(copies: int) -> list[str]:
    return featio("pool", many(copies), "--key", "*", "--recipe", "c3d", "-o", "out.npy")


def split_many(copies: int) -> list[str]:
    return featio("convert", many(copies), "--key", "*", "--per", "video", "-o", "out")


def index_many(copies: int) -> list[str]:
    dataset = f"featio.Dataset({many(copies)!r}, key='*', per='video', cache_dir='.')"
    return python(f"for video in {dataset}: pass")


def pool_long(copies: int) -> list[str]:
    np.savez("videos.npz", long=np.broadcast_to(VIDEO[0], (25_000 * copies, 512)))
    return featio("pool", "videos.npz", "--key", "*", "--recipe", "rtfm", "-o", "out.npy")


ROWS = [
    Row("pool-videos", "pooling an npz of 2,000 videos", pool_many),
    Row("per-video", "writing a file for each of them", split_many),
    Row("video-dataset", "a `Dataset` of them, read through", index_many),
    Row("long-video", "pooling a video of 51 MB in an npz", pool_long),
]
