"""Runs the blocks of a page of the manual, and checks the output that they show.

| Block | Must |
| --- | --- |
| `sh` | Succeed, without a warning |
| `console` | Print what stands below each `$` line. A command fails if, and only if, that says so |
| `python` | Print and warn what the `text` block after it has, or else nothing |
| `value  # shown`, in a `python` block | Have that `repr` |

In shown output, `…` stands for any text within a line, or by itself for any number of lines.
A block below the line `<!-- not run: REASON -->` is exempt.
"""

import ast
import contextlib
import io
import os
import re
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import featio
from conftest import COMMAND, HANG

FENCE = re.compile(r"^(?:<!-- not run: ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
FAILURE = re.compile(r"^(error|different):", re.M)


@dataclass
class Block:
    place: str
    exemption: str | None
    language: str
    code: str


def blocks(page):
    text = page.read_text("utf-8")
    return [
        Block(f"{page.name}:{len(text[: found.start()].splitlines()) + 1}", *found.groups())
        for found in FENCE.finditer(text)
    ]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def matches(shown, printed):
    lines = [
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r" *\n"
        for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines), printed) is not None


def check(place, shown, printed):
    assert matches(shown, printed), f"{place} shows\n{shown}\nbut the output is\n{printed}"


def shell(script):
    """The exit status, and both streams as a terminal would mix them."""
    folders = [str(Path(COMMAND).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(folders), "PYTHONUTF8": "1"}
    # A JVM announces these on standard error.
    for name in "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS":
        environment.pop(name, None)
    done = subprocess.run(
        ["bash", "-euc", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=environment,
        timeout=HANG,
    )
    # From Java 24 on, a JVM also remarks on any native library.
    return done.returncode, re.sub(r"^WARNING: .*\n\n?", "", done.stdout, flags=re.M)


def run_sh(block):
    status, printed = shell(block.code)
    assert status == 0 and not re.search("^warning:", printed, re.M), f"{block.place}\n{printed}"


def commands(block):
    """Each command of a console block, with the output that is shown for it."""
    assert block.code.startswith("$ "), f"{block.place} does not start with a command"
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.code, re.M)


def run_console(block):
    for command, shown in commands(block):
        status, printed = shell(command)
        check(f"{block.place}: {command}", shown, printed)
        assert (status != 0) == bool(FAILURE.search(shown)), f"{block.place}: {command}: {status}"


def run_python(block, shown, variables):
    lines = block.code.encode().splitlines()
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", featio.FeatioWarning)
        warnings.showwarning = lambda message, *_: print(f"FeatioWarning: {message}")
        for statement in ast.parse(block.code).body:
            rest = lines[statement.end_lineno - 1][statement.end_col_offset :].decode()
            if isinstance(statement, ast.Expr) and rest.startswith("  # "):
                code = compile(ast.Expression(statement.value), block.place, "eval")
                place = f"{block.place}: {ast.unparse(statement)}"
                check(place, rest.removeprefix("  # "), f"{eval(code, variables)!r}\n")
            else:
                exec(compile(ast.Module([statement], []), block.place, "exec"), variables)
    check(block.place, shown, printed.getvalue())


def run_page(page):
    """Runs a page's blocks in order, in the working directory."""
    own, variables = blocks(page), {}
    for block, following in zip(own, [*own[1:], None], strict=False):
        if block.exemption:
            continue
        if block.language == "sh":
            run_sh(block)
        elif block.language == "console":
            run_console(block)
        elif block.language == "python":
            shown = following.code if following and following.language == "text" else ""
            run_python(block, shown, variables)
