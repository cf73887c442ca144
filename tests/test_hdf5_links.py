"""HDF5 values that lie elsewhere: behind links, in virtual datasets and in external storage."""

import os
import shutil
import zipfile
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run
from hdf5_helpers import MATRIX, limited, read, refusal, same, save


def virtual(folder="in"):
    layout = h5py.VirtualLayout((8, 3), "f8")
    for n in range(2):
        save(f"{folder}/part{n}.h5", x=(MATRIX + n).astype([">f8", "f4"][n]))
        layout[4 * n : 4 * n + 4] = h5py.VirtualSource(f"part{n}.h5", "x", (4, 3))
    with h5py.File(f"{folder}/a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)


def test_a_virtual_dataset_finds_its_sources_beside_it():
    virtual()
    save("part1.h5", x=np.zeros((4, 3)))
    same(read("in/a.h5").data, np.concatenate([MATRIX, MATRIX + 1]))


@pytest.mark.parametrize(
    "harm",
    [
        os.remove,
        lambda path: os.truncate(path, 1000),
        lambda path: save(path, other=MATRIX),
        lambda path: save(path, x=MATRIX[:2]),
        lambda path: shutil.move(path, "part1.h5"),
    ],
)
def test_a_virtual_dataset_needs_all_its_sources(harm):
    virtual()
    harm("in/part1.h5")
    assert "part1.h5" in refusal("in/a.h5")


def test_a_virtual_dataset_in_an_archive_is_refused():
    virtual(".")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.h5")
    assert "unpack" in refusal("a.zip")


def test_external_storage_lies_beside_the_file_and_is_whole():
    os.mkdir("in")
    with h5py.File("in/a.h5", "w") as file:
        file.create_dataset("data", (4, 3), "f8", external=[("a.raw", 8, 40), ("b.raw", 0, 56)])
    Path("in/a.raw").write_bytes(bytes(8) + MATRIX.tobytes()[:40])
    Path("in/b.raw").write_bytes(MATRIX.tobytes()[40:])
    same(read("in/a.h5", key="data").data, MATRIX)
    os.truncate("in/b.raw", 48)
    assert "b.raw" in refusal("in/a.h5")


def test_every_kind_of_link_is_a_name():
    save("in/b.h5", **{"group/x": MATRIX + 1})
    with h5py.File("in/a.h5", "w") as file:
        file["a/x"] = MATRIX
        file["b"] = file["a"]
        file["hard"] = file["a/x"]
        file["a/loop"] = file["a"]
        file["a/up"] = h5py.SoftLink("/")
        file["soft"] = h5py.SoftLink("/a/x")
        file["data"] = h5py.ExternalLink("b.h5", "/group/x")
        file["c"] = h5py.ExternalLink("b.h5", "/group")
    same(read("in/a.h5", key="data").data, MATRIX + 1)
    assert read("in/a.h5", key="*").sources == ["a/x", "b/x", "c/x", "data", "hard", "soft"]
    os.rename("in/b.h5", "b.h5")
    assert "b.h5" in refusal("in/a.h5")
    same(read("in/a.h5", key="soft").data, MATRIX)


def test_one_dataset_with_two_names_needs_no_key():
    save("a.h5", x=MATRIX, alias=h5py.SoftLink("/x"))
    with pytest.warns(featio.FeatioWarning, match="alias"):
        same(featio.read("a.h5").data, MATRIX)


def test_a_dangling_link_is_not_replaced_by_a_neighbour():
    save("a.h5", other=MATRIX, data=h5py.SoftLink("/gone"))
    assert "/gone" in refusal("a.h5")


def name_another_file(kind, target, path="in/a.h5"):
    """Makes a file whose `data` is in another, and which has values of its own as `own`."""
    save(path, own=MATRIX + 1)
    with h5py.File(path, "r+") as file:
        if kind == "storage":
            file.create_dataset("data", (4, 3), "f8", external=[(target, 2048, 96)])
        elif kind == "link":
            file["data"] = h5py.ExternalLink(target, "data")
        elif kind == "link in a path":
            file["group"] = h5py.ExternalLink(target, "/")
            file["data"] = h5py.SoftLink("/group/data")
        else:
            layout = h5py.VirtualLayout((4, 3), "f8", maxshape=(None, 3))
            source = h5py.VirtualSource(target, "data", (4, 3), maxshape=(None, 3))
            rows = slice(0, h5py.h5s.UNLIMITED if kind == "growing" else 4)
            layout[rows] = source[rows]
            file.create_virtual_dataset("data", layout)


def save_private(path="private/p.h5"):
    """The values of `data` start at byte 2048, so the file can also serve as external storage."""
    save(path, data=MATRIX, secret=MATRIX)
    assert Path(path).read_bytes()[2048:][:96] == MATRIX.tobytes()


KINDS = ["storage", "link", "link in a path", "virtual", "growing"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", ["dots", "absolute", "symlink", "nested"])
def test_a_file_outside_the_folder_needs_permission(kind, way):
    save_private()
    targets = {"absolute": os.path.abspath("private/p.h5"), "symlink": "near.h5"}
    target = targets.get(way, "../private/p.h5")
    if way == "nested":
        name_another_file(kind, target, "in/b.h5")
        name_another_file("virtual", "b.h5")
    else:
        name_another_file(kind, target)
    os.symlink("../private/p.h5", "in/near.h5")
    for key in "data", "*":
        said = refusal("in/a.h5", "--key", key)
        assert "p.h5" in said and "--allow-path" in said
    assert "secret" not in str(list(featio.arrays("in/a.h5")))
    same(read("in/a.h5", key="own").data, MATRIX + 1)
    same(read("in/a.h5", key="data", allow_path=["private"]).data, MATRIX)


@pytest.mark.parametrize("kind", KINDS)
def test_the_environment_names_no_folder(kind):
    name_another_file(kind, "p.h5")
    save_private("in/p.h5")
    save("private/p.h5", data=np.zeros((4, 3)))
    names = ["HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX", "HDF5_EXTFILE_PREFIX"]
    env = os.environ | dict.fromkeys(names, os.path.abspath("private"))
    done = run("convert", "in/a.h5", "-o", "a.npy", env=env, status=int(kind == "storage"))
    if kind == "storage":
        assert "HDF5_EXTFILE_PREFIX" in done.err
    else:
        same(np.load("a.npy"), MATRIX)


def test_a_link_with_a_slash_in_its_name_does_not_pose_as_a_dataset():
    save_private()
    with h5py.File("a.h5", "w") as file:
        file["a/x"] = MATRIX + 1
        file["b_y"] = h5py.ExternalLink(os.path.abspath("private/p.h5"), "data")
    os.mkdir("in")
    Path("in/a.h5").write_bytes(Path("a.h5").read_bytes().replace(b"b_y", b"a/x"))
    refusal("in/a.h5", "--key", "a/x")


def test_sources_that_match_a_pattern_are_refused():
    save("p0.h5", data=MATRIX)
    whole = h5py.h5s.create_simple((4, 3), (h5py.h5s.UNLIMITED, 3))
    whole.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (4, 1), (4, 3))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(whole, b"p%b.h5", b"data", h5py.h5s.create_simple((4, 3)))
    with h5py.File("a.h5", "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.IEEE_F64LE, whole, dcpl=creation)
    assert "p%b.h5" in refusal("a.h5")


def test_no_output_replaces_a_file_that_the_input_names():
    save("in/b.h5", data=MATRIX)
    name_another_file("link", "b.h5")
    before = Path("in/b.h5").read_bytes()
    with pytest.raises(ValueError, match="input"):
        featio.convert("in/a.h5", "in/b.h5", force=True)
    assert Path("in/b.h5").read_bytes() == before


def test_many_other_files_are_not_open_at_once():
    layout = h5py.VirtualLayout((100, 2), "f8")
    for n in range(100):
        save(f"{n}.h5", x=np.full((1, 2), n))
        layout[n] = h5py.VirtualSource(f"{n}.h5", "x", (1, 2))
    save("links.h5", **{f"v{n}": h5py.ExternalLink(f"{n}.h5", "x") for n in range(100)})
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    for name in "links", "virtual":
        arguments = [f"{name}.h5", "--key", "*", "--threads", 4, "-o", f"{name}.npy"]
        run("convert", *arguments, preexec_fn=limited("RLIMIT_NOFILE", 40))
        assert np.load(f"{name}.npy")[:, 0].tolist() == list(range(100))


@pytest.mark.parametrize(
    ("to", "taken"),
    [
        (np.s_[1::2, 1:7], np.s_[2:8, 0, :]),
        (np.s_[::4, ::3], np.s_[::3, 1, 1::2]),
        (np.s_[[0, 1, 5, 11], 2:4], np.s_[[1, 4, 5, 6], :, 3]),
        (np.s_[3:12, :], np.s_[:6, :, :]),
        (np.s_[2:6, 1:7], np.s_[1:4, :, 1:5]),
        (np.s_[:2, 7], np.s_[::8, 1, 5]),
    ],
)
def test_a_virtual_dataset_is_what_h5py_reads(to, taken):
    numbers = np.arange(9 * 2 * 6).reshape(9, 2, 6)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("numbers", data=numbers, chunks=(2, 1, 4), compression="gzip")
        file["strings"] = numbers.astype("S3")
        for name, dtype, fill in [("numbers", ">i4", -7), ("strings", "S3", None)]:
            source = h5py.VirtualSource(".", name, numbers.shape)
            layout = h5py.VirtualLayout((12, 8), dtype)
            layout[to] = source[taken]
            file.create_virtual_dataset(f"virtual {name}", layout, fillvalue=fill)
    with h5py.File("a.h5") as file:
        expected = file["virtual numbers"][:].astype("i4")
        strings = file["virtual strings"].asstr()[:].ravel().tolist()
    same(read(key="virtual numbers").data, expected)
    same(read(key="virtual numbers", transpose=True).data, expected.T)
    assert list(featio.arrays("a.h5")["virtual strings"]) == strings


@pytest.mark.parametrize("shape", [(1100, 300), (300, 1100), (330_000,)])
def test_a_virtual_dataset_of_several_pieces(shape):
    source = np.arange(660_000.0).reshape(2200, 300)
    layout = h5py.VirtualLayout(shape, "f8")
    layout[:] = h5py.VirtualSource(".", "source", source.shape)[1::2]
    with h5py.File("a.h5", "w") as file:
        file["source"] = source
        file.create_virtual_dataset("data", layout)
    same(read(key="data").data, source[1::2].reshape(shape))


def test_virtual_datasets_that_each_take_the_next_many_times_name_a_limit():
    with h5py.File("a.h5", "w") as file:
        file["0"] = np.ones(1 << 17)
        for level in range(1, 8):
            layout = h5py.VirtualLayout((1 << 17,), "f8")
            for _ in range(30):
                layout[:] = h5py.VirtualSource(".", str(level - 1), (1 << 17,))
            file.create_virtual_dataset(str(level), layout)
    assert "expansion limit" in refusal("a.h5", "--key", "7", "--limit", "expansion=1")
