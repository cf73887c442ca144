"""HDF5 files of other programs, made with h5py."""

import gzip
import os
import pickle
import re
import struct
import sys
from pathlib import Path

import featio
import h5py
import hdf5plugin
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
    for name in strings:
        records = read(key="data", label_key=name)
        same(records.data, MATRIX > 0)
        assert list(records.labels) == labels


@pytest.mark.parametrize("filters", [{}, {"compression": "gzip", "shuffle": True}])
def test_complex_numbers_and_scalars(filters):
    with h5py.File("a.h5", "w") as file:
        for dtype in ["c8", "c16"]:
            file.create_dataset(dtype, data=(MATRIX + 1j / 3).astype(dtype), **filters)
        file.update(one=2 - 1j, flag=True)
        expected = {name: np.asarray(file[name][()]) for name in ["c8", "c16", "one", "flag"]}
    with featio.open("a.h5") as file:
        for name, values in expected.items():
            same(np.asarray(file[name]), values)


def test_the_booleans_of_pytables_are_single_bits():
    kind = h5py.h5t.decode(bytes.fromhex("0300140000000100000000000100"))
    with h5py.File("a.h5", "w") as file:
        made = h5py.h5d.create(file.id, b"data", kind, h5py.h5s.create_simple((3,)))
        made.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([1, 0, 1], "u1"), kind)
    same(read().data, np.array([True, False, True]))


def test_an_enumeration_gives_its_names_in_the_order_of_their_codes():
    kind = h5py.enum_dtype({"ant": 2, "cat": 1, "zebra": 0}, ">i2")
    save("a.h5", x=MATRIX, y=np.array([2, 0, 0, 1], kind))
    records = read(key="x", label_key="y")
    assert records.labels == ["ant", "zebra", "zebra", "cat"]
    assert list(records.label_ids) == [2, 0, 0, 1]
    assert "zebra" in warning("a.h5", "--key", "y")


NAN = np.nan


@pytest.mark.parametrize(
    ("stored", "attributes", "dtype", "expected"),
    [
        ("i2", {"scale_factor": 0.5, "add_offset": 20.0, "_FillValue": -99}, "f8", [95, NAN, 19]),
        ("i2", {"scale_factor": np.float32(0.5)}, "f4", [75, -49.5, -1]),
        ("i4", {"scale_factor": np.float32(0.5)}, "f8", [75, -49.5, -1]),
        ("i2", {"missing_value": [-99, -2]}, "f4", [150, NAN, NAN]),
        ("i2", {"valid_range": [-2, 149]}, "f4", [NAN, NAN, -2]),
        ("f4", {"valid_min": -2.0}, "f4", [150, NAN, -2]),
        ("i2", {"_Unsigned": "true"}, "u2", [150, 65437, 65534]),
        ("i2", {"_Unsigned": "true", "_FillValue": np.int16(-2)}, "f4", [150, 65437, NAN]),
        ("i2", {"scale_factor": 1.0, "units": "K", "scale": 3}, "i2", [150, -99, -2]),
        ("f4", {"_FillValue": NAN}, "f4", [150, -99, -2]),
    ],
)
def test_netcdfs_attributes_are_applied(stored, attributes, dtype, expected):
    values = np.array([150, -99, -2], stored)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=values).attrs.update(attributes)
    same(read().data, np.array(expected, dtype))
    same(read(as_stored=True).data, values)


@pytest.mark.parametrize("attributes", [{"_FillValue": -1}, {"scale_factor": [1.0, 2.0]}])
def test_attributes_that_cannot_be_applied_are_refused(attributes):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=[2**53 + 1, -1]).attrs.update(attributes)
    assert "--as-stored" in refusal("a.h5")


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
        kinds.update(codes=np.array([1, 0, 1], "i1"), categories=["T", "B"])
        file["obs"].attrs["_index"] = "cell"
        file["obs/cell"] = ["c1", "c2", "c3"]
    records = read("a.h5ad", key="X", label_key="obs/kind")
    same(records.data, square)
    assert (records.labels, records.classes) == (["B", "T", "B"], ["T", "B"])
    assert records.ids == ["c1", "c2", "c3"]
    same(read("a.h5ad", label_key="obs/kind", sparse=True).data.toarray(), square)


