"""Each piece of work, done by featio and by its peers at their best settings.

Every module of this folder is an area, and its `ROWS` are rows of the table. All modules are
imported whichever row is chosen, so a module imports its peers and makes its inputs (see
`inputs.kept`) inside the function that makes the case.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Work = Callable[[], Any]


@dataclass
class Case:
    size: int
    """The bytes that speeds refer to."""
    ours: Callable[..., Any]
    """featio's way. It is also called with `threads=1`."""
    peers: dict[str, Work]
    """The fastest of these is the peer."""
    agree: Callable[[Any], None]
    """Raises unless featio's result is the reference's."""
    others: dict[str, Work] = field(default_factory=dict)
    """Readers that are only reported."""
    calls: int = 1
    """Calls in one timing, for work that is too short to time alone."""
    floor: Work | None = None
    """The least that the work can cost."""
    vectorised: bool = False
    """Whether the instruction set matters, so that each is timed."""


@dataclass
class Row:
    name: str
    """What chooses it on the command line."""
    work: str
    """The description in the table."""
    target: float | None
    """The ratio to reach."""
    make: Callable[[], Case]
    charted: bool = False
    """Whether it is one of the few in the README's picture."""


def equal_to(expected: Work) -> Callable[[Any], None]:
    return lambda ours: np.testing.assert_array_equal(ours, expected(), strict=True)
