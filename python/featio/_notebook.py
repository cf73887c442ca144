"""Records and containers as a notebook shows them. All text from files is escaped."""

import html
import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import Array
from ._native import FormatError
from ._picture import Pixels, image
from ._records import Records

WIDTH, HEIGHT = 320, 64
SHOWN_RECORDS, SHOWN_VALUES, SHOWN_ARRAYS = 5, 6, 20
LEAST, GREATEST, NOT_FINITE = (245, 246, 248), (25, 60, 120), (205, 0, 0)


def _cells(texts: Iterable[object], tag: str = "td") -> str:
    return "".join(f"<{tag}>{html.escape(str(text)[:200])}</{tag}>" for text in texts)


def _page(title: object, picture: str, head: Iterable[str], rows: Iterable[str]) -> str:
    lines = "".join(f"<tr>{row}</tr>" for row in (_cells(head, "th"), *rows))
    # The classes keep a notebook from taking a dollar sign in a name for mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{html.escape(repr(title))}</pre>'
        f"{picture}<table>{lines}</table></div>"
    )


def _stretched(values: NDArray[Any], size: int) -> NDArray[Any]:
    """Along its first axis, `size` evenly spaced items of an array."""
    return values[np.arange(size) * len(values) // size]


def _coloured(values: NDArray[Any]) -> Pixels:
    values = (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64) / 2
    is_finite = np.isfinite(values)
    low, high = (values[is_finite].min(), values[is_finite].max()) if is_finite.any() else (0, 0)
    share = (np.where(is_finite, values, low) - low) / ((high - low) or 1)
    colours = np.add(LEAST, share[..., None] * np.subtract(GREATEST, LEAST))
    return np.where(is_finite[..., None], colours, NOT_FINITE).astype(np.uint8)


def _picture(records: Records) -> str:
    """Records that are pictures stand side by side. Any others are the rows of a heat map."""
    if records[0].ndim == 2 and min(records[0].shape) >= 8:
        first = [own for own in itertools.islice(records, WIDTH // HEIGHT) if own.size]
        tiles = [_stretched(_stretched(own, HEIGHT).T, HEIGHT).T for own in first]
        return image(_coloured(np.hstack(tiles)), "the first records; darker is greater")
    picked = (records[at * len(records) // HEIGHT].ravel() for at in range(HEIGHT))
    rows = [_stretched(own, WIDTH) if own.size else np.zeros(WIDTH) for own in picked]
    return image(_coloured(np.stack(rows)), "the records from top to bottom; darker is greater")


def _first_values(values: Any) -> str:
    flat = np.ravel(values)
    return " ".join(map(str, flat[:SHOWN_VALUES])) + (" …" if flat.size > SHOWN_VALUES else "")


def of_records(records: Records) -> str:
    first = records[:SHOWN_RECORDS]
    sources = [first.sources[at] for at in first.source_ids] if len(first.sources) > 1 else None
    known = [("id", first.ids), ("label", first.labels), ("source", sources)]
    columns = [(name, texts) for name, texts in known if texts is not None]
    arrays: list[tuple[str, Any]] = [*first.fields.items(), ("data", first)]
    for name, rows in arrays:
        columns.append((name, [_first_values(row) for row in rows]))
    lines = map(_cells, zip(*(texts for _, texts in columns), strict=True))
    picture = _picture(records) if len(records) else ""
    return _page(records, picture, (name for name, _ in columns), lines)


def of_container(names: Collection[str], describe: Callable[[str], Array]) -> str:
    """A bar shows the size of each array, so that no numbers have to be read."""
    found: dict[str, Array | FormatError] = {}
    for name in itertools.islice(names, SHOWN_ARRAYS):
        try:
            found[name] = describe(name)
        except FormatError as error:
            found[name] = error
    largest = max((own.nbytes for own in found.values() if isinstance(own, Array)), default=0)

    def row(name: str, array: Array | FormatError) -> str:
        if isinstance(array, FormatError):
            return _cells([name, "", "", array])
        bar = np.full((8, 100, 3), LEAST, np.uint8)
        bar[:, : 1 + 99 * array.nbytes // max(largest, 1)] = GREATEST
        size = f"{array.nbytes:,} bytes"
        kind = f"sparse {array.dtype}" if array.is_sparse else array.dtype
        return f"{_cells([name, kind, array.shape])}<td>{size} {image(bar, size)}</td>"

    return _page(
        names, "", ["name", "type", "shape", "size"], itertools.starmap(row, found.items())
    )
