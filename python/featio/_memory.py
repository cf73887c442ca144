"""Values in memory as inputs. They pass as an npz stream, so that every option applies to them."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._call import Inputs, Source, sources
from ._frames import from_frame, is_frame
from ._records import Records

Data: TypeAlias = Inputs | Records | ArrayLike | Mapping[str, ArrayLike]

# Bytes of an array to hand over at a time.
_PIECE = 1 << 20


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


def _is_named_arrays(given: Any) -> bool:
    """The keys of any other mapping are paths."""
    return isinstance(given, Mapping) and np.ndim(next(iter(given.values()), 0)) > 0


def _layout(records: Records) -> Iterator[tuple[str, Any]]:
    """The arrays of the npz that featio would write."""
    columns = records._columns
    names = records.sources
    beside = {
        "shapes": columns.shapes(),
        "label_ids": columns.label_ids(),
        "classes": columns.classes(),
        "source_ids": columns.source_ids() if names else None,
        "sources": names or None,
        "frames": columns.frames(),
        "boxes": columns.boxes(),
        "columns": records.column_names,
    }
    yield "data", _numbers(records.data)
    for name, column in beside.items():
        if column is not None:
            yield name, np.array(column, str) if isinstance(column, list) else column


def _numbers(data: ArrayLike) -> NDArray[Any]:
    array = native_array(data)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"featio takes numbers, not {array.dtype}")
    return array


class _Pipe(io.RawIOBase):
    """Keeps what is written until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken = b"".join(self._parts)
        self._parts.clear()
        return taken


def _npz(arrays: Iterable[tuple[str, NDArray[Any]]]) -> Iterator[bytes]:
    """An npz file piece by piece, so that the arrays are never held twice."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = np.lib.format.header_data_from_array_1_0(array)
                np.lib.format.write_array_header_1_0(member, header)
                values = array.reshape(-1).view(np.uint8)
                for start in range(0, len(values), _PIECE):
                    member.write(values[start : start + _PIECE].data)
                    yield pipe.take()
    yield pipe.take()


def _stream(name: str, arrays: Iterable[tuple[str, NDArray[Any]]]) -> Source:
    pieces = _npz(arrays)
    waiting = io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal waiting
        if surplus := waiting.read(size):
            return surplus
        waiting = io.BytesIO(next(pieces, b""))
        return waiting.read(size)

    return f"{name}.npz", read, ""


def sources_and_options(
    given: Any, options: Mapping[str, Any]
) -> tuple[list[Source], Mapping[str, Any]]:
    """The native inputs for paths, open files or values in memory, and the options to read them."""
    if is_array(given):
        name = "records" if isinstance(given, Records) else "array"
        return [_stream(name, _layout(as_records(given)))], options
    if _is_named_arrays(given):
        arrays = ((str(name), _numbers(array)) for name, array in given.items())
        return [_stream("arrays", arrays)], {**options, "key": options.get("key") or "*"}
    return sources(given), options
