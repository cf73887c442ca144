"""What every call shares: inputs on the way in, and warnings on the way out."""

import importlib
import io
import logging
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeAlias

from . import _native
from ._options import Path

Input: TypeAlias = Path | IO[bytes] | IO[str]
Inputs: TypeAlias = Input | Iterable[Input]
Source: TypeAlias = (
    str
    | tuple[str, Callable[[int], bytes], str]
    | tuple[str, Callable[[int, int], bytes], int, str]
    | _native.InMemory
)
# For each warning: whether it is a mere note, its kind and its text.
Said: TypeAlias = list[tuple[bool, str, str]]

# Files of these modules can seek, but only by unpacking everything up to the place.
_UNPACKING = ("gzip", "bz2", "lzma", "zipfile", "compression", "zstandard")
_URL = re.compile(r"[A-Za-z][\w+.-]+(::.+)?://")

_log = logging.getLogger("featio")


class FeatioWarning(UserWarning):
    """The work was done, but something was missing, lost or left out."""

    kind = ""
    """A name for what happened, such as "missing-values". The manual lists them all."""


def _as_bytes(file: IO[Any]) -> Callable[[int], bytes]:
    """A `read` function that gives bytes, whichever mode the file is in."""
    waiting = io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal waiting
        if surplus := waiting.read(size):
            return surplus
        got = file.read(size)
        if not isinstance(got, str):
            return bytes(got)
        waiting = io.BytesIO(got.encode())
        return waiting.read(size)

    return read


def _ranges(file: Any) -> tuple[Callable[[int, int], bytes], int] | None:
    """A function that reads any range of what is left of a seekable file, and that size."""
    if type(file).__module__.split(".")[0] in _UNPACKING:
        return None
    try:
        if isinstance(file.read(0), str) or not getattr(file, "seekable", lambda: True)():
            return None
        start = file.tell()
        file.seek(0, os.SEEK_END)
        size = file.tell() - start
        file.seek(start)
    except (AttributeError, OSError, ValueError):
        return None
    turn = threading.Lock()

    def read(offset: int, size: int) -> bytes:
        with turn:
            file.seek(start + offset)
            got = bytes(file.read(size))
            while len(got) < size and (more := file.read(size - len(got))):
                got += more
            return got

    # A device or a file of /proc states no size, though it has bytes.
    return (read, size) if size > 0 else None


def _open_url(url: str) -> Any:
    try:
        fsspec = importlib.import_module("fsspec")
    except ImportError as error:
        raise ImportError(f"opening {url} needs fsspec: pip install 'featio[remote]'") from error
    files, path = fsspec.core.url_to_fs(url)
    # featio merges the ranges that lie close, and fsspec's cache would fetch megabytes beyond them.
    return files.open(path, "rb", cache_type="none")


def is_url(path: str) -> bool:
    return "://" in path and _URL.match(path) is not None and not os.path.exists(path)


def source(given: Any) -> Source:
    name = getattr(given, "name", None) or getattr(given, "path", None)
    if isinstance(given, str) and is_url(given):
        name, given = given.partition("?")[0], _open_url(given)
    elif isinstance(given, str | bytes | os.PathLike) and not hasattr(given, "read"):
        return os.fsdecode(given)
    elif not hasattr(given, "read"):
        raise TypeError(f"an input is a path or an open file, not {type(given).__name__}")
    name = name if isinstance(name, str) else "stream"
    if ranges := _ranges(given):
        return name, *ranges, _path_to(given)
    return name, _as_bytes(given), _path_to(given)


def _path_to(file: Any) -> str:
    """A path that leads to an open file whatever it is called, so that no output replaces it."""
    try:
        # Asked for its descriptor, this class would move its bytes from memory to a file.
        return "" if isinstance(file, SpooledTemporaryFile) else f"/dev/fd/{file.fileno()}"
    except (AttributeError, OSError, ValueError):
        return ""


def sources(inputs: Any) -> list[Source]:
    if type(inputs) is str and "://" not in inputs:
        return [inputs]
    if isinstance(inputs, str | bytes | os.PathLike) or hasattr(inputs, "read"):
        return [source(inputs)]
    return [source(given) for given in inputs]


def announce(said: Said) -> None:
    """Warns at the caller's line. Mere notes go to the `featio` logger."""
    for is_note, kind, text in said:
        if is_note:
            _log.info("%s", text)
            continue
        frame = sys._getframe()
        level = 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
            level += 1
        warning = FeatioWarning(text)
        warning.kind = kind
        warnings.warn(warning, stacklevel=level)
