"""Values in memory as inputs. They are read where they lie, and every option applies to them."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._call import Inputs, Source, sources
from ._frames import is_frame
from ._records import Records
from ._sparse import is_sparse
from ._values import as_array, has_values, is_numeric, texts_of
from ._values import native_array as native_array

Data: TypeAlias = Inputs | Records | ArrayLike | Mapping[str, ArrayLike]


def as_records(data: Any, labels: Any = None, ids: Any = None, fields: Any = None) -> Records:
    """`Records` from themselves, a DataFrame or an array, with what else is given."""
    if isinstance(data, Records) and labels is None and ids is None and not fields:
        return data
    return Records(data, labels, ids, fields)


def is_array(given: Any) -> bool:
    """Whether it is one array of values. An array of strings is a list of paths."""
    if isinstance(given, Records) or is_frame(given) or is_sparse(given):
        return True
    return has_values(given) and is_numeric(as_array(given))


def _holds_values(value: Any) -> bool:
    return has_values(value) or is_sparse(value) or is_named_arrays(value) or np.ndim(value) > 0


def is_named_arrays(given: Any) -> bool:
    """The keys of any other mapping are paths."""
    return isinstance(given, Mapping) and any(map(_holds_values, given.values()))


def _lendable(given: Any) -> Any:
    if is_sparse(given):
        matrix = given.tocsr()
        columns, starts = matrix.indices.astype(np.int64), matrix.indptr.astype(np.uintp)
        return native_array(matrix.data), columns, starts, matrix.shape[1]
    array = as_array(given)
    if array.dtype.kind in "US" or (array.size and isinstance(array.flat[0], str)):
        return texts_of(array.ravel())
    return native_array(array).reshape(array.shape)


def in_memory(given: Any) -> _native.InMemory | None:
    """The native input for `Records`, an array or a dict of arrays."""
    if is_array(given):
        name = "records" if isinstance(given, Records) else "array"
        own = as_records(given)
        return _native.InMemory.of_records(name, _lendable(own.data), own._columns)
    return named_arrays(given) if is_named_arrays(given) else None


def named_arrays(given: Mapping[Any, Any]) -> _native.InMemory:
    return _native.InMemory.of_arrays("arrays", list(_flattened(given, "")))


def _flattened(given: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """The arrays of nested dicts, whose keys are joined by slashes."""
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", _lendable(value)


def any_sources(given: Any) -> list[Source]:
    """The native inputs for paths, open files or values in memory."""
    held = None if type(given) is str else in_memory(given)
    return sources(given) if held is None else [held]


def sources_and_options(
    given: Any, options: Mapping[str, Any]
) -> tuple[list[Source], Mapping[str, Any]]:
    """The native inputs and their options. Without a key, each array of a dict is one source."""
    chooses = any(options.get(name) for name in ("key", "arrays", "rename"))
    is_stacked = is_named_arrays(given) and not chooses and "data" not in given
    return any_sources(given), {**options, "key": "*"} if is_stacked else options
