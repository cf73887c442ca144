"""Each piece of work, done by featio and by its peers at their best settings."""

import ctypes
import functools
import glob
import struct
import subprocess
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np
import pandas
import polars
import pyarrow
import pyarrow.csv
from PIL import Image

Work = Callable[[], Any]


@dataclass
class Case:
    size: int
    """The bytes that speeds refer to."""
    ours: Callable[..., Any]
    peers: dict[str, Work]
    """The fastest of these is the peer."""
    agree: Callable[[Any], None]
    """Raises unless featio's result is NumPy's."""
    others: dict[str, Work] = field(default_factory=dict)
    """Readers that are only reported."""
    calls: int = 1
    floor: Work | None = None
    """The least that the work can cost."""


def equal_to(expected: Work) -> Callable[[Any], None]:
    return lambda ours: np.testing.assert_array_equal(ours, expected(), strict=True)


def text(
    make: Callable[[], Path],
    dtype: str,
    separator: str = ",",
    *,
    labelled: bool = False,
    quoted: bool = False,
    missing: bool = False,
) -> Case:
    """`labelled` says that the last column is text."""
    path = make()
    with open(path) as file:
        names = [f"c{n}" for n in range(file.readline().count(separator) + 1)]
    numbers, label = (names[:-1], names[-1:]) if labelled else (names, [])
    for_polars = dict.fromkeys(numbers, polars.Series(np.zeros(1, dtype)).dtype)
    for_polars |= dict.fromkeys(label, polars.String)
    for_arrow = dict.fromkeys(numbers, pyarrow.from_numpy_dtype(dtype))
    for_arrow |= dict.fromkeys(label, pyarrow.string())
    quote = '"' if quoted else None
    arrow_options = (
        pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote or False),
        pyarrow.csv.ConvertOptions(column_types=for_arrow, null_values=[""] if missing else []),
    )

    def by_numpy() -> np.ndarray:
        converters = (lambda token: float(token or "nan")) if missing else None
        columns = range(len(numbers)) if labelled else None
        return np.loadtxt(path, dtype, None, separator, converters, 0, columns, quotechar=quote)

    def ours(**options: Any) -> np.ndarray:
        label_column = -1 if labelled else None
        return featio.read(path, dtype=np.dtype(dtype), label_column=label_column, **options).data

    def agree(values: np.ndarray) -> None:
        if dtype != "f4":
            return np.testing.assert_array_equal(values, by_numpy(), strict=True)
        # NumPy reaches f32 through f64, which is sometimes one unit off.
        np.testing.assert_array_max_ulp(*(np.nan_to_num(a, nan=99) for a in (values, by_numpy())))

    return Case(
        path.stat().st_size,
        ours,
        {
            "Polars": lambda: polars.read_csv(
                path, has_header=False, separator=separator, schema=for_polars, quote_char=quote
            ),
            "PyArrow": lambda: pyarrow.csv.read_csv(path, *arrow_options),
        },
        agree,
        {
            "np.loadtxt": by_numpy,
            "pandas": lambda: pandas.read_csv(
                path, names=names, sep=separator, dtype=dict.fromkeys(numbers, dtype)
            ),
        },
    )


def write_text(decimals: int | None) -> Case:
    array = inputs.rng().standard_normal((1_250_000, 8), np.float32)
    frame, path = polars.DataFrame(array), inputs.FOLDER / "out" / "written.csv"

    def ours(**options: Any) -> Path:
        featio.write(path, array, decimals=decimals, **options)
        return path

    def agree(written: Path) -> None:
        if decimals is None:
            np.testing.assert_array_equal(np.loadtxt(written, "f4", delimiter=","), array)
        else:
            expected = frame.write_csv(include_header=False, float_precision=decimals)
            assert written.read_text() == expected

    peer = functools.partial(frame.write_csv, path, include_header=False, float_precision=decimals)
    return Case(array.nbytes, ours, {"Polars": peer}, agree)


