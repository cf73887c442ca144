"""pandas' DataFrames, to and from records. pandas is imported only by those who use it."""

import importlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._values import native_array, numbers_or_texts, text_of

# The label of a record that has none.
_UNLABELLED = "\ufffd"
# The entry of a DataFrame's `attrs` that tells its fields from its features.
_FIELDS = "featio.fields"


def is_frame(given: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(given, pandas.DataFrame)


def _numbered(count: int) -> list[str]:
    """The names of columns that have none, as in the header of featio's CSV."""
    return [str(number) for number in range(count)]


def to_frame(rows: NDArray[Any], names: list[str] | None, columns: _native.Columns) -> Any:
    try:
        pandas = importlib.import_module("pandas")
    except ImportError as error:
        raise ImportError("to_pandas needs pandas: pip install pandas") from error
    frame = pandas.DataFrame(rows, columns=names or _numbered(rows.shape[1]), copy=True)
    fields = {
        name: own if isinstance(own, list) or own.ndim == 1 else list(own)
        for name, own in columns.fields()
    }
    for name, column in {"id": columns.ids(), **fields}.items():
        if column is not None:
            frame.insert(frame.shape[1], name, column, allow_duplicates=True)
    if fields:
        frame.attrs[_FIELDS] = list(fields)
    coded = {
        "label": (columns.label_ids(), columns.classes()),
        "source": (columns.source_ids(), columns.sources() or None),
    }
    for name, (ids, table) in coded.items():
        if table is not None:
            column = pandas.Categorical.from_codes(ids, table)
            frame.insert(frame.shape[1], name, column, allow_duplicates=True)
    return frame


def _is_numeric(column: Any) -> bool:
    return bool(column.dtype.kind in "biuf")


def _last(frame: Any, name: object) -> int | None:
    """Where the column of this name is. A feature may have the name too, and comes first."""
    return max((at for at, own in enumerate(frame.columns) if own == name), default=None)


def _texts(column: Any) -> list[str]:
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [_UNLABELLED if is_missing else text_of(value) for value, is_missing in cells]


def _values(features: Any) -> NDArray[Any]:
    """The columns in the narrowest type that holds them all, with NaN for what is missing."""
    types = []
    for name, column in features.items():
        if not _is_numeric(column):
            raise TypeError(
                f"the column {name!r} holds {column.dtype}, not numbers: drop it, "
                f"or keep it with labels={name!r}, ids={name!r} or fields=[{name!r}]"
            )
        own = np.dtype(getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "type", None)))
        types.append(np.dtype("f8") if own.kind != "f" and column.hasnans else own)
    dtype = np.result_type(np.uint8 if not types else types[0], *set(types))
    if dtype.kind != "f":
        return np.asarray(features.to_numpy(dtype))
    for name, column in features.items():
        is_large = column.dtype.kind in "iu" and ((column > 2**53) | (column < -(2**53))).any()
        if is_large and any(int(dtype.type(own)) != own for own in column.dropna().tolist()):
            raise ValueError(
                f"the column {name!r} has whole numbers that {dtype} would round: "
                f"keep it with ids={name!r} or fields=[{name!r}], or cast it with astype"
            )
    return np.asarray(features.to_numpy(dtype, na_value=np.nan))


def _position(frame: Any, given: object, usual: str) -> int | None:
    """Where the column is that `given` names, or else the one of the `usual` name."""
    at = _last(frame, given if isinstance(given, str) else usual)
    if at is None and isinstance(given, str):
        raise ValueError(f"the DataFrame has no column {given!r}")
    return at


def _index_as_ids(frame: Any) -> list[str] | None:
    """An index that merely counts the rows gives none."""
    index = frame.index
    is_count = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    return None if index.name is None and is_count else [text_of(own) for own in index.tolist()]


def from_frame(
    frame: Any, labels: object = None, ids: object = None, fields: Any = None
) -> tuple[NDArray[Any], _native.Columns]:
    """The labels, ids and fields are in the columns that these name, or else in `label`, in `id` or
    the index, and in those that `to_frame` made of fields. Words in `source` name the sources.
    """
    columns = _native.Columns.blank(len(frame))
    label_at, id_at = _position(frame, labels, "label"), _position(frame, ids, "id")
    if label_at is not None:
        column = frame.iloc[:, label_at]
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
        columns = columns.with_labels(native_array(column) if is_plain else _texts(column))
    own_ids = _index_as_ids(frame) if id_at is None else _texts(frame.iloc[:, id_at])
    if own_ids is not None:
        columns = columns.with_ids(own_ids)
    named = [fields] if isinstance(fields, str) else [] if isinstance(fields, Mapping) else fields
    stored = [name for name in frame.attrs.get(_FIELDS, ()) if name in frame.columns]
    fields_at = {name: _position(frame, name, name) for name in [*stored, *(named or ())]}
    for name, at in fields_at.items():
        column = frame.iloc[:, at]
        columns = columns.with_field(
            name, numbers_or_texts(column if _is_numeric(column) else column.tolist())
        )
    source_at = _last(frame, "source")
    if source_at is None or source_at in (label_at, id_at) or _is_numeric(frame.iloc[:, source_at]):
        source_at = None
    else:
        columns = columns.with_sources(_texts(frame.iloc[:, source_at]))
    others = {label_at, id_at, source_at, *fields_at.values()}
    kept = [at for at in range(frame.shape[1]) if at not in others]
    features = frame.iloc[:, kept]
    names = [str(name) for name in features.columns]
    return _values(features), columns.with_names(None if names == _numbered(len(names)) else names)


def stated_classes(frame: Any, label_column: object = None) -> list[str] | None:
    """The categories of the labels, which keep their ids. A missing label is outside them."""
    label_at = _last(frame, "label" if label_column is None else label_column)
    column = None if label_at is None else frame.iloc[:, label_at]
    if column is None or column.dtype != "category" or column.hasnans:
        return None
    return _texts(column.cat.categories.to_series()) or None
