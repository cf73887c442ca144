"""The report of a comparison for a notebook: its text, below a small picture."""

import html

import numpy as np

from ._picture import Pixels, image
from ._report import Report

WIDTH, HEIGHT = 320, 64
PAPER, MATCH, MISMATCH = (245, 246, 248), (150, 165, 185), (205, 0, 0)


def _bars(reports: list[Report]) -> Pixels:
    """Each one's worst error, on a logarithmic scale. A failure without one has the full height."""
    pixels = np.full((HEIGHT, WIDTH, 3), PAPER, np.uint8)
    powers = [np.log10(own.max_abs_error) for own in reports if own.max_abs_error > 0]
    low, high = min(powers, default=0) - 1, max(powers, default=0)
    # Failures come last, so that they show where many share a pixel.
    for index, own in sorted(enumerate(reports), key=lambda pair: not pair[1].ok):
        if own.max_abs_error > 0:
            share = (np.log10(own.max_abs_error) - low) / (high - low)
        else:
            share = 0 if own.ok else 1
        left, right = (edge * WIDTH // len(reports) for edge in (index, index + 1))
        columns = slice(left, max(right - (right - left) // 5, left + 1))
        pixels[-2 - int(share * (HEIGHT - 2)) :, columns] = MATCH if own.ok else MISMATCH
    return pixels


def _box(report: Report) -> Pixels:
    """The first and the last axis of the array, with the box that holds all mismatches."""
    pixels = np.full(
        (HEIGHT, WIDTH, 3), MATCH if report.ok or report.bounds else MISMATCH, np.uint8
    )

    def span(axis: int, room: int) -> slice:
        (start, end), size = report.bounds[axis], max(report.index_shape[axis], 1)
        first = min(start * room // size, room - 2)
        return slice(first, max(end * room // size, first + 2))

    if report.bounds:
        rows = span(0, HEIGHT) if len(report.bounds) > 1 else slice(None)
        pixels[rows, span(-1, WIDTH)] = MISMATCH
    return pixels


def html_of(report: Report) -> str:
    parts = report.get("arrays", report.get("files"))
    if parts is None:
        pixels, caption = _box(report), "red: the box that holds all mismatches"
    else:
        pixels, caption = _bars(parts), "the worst error of each in turn; red ones differ"
    return f"<div>{image(pixels, caption)}<pre>{html.escape(repr(report))}</pre></div>"
