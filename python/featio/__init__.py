"""Open, check and convert the feature files that research code leaves behind."""

import importlib
from typing import TYPE_CHECKING

from ._native import VERSION, FormatError

__version__ = VERSION
# `open` is not among these, so that `from featio import *` leaves the built-in one alone.
__all__ = [
    "Array",
    "Container",
    "Dataset",
    "FeatioWarning",
    "FormatError",
    "OptionError",
    "Records",
    "Report",
    "Writer",
    "arrays",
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

if TYPE_CHECKING:
    from . import dask as dask
    from ._api import batches, check, convert, info, pool, preview, read, write
    from ._array import Array
    from ._blob import read_binary_blob
    from ._call import FeatioWarning
    from ._compare import compare
    from ._dataset import Dataset
    from ._loadtxt import loadtxt
    from ._open import Container, arrays
    from ._open import open as open
    from ._options import OptionError
    from ._records import Records
    from ._report import Report
    from ._writer import Writer
else:
    _HOMES = {
        "Array": "._array",
        "Container": "._open",
        "Dataset": "._dataset",
        "FeatioWarning": "._call",
        "OptionError": "._options",
        "Records": "._records",
        "Report": "._report",
        "Writer": "._writer",
        "arrays": "._open",
        "compare": "._compare",
        "loadtxt": "._loadtxt",
        "open": "._open",
        "read_binary_blob": "._blob",
    }

    # Names load on first use: the `featio` command needs no NumPy, and Dask is optional.
    def __getattr__(name: str) -> object:
        if name == "dask":
            return importlib.import_module(".dask", __name__)
        if name not in __all__ and name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(_HOMES.get(name, "._api"), __name__)
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_HOMES})
