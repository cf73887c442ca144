"""The keyword `progress`: a function, or a bar of tqdm."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias


class Bar(Protocol):
    """What featio uses of a tqdm bar."""

    n: Any
    total: Any

    def update(self, n: int, /) -> object: ...


Progress: TypeAlias = Callable[[int, int], object] | Bar | type[Bar]


def progress_function(given: Any) -> Callable[[int, int], object]:
    """A function of the bytes done and in all. A total of 0 is not known yet."""
    if not hasattr(given, "update"):
        if not callable(given):
            raise TypeError
        function: Callable[[int, int], object] = given
        return function
    # A bar that is made here closes itself when the call ends and lets go of it.
    bar = given(unit="B", unit_scale=True) if isinstance(given, type) else given
    if not hasattr(bar, "total"):
        raise TypeError

    def show(done: int, total: int) -> None:
        bar.total = total or None
        bar.update(done - bar.n)

    return show
