"""Long tables and long lines."""

import inputs

from . import Row, to_npy


def repeated(content: bytes, copies: int, *options: object) -> list[str]:
    with open("input.txt", "wb") as file:
        file.writelines([content] * copies)
    return to_npy("input.txt", "--dtype", "f32", *options)


def table(copies: int) -> list[str]:
    return repeated(inputs.fixed_spaced().read_bytes(), copies)


def line(copies: int, *options: object) -> list[str]:
    return repeated(inputs.fixed_spaced().read_bytes().replace(b"\n", b" "), copies, *options)


def column(copies: int) -> list[str]:
    numbers = inputs.fixed_spaced().read_bytes()
    return repeated(numbers.replace(b" ", b"\r").replace(b"\n", b"\r"), copies)


ROWS = [
    Row("table", "100 MB table", table),
    Row("flat", "100 MB on one line, `--shape -1`", lambda copies: line(copies, "--shape", -1)),
    Row("row", "100 MB on one line, as a row", line),
    Row("column", "100 MB in one column with CR line ends", column),
]
