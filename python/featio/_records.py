"""Records in memory."""

import json
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._call import Said, announce
from ._frames import from_frame, is_frame, to_frame
from ._pickling import stamped, unstamped
from ._sparse import csr_array, is_sparse
from ._values import as_array, labels_of, native_array, numbers_or_texts, texts_of

Selection: TypeAlias = slice | Sequence[int] | Sequence[bool] | list[str] | NDArray[Any]
# Indexes of records, whose range the native module checks. A negative one counts from the end.
Positions: TypeAlias = NDArray[np.int64] | list[int]

# The position of an id that several records have.
_REPEATED = -1


class Described:
    """The annotations that `Records` and `Dataset` share. Each is None where it does not apply."""

    _columns: _native.Columns

    def __len__(self) -> int:
        return len(self._columns)

    @cached_property
    def labels(self) -> list[str] | None:
        """Each record's label."""
        return self._columns.labels()

    @cached_property
    def targets(self) -> NDArray[Any] | None:
        """The labels as the numbers that were stored: one for each record, or a row of several."""
        return self._columns.targets()

    @cached_property
    def ids(self) -> list[str] | None:
        """Each record's id, by which it can be looked up."""
        return self._columns.ids()

    @cached_property
    def fields(self) -> dict[str, NDArray[Any]]:
        """The further arrays that have a row for each record."""
        named = self._columns.fields()
        return {name: np.array(own, str) if isinstance(own, list) else own for name, own in named}

    @cached_property
    def label_codes(self) -> NDArray[np.uint32] | None:
        """Each record's code in a CASIA file, as code tables print it: 0xB6F3 for 扼."""
        return self._columns.label_codes()

    @cached_property
    def label_ids(self) -> NDArray[np.int32] | None:
        """Each record's position in `classes`. Pass `classes=` for ids that agree between sets."""
        return self._columns.label_ids()

    @cached_property
    def classes(self) -> list[str] | None:
        """The labels that `label_ids` index."""
        return self._columns.classes()

    @cached_property
    def source_ids(self) -> NDArray[np.int32]:
        """Each record's position in `sources`."""
        return self._columns.source_ids()

    @cached_property
    def sources(self) -> list[str]:
        """The files, archive members or videos that the records came from."""
        return self._columns.sources()

    @cached_property
    def frames(self) -> NDArray[np.int64] | None:
        """Each clip's start frame."""
        return self.fields.get("frames")

    @cached_property
    def boxes(self) -> NDArray[np.int32] | None:
        """Each text line's top, left, height and width on its page."""
        return self.fields.get("boxes")

    @cached_property
    def meta(self) -> list[dict[str, Any]]:
        """Each source's header fields, or its epsilon and column names."""
        meta: list[dict[str, Any]] = json.loads(self._columns.meta())
        return meta

    @cached_property
    def column_names(self) -> list[str] | None:
        """A name for each value of a record, where the first source has them."""
        return self._columns.names()

    @cached_property
    def _id_positions(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, own in enumerate(self.ids or ()):
            positions[own] = _REPEATED if own in positions else position
        return positions

    def __contains__(self, id: object) -> bool:
        """Whether a record has this id."""
        return isinstance(id, str) and id in self._id_positions

    def _position_of(self, id: str) -> int:
        if self.ids is None:
            raise KeyError(f"{id} cannot be looked up, as the records have no ids: use id_key=")
        position = self._id_positions[str(id)]
        if position == _REPEATED:
            raise ValueError(f"several records have the id {str(id)!r}")
        return position

    def _position(self, index: SupportsIndex | str) -> int:
        if isinstance(index, str):
            return self._position_of(index)
        if isinstance(index, bool) or str(getattr(index, "dtype", "")).endswith("bool"):
            raise TypeError(
                "True or False picks no record: labels is a list, "
                "so make a mask with np.array(records.labels) == ..."
            )
        position = operator.index(index)
        count = len(self._columns)
        if not -count <= position < count:
            raise IndexError(f"there is no record {position} among {count}")
        return position % count

    def _positions(self, selection: Selection) -> Positions:
        if isinstance(selection, slice):
            return np.arange(*selection.indices(len(self)), dtype=np.int64)
        if isinstance(selection, tuple):
            raise TypeError("records have one axis; index .data for the others")
        chosen = as_array(selection)
        if chosen.ndim == 1 and (chosen.dtype.kind in "iu" or not chosen.size):
            # The cast would make a negative index of an unsigned one that is too large.
            if chosen.dtype.kind == "u" and chosen.size:
                self._position(chosen.max())
            return chosen.astype(np.int64, copy=False)
        if chosen.ndim == 1 and all(isinstance(one, str) for one in selection):
            return [self._position_of(id) for id in chosen.tolist()]
        if chosen.dtype == bool and chosen.shape == (len(self),):
            return np.flatnonzero(chosen).astype(np.int64, copy=False)
        raise IndexError(
            "select with a slice, a list of indexes or ids, or one flag for each record"
        )


def is_index(key: Any) -> bool:
    return isinstance(key, int | str | np.integer) or getattr(key, "shape", None) == ()


class Records(Described):
    """An array whose first axis counts records, with their labels, ids, sources and fields.

    An int index or an id gives that record's array. A slice, a mask, or a list of indexes or ids
    gives `Records`, whose label and source ids are unchanged.

    `data` is an array, a tensor, a SciPy sparse matrix, a DataFrame or other `Records`. `labels`
    and `ids` have one for each record, and `fields` is a dict of arrays with a row for each. With
    a DataFrame, each may name its columns instead.
    """

    data: NDArray[Any]
    """The values. Records of varying shape lie end to end. With `sparse=True`, a `csr_array`."""

    def __init__(self, data: Any, labels: Any = None, ids: Any = None, fields: Any = None) -> None:
        if isinstance(data, Records):
            self.data, columns = data.data, data._columns
        elif is_frame(data):
            self.data, columns = from_frame(data, labels, ids, fields)
            labels, ids = (None if isinstance(own, str) else own for own in (labels, ids))
            fields = fields if isinstance(fields, Mapping) else None
        else:
            self.data = csr_array(data, data.shape) if is_sparse(data) else native_array(data)
            columns = _native.Columns.blank(self.data.shape[0])
        if labels is not None:
            columns = columns.with_labels(labels_of(labels))
        if ids is not None:
            columns = columns.with_ids(texts_of(ids))
        for name, field in dict(fields or {}).items():
            columns = columns.with_field(name, numbers_or_texts(field))
        self._columns = columns

    @classmethod
    def _of(cls, data: Any, columns: _native.Columns) -> "Records":
        made = cls.__new__(cls)
        made.data, made._columns = data, columns
        return made

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `data`."""
        return tuple(self.data.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of `data`."""
        dtype: np.dtype[Any] = self.data.dtype
        return dtype

    def __getstate__(self) -> dict[str, Any]:
        return stamped(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unstamped(state))

    def with_data(self, data: ArrayLike) -> "Records":
        """The same labels, ids, sources and fields with other values, such as a scaler's output.

        The column names stay if the shape does. A DataFrame brings its own.
        """
        if is_frame(data):
            array, own = from_frame(data)
            names = own.names()
        else:
            array = Records(data).data
            names = self.column_names if array.shape == self.data.shape else None
        columns = self._columns.with_names(names)
        if self.shapes is None or array.shape != self.data.shape:
            if array.shape[:1] != (len(self),):
                raise ValueError(f"an array of shape {array.shape} is not {len(self)} records")
            columns = columns.without_shapes()
        return self._of(array if is_sparse(array) else np.ascontiguousarray(array), columns)

    def to_pandas(self) -> Any:
        """A DataFrame with a column for each feature, then `id`, the fields, `label` and `source`.

        Features go by their names where those are known, and else by "0", "1" and so on.
        """
        if self.shapes is not None:
            raise ValueError("records of varying shape form no table: make them alike with resize=")
        rows = np.asarray(self).reshape(len(self), math.prod(self.data.shape[1:]))
        names = self.column_names or []
        return to_frame(rows, names if len(names) == rows.shape[1] else None, self._columns)

    @cached_property
    def shapes(self) -> NDArray[np.int64] | None:
        """Each record's shape, for records of varying shape."""
        return self._columns.shapes()

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        assert self.shapes is not None
        return np.concatenate([[0], self.shapes.prod(axis=1).cumsum()])

    def _record(self, position: int) -> NDArray[Any]:
        if is_sparse(self.data):
            row: NDArray[Any] = as_array(self.data[[position]])[0]
            return row
        if self.shapes is None:
            record: NDArray[Any] = self.data[position]
            return record
        start, end = self._starts[position : position + 2]
        return self.data[start:end].reshape(self.shapes[position])

    @overload
    def __getitem__(self, key: int | str | np.integer[Any]) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: Selection) -> "Records": ...
    def __getitem__(self, key: Any) -> "NDArray[Any] | Records":
        if is_index(key):
            return self._record(self._position(key))
        positions = self._positions(key)
        columns = self._columns.take(positions)
        if self.shapes is not None:
            each = (self._record(self._position(own)).ravel() for own in positions)
            data = np.concatenate([self.data[:0], *each])
        elif is_sparse(self.data):
            data = self.data[positions]
        else:
            data = np.ascontiguousarray(self.data[key if isinstance(key, slice) else positions])
        return Records._of(data, columns)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self._record, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if is_sparse(self.data):
            return np.asarray(as_array(self.data), dtype)
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)

    def __repr__(self) -> str:
        shape = "varying shape" if self.shapes is not None else f"shape {self.data.shape[1:]}"
        classes = "" if self.classes is None else f", classes: {len(self.classes)}"
        sources = len(self.sources)
        return f"<Records: {len(self)} of {self.data.dtype}, {shape}{classes}, sources: {sources}>"

    def _repr_html_(self) -> str:
        from ._notebook import of_records

        return of_records(self)


def records(parts: tuple[Any, _native.Columns, Said], kind: type[Records] = Records) -> Records:
    data, columns, said = parts
    if said:
        announce(said)
    return kind._of(csr_array(data[0], tuple(data[1])) if type(data) is tuple else data, columns)
