"""A drop-in `numpy.loadtxt`."""

import functools
import io
import itertools
import operator
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._call import Source, announce
from ._options import OptionError, to_json

# Encodings in which digits, separators and line ends are ASCII, and no other character holds one.
_ASCII_LIKE = {None, "bytes", "ascii", "utf-8", "utf8", "latin1", "latin-1", "iso-8859-1"}
_NUMPY_UNPACKS = (".bz2", ".xz", ".lzma")
_SEPARATORS = frozenset(" \t!$%&'()*,/:;<=>?@[\\]^_`{|}~")


def _is_ours(dtype: np.dtype[Any], marks: Sequence[str], delimiter: Any, quotechar: Any) -> bool:
    """Whether featio does this itself. NumPy also gets the combinations that it refuses."""
    special = [mark for mark in (delimiter, quotechar, *marks) if mark is not None]
    return (
        dtype.kind in "iuf"
        and dtype.itemsize <= 8
        and (delimiter is None or delimiter in _SEPARATORS)
        and (quotechar is None or (quotechar in {'"', "'"} and sum(map(len, marks)) <= 1))
        and all(mark and mark.isascii() and mark.isprintable() for mark in marks)
        and len(set(special)) == len(special)
        and not any(mark.isspace() for mark in marks)
    )


@functools.lru_cache(64)
def _native_options(
    dtype: np.dtype[Any],
    marks: tuple[str, ...],
    delimiter: str | None,
    quotechar: str | None,
    skiprows: int,
    columns: tuple[int, ...] | None,
) -> str | None:
    """None if the call is NumPy's. Making these takes longer than reading a small file."""
    if columns == () or not _is_ours(dtype, marks, delimiter, quotechar):
        return None
    options = {
        "format": "txt",
        "dtype": dtype,
        "delimiter": delimiter,
        "skip_rows": skiprows,
        "columns": columns,
        "literal": {"comments": marks, "quote": quotechar},
    }
    return to_json(options)


def _first_rows(
    lines: Iterable[str], skiprows: int, max_rows: int, marks: Sequence[str], delimiter: str | None
) -> list[str]:
    """The lines up to the last wanted row. An open file is left just after it, as by NumPy."""
    rest = iter(lines)
    taken = list(itertools.islice(rest, skiprows))
    rows = 0
    has_warned = False
    while rows < max_rows and (line := next(rest, None)) is not None:
        taken.append(line)
        for mark in marks:
            line = line.partition(mark)[0]
        if line.strip(None if delimiter is None else "\r\n"):
            rows += 1
        elif not has_warned:
            has_warned = True
            said = (
                f"Input line {len(taken)} contained no data, so max_rows={max_rows} passes it over"
            )
            warnings.warn(said, UserWarning, stacklevel=3)
    return taken


def _columns(usecols: Any) -> tuple[int, ...] | None:
    if usecols is None:
        return None
    try:
        given = list(usecols)
    except TypeError:
        given = [usecols]
    for column in given:
        if not hasattr(column, "__index__"):
            kind = type(column).__name__
            raise TypeError(f"usecols must be an int or ints, but has one of type '{kind}'")
        if not -(2**63) <= operator.index(column) < 2**63:
            raise OverflowError(f"usecols has {column}, which is no column's number")
    return tuple(map(operator.index, given))


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name}: the argument must be an integer, not {type(value).__name__}")
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"{name}: the argument must be nonnegative and below 2**63, not {value}")
    return operator.index(value)


def _require_text(name: str, value: Any) -> None:
    if not isinstance(value, str | bytes | None):
        raise OptionError(f"{name}: a control character must be a single unicode character or None")


def _marks(comments: Any) -> list[str | bytes]:
    if comments is None:
        return []
    if isinstance(comments, str | bytes):
        return [comments]
    marks = list(comments) if isinstance(comments, Iterable) else [comments]
    if not all(isinstance(mark, str | bytes) for mark in marks):
        raise TypeError(f"comments must be a string, strings or None, not {comments!r}")
    return marks


