"""featio on a Dask cluster. It needs the `dask` extra, and paths that every worker can reach.

The Rust core does the splitting: each task asks for one shard of the same inputs.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _api, _native
from ._call import Said, announce, sources
from ._options import (
    ConvertOptions,
    Path,
    ReadOptions,
    reading,
    reading_and_writing,
    with_absolute_paths,
)

try:
    import dask.array
    from dask.base import compute
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError("featio.dask needs Dask: pip install 'featio[dask]'") from error

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["convert", "read"]

_SHARD_BYTES = 128 << 20
# Records to decode at a time while looking for labels.
_BATCH = 1024
# The types whose names do not tell NumPy's.
_NUMPY_TYPES = {"bool": "?", "bf16": "f4"}


def _portable(inputs: Any, options: Any) -> tuple[list[str], dict[str, Any]]:
    """Inputs and options that mean the same in a worker with another working directory."""
    paths = sources(inputs)
    options = dict(options)
    if not all(isinstance(path, str) for path in paths):
        raise TypeError("workers need paths, not open files")
    if any(options.get(name) for name in ("shard", "per", "labels_out", "classes_out")):
        raise TypeError("shard, per, labels_out and classes_out do not apply on a cluster")
    if options.get("progress") is not None:
        raise TypeError("progress does not apply on a cluster: use Dask's own progress bar")
    return [os.path.abspath(str(path)) for path in paths], with_absolute_paths(options)


def _for_reading(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in ReadOptions.__annotations__}


def _shards(paths: list[str], options: dict[str, Any], shards: int | None) -> list[tuple[int, int]]:
    """By default the count depends on the input alone, so that a rerun finds its own parts."""
    if shards is None:
        shards = max(
            1, math.ceil(_native.input_bytes(list(paths), reading(options)) / _SHARD_BYTES)
        )
    if shards < 1:
        raise ValueError("there must be at least one shard")
    return [(index, shards) for index in range(shards)]


def _summary(paths: list[str], options: dict[str, Any]) -> list[tuple[str, list[int]]]:
    kinds = json.loads(_native.info(list(paths), reading(options), False)[0])["kinds"]
    if len(kinds) > 1:
        _labels(paths, options)  # Reading them as one array raises the error that names the cause.
    return [(kind["dtype"], kind["shape"]) for kind in kinds]


def _data(paths: list[str], options: dict[str, Any]) -> NDArray[Any]:
    return _api.read(paths, **options).data


def read(
    inputs: Path | Iterable[Path] = (), *, shards: int | None = None, **options: Unpack[ReadOptions]
) -> dask.array.Array:
    """The `data` of `featio.read` as a lazy array, with one block for each shard.

    The blocks' lengths are counted first, on the cluster. Binary headers give them, but text has
    to be parsed. `shards` defaults to one for every 128 MiB of input.
    """
    paths, given = _portable(inputs, options)
    if given.get("sparse"):
        raise TypeError("sparse does not apply to a Dask array")
    each = [given | {"shard": shard} for shard in _shards(paths, given, shards)]
    summaries = [kinds[0] for kinds in compute(*(delayed(_summary)(paths, o) for o in each))]
    kinds = {(dtype, tuple(shape[1:])) for dtype, shape in summaries}
    if len(kinds) > 1:
        raise _native.FormatError(f"the inputs' records differ in type or shape: {sorted(kinds)}")
    name = summaries[0][0]
    dtype = _NUMPY_TYPES.get(name) or f"{name[0]}{int(name[1:]) // 8}"
    blocks = [
        dask.array.from_delayed(delayed(_data)(paths, o), tuple(shape), dtype)
        for o, (_, shape) in zip(each, summaries, strict=True)
    ]
    array: dask.array.Array = dask.array.concatenate(blocks)
    return array


def _columns(paths: list[str], options: dict[str, Any], size: int) -> Iterator[_native.Columns]:
    """The columns of each batch. The warnings are left to the pass that writes the records."""
    batches = _native.Batches(list(paths), reading(options), size)
    while parts := batches.next()[0]:
        yield parts[1]


def _has_labels(paths: list[str], options: dict[str, Any]) -> bool:
    first = next(_columns(paths, options, 1), None)
    return first is not None and first.classes() is not None


def _labels(paths: list[str], options: dict[str, Any]) -> _native.Columns:
    """Each different label once."""
    each = [columns.distinct() for columns in _columns(paths, options, _BATCH)]
    return _native.Columns.joined(each).distinct()


def _part(
    paths: list[str], folder: str, options: dict[str, Any], shard: tuple[int, int]
) -> tuple[str, Said]:
    """A part's path, and the warnings for the client to raise."""
    split = reading_and_writing(options | {"shard": shard}, ConvertOptions)
    written, said = _native.convert(list(paths), folder, *split)
    return json.loads(written)["output"], said


def convert(
    inputs: Path | Iterable[Path],
    out_dir: Path,
    *,
    shards: int | None = None,
    **options: Unpack[ConvertOptions],
) -> list[str]:
    """Converts the inputs into `out_dir/part-I-of-N`, one task for each, and returns their paths.

    Labelled data without `classes=` is first read once to find them, so that ids agree. A rerun
    skips the parts that the same inputs and options have made, and refuses any other unless
    `force=True`. `shards` defaults to one for every 128 MiB of input.
    """
    paths, given = _portable(inputs, options)
    for_reading = _for_reading(given)
    split = _shards(paths, for_reading, shards)
    if given.get("classes") is None and _has_labels(paths, for_reading):
        found = compute(*(delayed(_labels)(paths, for_reading | {"shard": s}) for s in split))
        given["classes"] = _native.Columns.joined(list(found)).classes() or None
    folder = os.path.abspath(os.fsdecode(out_dir))
    shared = delayed(given, traverse=False)
    parts = compute(*(delayed(_part)(paths, folder, shared, shard) for shard in split))
    announce(list(dict.fromkeys(warning for _, said in parts for warning in said)))
    return [path for path, _ in parts]
