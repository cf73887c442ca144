"""The named arrays of any input, as a mapping."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._array import Array
from ._call import Input, announce, is_url, source
from ._memory import in_memory
from ._options import Path, require_known, to_json, with_absolute_paths

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# Names that `repr` shows.
_SHOWN = 8
_Value = TypeVar("_Value")


class OpenOptions(TypedDict, total=False):
    """The options for reading that say which files count and how they are decoded."""

    format: str | None
    fallback: str | None
    glob: str | Sequence[str] | None
    allow_path: Path | Sequence[Path] | None
    encoding: str | None
    as_stored: bool
    bytes_as: DTypeLike | None
    threads: int | None
    limits: Mapping[str, int] | None


class _Opened(Mapping[str, _Value], Generic[_Value]):
    def __init__(self, given: Any, options: str) -> None:
        is_path = isinstance(given, str | bytes | os.PathLike) and not hasattr(given, "read")
        if is_path and not is_url(os.fsdecode(given)):
            # The working directory may change before an array of a folder is read.
            given = os.path.abspath(os.fsdecode(given))
        self._arguments = (given, options)
        self._native: _native.Container | None = _native.Container(
            in_memory(given) or source(given), options
        )
        self._names: list[str] | None = None
        self._said = self._native.warnings()
        announce(self._said)

    def _container(self) -> _native.Container:
        if self._native is None:
            raise ValueError("the container is closed")
        return self._native

    def _item(self, name: str) -> _native.Array | NDArray[np.str_]:
        item = self._container().get(name) if isinstance(name, str) else None
        if item is None:
            raise KeyError(name)
        if isinstance(item, list):
            return np.array(item, str)
        announce(item.warnings())
        return item

    def _listed(self) -> list[str]:
        if self._names is None:
            self._names = self._container().names()
            announce([said for said in self._container().warnings() if said not in self._said])
        return self._names

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._container().contains(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def close(self) -> None:
        """Lets go of the file. It stays open for any `Array` of it that still lives."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        given = self._arguments[0]
        name = given if isinstance(given, str) else getattr(given, "name", type(given).__name__)
        if self._native is None:
            return f"<closed arrays of {name}>"
        more = f" and {len(self) - _SHOWN} more" if len(self) > _SHOWN else ""
        return f"<arrays of {name}: {', '.join(self._listed()[:_SHOWN])}{more}>"

    def _repr_html_(self) -> str:
        from ._notebook import of_container

        return of_container(self, lambda name: Array(self._item(name), name, self._arguments))


class Container(_Opened[Array]):
    """What `featio.open` gives: a read-only mapping from names to `Array`s."""

    def __getitem__(self, name: str) -> Array:
        return Array(self._item(name), name, self._arguments)


class _Arrays(_Opened[NDArray[Any]]):
    def __init__(self, given: Any, options: str) -> None:
        super().__init__(given, options)
        # While arrays are asked for in the order of their names, small ones are read together.
        self._next = 0
        self._ahead: dict[str, NDArray[Any]] = {}

    def close(self) -> None:
        super().close()
        self._ahead = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        ready = self._ahead.pop(name, None)
        if ready is not None:
            return ready
        start = self._next
        if self._names and self._names[start : start + 1] == [name]:
            stacked = self._container().read_ahead(start)
            self._next = end = start + (1 if stacked is None else len(stacked))
            if stacked is not None:
                self._ahead = dict(zip(self._names[start + 1 : end], stacked[1:], strict=True))
                first: NDArray[Any] = stacked[0]
                return first
        item = self._item(name)
        return item if isinstance(item, np.ndarray) else item.read()


def _for_opening(options: Mapping[str, Any]) -> str:
    require_known(options, OpenOptions)
    return to_json(with_absolute_paths(options))


def open(path: Input | Mapping[str, Any], **options: Unpack[OpenOptions]) -> Container:
    """Opens a file, a folder, an archive, an open file or a URL as a mapping of `Array`s.

    No values are read until an array is indexed, and then only the rows that are asked for,
    wherever the format allows that. A file of one array has the name "data".
    """
    return Container(path, _for_opening(options))


def arrays(
    path: Input | Mapping[str, Any], **options: Unpack[OpenOptions]
) -> Mapping[str, NDArray[Any]]:
    """Like `open`, with NumPy arrays as the values. Each is read whole when it is asked for.

    Strings come as a flat array of `str`. Asking for any other item that holds no numbers raises
    a `FormatError` that says what it is.
    """
    return _Arrays(path, _for_opening(options))
