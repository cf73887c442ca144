"""NumPy's own tests of `loadtxt`, as installed, run on featio's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import HANG

# A pytest plugin. Where featio leaves the work to NumPy, it must still reach the original.
SWAP = """
import types, numpy, featio, featio._loadtxt
featio._loadtxt.np = types.SimpleNamespace(**vars(numpy))
numpy.loadtxt = featio.loadtxt
"""
# These expect an error, and get it, but in NumPy's words.
WORDING = {
    "test_bad_newline_in_iterator",
    "test_default_float_converter_exception",
    "test_default_float_converter_no_default_hex_conversion",
    "test_exception_message_bad_values",
    "test_ragged_error",
    "test_ragged_usecols",
}


def test_numpys_tests_pass_but_for_its_wording(tmp_path):
    tests = Path(np.__file__).parent / "lib" / "tests"
    if not (tests / "test_loadtxt.py").exists():
        pytest.skip("this NumPy is installed without its tests")
    (tmp_path / "swap.py").write_text(SWAP)
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    chosen = [tests / "test_loadtxt.py", f"{tests / 'test_io.py'}::TestLoadTxt"]
    options = ["-c", "pytest.ini", "--noconftest", "-p", "swap", "-p", "no:cacheprovider", "-qrf"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--tb=no", *chosen],
        capture_output=True,
        text=True,
        timeout=HANG,
        env=os.environ | {"COLUMNS": "500"},
    )
    failures = re.findall(r"^FAILED \S*?::(?:\w+::)?(\w+)(.*)", done.stdout, re.MULTILINE)
    unexpected = [f for f in failures if f[0] not in WORDING or "did not match" not in f[1]]
    assert not unexpected, done.stdout
    assert int(re.findall(r"(\d+) passed", done.stdout)[0]) > 200
