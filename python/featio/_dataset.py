"""Random access for training loops."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._call import Inputs, announce, sources
from ._options import Path, ReadOptions, reading
from ._records import Described, is_index, records

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Dataset(Described):
    """Records that stay on disk, for PyTorch's `DataLoader` or any other sampler.

    `ds[i]` is `(array, label id)`, or the array alone if there are no labels. A slice, a mask or a
    list of indexes gives the same for a batch. `transform` is applied to each record's array.

    Making it reads the inputs once. Compressed, text and columnar inputs are decoded into one
    cache file in `cache_dir` (default: the temporary folder), which workers share and which goes
    with the dataset. All other records are read in place.
    """

    def __init__(
        self,
        inputs: Inputs = (),
        transform: Callable[[Any], Any] | None = None,
        *,
        cache_dir: Path | None = None,
        **options: Unpack[ReadOptions],
    ) -> None:
        self.transform = transform
        cache = None if cache_dir is None else os.fsdecode(cache_dir)
        self._recipe = (sources(inputs), reading(options), cache)
        self._build()

    def _build(self) -> None:
        self._index, said = _native.Dataset.index(*self._recipe)
        self._columns = self._index.columns()
        announce(said)

    def __getstate__(self) -> dict[str, Any]:
        inputs, options, cache = self._recipe
        # An open file cannot be pickled, and its records are in the cache.
        paths = inputs if all(isinstance(given, str) for given in inputs) else []
        kept = {name: value for name, value in vars(self).items() if not hasattr(Described, name)}
        return kept | {"_recipe": (paths, options, cache), "_columns": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._index.is_current():
            self._columns = self._index.columns()
        else:
            self._build()

    def __getitems__(self, indexes: Sequence[int]) -> list[Any]:
        """One item for each index, read in one call. `DataLoader` uses this."""
        positions = [self._position(index) for index in indexes]
        arrays = list(records(self._index.get(positions)))
        if self.transform is not None:
            arrays = [self.transform(array) for array in arrays]
        if self.label_ids is None:
            return arrays
        return list(zip(arrays, self.label_ids[positions].tolist(), strict=True))

    def __getitem__(self, key: Any) -> Any:
        if is_index(key):
            return self.__getitems__([key])[0]
        positions = self._positions(key)
        batch = records(self._index.get(positions))
        arrays: Any = batch.data if batch.shapes is None else list(batch)
        if self.transform is not None:
            arrays = _stacked([self.transform(array) for array in batch])
        return arrays if self.label_ids is None else (arrays, self.label_ids[positions])

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), 256):
            yield from self.__getitems__(range(start, min(start + 256, len(self))))

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", classes: {len(self.classes)}"
        return f"<Dataset: {len(self)} records{classes}, sources: {len(self.sources)}>"


def _stacked(items: list[Any]) -> Any:
    """One array if the items are arrays of one shape, and else the list."""
    alike = all(isinstance(item, np.ndarray | np.generic) for item in items)
    return np.stack(items) if alike and len({item.shape for item in items}) == 1 else items
