"""Many small files."""

import zipfile

import inputs
import numpy as np

from . import Row, to_npy

CLIP = inputs.makers.blob(np.ones((1, 512), "f4"))


def clip_names(copies: int) -> list[str]:
    return [f"clips/v{n // 40}/{n % 40 * 16 + 1:06}.pool5" for n in range(20_000 * copies)]


def in_folders(copies: int) -> list[str]:
    for name in clip_names(copies):
        inputs.makers.save(name, CLIP)
    return to_npy("clips")


def in_a_zip(copies: int) -> list[str]:
    with zipfile.ZipFile("clips.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in clip_names(copies):
            archive.writestr(name, CLIP)
    return to_npy("clips.zip")


ROWS = [
    Row("clips", "20,000 clips", in_folders),
    Row("members", "a zip of 20,000 members", in_a_zip),
]
