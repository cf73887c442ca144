"""Random access for training loops."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._api import Crops, Recipe, pooling
from ._call import Inputs, announce, sources
from ._options import Path, ReadOptions, reading, to_json, with_absolute_paths
from ._pickling import stamped, unstamped
from ._records import Described, Positions, is_index, records

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Records to read in one call while iterating.
_BATCH = 256


class Dataset(Described):
    """Records that stay on disk, for PyTorch's `DataLoader` or any other sampler.

    `ds[i]` or `ds["id"]` is `(array, label)`, or the array alone if there are no labels. The label
    is the stored number if the labels are numbers and `classes` is absent, and else its id. With
    `fields` an item is a dict of `data`, `label` and each field. A slice, a mask or a list of
    indexes or ids gives the same for a batch. `transform` is applied to each record's array.

    With `per="video"` an item is one video's (clips, ...) array, or with `recipe` as well what
    `pool` makes of it. The videos' names are then the ids.

    Records are read in place wherever their layout allows. Others, such as text and compressed
    streams, are decoded once into a cache, which workers share. So are pooled videos. In
    `cache_dir` it stays, and is used again while the inputs and options are unchanged. By default
    it lies in the temporary folder, and goes with the dataset however its process ends.
    """

    # The pickles of earlier versions lack some of these.
    _per_video: bool = False
    _pooling: str | None = None
    _gives_targets: bool = False
    _gives_fields: bool = False

    def __init__(
        self,
        inputs: Inputs = (),
        transform: Callable[[Any], Any] | None = None,
        *,
        per: Literal["video"] | None = None,
        recipe: Recipe | None = None,
        segments: int | None = None,
        crops: Crops | None = None,
        clip_axis: int | None = None,
        cache_dir: Path | None = None,
        **options: Unpack[ReadOptions],
    ) -> None:
        if per not in (None, "video"):
            raise ValueError(f'per is "video" or None, not {per!r}')
        if recipe is not None:
            self._pooling = pooling(recipe, segments, crops, clip_axis)
        elif segments is not None or crops is not None or clip_axis:
            raise ValueError("segments, crops and clip_axis say how to pool, and need a recipe")
        self.transform = transform
        self._per_video = per is not None or recipe is not None
        self._gives_targets = options.get("classes") is None
        self._gives_fields = bool(options.get("fields"))
        given = sources(inputs)
        for_reading = reading(options)
        cache = None if cache_dir is None else os.path.abspath(os.fsdecode(cache_dir))
        self._index, said = _native.Dataset.index(
            given, for_reading, cache, self._per_video, self._pooling
        )
        self._columns = self._index.columns()
        lasting = to_json(with_absolute_paths(options) | {"progress": None}) if options else ""
        self._recipe = (_lasting_inputs(given), lasting, cache)
        if self._gives_fields and len(self):
            taken = {"data"} if self.classes is None else {"data", "label"}
            for name in taken & self._fields_of([0]).keys():
                raise ValueError(f"a field cannot be called {name!r}: an item has that key already")
        announce(said)

    def __getstate__(self) -> dict[str, Any]:
        return stamped(vars(self) | {"_columns": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unstamped(state))
        self._columns = self._index.columns()
        if not self._index.reopen():
            self._build_again()

    def _build_again(self) -> None:
        """Reads the headers again, or remakes a lost cache. The records must be as before."""
        inputs, options, cache = self._recipe
        if not inputs and "files_from" not in options:
            raise _native.FormatError(
                "the dataset was read from an open file, and its cache is gone"
            )
        self._index, _ = _native.Dataset.index(
            inputs, _upgraded(options), cache, self._per_video, self._pooling
        )
        if _identity(self._index.columns()) != _identity(self._columns):
            raise _native.FormatError("the inputs have changed since the dataset was made")

    def _labels_of(self, positions: Positions) -> NDArray[Any] | None:
        is_numeric = self._gives_targets and self.targets is not None
        labels = self.targets if is_numeric else self.label_ids
        return None if labels is None else np.asarray(labels)[positions]

    def _fields_of(self, positions: Positions) -> dict[str, Any]:
        """A row for each record. That of a whole video is an array with a row for each clip."""
        if not self._per_video or self._pooling:
            return {name: _plain(field[positions]) for name, field in self.fields.items()}
        fields: dict[str, list[Any]] = {}
        for position in map(self._position, positions):
            for name, rows in self._index.clips(position).fields():
                fields.setdefault(name, []).append(rows)
        return fields

    def _items(self, indexes: Sequence[int | str]) -> list[Any]:
        positions = [self._position(index) for index in indexes]
        arrays = list(records(self._index.get(positions)))
        if self.transform is not None:
            arrays = [self.transform(array) for array in arrays]
        labels: Any = self._labels_of(positions)
        # PyTorch makes int64 of Python's ints, as its losses want, but float64 of its floats.
        if labels is not None and labels.ndim == 1 and labels.dtype.kind in "iu":
            labels = labels.tolist()
        if not self._gives_fields:
            return arrays if labels is None else list(zip(arrays, labels, strict=True))
        parts = self._with_fields(arrays, labels, positions)
        return [dict(zip(parts, item, strict=True)) for item in zip(*parts.values(), strict=True)]

    def _with_fields(self, arrays: Any, labels: Any, positions: Positions) -> dict[str, Any]:
        labelled = {} if labels is None else {"label": labels}
        return {"data": arrays} | labelled | self._fields_of(positions)

    def _depth_of(self, method: str) -> int:
        """How far above this dataset's own class the method is defined."""
        return next(depth for depth, kind in enumerate(type(self).__mro__) if method in vars(kind))

    def __getitems__(self, indexes: Sequence[int | str]) -> list[Any]:
        """One item for each index, read in one call. `DataLoader` uses this.

        If a subclass has its own `__getitem__`, each item comes from there instead.
        """
        if self._depth_of("__getitem__") < self._depth_of("__getitems__"):
            return [self[index] for index in indexes]
        return self._items(indexes)

    def __getitem__(self, key: Any) -> Any:
        if is_index(key):
            # A subclass may change its items in either method, and each change is made once.
            is_overridden = type(self).__getitem__ is not Dataset.__getitem__
            return (self._items if is_overridden else self.__getitems__)([key])[0]
        positions = self._positions(key)
        batch = records(self._index.get(positions))
        arrays: Any = batch.data if batch._columns.shapes() is None else list(batch)
        if self.transform is not None:
            arrays = _stacked([self.transform(array) for array in batch])
        labels = self._labels_of(positions)
        if not self._gives_fields:
            return arrays if labels is None else (arrays, labels)
        return self._with_fields(arrays, labels, positions)

    def __iter__(self) -> Iterator[Any]:
        step = 1 if self._per_video else _BATCH
        for start in range(0, len(self), step):
            yield from self.__getitems__(range(start, min(start + step, len(self))))

    def __repr__(self) -> str:
        items = "videos" if self._per_video else "records"
        classes = "" if self.classes is None else f", classes: {len(self.classes)}"
        return f"<Dataset: {len(self)} {items}{classes}, sources: {len(self.sources)}>"


