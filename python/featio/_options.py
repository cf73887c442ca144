"""Keyword options: their types, and their JSON form for the native module."""

import difflib
import json
import math
import operator
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from ._progress import Progress, progress_function
from ._values import texts_of

Path: TypeAlias = str | bytes | os.PathLike[str]
# The options for reading as JSON, with the function for `progress` if there is one.
Reading: TypeAlias = str | tuple[str, Callable[[int, int], object]]


class ReadOptions(TypedDict, total=False):
    """The command's options for reading. `format` is its `--from`."""

    format: str | None
    dtype: DTypeLike | None
    sparse: bool
    flatten: bool
    shape: int | Sequence[int] | str | None
    layer: str | None
    glob: str | Sequence[str] | None
    files_from: Path | None
    allow_path: Path | Sequence[Path] | None
    encoding: str | None
    key: str | None
    label_key: str | None
    id_key: str | int | None
    fields: str | Sequence[str] | None
    ids: Path | None
    arrays: str | Sequence[str] | None
    rename: Mapping[str, str] | str | Sequence[str] | None
    ignore_names: bool
    as_stored: bool
    bytes_as: DTypeLike | None
    transpose: bool
    fallback: str | None
    skip_bytes: int
    rows: slice | range | tuple[int, int | None] | int | str | None
    delimiter: str | None
    decimal_comma: bool
    skip_rows: int
    skip_footer: int
    missing: Sequence[str | float] | str | float | None
    header: bool | None
    no_header: bool
    columns: Sequence[int | str] | int | str | None
    label_column: int | str | None
    label_regex: str | None
    labels: Path | None
    classes: Path | Sequence[str] | None
    resize: int | None
    on_error: Literal["fail", "skip"]
    shard: tuple[int, int] | str | None
    threads: int | None
    limits: Mapping[str, int]
    progress: Progress | None


class _Writing(TypedDict, total=False):
    to: str | None
    force: bool
    decimals: int | None
    epsilon: float | Literal["none"] | None
    labels_out: Path | None
    classes_out: Path | None
    compress: bool
    layout: Literal["activitynet"] | None


class WriterOptions(_Writing, total=False):
    """The options of `Writer`."""

    dtype: DTypeLike | None
    classes: Path | Sequence[str] | None
    threads: int | None


class WriteOptions(WriterOptions, total=False):
    """The options of `write`."""

    progress: Progress | None


class ConvertOptions(ReadOptions, _Writing, total=False):
    """The options of `convert` and `pool`."""

    per: Literal["file", "video"] | None


_DTYPES = frozenset(
    {"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"}
    | {"bf16", "bool", "c64", "c128"}
)
# The keywords whose fields in the library have other names.
_FIELDS = {"glob": "globs", "arrays": "array_patterns"}
# The command's flags whose keywords have other names.
_COMMAND_NAMES = {"from": "format", "from_": "format", "with": "fields", "with_": "fields"}
_WRITING = frozenset(_Writing.__annotations__) | {"per"}


def dtype_name(dtype: Any) -> str:
    """featio's name for a type. Its own names win: "i8" has 8 bits, where NumPy's has 8 bytes."""
    if isinstance(dtype, str) and dtype.lower() in _DTYPES:
        return dtype.lower()
    of = np.dtype(dtype)
    name = {"bool": "bool", "bfloat16": "bf16"}.get(of.name, f"{of.kind}{8 * of.itemsize}")
    if name not in _DTYPES:
        raise ValueError(f"featio has no type for {of}")
    return name


class OptionError(TypeError, ValueError):
    """A keyword is unknown, or has a value that it cannot take."""


def _of_type(value: Any, kind: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, kind):
        raise TypeError
    return plain


def _flag(value: Any) -> bool:
    if _of_type(value, int) not in (0, 1):
        raise ValueError
    return bool(value)


