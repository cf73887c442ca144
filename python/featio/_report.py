"""The result of an operation that gives no array."""

import json
from typing import Any

from ._call import Said, announce


class Report(dict[str, Any]):
    """The fields of the command's `--json`, as keys and as attributes.

    The report of `check` or `compare` is false on failure. It prints as the command's text.
    """

    _text = ""

    def __repr__(self) -> str:
        return self._text or super().__repr__()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __bool__(self) -> bool:
        return bool(self["ok"]) if "ok" in self else len(self) > 0


def report(result: tuple[str, Said], kind: type[Report] = Report) -> Report:
    fields, said = result
    announce(said)
    parsed = kind(json.loads(fields, object_hook=Report))
    parsed._text = parsed.pop("_text", "")
    return parsed
