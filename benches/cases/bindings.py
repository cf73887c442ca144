"""Reading a gold file from Java and from C. Each program stays running, so no start-up is timed."""

import functools
import subprocess
from pathlib import Path

import featio
import inputs

from . import Case, Row

PROGRAMS = inputs.ROOT / "benches" / "programs"


@inputs.kept("gold.dat")
def gold(path: Path) -> None:
    """100 MB of floats on one line, as JCuda writes them, without the epsilon line."""
    featio.write(path, inputs.rng().standard_normal(9_100_000, "f4"), to="txt")


@functools.cache
def package() -> Path:
    folder = inputs.FOLDER / "package"
    subprocess.run([inputs.ROOT / "scripts" / "package", folder], check=True)
    return folder


def against_loop(command: list[str | Path], peer: str) -> Case:
    pipe = subprocess.PIPE
    program = subprocess.Popen([*command, gold()], stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def ask(request: str) -> str:
        print(request, file=program.stdin)
        answer = program.stdout.readline()
        assert answer, "the program has ended"
        return answer

    def agree(_: str) -> None:
        ours = ask("sum")
        ask("peer")
        assert ours == ask("sum")

    # With more than one call a timing, the tables leave out memory, which is another process's.
    peers = {peer: lambda: ask("peer")}
    return Case(gold().stat().st_size, lambda: ask("featio"), peers, agree, calls=2)


def java() -> Case:
    jar = package() / "featio.jar"
    subprocess.run(["javac", "-cp", jar, "-d", package(), PROGRAMS / "ReadFloats.java"], check=True)
    return against_loop(["java", "-cp", f"{jar}:{package()}", "ReadFloats"], "`Scanner` loop")


def c() -> Case:
    program = package() / "read_floats"
    library = package() / "lib"
    flags = [f"-I{package()}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lfeatio"]
    subprocess.run(["cc", "-O2", PROGRAMS / "read_floats.c", *flags, "-o", program], check=True)
    return against_loop([program], "`fscanf` loop")


ROWS = [
    Row("java", "Java's `readFileFloat`, 100 MB", 50, java),
    Row("c", "C's `featio_read`, 100 MB", 10, c),
]
