"""The named arrays of a container, as a mapping."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import announce
from ._options import Path, reading, with_absolute_paths
from ._records import records

# Names that `repr` shows.
_SHOWN = 8


class _Arrays(Mapping[str, NDArray[Any]]):
    def __init__(self, path: str, options: str) -> None:
        self._container = _native.Container(path, options)
        announce(self._container.warnings)
        self._arguments = (os.path.abspath(path), options)
        self._names = dict.fromkeys(self._container.names)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._names:
            raise KeyError(name)
        content = self._container.read(name)
        return np.array(content, str) if isinstance(content, list) else records(content).data

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        more = f" and {len(self) - _SHOWN} more" if len(self) > _SHOWN else ""
        return f"<arrays of {self._arguments[0]}: {', '.join(list(self)[:_SHOWN])}{more}>"


def arrays(
    path: Path,
    *,
    format: str | None = None,
    allow_path: Path | Sequence[Path] | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    limits: Mapping[str, int] | None = None,
) -> Mapping[str, NDArray[Any]]:
    """A read-only mapping from the names in a container to its arrays, each read when asked for.

    Strings come as a flat array of `str`. Asking for any other item that holds no numbers raises
    a `FormatError` that says what it is. The file stays open while the mapping lives.
    """
    options = {
        "format": format,
        "allow_path": allow_path,
        "encoding": encoding,
        "threads": threads,
        "limits": limits,
    }
    return _Arrays(os.fsdecode(path), reading(with_absolute_paths(options)))
