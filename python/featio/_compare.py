"""Comparing files, folders and arrays."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._call import Input, Source, source
from ._memory import native_array
from ._options import Path, ReadOptions, reading, to_json
from ._records import Records
from ._report import Report, report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _side(side: Any) -> Source | tuple[NDArray[Any], _native.Columns]:
    if isinstance(side, str | bytes | os.PathLike) or hasattr(side, "read"):
        return source(side)
    array = native_array(side)
    return array, side._columns if isinstance(side, Records) else _native.Columns.blank(len(array))


def compare(
    actual: Input | Records | ArrayLike,
    expected: Input | Records | ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    ulp: int | None = None,
    rel_l2: float | None = None,
    max_mismatch: float | None = None,
    each: bool = False,
    picture: Path | None = None,
    force: bool = False,
    **options: Unpack[ReadOptions],
) -> Report:
    """Compares two files, folders or arrays. The report is false if they differ.

    With no tolerance given, the expected file's epsilon is `atol`, or else values must be equal.
    `each` compares two folders file by file. `picture` names a PNG to draw the differences in,
    which replaces an existing one only with `force=True`.
    """
    if each and picture is not None:
        raise ValueError("each and picture exclude each other")
    tolerance = to_json(
        {"atol": atol, "rtol": rtol, "ulp": ulp, "rel_l2": rel_l2, "max_mismatch": max_mismatch}
    )
    drawing = None if picture is None else (os.fsdecode(picture), force)
    sides = _side(actual), _side(expected)
    return report(_native.compare(*sides, reading(options), tolerance, each, drawing))