def test_anndatas_old_categories_and_masked_columns():
    with h5py.File("a.h5ad", "w") as file:
        file["X"] = MATRIX
        obs = file.create_group("obs")
        obs.attrs.update({"encoding-type": "dataframe", "_index": "_index"})
        obs.update({"__categories/kind": ["T", "B"], "kind": np.array([1, 0, 0, 1], "i1")})
        obs["kind"].attrs["categories"] = obs["__categories/kind"].ref
        obs.update({"age/values": [7, 1, 9, 8], "age/mask": [False, True, False, False]})
        obs["age"].attrs["encoding-type"] = "nullable-integer"
        obs.update({"_index/values": list("abcd"), "_index/mask": [False] * 4})
        obs["_index"].attrs["encoding-type"] = "nullable-string-array"
    records = read("a.h5ad", label_key="obs/kind", fields=["obs/age"])
    assert (records.labels, records.ids) == (["B", "T", "T", "B"], list("abcd"))
    same(records.fields["age"], np.array([7, NAN, 9, 8]))


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(("group", "name"), [("m", "m"), ("/", "data")])
def test_a_square_matrix_of_unstated_order_needs_the_users_word(form, group, name):
    with h5py.File("a.h5", "w") as file:
        matrix = scipy.sparse.coo_array(SPARSE[1:]).asformat(form)
        put_sparse(file.require_group(group), matrix, shape=(3, 3))
    assert f"--key {name}/{form}" in refusal("a.h5")
    same(read(key=f"{name}/{form}").data, SPARSE[1:])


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


def put_frame(file, name, columns, index, *blocks):
    """Stores a frame as pandas' `to_hdf` does. A block is its columns' names and their values."""
    frame = file.create_group(name)
    frame.attrs.update(pandas_type=np.bytes_("frame"), nblocks=len(blocks))
    frame.update(axis0=columns, axis1=index)
    for number, (items, values) in enumerate(blocks):
        frame[f"block{number}_items"] = items
        name = f"block{number}_values"
        if values.dtype == object:
            made = frame.create_dataset(name, (1,), h5py.vlen_dtype("u1"))
            made[0] = np.frombuffer(pickle.dumps(values), "u1")
            made.attrs["PSEUDOATOM"] = np.bytes_("object")
        else:
            frame[name] = values


def test_a_pandas_frame_is_a_table():
    counts = np.array([[5], [6], [7], [8]])
    words = np.array([["cat", "p"], ["dog", "q"], ["cat", "r"], ["ox", "s"]], object)
    blocks = ([b"z", b"x", b"y"], MATRIX), ([b"n"], counts), ([b"label", b"note"], words)
    with h5py.File("a.h5", "w") as file:
        columns = [b"z", b"n", b"label", b"x", b"note", b"y"]
        put_frame(file, "df", columns, [b"r1", b"r2", b"r3", b"r4"], *blocks)
    records = read(fields=["note"])
    same(records.data, np.hstack([MATRIX[:, :1], counts, MATRIX[:, 1:]]))
    assert records.column_names == ["z", "n", "x", "y"]
    assert (records.labels, records.ids) == (list(words[:, 0]), ["r1", "r2", "r3", "r4"])
    assert list(records.fields["note"]) == list("pqrs")
    same(read(key="df", columns=["y", "z"]).data, MATRIX[:, [2, 0]])
    same(read(key="df/n").data, counts[:, 0])
    assert list(featio.open("a.h5")) == [f"df/{name.decode()}" for name in [*columns, b"index"]]
    assert "--key df" in warning("a.h5", "--key", "df/block0_values")


def test_frames_of_bare_matrices_stay_arrays():
    with h5py.File("a.h5", "w") as file:
        for number in range(2):
            put_frame(file, f"v{number}", range(3), range(4), (range(3), MATRIX + number))
    same(read(key="*").data, np.vstack([MATRIX, MATRIX + 1]))
    records = read(key="v1")
    same(records.data, MATRIX + 1)
    assert records.ids is None


def test_the_index_of_a_series_gives_ids():
    with h5py.File("a.h5", "w") as file:
        file.update({"s/values": [1.5, 2.5], "s/index": [b"a", b"b"]})
        file["s"].attrs["pandas_type"] = np.bytes_("series")
        file["s/index"].attrs["kind"] = np.bytes_("string")
    assert read().ids == ["a", "b"]


