"""Text that is off the usual path, against featio's own time for the same numbers on it."""

from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


def commented(name: str, plain: Path) -> Case:
    @inputs.kept(f"commented-{name}.csv")
    def make(path: Path) -> None:
        rows = enumerate(plain.read_bytes().splitlines())
        path.write_bytes(b"".join(b"%s # row %d\n" % (row, number) for number, row in rows))

    path = make()

    def ours(**options: Any) -> np.ndarray:
        return featio.read(path, dtype="f32", **options).data

    def peer() -> np.ndarray:
        return featio.read(plain, dtype="f32").data

    return Case(path.stat().st_size, ours, {"featio, no comments": peer}, equal_to(peer))


@inputs.kept("line.txt")
def line(path: Path) -> None:
    path.write_bytes(inputs.fixed_spaced().read_bytes().replace(b"\n", b" "))


def long_row() -> Case:
    path = line()

    def ours(**options: Any) -> np.ndarray:
        return featio.read(path, dtype="f32", **options).data[0]

    def peer() -> np.ndarray:
        return featio.read(path, dtype="f32", shape=-1).data

    return Case(path.stat().st_size, ours, {"featio, `--shape -1`": peer}, equal_to(peer))


ROWS = [
    Row(
        "comments",
        "8 columns, each row ending in a comment",
        0.5,
        lambda: commented("narrow", inputs.shortest()),
    ),
    Row(
        "comments-wide", "the same with 512 columns", 0.5, lambda: commented("wide", inputs.fixed())
    ),
    Row("long-row", "100 MB on one line, as a row", None, long_row),
]
