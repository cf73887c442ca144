"""What the manual shows keeps working."""

import inspect
import os
import re
import shlex

import featio
import pytest
from conftest import ROOT, run
from featio._options import ConvertOptions
from packaged import BUILT, execute

PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/development.md"})]


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def examples():
    os.symlink(ROOT / "examples", "examples")


def test_the_readmes_commands_run(examples):
    lines = "".join(blocks(PAGES[0], "sh")).replace("cargo run --release --", "featio").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("featio ")]
    assert lines[0].startswith("featio convert") and len(commands) > 5
    for command in commands:
        run(*command)


def test_the_readmes_python_gives_what_it_shows(examples):
    *setup, last = blocks(PAGES[0], "python")[0].splitlines()
    variables = {}
    exec("\n".join(setup), variables)
    expression, shown = last.split("#")
    assert eval(expression, variables) == eval(shown)


def test_the_rust_page_is_the_example_that_runs(examples):
    example = ROOT / "crates/featio/examples/tour.rs"
    assert blocks(ROOT / "docs/rust.md", "rust")[0] in example.read_text("utf-8")
    assert 'the first labelled Some("一")' in execute(BUILT / "examples" / "tour").stdout
    assert featio.compare("features.npz", "examples/data/features.mpf")


def test_every_flag_that_the_manual_names_exists():
    subcommands = ["info", "show", "check", "convert", "pool", "compare", "preview"]
    flags = set(re.findall(r"--[a-z0-9-]+", "".join(run(own, "--help").out for own in subcommands)))
    of_other_programs = {
        "--release",
        "--path",
        "--open",
        "--array",
        "--cflags",
        "--libs",
        "--static",
    }
    of_scripts = {"--no-java", "--quick", "--rounds", "--ignored", "--enable-native-access"}
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]+", text))
    assert named - of_other_programs - of_scripts - flags == set()


def test_every_python_name_and_keyword_that_the_manual_shows_exists():
    code = "".join(block for page in PAGES for block in blocks(page, "python"))
    names = set(re.findall(r"\bfeatio\.(\w+)", code))
    assert len(names) > 5 and all(hasattr(featio, name) for name in names)
    for function, arguments in re.findall(r"\bfeatio\.(\w+)\(([^()]*)", code):
        known = {
            *inspect.signature(getattr(featio, function)).parameters,
            *ConvertOptions.__annotations__,
        }
        assert set(re.findall(r"(\w+)=", arguments)) <= known
