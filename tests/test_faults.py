"""Outputs, faults and limits: nothing is lost, and nothing runs away."""

import gzip
import io
import json
import os
import resource
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import COMMAND, HANG, run
from makers import mpf, mpf_header, nested_zip, random, save

WRITTEN = ["npy", "npz", "txt", "libsvm", "safetensors", "parquet", "arrow", "h5", "mpf"]


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_outputs_get_normal_permissions_and_replace_only_when_forced():
    save("a.txt", "1 2\n")
    run("convert", "a.txt", "-o", "b.npy", umask=0o027)
    assert stat.S_IMODE(os.stat("b.npy").st_mode) == 0o640
    assert "--force" in run("convert", "a.txt", "-o", "b.npy", status=2).err
    os.symlink("a.txt", "link.txt")
    for output in "a.txt", "./link.txt":
        assert "also an input" in run("convert", "a.txt", "-o", output, "--force", status=2).err
    assert "--to" in run("convert", "a.txt", "-o", "b.xyz", status=2).err
    assert sorted(os.listdir()) == ["a.txt", "b.npy", "link.txt"]


def test_dropped_labels_are_mentioned():
    save("a.mpf", mpf("扼", random((1, 2), "u1")))
    assert "labels" in run("convert", "a.mpf", "-o", "a.npy").err
    assert run("convert", "a.mpf", "-o", "b.npy", "--labels-out", "b.txt").err == ""


def converting_from_a_pipe():
    """A conversion that has written part of its output and waits for more input."""
    save("out.npy", b"old")
    process = subprocess.Popen(
        [COMMAND, "convert", "-", "-o", "out.npy", "--force"], stdin=subprocess.PIPE
    )
    # A pipe holds little, so most of this has been converted by the time that it is all written.
    process.stdin.write(b"1 2 3 4\n" * 2_000_000)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_old_output(number):
    with converting_from_a_pipe() as process:
        process.send_signal(number)
        assert process.wait(HANG) in (128 + number, -number)
    assert Path("out.npy").read_bytes() == b"old"
    # Only Linux has files without a name, of which even a hard kill leaves nothing.
    assert os.listdir() == ["out.npy"] or (number == signal.SIGKILL and sys.platform != "linux")


@pytest.mark.parametrize("extension", WRITTEN)
@pytest.mark.parametrize("room", [10, 1_000_000])
def test_a_full_disk_leaves_the_old_output(extension, room):
    np.save("a.npy", random((3000, 500)))
    output = save(f"out.{extension}", b"old")
    full = limited(resource.RLIMIT_FSIZE, room)
    message = run("convert", "a.npy", "-o", output, "--force", preexec_fn=full, status=2).err
    assert message.startswith(f"error: {output}: File too large") and message.count("\n") == 1
    assert (output.read_bytes(), len(os.listdir())) == (b"old", 2)


def test_an_unreadable_file_leaves_the_old_output():
    save("in/1.txt", "1 2\n")
    os.symlink("/proc/self/gone", "in/2.txt")
    save("out.npy", b"old")
    assert "in/2.txt" in run("convert", "in", "-o", "out.npy", "--force", status=2).err
    assert (Path("out.npy").read_bytes(), len(os.listdir())) == (b"old", 2)


