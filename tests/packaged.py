"""What scripts/package builds, for the tests of Java and of C."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import ROOT

PROGRAMS = ROOT / "tests" / "programs"
EXAMPLES = ROOT / "examples"
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"


def needs(tool, package):
    reason = f"{tool} is not on the PATH: apt install {package}"
    return pytest.mark.skipif(not shutil.which(tool), reason=reason)


def execute(*command, status=0, **keywords):
    """Runs a program, checks its exit status, and returns what it printed."""
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=1800, **keywords)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


@functools.cache
def package():
    """The folder, which is outside the checkout and has the libraries of scripts/develop."""
    folder = Path(tempfile.mkdtemp(prefix="featio-package-"))
    atexit.register(shutil.rmtree, folder)
    parts = [] if shutil.which("javac") else ["--no-java"]
    execute(ROOT / "scripts" / "package", folder, *parts, env={"FEATIO_BUILT": BUILT, **os.environ})
    return folder
