"""What the command prints."""

import json
import os
import pty
import select
import subprocess

import featio
import numpy as np
import pytest
from conftest import COMMAND, ROOT, run
from makers import mpf, save


@pytest.fixture(autouse=True)
def small_mpf(in_scratch_folder):
    save("a.mpf", mpf("扼!", np.arange(20, dtype="u1").reshape(2, 10)))


def test_show_prints_label_code_shape_and_first_values():
    assert run("show", "a.mpf", "--rows", "1:").out.split() == [
        *["1", "!", "0x0021", "(10,)"],
        *["10", "11", "12", "13", "14", "15", "16", "17", "…"],
    ]


def test_info_as_text_and_as_json():
    assert "(2, 10)" in run("info", "a.mpf").out
    summary = json.loads(run("info", "a.mpf", "--json").out)
    assert [summary[key] for key in ("format", "dtype", "shape", "files")] == [
        "mpf",
        "u8",
        [2, 10],
        1,
    ]
    assert summary == featio.info("a.mpf")


def test_formats_lists_every_name():
    names = [line.split()[0] for line in run("formats").out.splitlines()[1:]]
    listed = "mpf gnt pot dgrl c3d c3d-f64 c3d-u8 binaryproto txt csv tsv libsvm npy npz"
    first = [*listed.split(), "safetensors", "parquet", "arrow", "hdf5", "png"]
    assert [name for name in names if name in first] == first


def test_completions_are_valid_bash():
    script = run("completions", "bash").out
    assert "--decimal-comma" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


@pytest.mark.parametrize(
    "options",
    [
        ["--dtype", "f128"],
        ["--shape", "a"],
        ["--compress"],
        ["--label-regex", "("],
        ["--limit", "x=1"],
    ],
)
def test_a_wrong_option_is_status_2(options):
    assert "error" in run("convert", "a.mpf", "-o", "a.npy", *options, status=2).err


def test_a_terminal_gets_a_progress_bar_on_long_work():
    """The output is a pipe that is drained slowly, which makes the work long on any machine."""
    save("a.txt", "1.5 2.5\n" * 500_000)
    os.mkfifo("out")
    ours, theirs = pty.openpty()
    command = [COMMAND, "convert", *["a.txt"] * 3000, "-o", "out", "--to", "txt"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with open("out", "rb") as output:
            while b"%" not in shown:
                if select.select([ours], [], [], 0.01)[0]:
                    shown += os.read(ours, 4096)
                else:
                    assert output.read(1 << 20), "the work ended without a bar"
            process.kill()
    os.close(ours)
    assert "░" in shown.decode(errors="replace")


def test_the_readmes_first_command_works():
    run("convert", ROOT / "examples/data/features.mpf", "-o", "features.npz")
    assert np.load("features.npz")["data"].shape[1] == 512