@pytest.mark.parametrize("name", ["b.txt", "b.npy"])
def test_an_input_that_shrinks_is_an_error(name):
    array = random((200_000, 4), "f8")
    featio.write(name, array)
    first = Path(name).read_bytes()
    save("out.npz", b"old")

    class Shrinker(io.BytesIO):
        def read(self, size):
            if self.tell() > len(first) // 2:
                os.truncate(name, len(first) // 2)
            return super().read(size)

    with pytest.raises(featio.FormatError, match=f"{name}.*shrank"):
        featio.convert([Shrinker(first), name], "out.npz", force=True)
    assert (Path("out.npz").read_bytes(), len(os.listdir())) == (b"old", 2)


@pytest.mark.parametrize(
    "command", [["convert", "a.npy", "-o", "-"], ["show", "a.npy", "--rows", "0:"]]
)
def test_a_closed_pipe_ends_quietly(command):
    np.save("a.npy", random((200_000, 8)))
    with subprocess.Popen(
        [COMMAND, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(HANG), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("size", [1000, 1_000_000])
def test_checksums_are_verified(size):
    content = b"1 2 3 4\n" * size
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.txt", content)
    save("a.zip", Path("a.zip").read_bytes().replace(b"1 2 3", b"7 2 3", 1))
    save("a.txt.gz", gzip.compress(content, 0).replace(b"1 2 3", b"7 2 3", 1))
    for name in "a.zip", "a.txt.gz":
        with pytest.raises(featio.FormatError, match="checksum"):
            featio.read(name)
        with pytest.raises(featio.FormatError, match="checksum"):
            featio.read(io.BytesIO(Path(name).read_bytes()))


@pytest.mark.parametrize(
    "name, content, limit",
    [
        ("header", mpf_header(0, 1, text=bytes(5000)), 1000),
        ("token", b"1 0." + b"1" * 2000, 1500),
        ("record", mpf_header(1, 5000) + bytes(5002), 1000),
        ("nesting", gzip.compress(gzip.compress(b"1 2")), 1),
        ("rank", b"1 2", 1),
        ("memory", b"1 2 3\n" * 1000, 1000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::featio.FeatioWarning")
def test_each_limit_is_named_and_can_be_changed(name, content, limit):
    featio.read(save("a.dat", content))
    with pytest.raises(featio.FormatError, match=f"{name} limit of {limit}"):
        featio.read("a.dat", limits={name: limit})


def test_archives_nested_without_end_are_refused_at_once():
    content = nested_zip(b"1 2\n", levels=8)
    assert "nesting limit" in run("info", save("a.zip", content), status=1).err


def test_an_archive_far_larger_than_memory_streams_but_is_not_read():
    rows, block = 3 << 20, bytes(1024 << 10)
    save("bomb.mpf.gz", gzip.compress(mpf_header(rows, 1022)) + gzip.compress(block) * (rows >> 10))
    capped = {"preexec_fn": limited(resource.RLIMIT_DATA, 1 << 30)}
    capped["env"] = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run("convert", "bomb.mpf.gz", "--compress", "--threads", 2, "-o", "out.arrow", **capped)
    assert featio.info("out.arrow").shape == [rows, 1022]
    code = (
        "import featio\ntry: featio.read('bomb.mpf.gz')\nexcept featio.FormatError as e: print(e)"
    )
    assert "memory limit" in subprocess.check_output(
        [sys.executable, "-c", code], text=True, **capped
    )


def test_gzip_data_under_another_name_is_read_like_any_other():
    content = gzip.compress(mpf_header(40 << 10, 1022) + bytes(40 << 20))
    assert featio.read(save("a.mpf", content)).data.shape == (40 << 10, 1022)
    assert featio.read(save("a.mpf.gz", content)).data.shape == (40 << 10, 1022)


def test_a_zip_far_larger_than_memory_streams_but_is_not_read():
    rows = 1 << 20
    with (
        zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.mpf", "w") as member,
    ):
        member.writelines([mpf_header(rows, 1022)] + [bytes(1024 << 10)] * (rows >> 10))
    capped = {"preexec_fn": limited(resource.RLIMIT_DATA, 512 << 20)}
    capped["env"] = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run("convert", "bomb.zip", "--compress", "--threads", 2, "-o", "out.arrow", **capped)
    assert featio.info("out.arrow").shape == [rows, 1022]
    with pytest.raises(featio.FormatError, match="memory limit"):
        featio.read("bomb.zip", limits={"memory": 512 << 20})


def test_control_characters_never_reach_the_terminal():
    save("in/\x1b[2J.mpf", mpf([b"\x1b\0"], random((1, 2), "u1"), text=b"\x1b]0;title\x07\x7f\0"))
    save("in/b.mpf", mpf("a", random((1, 2), "u1")))
    save("a.csv", "title \x1b[31m\nlabel,\x9bx\n\u202e\x1b,1\n")
    save("\x1b.txt", "1\n\x1b[0m\n")
    commands = [["info", "--stats"], ["info", "--json"], ["show"], ["check"]]
    done = [run(*command, name) for command in commands for name in ("in", "a.csv")]
    done += [run(command, "\x1b.txt", status=1) for command in ("info", "check")]
    shown = "".join(one.out + one.err for one in done)
    assert not set(shown) & set("\x1b\x07\x7f\x9b\u202e") and "\\u{1b}" in shown
    assert json.loads(done[3].out)["meta"]["columns"] == ["\x9bx"]


def test_many_files_and_archives_need_few_descriptors():
    for index in range(600):
        with zipfile.ZipFile(save(f"in/{index}.zip", b""), "w") as archive:
            archive.writestr("a.txt", f"{index}\n")
        save(f"in/{index}/b.txt", "1\n" * 150_000 if index % 4 == 0 else "1\n")
    few = limited(resource.RLIMIT_NOFILE, 256)
    run("convert", "in", "--dtype", "i16", "--threads", 200, "-o", "a.npy", preexec_fn=few)
    assert np.load("a.npy").sum() == sum(range(600)) + 150 * 150_000 + 450
