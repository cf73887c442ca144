"""Open, check and convert the feature files that research code leaves behind."""

import importlib
from typing import TYPE_CHECKING

from ._native import VERSION, FormatError

__version__ = VERSION
__all__ = [
    "Dataset",
    "FeatioWarning",
    "FormatError",
    "Records",
    "Report",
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
    from ._arrays import arrays
    from ._blob import read_binary_blob
    from ._call import FeatioWarning
    from ._compare import compare
    from ._dataset import Dataset
    from ._loadtxt import loadtxt
    from ._records import Records
    from ._report import Report
else:
    _HOMES = {
        "Dataset": "._dataset",
        "FeatioWarning": "._call",
        "Records": "._records",
        "Report": "._report",
        "arrays": "._arrays",
        "compare": "._compare",
        "loadtxt": "._loadtxt",
        "read_binary_blob": "._blob",
    }

    # Names load on first use: the `featio` command needs no NumPy, and Dask is optional.
    def __getattr__(name: str) -> object:
        if name == "dask":
            return importlib.import_module(".dask", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(_HOMES.get(name, "._api"), __name__)
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
