"""HDF5 files of other programs, made with h5py."""

import gzip
import os
import re
import shutil
import struct
import sys
import warnings
import zipfile
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
import scipy.sparse
from conftest import run

MATRIX = np.arange(12.0).reshape(4, 3) - 2.5
SPARSE = np.where(MATRIX > 4, MATRIX, 0)


def same(ours, expected):
    np.testing.assert_array_equal(ours, expected, strict=True)


def save(path, **datasets):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(datasets)


def read(path="a.h5", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return featio.read(path, **options)


def refusal(*arguments):
    return run("convert", *arguments, "-o", "out.npy", status=1).err


def warning(*arguments):
    return run("convert", *arguments, "-o", "out.npy", "--force").err


def limited(name, value):
    """What sets a resource limit in a child process."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(getattr(resource, name), (value, value))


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
    same(read("in/a.h5").data, MATRIX)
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
    same(read("in/a.h5").data, MATRIX + 1)
    assert read("in/a.h5", key="*").sources == ["a/x", "b/x", "c/x", "data", "hard", "soft"]
    os.rename("in/b.h5", "b.h5")
    assert "b.h5" in refusal("in/a.h5")
    same(read("in/a.h5", key="soft").data, MATRIX)


def test_one_dataset_with_two_names_needs_no_key():
    save("a.h5", x=MATRIX, alias=h5py.SoftLink("/x"))
    same(read().data, MATRIX)


def test_a_dangling_link_is_not_replaced_by_a_neighbour():
    save("a.h5", other=MATRIX, data=h5py.SoftLink("/gone"))
    assert "/gone" in refusal("a.h5")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("name", ["v2", "v2/c3d_features"])
@pytest.mark.parametrize("fault", ["header", "soft", "external"])
def test_a_broken_video_is_an_error_that_names_it(libver, name, fault):
    with h5py.File("a.h5", "w", libver=libver) as file:
        file.update({f"v{n}/c3d_features": MATRIX for n in range(4)})
        address = h5py.h5o.get_info(file[name].id).addr
        if fault != "header":
            del file[name]
            file[name] = (
                h5py.SoftLink("/no") if fault == "soft" else h5py.ExternalLink("no.h5", "/")
            )
    if fault == "header":
        with open("a.h5", "r+b") as file:
            file.seek(address)
            file.write(b"\xff")
    assert "v2" in refusal("a.h5")
    assert "v2" in refusal("a.h5", "--key", "*/c3d_features")
    checked = run("check", "a.h5", status=1)
    assert "v2" in checked.out + checked.err


def test_a_named_type_is_no_array_and_no_video():
    save("a.h5", x=MATRIX, type=np.dtype("f4"))
    same(read().data, MATRIX)
    save("a.h5", **{"v1/c3d_features": MATRIX, "v2/c3d_features": np.dtype("f4")})
    assert "v2" in refusal("a.h5")


def save_as(kind, values):
    with h5py.File("a.h5", "w") as file:
        space = h5py.h5s.create_simple(values.shape)
        h5py.h5d.create(file.id, b"data", kind, space).write(h5py.h5s.ALL, h5py.h5s.ALL, values)


@pytest.mark.parametrize("order", [h5py.h5t.ORDER_LE, h5py.h5t.ORDER_BE])
@pytest.mark.parametrize(
    ("size", "exponent", "mantissa", "bias", "dtype", "large"),
    [
        (2, 8, 7, 127, "f4", 2.0**100),
        (2, 5, 10, 14, "f4", 2.0**16),
        (2, 10, 5, 511, "f8", 2.0**300),
        (1, 4, 3, 7, "f4", 128),
        (3, 7, 16, 63, "f4", 2.0**60),
    ],
)
def test_unusual_floats_are_widened(order, size, exponent, mantissa, bias, dtype, large):
    kind = h5py.h5t.IEEE_F64LE.copy()
    kind.set_fields(exponent + mantissa, mantissa, exponent, 0, mantissa)
    kind.set_precision(8 * size)
    kind.set_size(size)
    kind.set_ebias(bias)
    kind.set_order(order)
    values = np.array([[1.5, -0.25], [large, 0]])
    save_as(kind, values)
    same(read().data, values.astype(dtype))


def test_unusual_integers_are_read_or_refused():
    values = np.array([[-2048, 2047], [5, -1]], "i2")
    kind = h5py.h5t.STD_I16BE.copy()
    kind.set_precision(12)
    kind.set_offset(3)
    save_as(kind, values)
    same(read().data, values)
    kind.set_size(3)
    save_as(kind, values)
    assert "3 bytes" in refusal("a.h5")


def test_booleans_and_strings_of_every_kind():
    labels = ["猫", "b", "", "é é"]
    encoded = [label.encode() for label in labels]
    strings = {
        "bytes": np.array(encoded),
        "fixed": np.array(encoded, h5py.string_dtype("utf-8", 5)),
        "free": np.array(labels, h5py.string_dtype()),
        "free_bytes": np.array(encoded, h5py.string_dtype("ascii")),
    }
    save("a.h5", data=MATRIX > 0, **strings)
    same(read().data, (MATRIX > 0).astype("u1"))
    for name in strings:
        assert list(read(label_key=name).labels) == labels


@pytest.mark.parametrize(
    ("name", "value", "warns"),
    [
        ("scale_factor", 0.01, True),
        ("add_offset", np.float32(273), True),
        ("_FillValue", np.int16(-999), True),
        ("missing_value", [-1, -2], True),
        ("_Unsigned", "true", True),
        ("scale_factor", 1.0, False),
        ("_FillValue", np.nan, False),
        ("units", "K", False),
    ],
)
def test_attributes_that_change_the_meaning_bring_a_warning(name, value, warns):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=MATRIX).attrs[name] = value
    assert (name in warning("a.h5")) == warns
    same(np.load("out.npy"), MATRIX)


def put_sparse(group, matrix, **attributes):
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    group.attrs.update(attributes)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_anndata_gives_its_matrix_and_categories(form):
    square = SPARSE[1:]
    with h5py.File("a.h5ad", "w") as file:
        file.attrs["encoding-type"] = "anndata"
        attributes = {"encoding-type": f"{form}_matrix", "shape": square.shape}
        put_sparse(
            file.create_group("X"), scipy.sparse.coo_array(square).asformat(form), **attributes
        )
        kinds = file.create_group("obs/kind")
        kinds.attrs["encoding-type"] = "categorical"
        kinds.update(codes=np.array([1, 0, 1], "i1"), categories=["B", "T"])
        file["obs/size"] = np.ones(3)
    records = read("a.h5ad", label_key="obs/kind")
    same(records.data, square)
    assert list(records.labels) == ["T", "B", "T"]


@pytest.mark.parametrize("name", ["matrix", "/"])
def test_scipys_members_are_one_matrix(name):
    with h5py.File("a.h5", "w") as file:
        group = file.require_group(name)
        put_sparse(group, scipy.sparse.csc_array(SPARSE))
    assert "sparse" in refusal("a.h5")
    with h5py.File("a.h5", "r+") as file:
        file[name]["shape"] = SPARSE.shape
    same(read().data, SPARSE)
    same(read(key="*").data, SPARSE)


def test_the_axes_of_a_pandas_frame_are_not_data():
    with h5py.File("a.h5", "w") as file:
        frame = file.create_group("df")
        frame.attrs["pandas_type"] = np.bytes_("frame")
        frame.update(axis0=range(3), axis1=range(4), block0_items=range(3), block0_values=MATRIX)
    same(read().data, MATRIX)
    same(read(key="*").data, MATRIX)
    assert "bookkeeping" in warning("a.h5", "--key", "df/axis1")
    with h5py.File("a.h5", "r+") as file:
        file["df/block1_values"] = np.ones((4, 1), "i8")
    assert "only the columns" in warning("a.h5", "--key", "df/block0_values")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
    ],
)
def test_chunks_of_any_shape_and_missing_ones(libver, filters):
    array = np.arange(7 * 9 * 5).reshape(7, 9, 5)
    with h5py.File("a.h5", "w", libver=libver) as file:
        for dtype in [">i2", "<f2", ">f8"]:
            made = file.create_dataset(
                dtype, array.shape, dtype, chunks=(3, 4, 2), fillvalue=9, **filters
            )
            made[:5, 5:] = array[:5, 5:]
        expected = {name: made[:].astype(name[1:]) for name, made in file.items()}
    for name, values in expected.items():
        same(read(key=name).data, values)
        same(read(key=name, transpose=True).data, values.T)


def test_chunks_of_all_rows_are_rearranged():
    array = np.arange(30_000 * 203, dtype="i4").reshape(30_000, 203)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", data=array, chunks=(30_000, 8), compression=0)
    same(read().data, array)
    same(np.concatenate([read(shard=(index, 2)).data for index in range(2)]), array)


@pytest.mark.parametrize("filters", [{}, {"compression": "gzip"}, {"compression": "lzf"}])
def test_a_changed_chunk_shape_is_an_error(filters):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset(
            "data", data=np.arange(4200).reshape(60, 70), chunks=(21, 13), **filters
        )
    whole = Path("a.h5").read_bytes()
    start = whole.index(struct.pack("<III", 21, 13, 8))
    for at, mask in [(at, mask) for at in range(start, start + 8) for mask in [1, 0x40]]:
        Path("a.h5").write_bytes(whole[:at] + bytes([whole[at] ^ mask]) + whole[at + 1 :])
        with pytest.raises(ValueError):
            read()


@pytest.mark.parametrize("name", ["a.h5", "link.h5", "virtual.h5"])
def test_a_file_that_shrinks_gives_no_zeros(name):
    save("a.h5", data=np.ones((4000, 1000)))
    save("link.h5", data=h5py.ExternalLink("a.h5", "data"))
    layout = h5py.VirtualLayout((4000, 1000), "f8")
    layout[:] = h5py.VirtualSource("a.h5", "data", layout.shape)
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    with pytest.raises(ValueError, match="shrank|changed"):
        for batch in featio.batches(name, 100, threads=1):
            os.truncate("a.h5", 4096)
            assert batch.data.all()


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


def test_videos_that_differ_in_width_are_named_by_check_and_info():
    save("a.h5", **{f"v{n}/c3d_features": np.ones((4, 5 if n == 2 else 3)) for n in range(4)})
    for command in ["check", "info"]:
        said = run(command, "a.h5", status=1)
        assert "v2" in said.out + said.err


def test_a_huge_chunk_shape_is_an_error_under_a_memory_cap():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", data=np.ones((60, 70)), chunks=(21, 13), compression="gzip")
    whole = Path("a.h5").read_bytes()
    for rows in [40_000_000, 15_000_000]:
        shapes = [struct.pack("<III", count, 13, 8) for count in (21, rows)]
        Path("a.h5").write_bytes(whole.replace(*shapes))
        cap = limited("RLIMIT_AS", 1 << 30)
        done = run("convert", "a.h5", "-o", "a.npy", "--threads", 1, status=1, preexec_fn=cap)
        assert "a.h5" in done.err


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
    same(read("in/a.h5", allow_path=["private"]).data, MATRIX)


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
    same(read().data, source[1::2].reshape(shape))


def test_virtual_datasets_that_each_take_the_next_many_times_name_a_limit():
    with h5py.File("a.h5", "w") as file:
        file["0"] = np.ones(1 << 17)
        for level in range(1, 8):
            layout = h5py.VirtualLayout((1 << 17,), "f8")
            for _ in range(30):
                layout[:] = h5py.VirtualSource(".", str(level - 1), (1 << 17,))
            file.create_virtual_dataset(str(level), layout)
    assert "expansion limit" in refusal("a.h5", "--key", "7", "--limit", "expansion=1")


def test_a_link_name_that_is_not_utf8_is_an_error_and_not_left_out():
    with h5py.File("a.h5", "w") as file:
        file["data"] = file["group/x"] = file[b"group/\xb6\xfe"] = MATRIX
    same(read().data, MATRIX)
    assert "UTF-8" in refusal("a.h5", "--key", "group/*")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    "options",
    [{"userblock_size": 1024}, {"fs_strategy": "page"}, {"driver": "core", "block_size": 1 << 16}],
)
def test_what_the_library_leaves_around_a_file_is_no_fault(libver, options):
    with h5py.File("a.h5", "w", libver=libver, **options) as file:
        file["data"] = MATRIX
    same(read().data, MATRIX)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_spooled_input_keeps_no_name(monkeypatch):
    save("a.h5", data=np.zeros((4000, 1000)))
    Path("a.h5.gz").write_bytes(gzip.compress(Path("a.h5").read_bytes(), 1))
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", os.path.abspath("temporary"))
    batches = iter(featio.batches("a.h5.gz", 100, threads=1))
    assert len(next(batches)) == 100
    assert os.listdir("temporary") == []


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


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_the_names_of_the_root_are_counted_before_they_are_listed(libver):
    with h5py.File("a.h5", "w", libver=libver) as file:
        file["data"] = MATRIX
        file.update({f"another name {n}": h5py.SoftLink("/data") for n in range(200)})
    said = refusal("a.h5", "--limit", "memory=10000")
    assert int(re.search(r"in memory: (\d+)", said)[1]) > 100_000
