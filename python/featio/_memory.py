"""Values in memory as inputs. They are read where they lie, and every option applies to them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._call import Inputs, Source, sources
from ._frames import from_frame, is_frame
from ._records import Records

Data: TypeAlias = Inputs | Records | ArrayLike | Mapping[str, ArrayLike]


def native_array(data: ArrayLike) -> NDArray[Any]:
    """The values in C order and the machine's byte order, copied only if they are not."""
    array = np.atleast_1d(np.asarray(data))
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def as_records(data: Any, label_column: object = None) -> Records:
    """`Records` from themselves, a DataFrame or an array."""
    if isinstance(data, Records):
        return data
    if is_frame(data):
        return Records(*from_frame(data, label_column))
    array = native_array(data)
    return Records(array, _native.Columns.blank(len(array)))


def is_array(given: Any) -> bool:
    """Whether it is one array of values. An array of strings is a list of paths."""
    if isinstance(given, Records) or is_frame(given):
        return True
    return hasattr(given, "__array__") and np.asarray(given).dtype.kind in "biufc"


def is_named_arrays(given: Any) -> bool:
    """The keys of any other mapping are paths."""
    return isinstance(given, Mapping) and any(np.ndim(value) > 0 for value in given.values())


def _named_array(given: Any) -> NDArray[Any] | list[str]:
    array = np.asarray(given)
    if array.dtype.kind in "US":
        return [str(text) for text in array.astype(str).ravel().tolist()]
    return native_array(array).reshape(array.shape)


def in_memory(given: Any) -> _native.InMemory | None:
    """The native input for `Records`, an array or a dict of arrays."""
    if is_array(given):
        name = "records" if isinstance(given, Records) else "array"
        own = as_records(given)
        return _native.InMemory.of_records(name, native_array(own.data), own._columns)
    if is_named_arrays(given):
        arrays = [(str(name), _named_array(array)) for name, array in given.items()]
        return _native.InMemory.of_arrays("arrays", arrays)
    return None


def sources_and_options(
    given: Any, options: Mapping[str, Any]
) -> tuple[list[Source], Mapping[str, Any]]:
    """The native inputs for paths, open files or values in memory, and the options to read them.

    Without a key, each array of a dict is one source.
    """
    held = None if type(given) is str else in_memory(given)
    if held is None:
        return sources(given), options
    is_stacked = is_named_arrays(given) and not options.get("key") and "data" not in given
    return [held], {**options, "key": "*"} if is_stacked else options
