"""The operations. Each turns its arguments into options and makes one native call."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._call import Inputs, announce, sources
from ._options import (
    ConvertOptions,
    Path,
    ReadOptions,
    WriteOptions,
    reading,
    reading_and_writing,
    to_json,
)
from ._records import Records, records
from ._report import Report, report

if TYPE_CHECKING:
    from typing_extensions import Unpack

Recipe: TypeAlias = Literal["mean", "c3d", "sultani", "rtfm"]


def read(inputs: Inputs = (), **options: Unpack[ReadOptions]) -> Records:
    """Reads files, folders, archives or open files into one array.

    The keywords are the command's options for reading, such as `dtype="f32"`, `shape=-1`,
    `layer="fc6-1"` or `classes="gb2312-1"`.
    """
    return records(_native.read(sources(inputs), reading(options)))


class _Batch(Records):
    """Records that refuse to number their labels, because the next batch would differ."""

    @property
    def label_ids(self) -> None:
        return None

    @property
    def classes(self) -> None:
        return None


def batches(
    inputs: Inputs = (), size: int = 4096, **options: Unpack[ReadOptions]
) -> Iterator[Records]:
    """Reads `size` records at a time, in bounded memory.

    Each batch lists its own sources. `label_ids` and `classes` are None unless `classes=` is given.
    """
    stream = _native.Batches(sources(inputs), reading(options), size)
    kind = _Batch if options.get("classes") is None else Records

    def each() -> Iterator[Records]:
        while True:
            parts, said = stream.next()
            announce(said)
            if parts is None:
                return
            yield kind(parts[0], parts[1])

    return each()


def _native_array(data: ArrayLike) -> NDArray[Any]:
    """The values in C order and the machine's byte order, copied only if they are not."""
    array = np.atleast_1d(np.asarray(data))
    dtype = np.uint8 if array.dtype == bool else array.dtype.newbyteorder("=")
    return np.require(array, dtype, ["C", "A"])


def write(
    output: Path,
    data: Records | ArrayLike,
    labels: Iterable[object] | None = None,
    **options: Unpack[WriteOptions],
) -> Report:
    """Writes `Records`, or an array with optional `labels`, in the format of the extension or `to`.

    The output appears whole or not at all. An existing one is replaced only with `force=True`.
    """
    array = _native_array(data)
    columns = data._columns if isinstance(data, Records) else _native.Columns.blank(len(array))
    if labels is not None:
        columns = columns.with_labels([str(label) for label in labels])
    split = reading_and_writing(options, WriteOptions)
    return report(_native.write(os.fsdecode(output), array, columns, *split))


def convert(inputs: Inputs, output: Path, **options: Unpack[ConvertOptions]) -> Report:
    """Streams inputs into an output, in bounded memory. With `per` or `shard` it is a folder."""
    split = reading_and_writing(options, ConvertOptions)
    return report(_native.convert(sources(inputs), os.fsdecode(output), *split))


@overload
def pool(
    inputs: Inputs, *, recipe: Recipe, segments: int | None = None, **options: Unpack[ReadOptions]
) -> Records: ...
@overload
def pool(
    inputs: Inputs,
    output: Path,
    *,
    recipe: Recipe,
    segments: int | None = None,
    **options: Unpack[ConvertOptions],
) -> Report: ...
def pool(
    inputs: Inputs,
    output: Path | None = None,
    *,
    recipe: Recipe,
    segments: int | None = None,
    **options: Any,
) -> Records | Report:
    """Pools each video's clips into one record. With `output`, writes them instead."""
    pooling = to_json({"recipe": recipe, "segments": segments})
    if output is None:
        return records(_native.pool(sources(inputs), reading(options), pooling))
    for_reading, for_writing = reading_and_writing(options, ConvertOptions)
    path = os.fsdecode(output)
    return report(_native.pool_to(sources(inputs), path, for_reading, pooling, for_writing))


def info(inputs: Inputs = (), stats: bool = False, **options: Unpack[ReadOptions]) -> Report:
    """Sums up inputs, reading as little as it can. `stats` reads all values."""
    return report(_native.info(sources(inputs), reading(options), stats))


def check(
    inputs: Inputs = (), expect: Path | None = None, **options: Unpack[ReadOptions]
) -> Report:
    """Decodes every file and lists all that is wrong. The report is false if there are errors.

    `expect` is the extractor's list of clips, each of which must be there.
    """
    listed = None if expect is None else os.fsdecode(expect)
    return report(_native.check(sources(inputs), reading(options), listed))


def preview(
    inputs: Inputs,
    output: Path,
    *,
    start: int = 0,
    count: int | None = None,
    force: bool = False,
    **options: Unpack[ReadOptions],
) -> Report:
    """Draws the records from `start` on as a PNG. A contact sheet's report has its `labels`."""
    path = os.fsdecode(output)
    return report(_native.preview(sources(inputs), path, reading(options), (start, count), force))
