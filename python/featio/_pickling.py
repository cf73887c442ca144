"""The version in the pickles of `Records` and `Dataset`."""

from typing import Any

from ._native import VERSION as RELEASE

# Raise it with any change that an earlier release would misread. A pickle without one has 0.
VERSION = 3


def stamped(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"_version": VERSION}


def unstamped(state: dict[str, Any]) -> dict[str, Any]:
    version = state.get("_version", 0)
    if version > VERSION:
        raise ValueError(
            f"this pickle has version {version}, and featio {RELEASE} reads up to {VERSION}: "
            "upgrade featio"
        )
    return {name: value for name, value in state.items() if name != "_version"}
