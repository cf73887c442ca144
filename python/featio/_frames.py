"""pandas' DataFrames, to and from records. pandas is imported only by those who use it."""

import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import announce

# The label of a record that has none.
_UNLABELLED = "\ufffd"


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
    """A whole number is spelt without a point whatever its type, as it is when read from a file."""

    def text(value: object) -> str:
        is_whole = isinstance(value, float) and value.is_integer()
        return f"{value:.0f}" if is_whole else str(value)

    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [_UNLABELLED if is_missing else text(value) for value, is_missing in cells]


def _values(features: Any) -> NDArray[Any]:
    """The columns in the narrowest type that holds them all, with NaN for what is missing."""
    types = []
    for name, column in features.items():
        if not _is_numeric(column):
            raise TypeError(
                f"the column {name!r} holds {column.dtype}, not numbers: drop it, "
                f"or make it the labels with labels={name!r}"
            )
        own = np.dtype(getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "type", None)))
        types.append(np.dtype("f8") if own.kind != "f" and column.hasnans else own)
    dtype = np.result_type(np.uint8 if not types else types[0], *set(types))
    if dtype.kind != "f":
        return np.asarray(features.to_numpy(dtype))
    for name, column in features.items():
        if column.dtype.kind in "iu" and ((column > 2**53) | (column < -(2**53))).any():
            announce([(False, f"the column {name!r} has whole numbers that {dtype} may round")])
    return np.asarray(features.to_numpy(dtype, na_value=np.nan))


def from_frame(frame: Any, label_column: object = None) -> tuple[NDArray[Any], _native.Columns]:
    """The labels are in `label_column`, or else in `label`. Words in `source` name the sources."""
    columns = _native.Columns.blank(len(frame))
    label_at = _last(frame, "label" if label_column is None else label_column)
    if label_at is not None:
        columns = columns.with_labels(_texts(frame.iloc[:, label_at]))
    elif label_column is not None:
        raise ValueError(f"the DataFrame has no column {label_column!r}")
    source_at = _last(frame, "source")
    if source_at is None or source_at == label_at or _is_numeric(frame.iloc[:, source_at]):
        source_at = None
    else:
        columns = columns.with_sources(_texts(frame.iloc[:, source_at]))
    kept = [at for at in range(frame.shape[1]) if at not in (label_at, source_at)]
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
