"""Comparing files, folders and arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._call import Input, Source, source
from ._memory import any_sources, as_records, named_arrays
from ._options import Path, ReadOptions, reading, to_json
from ._records import Records
from ._report import Report, report
from ._sparse import is_sparse
from ._values import native_array

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Comparison(Report):
    """The report of `compare`. A notebook shows it with a small picture of the differences."""

    def _repr_html_(self) -> str:
        from ._comparison_html import html_of

        return html_of(self)


def _side(side: Any) -> Source | tuple[NDArray[Any], _native.Columns]:
    if isinstance(side, str | bytes | os.PathLike) or hasattr(side, "read"):
        return source(side)
    if isinstance(side, Mapping):
        return named_arrays(side)
    given = as_records(side)
    if is_sparse(given.data):
        return any_sources(given)[0]
    return native_array(given.data), given._columns


def compare(
    actual: Input | Records | ArrayLike | Mapping[str, Any],
    expected: Input | Records | ArrayLike | Mapping[str, Any],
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
    """Compares two files, folders, arrays or dicts of arrays. The report is false if they differ.

    Containers of several arrays, and dicts, are compared by name. `rename` changes the names of
    `actual` first, and `arrays` has patterns for those to compare.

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
    if all(
        is_sparse(side.data if isinstance(side, Records) else side) for side in (actual, expected)
    ):
        options.setdefault("sparse", picture is None)
    sides = _side(actual), _side(expected)
    result = _native.compare(*sides, reading(options), tolerance, each, drawing)
    return report(result, Comparison)
