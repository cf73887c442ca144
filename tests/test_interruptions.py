"""Inputs that change under a run, and runs that are stopped: the old outputs stay."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import COMMAND, HANG, run
from makers import mpf, random, save
from test_faults import converting_from_a_pipe


class Meddler(io.BytesIO):
    """A first input that calls `meddle` once all inputs are listed and its own end is near."""

    def __init__(self, content, meddle):
        super().__init__(content)
        self.meddle = meddle

    def read(self, size):
        if self.meddle and self.tell() > len(self.getvalue()) // 2:
            self.meddle()
            self.meddle = None
        return super().read(size)


@pytest.mark.parametrize("rows", [1, 200_000])
def test_an_input_that_is_replaced_by_a_longer_one_is_an_error(rows):
    save("b.txt", "123\n" * rows + "4567")
    first = Meddler(b"1\n" * 1_000_000, lambda: save("b.txt", "123\n" * rows + "456789"))
    with pytest.raises(featio.FormatError, match="b.txt.*grew"):
        featio.read([first, "b.txt"])


@pytest.mark.parametrize("change", ["shrank", "changed"])
def test_an_hdf5_file_that_is_written_to_while_it_is_read_is_an_error(change):
    with h5py.File("a.h5", "w") as file:
        file["data"] = np.ones((40_000, 256), "f4")
    os.utime("a.h5", (0, 0))
    batches = featio.batches("a.h5", 10)
    next(batches)
    with open("a.h5", "r+b") as file:
        file.seek(20 << 20)
        file.truncate() if change == "shrank" else file.write(bytes(1000))
    with pytest.raises(featio.FormatError, match=f"a.h5.*{change} while it was read"):
        assert all((batch.data == 1).all() for batch in batches)


def test_a_lost_terminal_leaves_no_hidden_file():
    with converting_from_a_pipe() as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait(HANG) == 128 + signal.SIGHUP
    assert (os.listdir(), Path("out.npy").read_bytes()) == (["out.npy"], b"old")


def test_nohup_still_works():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        process = converting_from_a_pipe()
    finally:
        signal.signal(signal.SIGHUP, before)
    process.send_signal(signal.SIGHUP)
    process.stdin.close()
    assert process.wait(HANG) == 0 and np.load("out.npy").shape[1] == 4


@pytest.mark.parametrize("source", ["'pipe'", "open('pipe', 'rb', 0)"])
def test_ctrl_c_is_seen_on_a_stalled_pipe(source):
    os.mkfifo("pipe")
    save("out.npy", b"old")
    code = f"import featio\nfeatio.convert({source}, 'out.npy', force=True)"
    with (
        subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process,
        open("pipe", "wb", 0) as pipe,
    ):
        pipe.write(b"1 2 3 4\n" * 200_000)
        # A signal that comes just before a read begins cannot break that read, so it is repeated.
        for _ in range(HANG):
            process.send_signal(signal.SIGINT)
            try:
                process.wait(1)
                break
            except subprocess.TimeoutExpired:
                continue
        assert process.poll() is not None and b"KeyboardInterrupt" in process.stderr.read()
    assert (sorted(os.listdir()), Path("out.npy").read_bytes()) == (["out.npy", "pipe"], b"old")


def test_a_closed_pipe_is_an_error_if_another_output_was_not_written():
    save("a.mpf", mpf("a" * 20_000, random((20_000, 50), "u1")))
    save("labels.txt", "old")
    command = [COMMAND, "convert", "a.mpf", "-o", "-", "--labels-out", "labels.txt", "--force"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(HANG) == 2 and b"pipe was closed" in process.stderr.read()
    assert Path("labels.txt").read_text() == "old"


@pytest.mark.parametrize("output", [["out.npz"], ["out", "--per", "file"]])
def test_a_list_that_cannot_be_written_leaves_the_old_main_output(output):
    save("a.mpf", mpf("ab", random((2, 5), "u1")))
    old = [save("out.npz", b"old"), save("out/a.npy", b"old")]
    run("convert", "a.mpf", "-o", *output, "--labels-out", "/dev/full", "--force", status=2)
    assert [path.read_bytes() for path in old] == [b"old", b"old"]
    assert os.listdir("out") == ["a.npy"]
