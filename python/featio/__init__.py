"""Open, check and convert CASIA handwriting data, C3D video blobs and numeric text."""

import importlib
from typing import TYPE_CHECKING, Any

from ._api import batches, check, compare, convert, info, pool, preview, read, write
from ._blob import read_binary_blob
from ._call import FeatioWarning
from ._dataset import Dataset
from ._loadtxt import loadtxt
from ._native import VERSION, FormatError
from ._records import Records
from ._report import Report

if TYPE_CHECKING:
    from . import dask as dask

__version__ = VERSION
__all__ = [
    "Dataset",
    "FeatioWarning",
    "FormatError",
    "Records",
    "Report",
    "batches",
    "check",
    "compare",
    "convert",
    "info",
    "loadtxt",
    "pool",
    "preview",
    "read",
    "read_binary_blob",
    "write",
]


def __getattr__(name: str) -> Any:
    # Dask is optional and slow to import, so `featio.dask` loads on first use.
    if name == "dask":
        return importlib.import_module(".dask", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
