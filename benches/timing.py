"""Times cases, in this process and in fresh ones.

As a program this is the child: it makes the case of the name given, and answers each line of its
standard input with one timing of featio.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import areas
import cases
import featio
import inputs
from cases import Case, Work

Timing = Callable[[], float]


def seconds(work: Work, calls: int = 1) -> float:
    shutil.rmtree(inputs.FOLDER / "out", ignore_errors=True)
    (inputs.FOLDER / "out").mkdir(parents=True)
    start = time.perf_counter()
    for _ in range(calls):
        result = work()  # noqa: F841 - freeing the last result is not part of the work
    return (time.perf_counter() - start) / calls


def in_turn(timings: list[Timing], rounds: int) -> list[float]:
    """The median of each. All run in every round, so that a busy moment hits all alike."""
    times = [[timing() for timing in timings] for _ in range(rounds + 1)]
    after_warming = times[1:]
    return [statistics.median(column) for column in zip(*after_warming, strict=True)]


def medians(works: dict[str, Work], rounds: int, calls: int = 1) -> dict[str, float]:
    timings = [lambda work=work: seconds(work, calls) for work in works.values()]
    return dict(zip(works, in_turn(timings, rounds), strict=True))


def median(work: Work, rounds: int, calls: int = 1) -> float:
    return in_turn([lambda: seconds(work, calls)], rounds)[0]


class ChildFailed(Exception):
    """The child could not do the work, and has printed why."""


class Child:
    """A fresh process that has made one case."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        first = self.answer()
        self.package = Path(first["package"])
        self.result_bytes = first["result_bytes"]
        self.added_memory = first["added_memory"]

    def answer(self) -> dict:
        line = self.process.stdout.readline()
        if not line:
            raise ChildFailed
        return json.loads(line)

    def seconds(self) -> float:
        print(file=self.process.stdin, flush=True)
        return self.answer()["seconds"]


@contextlib.contextmanager
def child(name: str, **environment: str) -> Iterator[Child]:
    with subprocess.Popen(
        [sys.executable, __file__, name],
        env=os.environ | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Child(process)


def peak_memory() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) << 10


def first_call(case: Case) -> dict[str, object]:
    """Only the first call shows the memory that a call adds: later ones reuse what it freed."""
    sizes = []

    def once() -> None:
        result = case.ours()
        parts = result if isinstance(result, tuple) else [result]
        sizes.append(sum(getattr(part, "nbytes", 0) for part in parts))

    # This resets the peak to what is in use.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_memory()
    seconds(once)
    added = peak_memory() - before
    return {"package": featio.__file__, "result_bytes": sizes[0], "added_memory": added}


def serve(name: str) -> None:
    warnings.simplefilter("ignore", featio.FeatioWarning)
    case = next(row for row in areas.chosen(cases, [name]) if row.name == name).make()
    try:
        print(json.dumps(first_call(case)), flush=True)
    except (ValueError, TypeError, AttributeError) as error:
        # An older build lacks some formats, options and functions.
        sys.exit(f"{name}: {error}")
    for _ in sys.stdin:
        print(json.dumps({"seconds": seconds(case.ours, case.calls)}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
