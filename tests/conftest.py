import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = Path(os.environ.get("FEATIO_SAMPLES", ROOT.parent / "shared" / "samples"))
COMMAND = os.environ.get("FEATIO_COMMAND", str(Path(sys.executable).with_name("featio")))


def run(*arguments, status=0, **keywords):
    """Runs the command and checks its exit status."""
    keywords.setdefault("timeout", 120)
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, **keywords)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode()
    assert done.returncode == status, done.err + done.out[:2000]
    assert "panicked" not in done.err
    return done


@pytest.fixture
def samples():
    if not SAMPLES.is_dir():
        pytest.skip("the real sample files are absent")
    return SAMPLES


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
