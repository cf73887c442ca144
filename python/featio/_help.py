"""The options in the functions' docstrings. Their help is the library's, as for the command."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from . import _native

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The keywords that the library has no flag for, or whose values look different in Python.
_OF_PYTHON = {
    "rows": "Read only these records, counted from 0, as in slice(100, 200).",
    "header": "Whether the first row names the columns. Default: find out.",
    "no_header": "The same as header=False.",
    "shard": "Read only one of several consecutive parts, as in (0, 8).",
    "epsilon": 'Start text with the line "# X", the tolerance for comparing, or "none".',
    "progress": "A tqdm bar, or a function that gets the bytes done and the bytes in all.",
}


@functools.cache
def _help() -> dict[str, str]:
    declared = _native.option_help(False) + _native.option_help(True)
    return {keyword.partition("=")[0]: text for keyword, text in declared} | _OF_PYTHON


def lists_options(options: type, but: type | None = None) -> Callable[[_Function], _Function]:
    """Adds the keywords of `options` to a docstring, except those of `but`."""

    def add(function: _Function) -> _Function:
        texts, left_out = _help(), but.__annotations__ if but else {}
        names = [name for name in options.__annotations__ if name not in left_out]
        lines = [
            textwrap.fill(
                texts[name], 92, initial_indent=f"  {name:<15}", subsequent_indent=" " * 17
            )
            for name in names
        ]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return function

    return add
