"""Describes what programs can rely on in the installed package and command, as lists of facts.

A later version may add facts but lose none. As a program this prints them, for
`tests/released_surface.txt`.
"""

import contextlib
import inspect
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import featio
import featio.dask
from conftest import COMMAND, ROOT

DATA = ROOT / "examples" / "data"
MPF = DATA / "features.mpf"
SUBCOMMANDS = ["info", "show", "check", "convert", "pool", "compare", "preview"]
PROTOCOLS = ["__len__", "__iter__", "__getitem__", "__getitems__", "__array__", "__bool__"]

# A small valid call of each function that takes options, given the stem of a path to write to.
CALLS = {
    "read": lambda out, **options: featio.read(MPF, **options),
    "batches": lambda out, **options: next(featio.batches(MPF, **options)),
    "Dataset": lambda out, **options: featio.Dataset(MPF, **options),
    "write": lambda out, **options: featio.write(f"{out}.npy", [1], **options),
    "convert": lambda out, **options: featio.convert(MPF, f"{out}.npz", **options),
    "info": lambda out, **options: featio.info(MPF, True, **options),
    "check": lambda out, **options: featio.check(DATA / "gold.dat", **options),
    "compare": lambda out, **options: featio.compare([1.0, 2.0], [1.0, 3.0], **options),
    "preview": lambda out, **options: featio.preview(DATA / "gold.dat", f"{out}.png", **options),
    "pool": lambda out, **options: featio.pool(
        DATA / "clips", f"{out}.npz", recipe="mean", **options
    ),
}


def help_of(subcommand):
    return subprocess.check_output([COMMAND, subcommand, "--help"], encoding="utf-8")


def command_facts():
    """`--key=` takes a value, `--per=file` takes that word, and `-f/--force` has a short form."""
    for subcommand in SUBCOMMANDS:
        entries = re.split(r"^ {2,6}(?=-)", help_of(subcommand), flags=re.MULTILINE)[1:]
        for entry in entries:
            short, flag, value = re.match(r"(?:(-\w), )?(--[\w-]+)( \[?<)?", entry).groups()
            yield f"featio {subcommand}", f"{flag}=" if value else flag
            if short:
                yield f"featio {subcommand}", f"{short}/{flag}"
            for words in re.findall(r"\[possible\s+values:([^\]]*)\]", entry):
                yield from (
                    (f"featio {subcommand} {flag}", w) for w in re.findall(r"[\w-]+", words)
                )


def signature_facts(subject, function):
    """`0:inputs` is a position, `size=4096` a default, and `needs(a,b)` all that has none."""
    parameters = inspect.signature(function).parameters.values()
    named = [one for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    yield subject, f"needs({','.join(one.name for one in named if one.default is one.empty)})"
    for position, parameter in enumerate(named):
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield subject, f"{position}:{parameter.name}"
        if parameter.default is not parameter.empty:
            yield subject, f"{parameter.name}={parameter.default!r}".replace(" ", "")


def class_facts(subject, kind):
    public = [name for name in dir(kind) if not name.startswith("_") or name in PROTOCOLS]
    builtin = [base for base in kind.__mro__ if base.__module__ == "builtins"]
    yield from ((subject, f"is({base.__name__})") for base in builtin)
    yield from ((subject, f".{name}") for name in public if not hasattr(builtin[0], name))


def python_facts():
    for module in featio, featio.dask:
        for name in module.__all__:
            item = getattr(module, name)
            describe = class_facts if inspect.isclass(item) else signature_facts
            yield from describe(f"{module.__name__}.{name}", item)
    yield from signature_facts("featio.Dataset", featio.Dataset)


def keyword_facts(scratch, flags):
    """The options hide behind `**options`, so each flag's name is tried as a keyword."""
    keywords = {flag.strip("-=").replace("-", "_") for flag in flags} | {"format", "limits"}
    for name, call in CALLS.items():
        for keyword in sorted(keywords):
            with contextlib.suppress(TypeError):
                call(scratch / f"{name}-{keyword}", **{keyword: None})
                yield f"featio.{name} keywords", keyword


def keys_in(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            # The keys of this one are the example's labels.
            if key != "class_counts":
                yield from keys_in(item, f"{prefix}{key}.")


def report_facts(scratch):
    """A report has the keys of the command's `--json`."""
    (scratch / "cut.mpf").write_bytes(MPF.read_bytes()[:-1])
    reports = [(name, call(scratch / name)) for name, call in CALLS.items()]
    reports.append(("check", featio.check(scratch / "cut.mpf")))
    for name, report in reports:
        if isinstance(report, featio.Report):
            yield from ((f"featio.{name} report", key) for key in keys_in(report))


def facts():
    """Each subject's facts, which hold no spaces."""
    found = [*command_facts(), *python_facts()]
    flags = [fact for _, fact in found if fact.startswith("--")]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", featio.FeatioWarning)
        found += keyword_facts(Path(scratch), flags)
        found += report_facts(Path(scratch))
    by_subject = {}
    for subject, fact in found:
        by_subject.setdefault(subject, set()).add(fact)
    return by_subject


if __name__ == "__main__":
    for subject, its_facts in facts().items():
        print(f"{subject}:", *sorted(its_facts))
