"""The call that C3D scripts already make."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._api import read
from ._call import announce
from ._native import FormatError
from ._options import Path


@dataclass
class Blob:
    """A blob's five sizes and its values."""

    size: list[int]
    data: NDArray[np.float32]


def read_binary_blob(path: Path) -> tuple[list[int], Blob, int]:
    """Returns the five sizes, a blob whose `data` is the 5-D float32 array, and the status 1.

    A damaged file gives no sizes, an empty array, the status 0 and a warning with the cause.
    """
    try:
        data = read(path, format="c3d", dtype="f32").data
    except FormatError as error:
        announce([(False, "skipped", str(error))])
        return [], Blob([], np.empty(0, np.float32)), 0
    sizes = list(data.shape)
    return sizes, Blob(sizes, data), 1