def _dtype(dtype: Any) -> np.dtype[Any]:
    try:
        of: np.dtype[Any] = np.dtype(dtype)
    except TypeError as error:
        raise TypeError(f"dtype: {error}") from None
    return of


def _shaped(array: NDArray[Any], ndmin: int, unpack: bool) -> NDArray[Any]:
    if array.ndim > ndmin:
        array = np.squeeze(array)
    if array.ndim < ndmin:
        array = np.atleast_1d(array)
    return array.T if unpack else array


def loadtxt(
    fname: Any,
    dtype: DTypeLike = float,
    comments: str | Sequence[str] | None = "#",
    delimiter: str | None = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: int | Sequence[int] | None = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    like: Any = None,
) -> NDArray[Any]:
    """`numpy.loadtxt`, with its arguments and shapes, but faster and correctly rounded.

    Nothing is guessed: there are no titles, headers, missing values or detected separators.
    Unlike NumPy, it rounds once to float32 and float16, reads Fortran's `1.0D+05`, Java's `1.5f`
    and Windows' `1.#INF`, takes `2.0e+03` as an integer, always skips lines of blanks,
    and warns of lost range.

    These go to NumPy: `converters`, `like`, structured, string, boolean and complex dtypes,
    unusual delimiters, URLs, and text that only NumPy reads, such as a line break within quotes.
    """
    arguments = locals().copy()

    def by_numpy(source: Any) -> NDArray[Any]:
        return np.loadtxt(**arguments | {"fname": source})

    def text_of(item: Any) -> Any:
        codec = "latin1" if encoding in (None, "bytes") else encoding
        return item.decode(codec) if isinstance(item, bytes) else item

    _require_text("delimiter", delimiter)
    _require_text("quotechar", quotechar)
    if not isinstance(encoding, str | None):
        raise TypeError(f"encoding must be a string or None, not {encoding!r}")
    of = _dtype(dtype)
    delimiter = text_of(delimiter)
    marks = tuple(map(text_of, _marks(comments)))
    columns = arguments["usecols"] = _columns(usecols)
    skiprows = _count("skiprows", skiprows)
    max_rows = None if max_rows is None else _count("max_rows", max_rows)
    path = os.fspath(fname) if isinstance(fname, str | os.PathLike) else None
    options = _native_options(of, marks, delimiter, quotechar, skiprows, columns)
    if (
        options is None
        or converters is not None
        or like is not None
        or ndmin not in (0, 1, 2)
        or max_rows == 0
        or (path is not None and not os.path.isfile(path))
    ):
        return by_numpy(fname)

    source: Source
    again: str | list[str]
    is_plain = path is not None and not path.endswith(_NUMPY_UNPACKS)
    if path is not None and is_plain and max_rows is None and encoding in _ASCII_LIKE:
        source = again = path
    else:
        opened = None if path is None else _open(path, encoding)
        lines = map(text_of, fname if opened is None else opened)
        try:
            if max_rows is None:
                again = list(lines)
            else:
                again = _first_rows(lines, skiprows, max_rows, marks, delimiter)
        finally:
            if opened is not None:
                opened.close()
        text = "".join(line if line.endswith("\n") else line + "\n" for line in again)
        source = ("lines", io.BytesIO(text.encode(errors="replace")).read, "")

    try:
        array, _, said = _native.read([source], options)
    except _native.FormatError as error:
        try:
            return by_numpy(again)
        except ValueError:
            raise error from None
    announce(said)
    if len(array) == 0:
        warnings.warn(f'loadtxt: input contained no data: "{fname}"', UserWarning, stacklevel=2)
        array = np.empty((0, 1 if columns is None else len(columns)), of)
    return _shaped(array.astype(of, copy=False), ndmin, unpack)


def _open(path: str, encoding: str | None) -> Any:
    """Opens a text file as NumPy does, unpacking it if its extension says so."""
    source = getattr(np.lib.npyio, "DataSource", None) or vars(np)["DataSource"]
    return source(os.curdir).open(path, "rt", encoding=None if encoding == "bytes" else encoding)
