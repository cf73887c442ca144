import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = Path(os.environ.get("FEATIO_SAMPLES", ROOT.parent / "shared" / "samples"))
COMMAND = os.environ.get("FEATIO_COMMAND", str(Path(sys.executable).with_name("featio")))
# Seconds after which a wait counts as a hang. The slowest test takes a small part of this.
HANG = 120

# These modules import what only Unix has, such as resource limits and pseudo-terminals.
UNIX_ONLY = ["test_command.py", "test_faults.py", "test_host.py", "test_training.py"]
collect_ignore = [] if os.name == "posix" else UNIX_ONLY


@pytest.fixture(autouse=True, scope="session")
def ordinary_signals():
    """A shell starts a background job with SIGINT ignored, and Python then sets no handler for it.

    Ignored and blocked signals, such as SIGHUP under nohup, would also pass on to the commands
    that the tests start.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if os.name == "posix":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])


def run(*arguments, status=0, **keywords):
    """Runs the command and checks its exit status."""
    keywords.setdefault("timeout", HANG)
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