def floor(paths: list[str]) -> Work:
    library = inputs.FOLDER / "floor.so"
    source = Path(__file__).with_name("floor.rs")
    build = ["rustc", "-O", "--edition=2021", "--crate-type=cdylib", source, "-o", library]
    if not library.exists():
        subprocess.run(build, check=True)
    read_all, size = ctypes.CDLL(str(library)).read_all, Path(paths[0]).stat().st_size
    listed = "\n".join(paths).encode()

    def read() -> np.ndarray:
        buffer = np.empty(size * len(paths), np.uint8)
        read_all(listed, ctypes.c_size_t(size), ctypes.c_void_p(buffer.ctypes.data))
        return buffer

    return read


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


def stack_clips(pattern: str) -> np.ndarray:
    return np.stack([np.fromfile(name, "<f4", offset=20) for name in sorted(glob.glob(pattern))])


def clips() -> Case:
    pattern = f"{inputs.clips()}/*/*.fc6-1"
    peer, files = functools.partial(stack_clips, pattern), sorted(glob.glob(pattern))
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


def glyphs() -> Case:
    def peer() -> np.ndarray:
        content, at, images = inputs.glyphs().read_bytes(), 0, []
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
        content, at, characters = inputs.traces().read_bytes(), 0, []
        while at < len(content):
            (size,), points = struct.unpack_from("<H", content, at), []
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


def small_text() -> Case:
    path = str(inputs.small_text())
    peer = functools.partial(np.loadtxt, path)
    size = inputs.small_text().stat().st_size
    return Case(
        size, lambda **_: featio.loadtxt(path), {"np.loadtxt": peer}, equal_to(peer), calls=500
    )


# The name, the description, the ratio to reach, and the case.
CASES: list[tuple[str, str, float | None, Callable[[], Case]]] = [
    ("fixed", "`%.6f` CSV, 512 columns, to f32", 6, lambda: text(inputs.fixed, "f4")),
    ("spaced", "the same with spaces", 6, lambda: text(inputs.fixed_spaced, "f4", " ")),
    (
        "other",
        "`%.4f`, 37 columns, `;`, CRLF, to f64",
        6,
        lambda: text(inputs.fixed_other, "f8", ";"),
    ),
    (
        "labelled",
        "`%.6f`, 16 columns and a label",
        None,
        lambda: text(inputs.labelled, "f4", labelled=True),
    ),
    (
        "missing",
        "`%.6f`, 64 columns, 1% empty",
        None,
        lambda: text(inputs.missing, "f4", missing=True),
    ),
    (
        "quoted",
        "`%.6f` in quotes, 64 columns",
        None,
        lambda: text(inputs.quoted, "f4", quoted=True),
    ),
    ("shortest", "shortest digits, 8 columns, to f32", 5, lambda: text(inputs.shortest, "f4")),
    ("long", "`%.18e`, 64 columns, to f64", 4, lambda: text(inputs.long_digits, "f8")),
    ("pixels", "integers 0–255, 784 columns, to i32", 6, lambda: text(inputs.pixels, "i4")),
    ("write", "write 10 million f32, shortest", 3, lambda: write_text(None)),
    ("write-fixed", "write 10 million f32, `%.6f`", 3, lambda: write_text(6)),
    ("mpf", "300 MPF files with labels", 1.7, lambda: mpf(False)),
    ("zip", "the same in a deflated zip", 3, lambda: mpf(True)),
    ("clips", "20,000 C3D clips in 500 folders", 4, clips),
    ("pool", "pooling them, `sultani`", 4, pool),
    ("gnt", "30,040 GNT bitmaps to 64×64", 5, glyphs),
    ("pot", "75,100 POT traces", 30, traces),
    ("small-blob", "one 16 kB blob, per call", 1, small_blob),
    ("small-text", "`loadtxt` of 200 numbers, per call", 1, small_text),
]
# Other spellings of the first case, which the chart leaves out.
VARIANTS = ("spaced", "other", "labelled", "missing", "quoted")
