"""An array that stays in its file until it is indexed."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._sparse import csr_array

# Bytes of whole rows to hold at a time, when only a part of each is wanted.
_BATCH = 32 << 20


class Array:
    """A shape, a type and a way to get any rows. Indexing it gives what NumPy would give.

    It can be pickled if its container was opened by a path, and `dask.array.from_array` takes it.
    """

    def __init__(
        self, item: _native.Array | NDArray[np.str_], name: str, opened_with: tuple[Any, str]
    ) -> None:
        self._item = item
        self._opened_with = opened_with
        self.name = name
        self.shape: tuple[int, ...] = tuple(item.shape)
        self.dtype: np.dtype[Any] = np.dtype(item.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_sparse(self) -> bool:
        """Whether the file leaves the zeros out."""
        return isinstance(self._item, _native.Array) and self._item.is_sparse

    def sparse(self) -> Any:
        """The matrix as a `scipy.sparse.csr_array`. A sparse one is never made dense for this."""
        if isinstance(self._item, _native.Array) and self._item.is_sparse:
            return csr_array(self._item.sparse(), self.shape)
        return csr_array(np.asarray(self), self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        whole = self._item.copy() if isinstance(self._item, np.ndarray) else self._item.read()
        return np.asarray(whole, dtype)

    def _rows_in_batch(self) -> int:
        return max(1, _BATCH * len(self) // max(self.nbytes, 1))

    def __iter__(self) -> Iterator[Any]:
        step = self._rows_in_batch()
        for start in range(0, len(self), step):
            yield from self[start : start + step]

    def _read(self, item: _native.Array, rows: range) -> NDArray[Any]:
        if rows.step == 1 and rows:
            return item.rows(rows.start, rows.stop)
        return item.take(np.arange(rows.start, rows.stop, rows.step).astype(np.uintp))

    def _sliced(self, item: _native.Array, rows: range, rest: tuple[Any, ...]) -> Any:
        """Rows of which `rest` keeps a part are read in batches, so that all are never held."""
        step = self._rows_in_batch()
        is_basic = all(isinstance(one, int | slice) or one is Ellipsis for one in rest)
        if not rest or not is_basic or len(rows) <= step:
            return self._read(item, rows)[(slice(None), *rest)]
        batches = (self._read(item, rows[at : at + step]) for at in range(0, len(rows), step))
        return np.concatenate([batch[(slice(None), *rest)].copy() for batch in batches])

    def _positions(self, chosen: NDArray[Any]) -> NDArray[np.uintp]:
        if chosen.dtype.kind not in "iu" and chosen.size:
            raise IndexError("index with whole numbers, slices or a mask")
        for row in (chosen.min(), chosen.max()) if chosen.size else ():
            if not -len(self) <= operator.index(row) < len(self):
                raise IndexError(f"there is no row {row} among {len(self)}")
        return (chosen.astype(np.int64).ravel() % max(len(self), 1)).astype(np.uintp)

    def __getitem__(self, key: Any) -> Any:
        item = self._item
        if isinstance(item, np.ndarray):
            return item[key]
        first, *others = (key or (Ellipsis,)) if isinstance(key, tuple) else (key,)
        rest = tuple(others)
        if not self.shape or first is None or isinstance(first, bool | np.bool_):
            return item.read()[key]
        if first is Ellipsis:
            is_basic = all(isinstance(one, int | slice) for one in rest)
            if is_basic and len(rest) < self.ndim:
                return self._sliced(item, range(len(self)), (Ellipsis, *rest) if rest else ())
            return self[rest] if is_basic else item.read()[key]
        if isinstance(first, slice):
            return self._sliced(item, range(len(self))[first], rest)
        chosen = np.asarray(first)
        if chosen.dtype == bool:
            if chosen.shape != self.shape[: chosen.ndim]:
                raise IndexError(f"a mask of shape {chosen.shape} does not fit {self.shape}")
            return self[(*np.nonzero(chosen), *rest)]
        rows = item.take(self._positions(chosen))
        if chosen.ndim == 0:
            return rows[(0, *rest)]
        if not rest:
            return rows.reshape(chosen.shape + self.shape[1:])
        return rows[(np.arange(chosen.size).reshape(chosen.shape), *rest)]

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.name, *self._opened_with)

    def __repr__(self) -> str:
        sparse = "sparse " if self.is_sparse else ""
        return f"<Array {self.name!r}: {sparse}{self.dtype} {self.shape}>"


def _reopened(name: str, given: Any, options: str) -> Array:
    from ._open import Container

    return Container(given, options)[name]
