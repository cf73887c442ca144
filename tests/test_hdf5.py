"""HDF5 files of other programs, made with h5py."""

import gzip
import os
import re
import struct
import sys
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
import scipy.sparse
from conftest import run
from hdf5_helpers import MATRIX, limited, read, refusal, same, save

SPARSE = np.where(MATRIX > 4, MATRIX, 0)


def warning(*arguments):
    return run("convert", *arguments, "-o", "out.npy", "--force").err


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
