"""What the manual shows keeps working. manual.py has the rules for its blocks."""

import inspect
import os
import re
import shutil
from pathlib import Path

import featio
import pytest
from conftest import ROOT, run
from featio._options import ConvertOptions
from manual import blocks, prose, run_page
from packaged import BUILT, EXAMPLES, execute, needs, package

DOCS = ROOT / "docs"
ALL = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
ALL += sorted(DOCS.rglob("*.md"))
# The others are for contributors, and their commands build and measure.
PAGES = [ALL[0], *(page for page in ALL[3:] if page.name not in ("development.md", "speed.md"))]
RUN = ("sh", "console", "python")
# These pages start from what `scripts/package dist` builds.
COMPILED = {
    "c.md": [needs("cc", "gcc"), needs("c++", "g++"), needs("pkg-config", "pkg-config")],
    "java.md": [needs("javac", "default-jdk-headless")],
}
PROGRAMS = {
    "c": "examples/c/*.c",
    "cpp": "examples/c/*.cpp",
    "java": "examples/java/*.java",
    "rust": "crates/featio/examples/tour.rs",
}


def name(page):
    return page.relative_to(ROOT).as_posix()


def all_blocks(*languages):
    return [block for page in PAGES for block in blocks(page) if block.language in languages]


@pytest.fixture
def examples():
    shutil.copytree(EXAMPLES, "examples")


@needs("bash", "bash")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name(page), marks=COMPILED.get(page.name, []))
        for page in PAGES
        if any(block.language in RUN and not block.exemption for block in blocks(page))
    ],
)
def test_a_page_runs_and_gives_what_it_shows(page, examples):
    if page.name in COMPILED:
        os.symlink(package(), "dist")
    run_page(page)


@needs("bash", "bash")
@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\necho warning: lost >&2\n```",
        "```console\n$ echo 1\n2\n```",
        "```console\n$ echo 1\n```",
        "```console\n$ false\n```",
        "```console\n$ echo error: none\nerror: none\n```",
        "```console\n$ printf 'a\\nb\\n'\na…b\n```",
        "```python\n1 + 1  # 3\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```python\nimport featio, warnings\nwarnings.warn(featio.FeatioWarning())\n```",
    ],
)
def test_a_page_that_shows_something_else_fails(text):
    Path("page.md").write_text(text, "utf-8")
    with pytest.raises(AssertionError, match="page.md:1"):
        run_page(Path("page.md"))


def test_no_block_escapes_the_tests_unnoticed():
    for page in PAGES:
        assert "```" not in prose(page), f"{name(page)} has an indented or unclosed block"
        languages = [block.language for block in blocks(page)]
        assert set(languages) <= {*RUN, *PROGRAMS, "text", "matlab"}, name(page)
        pairs = zip(["", *languages], languages, strict=False)
        assert all(before == "python" for before, own in pairs if own == "text"), name(page)
    assert sorted(block.exemption for block in all_blocks(*RUN) if block.exemption) == [
        "it builds the C library",
        "it builds the jar",
        "it installs featio",
        "it needs PyTorch",
        "it needs Slurm",
    ]


@pytest.mark.parametrize("language", PROGRAMS)
def test_compiled_code_is_quoted_from_a_program_that_runs(language):
    def lines(code):
        return "\n".join(line.strip() for line in code.splitlines())

    programs = [lines(path.read_text("utf-8")) for path in ROOT.glob(PROGRAMS[language])]
    assert all_blocks(language)
    for block in all_blocks(language):
        assert any(lines(block.code) in program for program in programs), block.place


def test_the_rust_pages_program_runs(examples):
    assert 'the first labelled Some("一")' in execute(BUILT / "examples" / "tour").stdout
    assert featio.compare("features.npz", "examples/data/features.mpf")


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`\n]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ALL, ids=name)
def test_every_link_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ALL[1:]) - {path for path, _ in links(ALL[0])} == set()


def test_every_flag_that_the_manual_names_exists():
    subcommands = ["info", "show", "check", "convert", "pool", "compare", "preview"]
    flags = set(re.findall(r"--[a-z0-9-]+", "".join(run(own, "--help").out for own in subcommands)))
    of_other_programs = {"--release", "--path", "--open", "--array", "--cflags", "--libs"}
    of_other_programs |= {"--no-java", "--ignored", "--enable-native-access"}
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]+", text))
    assert named - of_other_programs - flags == set()


def test_every_python_name_and_keyword_in_the_prose_exists():
    code = " ".join(re.findall("`([^`\n]*)`", "".join(map(prose, PAGES))))
    calls = re.findall(r"\bfeatio\.([a-zA-Z_]+)\(([^()]*)", code)
    assert calls
    for function, arguments in calls:
        known = {
            *inspect.signature(getattr(featio, function)).parameters,
            *ConvertOptions.__annotations__,
        }
        assert set(re.findall(r"(\w+)=", arguments)) <= known