def _integer(value: Any, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not least <= operator.index(value) <= most:
        raise ValueError
    return operator.index(value)


def _count(value: Any) -> int:
    return _integer(value, 0, 2**64 - 1)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not math.isfinite(_of_type(value, int | float)):
        raise ValueError
    return float(value)


def _items(value: Any, separator: str = ",") -> list[Any]:
    """A sequence from itself, from a lone number, or from the command's spelling."""
    if isinstance(value, str):
        parts = [part.strip() for part in value.split(separator)]
        return [int(part) if part.lstrip("-").isdigit() else part for part in parts]
    return [value] if isinstance(value, int | np.integer) else list(value)


def _column(value: Any) -> int | str:
    return os.fsdecode(value) if isinstance(value, str | bytes) else _integer(value)


def _shard(value: Any) -> list[int]:
    index, count = _items(value, "/")
    return [_count(index), _count(count)]


def _classes(value: Any) -> str | list[str]:
    is_path = isinstance(value, str | bytes | os.PathLike)
    return os.fsdecode(value) if is_path else texts_of(value)


def _strings(value: Any) -> list[str]:
    is_one = isinstance(value, str | bytes | os.PathLike)
    return [os.fsdecode(one) for one in ([value] if is_one else value)]


def _renamings(value: Any) -> list[str]:
    """The command's `REGEX=TEXT`, in which the last `=` parts the two."""
    if not isinstance(value, Mapping):
        return _strings(value)
    if any("=" in text for text in value.values()):
        raise ValueError
    return [f"{getattr(pattern, 'pattern', pattern)}={text}" for pattern, text in value.items()]


def _missing(value: Any) -> list[str]:
    is_one = isinstance(value, str | bytes | int | float | np.number)
    given = [_of_type(item, str | bytes | int | float) for item in ([value] if is_one else value)]
    return [os.fsdecode(item) if isinstance(item, bytes) else str(item) for item in given]


def _rows(value: Any) -> tuple[int, int | None]:
    """The first record and the one after the last."""
    if isinstance(value, str):
        bounds = [int(bound) if bound.strip() else None for bound in value.split(":")]
        value = bounds[0] if len(bounds) == 1 else slice(*bounds)
    if isinstance(value, int | np.integer):
        value = slice(_count(value), _count(value) + 1)
    if not isinstance(value, slice | range):
        start, stop = value
        value = slice(start, stop)
    if value.step not in (None, 1):
        raise ValueError
    start = 0 if value.start is None else _count(value.start)
    return start, None if value.stop is None else _integer(value.stop, start, 2**64 - 1)


def _limits(value: Any) -> dict[str, int]:
    given = dict(value)
    if not given.keys() <= set(_LIMITS):
        raise ValueError
    return {name: _count(limit) for name, limit in given.items() if limit is not None}


def _one_of(*words: str) -> "_Kind":
    return (lambda value: words[words.index(value)]), "one of " + ", ".join(map(repr, words))


# What turns a value into its JSON form or raises, and what the value must be.
_Kind: TypeAlias = tuple[Callable[[Any], Any], str]
_LIMITS = ("header", "token", "rank", "record", "nesting", "expansion", "window", "memory")
_KINDS: dict[str, _Kind] = {
    "format to layer key label_key fallback encoding delimiter crops": (os.fsdecode, "a string"),
    "files_from labels ids labels_out classes_out output expect picture cache_dir": (
        os.fsdecode,
        "a path",
    ),
    "flatten transpose decimal_comma header no_header force compress stats each sparse "
    "ignore_names as_stored": (
        _flag,
        "True or False",
    ),
    "skip_bytes skip_rows skip_footer resize threads decimals segments clip_axis ulp "
    "size start count shards": (_count, "a whole number from 0"),
    "atol rtol rel_l2 max_mismatch": (_number, "a finite number"),
    "epsilon": (lambda value: value if value == "none" else _number(value), "a number or 'none'"),
    "dtype bytes_as": (dtype_name, "a type of numbers, such as 'f32'"),
    "shape": (lambda value: [*map(_integer, _items(value))], "whole numbers, such as (-1, 4)"),
    "columns": (lambda value: [*map(_column, _items(value))], "columns' numbers or names"),
    "label_column": (_column, "a column's number or name"),
    "shard": (_shard, "a part and the number of parts, such as (0, 8)"),
    "classes": (_classes, "a path, a known list's name, or labels"),
    "label_regex": (lambda value: os.fsdecode(getattr(value, "pattern", value)), "a pattern"),
    "limits": (_limits, f"a dict of whole numbers, with keys among {', '.join(_LIMITS)}"),
    "glob arrays": (_strings, "a pattern, or several"),
    "fields": (_strings, "a name, or several"),
    "id_key": (lambda value: str(_column(value)), "a name or a column's number"),
    "rename": (_renamings, "a dict from patterns to texts without ="),
    "allow_path": (_strings, "a folder, or several"),
    "missing": (_missing, "a string or a number, or several"),
    "rows": (_rows, "consecutive records counted from 0, such as slice(100, 200)"),
    "progress": (progress_function, "a function of the bytes done and in all, or a tqdm bar"),
    "on_error": _one_of("fail", "skip"),
    "layout": _one_of("activitynet"),
    "per": _one_of("file", "video"),
    "recipe": _one_of("mean", "c3d", "sultani", "rtfm"),
}
_KIND_OF = {name: kind for names, kind in _KINDS.items() for name in names.split()}


def checked(name: str, value: Any) -> Any:
    """An argument in the form that the native module takes, or an error that names it."""
    if value is None or name not in _KIND_OF:
        return value
    convert, expected = _KIND_OF[name]
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError):
        raise OptionError(f"{name} must be {expected}, not {reprlib.repr(value)}") from None