def _lasting_inputs(given: list[Any]) -> list[Any]:
    """Paths that mean the same in any working directory. An open file cannot be read again."""
    are_paths = all(isinstance(one, str) for one in given)
    return [os.path.join(os.getcwd(), path) for path in given] if are_paths else []


def _upgraded(for_reading: str) -> str:
    """The options of any pickle in today's form. Those of version 0 have one pattern as `glob`."""
    options = json.loads(for_reading or "{}")
    if pattern := options.pop("glob", None):
        options["globs"] = [pattern]
    return json.dumps(options)


def _identity(columns: _native.Columns) -> tuple[object, ...]:
    """What tells one list of records from another."""
    label_ids = columns.label_ids()
    labels = None if label_ids is None else label_ids.tobytes()
    return (
        len(columns),
        columns.sources(),
        columns.source_ids().tobytes(),
        columns.classes(),
        labels,
    )


def _plain(rows: NDArray[Any]) -> Any:
    """Strings as a list, since PyTorch collates no NumPy strings."""
    return rows.tolist() if rows.dtype.kind == "U" else rows


def _stacked(items: list[Any]) -> Any:
    """One array if the items are arrays of one shape, and else the list."""
    alike = all(isinstance(item, np.ndarray | np.generic) for item in items)
    return np.stack(items) if alike and len({item.shape for item in items}) == 1 else items
