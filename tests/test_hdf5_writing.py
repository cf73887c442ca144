"""The HDF5 files that featio writes, as h5py reads and extends them."""

from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run
from hdf5_helpers import MATRIX, read, same, save


@pytest.mark.parametrize("options", [[], ["--compress"], ["--layout", "activitynet"]])
def test_what_is_written_needs_only_library_18(options):
    np.save("a.npy", np.arange(600_000.0).reshape(-1, 3))
    run("convert", "a.npy", "-o", "a.h5", *options)
    assert Path("a.h5").read_bytes()[8] <= 2
    with h5py.File("a.h5") as file, h5py.File("b.h5", "w", libver=("earliest", "v108")) as old:
        # The library refuses to copy what the bounds of the destination do not allow.
        name = "a/c3d_features" if "--layout" in options else "data"
        file.copy(name, old, "data")
        same(old["data"][:], np.load("a.npy"))


@pytest.mark.parametrize("compress", [False, True])
def test_h5py_reads_and_extends_many_videos(compress):
    """The first video has more chunks than a node holds, and the root more links than a header."""
    videos = {"a": np.arange(70.0 * 131_072).reshape(70, -1) % 3} if compress else {}
    width = 131_072 if compress else 3
    for name in [f"v{n}" for n in range(9 if compress else 1000)] + ["é/b/c", "é/b d"]:
        videos[name] = np.full((1, width), len(videos), "f8")
    save("a.h5", **{f"{name}/c3d_features": values for name, values in videos.items()})
    featio.convert("a.h5", "b.h5", layout="activitynet", compress=compress)
    with h5py.File("b.h5", "r+") as file:
        file["more"] = MATRIX
        assert len(file) == len(videos)
        for name, values in videos.items():
            same(file[name]["c3d_features"][:], values)


@pytest.mark.parametrize("compress", [False, True])
def test_h5py_reads_whole_containers(compress):
    arrays = {
        "net/0/weight": MATRIX.astype("f2"),
        "net/mask": MATRIX > 0,
        "z": (MATRIX * 1j).astype("c8"),
        "step": np.array(7),
        "none": np.zeros((3, 0), "u2"),
        "tall": np.arange(600_000.0).reshape(-1, 3, 2),
    }
    words = ["猫", "", *map(str, range(600))]
    featio.write("a.h5", arrays | {"words": words}, compress=compress)
    with h5py.File("a.h5") as file:
        for name, values in arrays.items():
            same(file[name][()], values)
        assert list(file["words"].asstr()) == words


@pytest.mark.parametrize("other", ["/a/b", "a", "a/b/c", "a//c", "."])
def test_names_never_merge(other):
    with pytest.raises(featio.FormatError, match="cannot hold"):
        featio.write("a.h5", {"a/b": MATRIX, other: MATRIX})
    assert not Path("a.h5").exists()


def test_bfloat16_keeps_its_two_bytes():
    featio.write("a.h5", MATRIX, dtype="bf16")
    with h5py.File("a.h5") as file:
        assert file["data"].id.get_type().get_size() == 2
        same(file["data"][:], MATRIX.astype("f4"))
    assert "bf16" in run("info", "a.h5").out


def test_h5py_appends_to_written_records():
    featio.write("a.h5", MATRIX)
    with h5py.File("a.h5", "r+") as file:
        file["data"].resize(8, 0)
        file["data"][4:] = MATRIX
    same(read().data, np.vstack([MATRIX, MATRIX]))
