"""Whatever holds values, as the NumPy arrays and strings that the native module takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._sparse import is_sparse


def _unmasked(masked: Any) -> NDArray[Any]:
    if not np.ma.is_masked(masked):
        return np.asarray(masked)
    if masked.dtype.kind not in "fc":
        raise ValueError(
            f"the array has a mask, and {masked.dtype} has no NaN to stand for it: "
            "cast it to floats, or choose a value with .filled()"
        )
    return np.asarray(masked.filled(np.nan))


def as_array(given: Any) -> NDArray[Any]:
    """An array from anything with `__array__` or DLPack. A masked value becomes NaN."""
    if type(given) is np.ndarray:
        return given
    if hasattr(given, "filled") and isinstance(given, np.ma.MaskedArray):
        return _unmasked(given)
    if is_sparse(given):
        return np.asarray(given.toarray())
    if hasattr(given, "detach") and hasattr(given, "float"):
        # NumPy takes neither a tensor that records gradients nor one of bfloat16.
        given = given.detach()
        given = given.float() if str(given.dtype).endswith("bfloat16") else given
    if hasattr(given, "__dlpack__") and not hasattr(given, "__array__"):
        return np.from_dlpack(given)
    if isinstance(given, list | tuple) and given and has_values(given[0]):
        return np.array([as_array(item) for item in given])
    return np.asarray(given)


def has_values(given: object) -> bool:
    return hasattr(given, "__array__") or hasattr(given, "__dlpack__")


def is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biufc" or array.dtype.name == "bfloat16"


def native_array(data: Any) -> NDArray[Any]:
    """The values in C order and the machine's byte order, copied only if they are not."""
    array = np.atleast_1d(as_array(data))
    dtype = np.dtype("f4") if array.dtype.name == "bfloat16" else array.dtype
    return np.require(array, dtype.newbyteorder("="), ["C", "A"])


def text_of(value: Any) -> str:
    """A label or an id. A whole number is spelt without a point whatever its type."""
    if type(value) is str:
        return value
    if has_values(value) and not isinstance(value, np.generic):
        value = as_array(value)[()]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else str(value)


def texts_of(given: Iterable[Any]) -> list[str]:
    if isinstance(given, str):
        raise TypeError("labels and ids are one for each record, not one string")
    return [text_of(value) for value in (as_array(given) if has_values(given) else given)]


def numbers_or_texts(given: Any) -> NDArray[Any] | list[str]:
    """Labels or a field: an array if they are numbers, and else a string for each record."""
    if isinstance(given, str):
        return texts_of(given)
    items = given if has_values(given) else list(given)
    if isinstance(items, list) and any(isinstance(item, str) for item in items):
        return texts_of(items)
    array = as_array(items)
    # NumPy makes floats of Python's integers if no integer type holds them all.
    is_rounded = (
        array.dtype.kind == "f"
        and isinstance(items, list)
        and all(type(item) is int for item in items)
    )
    return native_array(array) if is_numeric(array) and not is_rounded else texts_of(items)


def labels_of(given: Any) -> NDArray[Any] | list[str]:
    """Like `numbers_or_texts`. One truth value for each record is a word, as Python prints it."""
    labels = numbers_or_texts(given)
    is_words = isinstance(labels, np.ndarray) and labels.dtype == bool and labels.ndim == 1
    return texts_of(labels) if is_words else labels
