"""Seeded inputs for the benchmarks, written without featio and kept between runs.

An input that one area alone uses can stand in that area's module, under `@inputs.kept`.
"""

import functools
import os
import shutil
import struct
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
import makers  # noqa: E402

DEFAULT_FOLDER = Path(tempfile.gettempdir(), "featio-bench")
FOLDER = Path(os.environ.get("FEATIO_BENCH_DATA", DEFAULT_FOLDER)).resolve()
LEVEL_ONE = [bytes([0xB0 + n // 94, 0xA1 + n % 94]) for n in range(3755)]


def kept(name: str) -> Callable[[Callable[[Path], None]], Callable[[], Path]]:
    """Makes the file or folder `name` when it is first asked for."""

    def decorate(make: Callable[[Path], None]) -> Callable[[], Path]:
        @functools.wraps(make)
        def get() -> Path:
            if not (FOLDER / name).exists():
                # Each has its own, since making one input may ask for another.
                unfinished = FOLDER / "unfinished" / name
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir(parents=True)
                make(unfinished / name)
                (unfinished / name).rename(FOLDER / name)
            return FOLDER / name

        return get

    return decorate


def rng() -> np.random.Generator:
    return np.random.default_rng(0)


def save_csv(path: Path, array: np.ndarray, **options: object) -> None:
    import polars

    polars.DataFrame(array).write_csv(path, include_header=False, **options)


@kept("fixed.csv")
def fixed(path: Path) -> None:
    save_csv(path, rng().standard_normal((20_560, 512)), float_precision=6)


@kept("fixed.txt")
def fixed_spaced(path: Path) -> None:
    path.write_bytes(fixed().read_bytes().replace(b",", b" "))


@kept("other.csv")
def fixed_other(path: Path) -> None:
    values = rng().standard_normal((290_000, 37)) * 10.0 ** rng().integers(0, 6, 37)
    save_csv(path, values, float_precision=4, separator=";", line_terminator="\r\n")


@kept("shortest.csv")
def shortest(path: Path) -> None:
    save_csv(path, rng().standard_normal((1_143_000, 8), np.float32))


@kept("long.csv")
def long_digits(path: Path) -> None:
    np.savetxt(path, rng().standard_normal((61_300, 64)), "%.18e", ",")


@kept("pixels.csv")
def pixels(path: Path) -> None:
    save_csv(path, rng().integers(0, 256, (35_730, 784)))


@kept("labelled.csv")
def labelled(path: Path) -> None:
    import polars

    generator = rng()
    frame = polars.DataFrame(generator.standard_normal((615_000, 16)))
    labels = np.char.add("class ", generator.integers(0, 1000, len(frame)).astype(str))
    frame.with_columns(label=labels).write_csv(path, include_header=False, float_precision=6)


@kept("missing.csv")
def missing(path: Path) -> None:
    import polars

    generator = rng()
    values = generator.standard_normal((166_000, 64))
    values[1:][generator.random(values[1:].shape) < 0.01] = np.nan
    frame = polars.DataFrame(values, nan_to_null=True)
    frame.write_csv(path, include_header=False, float_precision=6)


@kept("quoted.csv")
def quoted(path: Path) -> None:
    save_csv(path, rng().standard_normal((136_000, 64)), float_precision=6, quote_style="always")


@kept("mpf")
def mpf_folder(path: Path) -> None:
    generator = rng()
    for writer in range(1001, 1301):
        # Real features are mostly small, which is what makes them compress.
        vectors = generator.exponential(12, (3755, 512)).clip(0, 255).astype(np.uint8)
        makers.save(path / f"{writer}.mpf", makers.mpf(LEVEL_ONE, vectors))


@kept("mpf.zip")
def mpf_zip(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(mpf_folder().iterdir()):
            archive.write(file, file.name)


@kept("clips")
def clips(path: Path) -> None:
    generator = rng()
    for video in range(500):
        makers.clips(f"{path}/v{video:03}/", generator.standard_normal((40, 4096)).clip(0))


@kept("glyphs.gnt")
def glyphs(path: Path) -> None:
    generator = rng()
    labels = LEVEL_ONE * 8
    shapes = generator.integers(50, 110, (len(labels), 2))
    bitmaps = (generator.integers(0, 256, shape, np.uint8) for shape in shapes)
    path.write_bytes(makers.gnt(labels, bitmaps))


@kept("traces.pot")
def traces(path: Path) -> None:
    generator = rng()
    characters = [
        [generator.integers(0, 9000, (n, 2)).tolist() for n in generator.integers(2, 18, 6)]
        for _ in LEVEL_ONE
    ]
    path.write_bytes(makers.pot(LEVEL_ONE, characters) * 20)


@kept("small.txt")
def small_text(path: Path) -> None:
    np.savetxt(path, rng().standard_normal((50, 4)), "%.6f")


def mpf_rows(content: bytes) -> np.ndarray:
    (size,) = struct.unpack_from("<I", content)
    return np.frombuffer(content, [("code", ">u2"), ("vector", "u1", 512)], offset=size)
