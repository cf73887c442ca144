"""Keyword options: their types, and their JSON form for the native module."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike

Path: TypeAlias = str | bytes | os.PathLike[str]


class ReadOptions(TypedDict, total=False):
    """The command's options for reading. `format` is its `--from`."""

    format: str | None
    dtype: DTypeLike | None
    flatten: bool
    shape: int | Sequence[int] | str | None
    layer: str | None
    glob: str | Sequence[str] | None
    files_from: Path | None
    key: str | None
    label_key: str | None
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


class _Writing(TypedDict, total=False):
    to: str | None
    force: bool
    decimals: int | None
    epsilon: float | Literal["none"] | None
    labels_out: Path | None
    classes_out: Path | None
    compress: bool
    layout: Literal["activitynet"] | None


class WriteOptions(_Writing, total=False):
    """The options of `write`."""

    dtype: DTypeLike | None
    threads: int | None


class ConvertOptions(ReadOptions, _Writing, total=False):
    """The options of `convert` and `pool`."""

    per: Literal["file", "video"] | None


_DTYPES = frozenset({"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"})
_WRITING = frozenset(_Writing.__annotations__) | {"per"}


def dtype_name(dtype: Any) -> str:
    """featio's name for a type. Its own names win: "i8" has 8 bits, where NumPy's has 8 bytes."""
    if isinstance(dtype, str) and dtype.lower() in _DTYPES:
        return dtype.lower()
    of = np.dtype(dtype)
    name = f"{of.kind}{8 * of.itemsize}"
    if name not in _DTYPES:
        raise ValueError(f"featio delivers integers and floats of up to 64 bits, not {of}")
    return name


def _items(value: Any, separator: str = ",") -> list[Any]:
    """A sequence from itself, from a lone number, or from the command's spelling."""
    if isinstance(value, str):
        parts = [part.strip() for part in value.split(separator)]
        return [int(part) if part.lstrip("-").isdigit() else part for part in parts]
    return [value] if isinstance(value, int | np.integer) else list(value)


def _classes(value: Any) -> str | list[str]:
    is_path = isinstance(value, str | bytes | os.PathLike)
    return os.fsdecode(value) if is_path else [str(label) for label in value]


def _texts(value: Any) -> list[str]:
    """An option that the command lets be repeated, from one value or several."""
    is_one = isinstance(value, str | int | float | np.number)
    return [str(item) for item in ([value] if is_one else value)]


def _rows(value: Any) -> tuple[int, int | None]:
    """The first record and the one after the last."""
    if isinstance(value, str):
        bounds = [int(bound) if bound.strip() else None for bound in value.split(":")]
        value = bounds[0] if len(bounds) == 1 else slice(*bounds)
    if isinstance(value, int | np.integer):
        value = slice(value, value + 1)
    if not isinstance(value, slice | range):
        value = slice(*value)
    start = value.start or 0
    if value.step not in (None, 1) or min(start, value.stop or 0) < 0:
        raise ValueError("rows takes consecutive records counted from 0, such as slice(100, 200)")
    return start, value.stop


_CONVERTERS: dict[str, Any] = {
    "dtype": dtype_name,
    "shape": _items,
    "columns": _items,
    "shard": lambda value: _items(value, "/"),
    "classes": _classes,
    "label_regex": lambda value: getattr(value, "pattern", value),
    "limits": dict,
    "glob": _texts,
    "missing": _texts,
    "rows": _rows,
}


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{value!r} is not a valid value for an option")


_encode = json.JSONEncoder(default=_plain, allow_nan=False).encode


def to_json(options: Mapping[str, Any]) -> str:
    """Options that are None keep their default."""
    given = {
        name: _CONVERTERS[name](value) if name in _CONVERTERS else value
        for name, value in options.items()
        if value is not None
    }
    if given.pop("no_header", False):
        given["header"] = False
    if "glob" in given:
        given["globs"] = given.pop("glob")
    if given.get("epsilon") == "none":
        given |= {"epsilon": None, "no_epsilon": True}
    return _encode(given)


def _require_known(options: Mapping[str, Any], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(
                f"unknown option {name!r}: choose from {', '.join(known.__annotations__)}"
            )


def reading(options: Mapping[str, Any]) -> str:
    if not options:
        return ""
    _require_known(options, ReadOptions)
    return to_json(options)


def reading_and_writing(options: Mapping[str, Any], known: type) -> tuple[str, str]:
    _require_known(options, known)
    return (
        to_json({name: value for name, value in options.items() if name not in _WRITING}),
        to_json({name: value for name, value in options.items() if name in _WRITING}),
    )
