"""Writers of the research formats that share no code with featio."""

import io
import os
import re
import struct
import zipfile
from pathlib import Path

import numpy as np

DATA_TYPES = {"uint8": b"unsigned char", "int16": b"short", "float32": b"float"}


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def nested_zip(content, levels):
    """Zips within zips: each holds eight copies of the next, and the last of a text file."""
    name = "a.txt"
    for _ in range(levels):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for copy in range(8):
                archive.writestr(f"{copy}{name}", content)
        content, name = packed.getvalue(), "a.zip"
    return content


def code(label, length=2):
    return (label if isinstance(label, bytes) else label.encode("gbk")).ljust(length, b"\0")


def mpf_header(count, dim, data_type=b"unsigned char", code_type=b"GB", length=2, text=b"test\0"):
    fields = struct.pack("<20sH20sII", code_type, length, data_type, count, dim)
    return struct.pack("<I8s", 62 + len(text), b"MPF") + text + fields


def mpf(labels, vectors, **fields):
    fields.setdefault("data_type", DATA_TYPES[vectors.dtype.name])
    length = fields.get("length", 2)
    rows = (code(label, length) + row.tobytes() for label, row in zip(labels, vectors, strict=True))
    return mpf_header(*vectors.shape, **fields) + b"".join(rows)


def blob(array):
    return struct.pack("<5i", *array.shape, *[1] * (5 - array.ndim)) + array.tobytes()


def clips(folder, matrix, layer="fc6-1", name="{:06}"):
    for index, row in enumerate(matrix):
        save(f"{folder}{name.format(1 + 16 * index)}.{layer}", blob(row[None].astype("f4")))


def gnt(labels, bitmaps):
    return b"".join(
        struct.pack("<I2sHH", 10 + bitmap.size, code(label), *bitmap.shape[::-1]) + bitmap.tobytes()
        for label, bitmap in zip(labels, bitmaps, strict=True)
    )


def pot(labels, traces):
    records = []
    for label, strokes in zip(labels, traces, strict=True):
        pairs = [pair for stroke in strokes for pair in [*stroke, (-1, 0)]] + [(-1, -1)]
        head = struct.pack("<H4sH", 8 + 4 * len(pairs), code(label)[::-1], len(strokes))
        records.append(head + np.array(pairs, "<i2").tobytes())
    return b"".join(records)


def dgrl_header(lines, format_code=b"DGR"):
    return struct.pack("<I8s4s20sHH3i", 40, format_code, b"abc", b"GB", 2, 8, 600, 800, lines)


def dgrl(lines, format_code=b"DGR"):
    body = b"".join(
        struct.pack("<i", len(text))
        + b"".join(map(code, text))
        + struct.pack("<4i", top, left, *bitmap.shape)
        + bitmap.tobytes()
        for text, top, left, bitmap in lines
    )
    return dgrl_header(len(lines), format_code) + body


def random(shape, dtype="f4", seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def same(actual, expected):
    """Type, shape and every value agree."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def sizes_of_files_in(folder):
    """Those with a name, and those without one that this process has open."""
    folder = Path(folder).resolve()
    is_nameless = re.compile(re.escape(str(folder)) + r"/#\d+ \(deleted\)").fullmatch
    descriptors = [path for path in Path("/proc/self/fd").glob("*") if path.exists()]
    nameless = [path for path in descriptors if is_nameless(os.readlink(path))]
    return list(
        {(s := path.stat()).st_ino: s.st_size for path in [*folder.iterdir(), *nameless]}.values()
    )
