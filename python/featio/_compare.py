"""Comparing a result with a reference."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._api import _native_array
from ._call import Input, Source, source
from ._options import ReadOptions, reading, to_json
from ._records import Records
from ._report import Report, report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _side(side: Any, name: str) -> Source:
    """Arrays are compared through the same readers as files."""
    if isinstance(side, str | bytes | os.PathLike) or hasattr(side, "read"):
        return source(side)
    arrays: dict[str, Any] = {"data": _native_array(side)}
    if isinstance(side, Records):
        named = {"shapes": side.shapes, "label_ids": side.label_ids, "classes": side.classes}
        arrays.update({key: value for key, value in named.items() if value is not None})
    file = io.BytesIO()
    np.savez(file, **arrays)
    file.seek(0)
    return (f"{name}.npz", file.read)


def compare(
    actual: Input | Records | ArrayLike,
    expected: Input | Records | ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    rel_l2: float | None = None,
    max_mismatch: float | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Compares two files or arrays. The report is false if they differ.

    With no tolerance given, the expected file's epsilon is `atol`, or else values must be equal.
    """
    tolerance = {"atol": atol, "rtol": rtol, "rel_l2": rel_l2, "max_mismatch": max_mismatch}
    sides = _side(actual, "actual"), _side(expected, "expected")
    return report(_native.compare(*sides, reading(options), to_json(tolerance)))
