"""What every call shares: inputs on the way in, and warnings on the way out."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeAlias

from ._options import Path

Input: TypeAlias = Path | IO[bytes] | IO[str]
Inputs: TypeAlias = Input | Iterable[Input]
Source: TypeAlias = str | tuple[str, Callable[[int], bytes], str]

_log = logging.getLogger("featio")


class FeatioWarning(UserWarning):
    """The work was done, but something was missing, lost or left out."""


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


def source(given: Any) -> Source:
    if isinstance(given, str | bytes | os.PathLike):
        return os.fsdecode(given)
    if not hasattr(given, "read"):
        raise TypeError(f"an input is a path or an open file, not {type(given).__name__}")
    name = getattr(given, "name", None)
    return (name if isinstance(name, str) else "stream", _as_bytes(given), _path_to(given))


def _path_to(file: Any) -> str:
    """A path that leads to an open file whatever it is called, so that no output replaces it."""
    try:
        # Asked for its descriptor, this class would move its bytes from memory to a file.
        return "" if isinstance(file, SpooledTemporaryFile) else f"/dev/fd/{file.fileno()}"
    except (AttributeError, OSError, ValueError):
        return ""


def sources(inputs: Any) -> list[Source]:
    if type(inputs) is str:
        return [inputs]
    if isinstance(inputs, str | bytes | os.PathLike) or hasattr(inputs, "read"):
        return [source(inputs)]
    return [source(given) for given in inputs]


def announce(said: list[tuple[bool, str]]) -> None:
    """Warns at the caller's line. Mere notes go to the `featio` logger."""
    for is_note, text in said:
        if is_note:
            _log.info("%s", text)
            continue
        frame = sys._getframe()
        level = 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
            level += 1
        warnings.warn(text, FeatioWarning, stacklevel=level)
