"""The process around featio: its temporary folder, memory, signals and floating-point mode."""

import ctypes
import multiprocessing
import os
import platform
import resource
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import COMMAND, HANG, run
from makers import same, save
from packaged import execute, needs
from test_faults import limited


@pytest.fixture
def needing_scratch():
    """A folder with a small file, and with one that must be unpacked into the temporary folder."""
    np.save(save("in/small.npy", ""), np.ones((5, 512), "u1"))
    np.save("large.npy", np.ones((20_000, 512), "u1"))
    with tarfile.open("in/large.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add("large.npy")


@pytest.mark.parametrize("trouble", ["missing", "full"])
@pytest.mark.parametrize(
    "command",
    [
        ["convert", "in", "--on-error", "skip", "-o", "out.npy"],
        ["pool", "in", "--recipe", "mean", "--on-error", "skip", "-o", "out.npy"],
        ["check", "in"],
        ["info", "in", "--files"],
    ],
    ids=lambda command: command[0],
)
def test_trouble_with_the_temporary_folder_stops_the_run_and_names_it(
    needing_scratch, trouble, command
):
    if trouble == "full":
        os.mkdir("scratch")
    options = {"env": os.environ | {"TMPDIR": "scratch"}}
    done = run(*command, status=2, preexec_fn=limited(resource.RLIMIT_FSIZE, 1 << 20), **options)
    assert done.err.startswith("error: scratch: ") and "TMPDIR" in done.err
    assert not Path("out.npy").exists()


def test_a_cache_folder_that_is_missing_is_an_os_error_that_names_it():
    with pytest.raises(FileNotFoundError, match="absent"):
        featio.Dataset(save("a.txt", "1 2\n"), cache_dir="absent")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("end", [lambda: None, lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_a_dataset_in_a_worker_leaves_no_cache(end, monkeypatch):
    os.mkdir("cache")
    monkeypatch.setenv("TMPDIR", os.path.abspath("cache"))
    kept = []

    def work():
        kept.append(featio.Dataset(save("a.txt", "1 2\n")))
        save("read", str(kept[0][0].tolist()))
        end()

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(HANG)
    assert (Path("read").read_text(), os.listdir("cache")) == ("[1.0, 2.0]", [])


def test_ctrl_c_while_many_files_are_written_leaves_no_hidden_folder():
    np.savez("in.npz", **{f"set{at % 7}/v{at}": np.ones((2, 2)) for at in range(600)})
    command = [COMMAND, "convert", "in.npz", "--key", "*", "--per", "video", "--threads", "4"]
    for attempt in map(str, range(5)):
        os.mkdir(attempt)
        with subprocess.Popen([*command, "-o", f"{attempt}/out"]) as process:
            while process.poll() is None and not any(files for *_, files in os.walk(attempt)):
                continue
            process.send_signal(signal.SIGINT)
        assert os.listdir(attempt) in ([], ["out"])


def test_a_file_that_is_read_as_a_stream_is_not_replaced():
    save("a.txt", "1 2\n3 4\n")
    with open("a.txt", "rb") as file:
        done = run("convert", "-", "--rows", "0", "-o", "a.txt", "--force", stdin=file, status=2)
        assert "also an input" in done.err
    nameless = open(os.open("a.txt", os.O_RDONLY), "rb")  # noqa: SIM115
    with nameless, pytest.raises(ValueError, match="also an input"):
        featio.convert(nameless, "a.txt", rows=0, force=True)
    assert Path("a.txt").read_text() == "1 2\n3 4\n"


@needs("cc", "gcc")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets a register of x86-64")
@pytest.mark.parametrize("mode", [0x9FC0, 0x5F80], ids=["flushing subnormals", "rounding up"])
def test_results_do_not_depend_on_the_callers_floating_point_mode(mode):
    source = """#include <xmmintrin.h>
        int swap(int mode) { int old = _mm_getcsr(); _mm_setcsr(mode); return old; }"""
    execute("cc", "-shared", "-fPIC", "-o", "mode.so", save("mode.c", source))
    swap = ctypes.CDLL(os.path.abspath("mode.so")).swap
    wide = np.array([[1e-40, 0.7, 0.1]])
    narrow, zeros = wide.astype("f4"), np.array([[0, 0.7, 0.1]], "f4")
    np.save("wide.npy", wide)
    text = save("a.txt", "1e-40 0.7 0.1\n")
    dataset = featio.Dataset("wide.npy", dtype="f32")
    before = swap(mode)
    try:
        featio.write("out.txt", narrow)
        matches = featio.compare(zeros, narrow).ok
        results = [featio.read(name, dtype="f32").data for name in (text, "wide.npy")]
        results.append(dataset[:])
    finally:
        after = swap(before)
    assert after & ~0x3F == mode and not matches
    for result in [*results, np.loadtxt("out.txt", "f4", ndmin=2)]:
        same(result, narrow)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize(
    "command",
    [["convert", "-o", "out.npz"], ["convert", "-o", "out.parquet"], ["info", "--stats"]],
    ids=lambda command: command[-1],
)
def test_labels_that_outgrow_the_memory_are_an_error_and_not_a_crash(command):
    with open("a.csv", "w") as file:
        file.write("label,x\n")
        file.writelines(f"{'w' * 1000}{at},1\n" for at in range(100_000))
    capped = limited(resource.RLIMIT_DATA, 150 << 20)
    done = run(*command, "a.csv", "--threads", 2, preexec_fn=capped, status=1)
    assert "memory limit that the system sets" in done.err and os.listdir() == ["a.csv"]
