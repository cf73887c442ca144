"""The least that reading many files of one size can cost."""

import ctypes
import subprocess
from pathlib import Path

import inputs
import numpy as np

from . import Work


def floor(paths: list[str]) -> Work:
    library = inputs.FOLDER / "floor.so"
    source = inputs.ROOT / "benches" / "floor.rs"
    build = ["rustc", "-O", "--edition=2021", "--crate-type=cdylib", source, "-o", library]
    if not library.exists():
        subprocess.run(build, check=True)
    read_all = ctypes.CDLL(str(library)).read_all
    size = Path(paths[0]).stat().st_size
    listed = "\n".join(paths).encode()

    def read() -> np.ndarray:
        buffer = np.empty(size * len(paths), np.uint8)
        read_all(listed, ctypes.c_size_t(size), ctypes.c_void_p(buffer.ctypes.data))
        return buffer

    return read
