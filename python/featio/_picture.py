"""Small pictures within HTML."""

import base64
import html
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

# Rows of red, green and blue.
Pixels = NDArray[np.uint8]


def _png(pixels: Pixels) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        checksum = zlib.crc32(kind + content)
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def image(pixels: Pixels, caption: str) -> str:
    data, caption = base64.b64encode(_png(pixels)).decode(), html.escape(caption)
    return f'<img src="data:image/png;base64,{data}" alt="{caption}" title="{caption}">'