def to_json(options: Mapping[str, Any]) -> str:
    """Options that are None keep their default."""
    given = {name: checked(name, value) for name, value in options.items() if value is not None}
    if given.pop("no_header", False):
        given["header"] = False
    for keyword, field in _FIELDS.items():
        if keyword in given:
            given[field] = given.pop(keyword)
    if given.get("epsilon") == "none":
        given |= {"epsilon": None, "no_epsilon": True}
    return json.dumps(given)


def with_absolute_paths(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options that mean the same in another working directory."""
    lasting = dict(options)
    for name in ("files_from", "classes", "labels", "ids"):
        value = options.get(name)
        if isinstance(value, str | os.PathLike) and os.path.exists(value):
            lasting[name] = os.path.abspath(value)
    if options.get("allow_path") is not None:
        lasting["allow_path"] = [
            *map(os.path.abspath, checked("allow_path", options["allow_path"]))
        ]
    return lasting


def require_known(options: Mapping[str, Any], known: type) -> None:
    names = list(known.__annotations__)
    for name in options.keys() - names:
        meant = [own for own in [_COMMAND_NAMES.get(name)] if own in names]
        meant += difflib.get_close_matches(name, names, 1)
        remedy = f"did you mean {meant[0]!r}?" if meant else f"choose from {', '.join(names)}"
        raise OptionError(f"unknown option {name!r}: {remedy}")


def _for_reading(options: Mapping[str, Any]) -> Reading:
    text = to_json({name: value for name, value in options.items() if name != "progress"})
    progress = checked("progress", options.get("progress"))
    return text if progress is None else (text, progress)


def reading(options: Mapping[str, Any]) -> Reading:
    if not options:
        return ""
    require_known(options, ReadOptions)
    return _for_reading(options)


def reading_and_writing(
    options: Mapping[str, Any], known: type, **for_writing: bool
) -> tuple[Reading, str]:
    require_known(options, known)
    return (
        _for_reading({name: value for name, value in options.items() if name not in _WRITING}),
        to_json({name: value for name, value in options.items() if name in _WRITING} | for_writing),
    )
