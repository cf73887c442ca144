"""Finds the rows of a table in a folder that has one module for each area."""

import fnmatch
import importlib
import pkgutil
import sys
from types import ModuleType
from typing import Any

HELP = "cases or areas to run, as names or patterns; default: all"


def rows_by_area(folder: ModuleType) -> dict[str, list[Any]]:
    """The `ROWS` of each module. A module whose name starts with `_` only holds shared code."""
    areas = [module.name for module in pkgutil.iter_modules(folder.__path__)]
    return {
        area: importlib.import_module(f"{folder.__name__}.{area}").ROWS
        for area in areas
        if not area.startswith("_")
    }


def chosen(folder: ModuleType, patterns: list[str]) -> list[Any]:
    """The rows whose own name or area matches a pattern. No patterns choose every row."""
    rows = [(area, row) for area, rows in rows_by_area(folder).items() for row in rows]
    names = [row.name for _, row in rows]
    if repeated := {name for name in names if names.count(name) > 1}:
        sys.exit(f"two cases have the same name: {', '.join(sorted(repeated))}")
    wanted = set()
    for pattern in patterns or ["*"]:
        found = {row.name for area, row in rows if fnmatch.filter([area, row.name], pattern)}
        if not found:
            sys.exit(f"no case or area is named {pattern}: choose from {', '.join(names)}")
        wanted |= found
    return [row for _, row in rows if row.name in wanted]


def table_row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table_head(*titles: str) -> str:
    return table_row(*titles) + "\n" + table_row(*["---"] * len(titles))
