"""The operations. Each turns its arguments into options and makes one native call."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast, overload

from numpy.typing import ArrayLike

from . import _native
from ._call import Inputs, announce, sources
from ._frames import is_frame, stated_classes
from ._help import lists_options
from ._memory import Data, any_sources, as_records, is_array, named_arrays, sources_and_options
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
from ._sparse import is_sparse
from ._values import native_array

if TYPE_CHECKING:
    from typing_extensions import Unpack

Recipe: TypeAlias = Literal["mean", "c3d", "sultani", "rtfm"]
Crops: TypeAlias = Literal["mean", "keep", "join"] | int


@lists_options(ReadOptions)
def read(inputs: Data = (), **options: Unpack[ReadOptions]) -> Records:
    """Reads files, folders, archives or open files into one array.

    The result has the NumPy array as `data`, beside its `labels`, `ids` and `fields`:

        featio.read("features.mat", key="X", label_key="y", dtype="f32").data

    The other functions that read take the same options.
    """
    given, chosen = sources_and_options(inputs, options)
    return records(_native.read(given, reading(chosen)))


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
            yield records((parts[0], parts[1], []), kind)

    return each()


@lists_options(WriteOptions)
def write(
    output: Path,
    data: Records | ArrayLike | Mapping[str, ArrayLike],
    labels: Any = None,
    *,
    ids: Any = None,
    fields: Mapping[str, Any] | Sequence[str] | None = None,
    **options: Unpack[WriteOptions],
) -> Report:
    """Writes `Records`, a DataFrame, an array or a dict of arrays, in the format of the extension.

    `labels`, `ids` and `fields` are as for `Records`. `classes` fixes the labels' ids, and leaves
    out the records of any other label, as it does for `read`. A dict's arrays keep their names.
    The output appears whole or not at all. An existing one is replaced only with `force=True`.
    """
    path = os.fsdecode(output)
    if isinstance(data, Mapping):
        if labels is not None or ids is not None or fields:
            raise ValueError("a dict of arrays has no records to give labels, ids or fields to")
        split = reading_and_writing(options, ConvertOptions)
        return report(_native.convert([named_arrays(data)], path, *split))
    given = as_records(data, labels, ids, fields)
    if is_frame(data) and isinstance(labels, str | None) and options.get("classes") is None:
        options["classes"] = stated_classes(data, labels)
    if is_sparse(given.data):
        split = reading_and_writing({"sparse": True, **options}, ConvertOptions)
        return report(_native.convert(sources_and_options(given, {})[0], path, *split))
    split = reading_and_writing(options, WriteOptions, needs_labels=labels is not None)
    return report(_native.write(path, native_array(given.data), given._columns, *split))


@lists_options(ConvertOptions, but=ReadOptions)
def convert(inputs: Data, output: Path, **options: Unpack[ConvertOptions]) -> Report:
    """Streams inputs into an output, in bounded memory. With `per` or `shard` it is a folder.

    The input may also be `Records`, an array, or a dict of arrays, each of which is one source.
    It takes all options of `read`, and these.
    """
    if is_array(inputs) and options.keys() <= WriteOptions.__annotations__.keys():
        return write(output, cast(Any, inputs), **cast(Any, options))
    given, chosen = sources_and_options(inputs, options)
    split = reading_and_writing(chosen, ConvertOptions)
    return report(_native.convert(given, os.fsdecode(output), *split))


def pooling(
    recipe: Recipe, segments: int | None, crops: Crops | None, clip_axis: int | None
) -> str:
    spelt = None if crops is None else str(crops)
    return to_json({"recipe": recipe, "segments": segments, "crops": spelt, "clip_axis": clip_axis})


@overload
def pool(
    inputs: Data,
    *,
    recipe: Recipe,
    segments: int | None = None,
    crops: Crops | None = None,
    clip_axis: int | None = None,
    **options: Unpack[ReadOptions],
) -> Records: ...
@overload
def pool(
    inputs: Data,
    output: Path,
    *,
    recipe: Recipe,
    segments: int | None = None,
    crops: Crops | None = None,
    clip_axis: int | None = None,
    **options: Unpack[ConvertOptions],
) -> Report: ...
def pool(
    inputs: Data,
    output: Path | None = None,
    *,
    recipe: Recipe,
    segments: int | None = None,
    crops: Crops | None = None,
    clip_axis: int | None = None,
    **options: Any,
) -> Records | Report:
    """Pools each video's clips into one record. With `output`, writes them instead.

    The input may also be `Records`, one video's array, or a dict of arrays by video. For clips of
    (crops, dim), `crops` is "mean", "keep", "join" or the number of one. `clip_axis=1` is for
    videos of (crops, clips, dim).
    """
    how = pooling(recipe, segments, crops, clip_axis)
    given, chosen = sources_and_options(inputs, options)
    if output is None:
        return records(_native.pool(given, reading(chosen), how))
    for_reading, for_writing = reading_and_writing(chosen, ConvertOptions)
    return report(_native.pool_to(given, os.fsdecode(output), for_reading, how, for_writing))


def info(
    inputs: Data = (), stats: bool = False, *, files: bool = False, **options: Unpack[ReadOptions]
) -> Report:
    """Sums up inputs, reading as little as it can. `stats` reads all values.

    With `files` the report instead has `files`: what each file and each array of a container
    holds, or the `problem` that keeps it from being read.
    """
    if files and stats:
        raise ValueError("files and stats exclude each other")
    if files:
        return report(_native.info_files(any_sources(inputs), reading(options)))
    return report(_native.info(any_sources(inputs), reading(options), stats))


def check(inputs: Data = (), expect: Path | None = None, **options: Unpack[ReadOptions]) -> Report:
    """Decodes every file and lists all that is wrong. The report is false if there are errors.

    `expect` is the extractor's list of clips, each of which must be there.
    """
    listed = None if expect is None else os.fsdecode(expect)
    return report(_native.check(any_sources(inputs), reading(options), listed))


def preview(
    inputs: Data,
    output: Path,
    *,
    start: int = 0,
    count: int | None = None,
    force: bool = False,
    **options: Unpack[ReadOptions],
) -> Report:
    """Draws the records from `start` on as a PNG. A contact sheet's report has its `labels`.

    The input may also be `Records`, an array, or a dict of arrays.
    """
    given, chosen = sources_and_options(inputs, options)
    path = os.fsdecode(output)
    return report(_native.preview(given, path, reading(chosen), (start, count), force))
