"""CASIA feature vectors, bitmaps and pen traces."""

import struct
import zipfile
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to
from ._floor import floor


def mpf(zipped: bool) -> Case:
    path = inputs.mpf_zip() if zipped else inputs.mpf_folder()
    files = sorted(map(str, inputs.mpf_folder().iterdir()))

    def from_file(name: str) -> np.ndarray:
        with open(name, "rb") as file:
            file.seek(struct.unpack("<I", file.read(4))[0])
            return np.fromfile(file, [("code", ">u2"), ("vector", "u1", 512)])

    def peer() -> tuple[np.ndarray, np.ndarray]:
        if zipped:
            with zipfile.ZipFile(path) as archive:
                parts = [inputs.mpf_rows(archive.read(name)) for name in archive.namelist()]
        else:
            parts = [from_file(name) for name in files]
        return tuple(np.concatenate([part[name] for part in parts]) for name in ("vector", "code"))

    def ours(**options: Any) -> tuple[np.ndarray, np.ndarray]:
        records = featio.read(path, **options)
        return records.data, records.label_codes

    def agree(result: tuple[np.ndarray, np.ndarray]) -> None:
        assert all(np.array_equal(a, b) for a, b in zip(result, peer(), strict=True))

    name = "zipfile and NumPy" if zipped else "np.fromfile and concatenate"
    size = sum(Path(file).stat().st_size for file in files)
    return Case(size, ours, {name: peer}, agree, floor=None if zipped else floor(files))


def glyphs() -> Case:
    from PIL import Image

    def peer() -> np.ndarray:
        content = inputs.glyphs().read_bytes()
        at = 0
        images = []
        while at < len(content):
            size, _, width, height = struct.unpack_from("<IHHH", content, at)
            bitmap = np.frombuffer(content, "u1", size - 10, at + 10).reshape(height, width)
            across, down = (int(side * 64 / max(width, height) + 0.5) for side in (width, height))
            image = Image.new("L", (64, 64), 255)
            scaled = Image.fromarray(bitmap).resize((across, down), Image.BILINEAR)
            image.paste(scaled, ((64 - across) // 2, (64 - down) // 2))
            images.append(np.asarray(image))
            at += size
        return np.stack(images)

    return Case(
        inputs.glyphs().stat().st_size,
        lambda **options: featio.read(inputs.glyphs(), resize=64, **options).data,
        {"NumPy and Pillow loop": peer},
        lambda ours: np.testing.assert_allclose(ours.astype("i2"), peer(), atol=2),
    )


def traces() -> Case:
    def peer() -> np.ndarray:
        content = inputs.traces().read_bytes()
        at = 0
        characters = []
        while at < len(content):
            (size,) = struct.unpack_from("<H", content, at)
            points = []
            for x, y in struct.iter_unpack("<hh", content[at + 8 : at + size - 4]):
                if (x, y) == (-1, 0):
                    points[-1] = 1
                else:
                    points += (x, y, 0)
            characters.append(np.array(points, "i2"))
            at += size
        return np.concatenate(characters)

    return Case(
        inputs.traces().stat().st_size,
        lambda **options: featio.read(inputs.traces(), **options).data,
        {"struct loop": peer},
        equal_to(peer),
    )


ROWS = [
    Row("mpf", "300 MPF files with labels", 1.7, lambda: mpf(False), charted=True),
    Row("zip", "the same in a deflated zip", 3, lambda: mpf(True)),
    Row("gnt", "30,040 GNT bitmaps to 64×64", 5, glyphs, charted=True),
    Row("pot", "75,100 POT traces", 30, traces),
]
