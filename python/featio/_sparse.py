"""SciPy's sparse arrays. SciPy is imported only by those who use it."""

import importlib
import sys
from typing import Any


def csr_array(matrix: Any, shape: tuple[int, ...]) -> Any:
    """From a dense array, or from the values, their columns and each row's start."""
    try:
        sparse = importlib.import_module("scipy.sparse")
    except ImportError as error:
        raise ImportError("a sparse matrix needs SciPy: pip install scipy") from error
    return sparse.csr_array(matrix, shape=shape)


def is_sparse(given: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(given))
