"""Files that featio does not read as they are. Each test follows the hint."""

import io
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same

MATRIX = np.random.default_rng(0).standard_normal((2000, 32)).astype("f4")

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="the hints are for a POSIX shell")


def command_for(name):
    return refusal(name).split(" with: ")[1].splitlines()[0]


def follow(command):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    subprocess.run(["sh", "-c", command], check=True, capture_output=True)


@pytest.mark.parametrize(
    "suffixes", [["00", "01", "02"], ["aa", "ab", "ac"], ["part8", "part9", "part10"]]
)
def test_the_parts_of_a_split_tar_are_joined(suffixes):
    np.save("v.npy", MATRIX)
    whole = io.BytesIO()
    with tarfile.open(fileobj=whole, mode="w:gz") as tar:
        tar.add("v.npy")
    Path("got").mkdir()
    parts = [f"got/it's $HOME.tar.gz.{suffix}" for suffix in suffixes]
    for index, part in enumerate(parts):
        Path(part).write_bytes(whole.getvalue()[index * 100_000 :][:100_000])
    (command,) = {command_for(name) for name in [*parts, "got"]}
    follow(command)
    same(featio.read("got").data, MATRIX)


def test_the_parts_of_a_split_zip_are_joined():
    np.save("v.npy", MATRIX)
    follow("zip -q -s 128k data.zip v.npy")
    (command,) = {command_for(name) for name in ["data.zip", "data.z01"]}
    follow(command)
    same(featio.read("joined.zip").data, MATRIX)


def test_an_sqlite_table_is_exported():
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript("create table t (x, y); insert into t values (1.5, 2), (3, 4);")
    follow(command_for("a.db").replace("FILE", "a.db").replace("TABLE", "t"))
    assert featio.read("out.csv").data.tolist() == [[1.5, 2], [3, 4]]
