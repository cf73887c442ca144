"""Work whose time and memory must grow no faster than its input.

Every module of this folder is an area, and its `ROWS` are rows of the table. All modules are
imported whichever row is chosen, so a module imports libraries inside the function that needs them.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COMMAND = os.environ.get("FEATIO_COMMAND", str(Path(sys.executable).with_name("featio")))


@dataclass
class Row:
    name: str
    """What chooses it on the command line."""
    work: str
    """The description in the table, of the smaller size."""
    prepare: Callable[[int], list[str]]
    """Writes an input of 1 or 10 times that size into the current folder, which is empty, and
    returns the program to measure. What the program writes there is removed between runs."""


def featio(*arguments: object) -> list[str]:
    return [COMMAND, *map(str, arguments)]


def to_npy(*arguments: object) -> list[str]:
    return featio("convert", *arguments, "-o", "out.npy")


def python(code: str) -> list[str]:
    return [sys.executable, "-c", f"import featio\n{code}"]
