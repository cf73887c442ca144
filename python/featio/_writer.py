"""Writing records as they are computed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _native
from ._call import announce
from ._options import Path, WriterOptions, reading_and_writing
from ._records import Records
from ._report import Report, report
from ._sparse import is_sparse
from ._values import native_array, text_of

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Writer:
    """Takes batches of records, and holds few of their values. The keywords are `write`'s.

    The output appears whole when the writer is closed, or not at all. With `resume=True` it is a
    folder of parts instead, which reads as one input and which a later run goes on with. A job that
    is killed loses only the batches since the last `flush`, and `id in writer` tells what is there.
    """

    def __init__(
        self, output: Path, *, resume: bool = False, **options: Unpack[WriterOptions]
    ) -> None:
        split = reading_and_writing(options, WriterOptions)
        self._writer = _native.Writer(os.fsdecode(output), bool(resume), *split)
        self._report: Report | None = None

    def add(
        self,
        data: Any,
        labels: Any = None,
        ids: Any = None,
        fields: Mapping[str, Any] | Sequence[str] | None = None,
    ) -> None:
        """Adds a batch, whose arguments are those of `Records`. Its values are copied.

        One that differs from the first in type or shape, or in having labels, ids or a field, is a
        `ValueError` that leaves the writer as it was.
        """
        batch = Records(data, labels, ids, fields)
        if is_sparse(batch.data):
            raise TypeError("a Writer takes dense batches: featio.write keeps a matrix sparse")
        announce(self._writer.add(native_array(batch.data), batch._columns))

    def flush(self) -> None:
        """With `resume=True`, stores all that was added. This is also done by size and time."""
        self._writer.flush()

    def close(self) -> Report:
        """Completes the output."""
        if self._report is None:
            self._report = report(self._writer.finish())
        return self._report

    @property
    def ids(self) -> list[str]:
        """The different ids that this run and earlier ones have added."""
        return self._writer.ids()

    def __contains__(self, id: object) -> bool:
        return self._writer.contains(text_of(id))

    def __len__(self) -> int:
        return len(self._writer)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """After an exception one file is given up, while a folder keeps every batch."""
        if kind is None:
            self.close()
        else:
            self._writer.abandon()
