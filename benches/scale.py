"""Time and peak memory on inputs of one and ten times a size, with at most 256 files open."""

import argparse
import contextlib
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import areas
import inputs
import scale_cases
from areas import table_head, table_row

# A child's peak memory starts from that of the process that forked it, so a small one does that.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1:]
print("", time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)
"""


def few_files() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def measure(program: list[str]) -> str:
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *program]
    done = subprocess.run(launcher, capture_output=True, preexec_fn=few_files)
    assert done.returncode == 0, done.stderr.decode()
    duration, kibibytes = done.stdout.split()[-2:]
    return f"{float(duration):.2f} s, {int(kibibytes) >> 10} MiB"


@contextlib.contextmanager
def in_scratch_folder() -> Iterator[None]:
    inputs.FOLDER.mkdir(parents=True, exist_ok=True)
    before = Path.cwd()
    with tempfile.TemporaryDirectory(prefix="scale-", dir=inputs.FOLDER) as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def at_size(row: scale_cases.Row, copies: int) -> str:
    """Measures a second run, since the first may find the input gone from the cache."""
    with in_scratch_folder():
        program = row.prepare(copies)
        prepared = set(Path().iterdir())
        measure(program)
        for output in set(Path().iterdir()) - prepared:
            if output.is_dir():
                shutil.rmtree(output)
            else:
                output.unlink()
        return measure(program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=areas.HELP)
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    arguments = parser.parse_args()
    rows = areas.chosen(scale_cases, arguments.names)
    if arguments.list:
        return print(*(f"{row.name:<20} {row.work}" for row in rows), sep="\n")
    print(table_head("Input", "As named", "Ten times that"))
    for row in rows:
        print(table_row(row.work, at_size(row, 1), at_size(row, 10)), flush=True)


if __name__ == "__main__":
    main()