def test_each_column_of_a_wide_frame():
    wide = np.arange(600.0).reshape(30, 20)
    names = [f"c{number}".encode() for number in range(20)]
    with h5py.File("a.h5", "w") as file:
        put_frame(file, "df", names, range(30), (names, wide))
    same(np.stack(list(featio.arrays("a.h5").values()), 1), wide)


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
    same(read(key="data").data, MATRIX)
    same(read(key="group/x").data, MATRIX)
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


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_the_names_of_the_root_are_counted_before_they_are_listed(libver):
    with h5py.File("a.h5", "w", libver=libver) as file:
        file["data"] = MATRIX
        file.update({f"another name {n}": h5py.SoftLink("/data") for n in range(200)})
    said = refusal("a.h5", "--limit", "memory=10000")
    assert int(re.search(r"in memory: (\d+)", said)[1]) > 100_000


def test_a_name_is_found_without_a_walk_through_the_file():
    save("a.h5", **{f"v{number}/x": MATRIX for number in range(100)})
    same(read(key="v7/x", limits={"header": 500}).data, MATRIX)
    assert "header" in refusal("a.h5", "--key", "*/x", "--limit", "header=500")


FILTERS = {
    **{
        f"blosc-{name}-{shuffle}": hdf5plugin.Blosc(name, shuffle=shuffle)
        for name in ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"]
        for shuffle in range(3)
    },
    **{f"bitshuffle-{name}": hdf5plugin.Bitshuffle(cname=name) for name in ["none", "lz4", "zstd"]},
    "blosc2": hdf5plugin.Blosc2(),
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "lz4-blocks": hdf5plugin.LZ4(1000),
    "bzip2": hdf5plugin.BZip2(),
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("dtype", ["u1", "i2", "f8"])
def test_the_filters_of_plugins(name, dtype):
    values = np.random.default_rng(0).integers(0, 9, (203, 67)).astype(dtype)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", data=values, chunks=(51, 33), **FILTERS[name])
    same(read().data, values)


def test_a_compound_is_a_table():
    inner = [("u", "u1"), ("v", ">f8")]
    members = [("id", h5py.string_dtype()), ("x", "f4"), ("label", "S3"), ("at", inner)]
    rows = np.array([("猫", 1.5, b"cat", (1, 2)), ("", -2, b"ox", (3, 4))], members)
    save("a.h5", t=rows)
    records = read()
    same(records.data, np.array([[1.5, 1, 2], [-2, 3, 4]]))
    assert (records.ids, records.labels) == (["猫", ""], ["cat", "ox"])
    assert records.column_names == ["x", "at/u", "at/v"]
    same(read(key="t/x").data, rows["x"])


def test_arrays_as_values_add_their_axes():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("plain", (4,), np.dtype((">f8", (3,))))[...] = MATRIX
        file["t"] = np.array([(row, 1) for row in MATRIX], [("xyz", "f8", (3,)), ("label", "i1")])
    same(read(key="plain").data, MATRIX)
    same(read(key="t").data, MATRIX)


def test_rows_of_varying_length():
    rows = [np.arange(length, dtype="f4") + length for length in [2, 0, 5]]
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.array(rows, object), dtype=h5py.vlen_dtype("f4"))
        file["y"] = ["a", "b", "a"]
    records = read(key="x", label_key="y")
    same(records.data, np.concatenate(rows))
    assert records.shapes.tolist() == [[2], [0], [5]] and records.labels == ["a", "b", "a"]


def test_the_table_format_of_pandas():
    members = [("index", "S2"), ("values_block_0", "f8", (2,)), ("values_block_1", "S3", (1,))]
    rows = np.array([("r1", (1, 2), "cat"), ("r2", (3, 4), "ox")], members)
    with h5py.File("a.h5", "w") as file:
        file["df/table"] = rows
        pickled = {"values_block_0_kind": ["b", "é"], "values_block_1_kind": ["label"]}
        for name, value in pickled.items():
            file["df/table"].attrs[name] = np.bytes_(pickle.dumps(value, 0))
        file["df"].attrs["pandas_type"] = np.bytes_("frame_table")
        file["df"].attrs["non_index_axes"] = np.bytes_(pickle.dumps([(1, ["é", "label", "b"])], 0))
    records = read()
    same(records.data, np.array([[2.0, 1], [4, 3]]))
    assert records.column_names == ["é", "b"]
    assert (records.ids, records.labels) == (["r1", "r2"], ["cat", "ox"])
