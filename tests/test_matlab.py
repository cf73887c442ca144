"""MAT files, against SciPy for versions 4 to 7 and against files made with h5py for 7.3."""

import struct
import warnings
import zlib
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import run

MATRIX = np.arange(12.0).reshape(4, 3) - 2.5
CLASSES = {"float64": "double", "float32": "single", "bool": "logical", "complex128": "double"}
VERSIONS = ["5", "7", "7.3"]
# SciPy's own tests have files that MATLAB 4 to 8 wrote, in both byte orders.
SCIPYS = Path(scipy.io.matlab.__file__).parent / "tests" / "data"


def same(ours, expected):
    np.testing.assert_array_equal(ours, expected, strict=True)


def cell(*items):
    made = np.empty((len(items), 1), object)
    for position, item in enumerate(items):
        made[position, 0] = item
    return made


def with_class(made, name, **attributes):
    made.attrs.update(MATLAB_class=np.bytes_(name), **attributes)
    return made


def references(group, name, items):
    refs = group.file.require_group("#refs#")
    targets = [put(refs, f"r{id(items)}_{name}_{n}", item).ref for n, item in enumerate(items)]
    return group.create_dataset(name, data=[targets], dtype=h5py.ref_dtype)


def put(group, name, value):
    """Stores a value as MATLAB does in version 7.3."""
    if isinstance(value, dict):
        made = with_class(group.create_group(name), "struct")
        for field, item in value.items():
            put(made, field, item)
        return made
    if scipy.sparse.issparse(value):
        made = with_class(
            group.create_group(name), "double", MATLAB_sparse=np.uint64(value.shape[0])
        )
        made["jc"] = value.indptr.astype("u8")
        if value.nnz:
            made["ir"], made["data"] = value.indices.astype("u8"), value.data
        return made
    value = np.asarray(value)
    kind = CLASSES.get(value.dtype.name, value.dtype.name)
    if value.dtype == object:
        return with_class(references(group, name, list(value.ravel("F"))), "cell")
    if value.dtype.names:
        made = with_class(group.create_group(name), "struct")
        for field in value.dtype.names:
            references(made, field, list(value[field].ravel("F")))
        return made
    if value.dtype.kind == "U":
        width = max(map(len, value.flat))
        letters = [list(map(ord, text.ljust(width))) for text in value.flat]
        kind, value = "char", np.array(letters, "u2")
    if value.dtype.kind == "c":
        value = value.view([("real", "f8"), ("imag", "f8")])
    value = np.atleast_2d(value.astype("u1") if kind == "logical" else value)
    if value.size == 0:
        made = group.create_dataset(name, data=np.array(value.shape, "u8"))
        return with_class(made, kind, MATLAB_empty=np.uint8(1))
    return with_class(group.create_dataset(name, data=value.T, compression="gzip"), kind)


def save(path, version, **variables):
    if version != "7.3":
        form = "4" if version == "4" else "5"
        return scipy.io.savemat(path, variables, format=form, do_compression=version == "7")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def read(path="a.mat", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return featio.read(path, **options)


@pytest.mark.parametrize("version", VERSIONS)
def test_arrays_have_matlabs_class_and_axes(version):
    types = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
    arrays = {name: np.arange(24).reshape(2, 3, 4).astype(name) for name in types}
    save("a.mat", version, **arrays, flags=MATRIX > 0, none=np.zeros((0, 3), "f4"), one=7.0)
    for name, array in arrays.items():
        same(read(key=name).data, array)
    same(read(key="f4", transpose=True).data, arrays["f4"].T)
    same(read(key="flags").data, MATRIX > 0)
    same(read(key="none").data, np.zeros((0, 3), "f4"))
    same(read(key="one").data, np.array([[7.0]]))


@pytest.mark.parametrize("version", ["4", *VERSIONS])
def test_sparse_matrices(version):
    dense = np.where(MATRIX > 4, MATRIX, 0)
    save("a.mat", version, s=scipy.sparse.csc_array(dense), z=scipy.sparse.csc_array((2, 5)))
    same(read(key="s").data, dense)
    same(read(key="s", transpose=True).data, dense.T)
    same(read(key="z").data, np.zeros((2, 5)))
    same(read(key="s", sparse=True).data.toarray(), dense)


@pytest.mark.parametrize("version", ["4", *VERSIONS])
def test_labels_are_numbers_or_rows_of_letters(version):
    names = ["cat", "a b", "horse", "cat"]
    save("a.mat", version, X=MATRIX, y=np.array([[3.0, 1, 2, 3]]), names=np.array(names))
    assert list(read(key="X", label_key="y").labels) == ["3", "1", "2", "3"]
    assert list(read(key="X", label_key="names").labels) == names
    with pytest.raises(ValueError, match="strings"):
        read(key="names")


@pytest.mark.parametrize("version", VERSIONS)
def test_fields_and_positions_are_names(version):
    videos = np.empty((1, 11), [("feat", object), ("label", object)])
    for n in range(11):
        videos[0, n] = MATRIX + n, f"class{n % 2}"
    labels = ["猫", "", "dog ", "é"]
    nested = {"inner": {"x": MATRIX}, "c": cell("text", MATRIX * 2)}
    save("a.mat", version, s=nested, videos=videos, labels=cell(*labels))
    assert list(read(key="s/inner/x", label_key="labels").labels) == labels
    same(read(key="s/c/1").data, MATRIX * 2)
    each = read(key="videos/*/feat", label_key="videos/*/label")
    same(each.data, np.concatenate([MATRIX + n for n in range(11)]))
    assert list(each.labels) == [f"class{n % 2}" for n in range(11) for _ in range(4)]
    listing = run("convert", "a.mat", "-o", "a.npy", status=1).err
    assert "s/inner/x" in listing and "#refs#" not in listing


def test_version_4_is_doubles_whatever_it_stores():
    for dtype in ["f8", "f4", "i4", "i2", "u2", "u1"]:
        save("a.bin", "4", a=np.arange(6).reshape(2, 3).astype(dtype), b=np.ones((200, 100)))
        same(featio.read("a.bin", key="a").data, np.arange(6.0).reshape(2, 3))


@pytest.mark.parametrize("version", ["4", *VERSIONS])
def test_complex_numbers(version):
    values = MATRIX + 1j / (MATRIX + 0.25)
    save("a.mat", version, z=values)
    same(read().data, values)
    same(featio.open("a.mat")["z"][1:3], values[1:3])


def leaves(name, value):
    """The arrays within what SciPy loaded, by featio's names for them."""
    if scipy.sparse.issparse(value):
        yield from leaves(name, value.toarray())
    elif type(value) is not np.ndarray:
        return
    elif value.dtype.names:
        for n, item in enumerate(value.ravel("F")):
            for field in value.dtype.names:
                parent = name if value.size == 1 else f"{name}/{n}"
                yield from leaves(f"{parent}/{field}", item[field])
    elif value.dtype == object:
        for n, item in enumerate(value.ravel("F")):
            yield from leaves(f"{name}/{n}", item)
    elif value.dtype.kind in "biufc" and value.size:
        yield name, value


@pytest.mark.skipif(not SCIPYS.is_dir(), reason="this SciPy comes without its test files")
def test_files_that_matlab_wrote_read_as_in_scipy():
    compared = 0
    for path in sorted(SCIPYS.glob("*.mat")):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                variables = scipy.io.loadmat(path, spmatrix=False)
        except Exception:
            continue
        for variable in (name for name in variables if not name.startswith("__")):
            for name, expected in leaves(variable, variables[variable]):
                np.testing.assert_array_equal(read(path, key=name).data, expected, f"{path} {name}")
                compared += 1
    assert compared > 100


def test_version_73_has_the_stored_axes_as_hdf5():
    dense = np.where(MATRIX > 4, MATRIX, 0)
    save("a.mat", "7.3", x=MATRIX, s=scipy.sparse.csc_array(dense), e=np.zeros((3, 0)))
    same(read(key="x", format="hdf5").data, MATRIX.T)
    same(read(Path("a.mat").rename("a.h5"), key="x").data, MATRIX)
    Path("a.h5").rename("a.mat")
    same(featio.read("a.mat", key="s").data, dense)
    same(featio.read("a.mat", key="e", format="hdf5").data, np.zeros((0, 3)))


def test_objects_of_version_73_are_not_their_handles():
    save("a.mat", "7.3")
    with h5py.File("a.mat", "r+") as file:
        file["t"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], "u4")
        with_class(file["t"], "table", MATLAB_object_decode=3)
        file["#subsystem#/MCOS"] = np.ones(3)
    for options in [[], ["--from", "mat"]]:
        assert "table" in run("convert", "a.mat", "-o", "a.npy", *options, status=1).err


@pytest.mark.parametrize("versions", [["5", "7.3", "4"], ["7.3", "7", "7.3"]])
def test_versions_mix_in_a_folder(versions):
    Path("in").mkdir()
    for n, version in enumerate(versions):
        save(f"in/{n}.mat", version, x=MATRIX + n)
    Path("in/README.txt").write_text("Three matrices\n")
    run("convert", "in", "--key", "x", "-o", "a.npy")
    same(np.load("a.npy"), np.concatenate([MATRIX + n for n in range(3)]))


@pytest.mark.parametrize("compress", [[], ["--compress"]])
def test_scipy_reads_what_is_written(compress):
    labels = ["啊", "b", "𠀀x", "b"]
    Path("a.csv").write_text(
        "".join(f"{n},{n / 2},{label}\n" for n, label in enumerate(labels)), "utf-8"
    )
    run("convert", "a.csv", "--label-column", "2", "--dtype", "f32", "-o", "a.mat", *compress)
    theirs = scipy.io.loadmat("a.mat")
    same(theirs["data"], np.array([[n, n / 2] for n in range(4)], "f4"))
    assert [theirs["classes"][at, 0][0] for at in theirs["label_ids"][:, 0]] == labels
    assert list(read().labels) == labels


@pytest.mark.parametrize("shape", [(300, 20_000), (1_500_000, 4), (50, 40, 3000)])
def test_arrays_of_many_slabs_are_transposed(shape):
    array = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    np.save("a.npy", array)
    run("convert", "a.npy", "-o", "a.mat")
    same(scipy.io.loadmat("a.mat")["data"], array)
    whole = Path("a.mat").read_bytes()
    end = 136 + struct.unpack_from("<I", whole, 132)[0]
    packed = zlib.compress(whole[128:end], 0)
    Path("b.mat").write_bytes(whole[:128] + struct.pack("<II", 15, len(packed)) + packed)
    same(read("a.mat").data, array)
    shards = [read("b.mat", shard=(index, 2)).data for index in range(2)]
    same(np.concatenate(shards), array)


@pytest.mark.parametrize("compress", [False, True])
def test_scipy_reads_whole_containers(compress):
    arrays = {
        "net/1/weight": MATRIX + 1,
        "net/0/weight": MATRIX.astype("i2"),
        "fc.mask": MATRIX > 0,
        "fc.bias": MATRIX[0],
        "z": (MATRIX + 1j / 3).astype("c8"),
        "step": np.array(7),
        "none": np.zeros((3, 0), "u2"),
    }
    featio.write("a.mat", arrays | {"words": ["猫", "b"]}, compress=compress)
    theirs = scipy.io.loadmat("a.mat", simplify_cells=True)
    same(theirs["net"][0]["weight"], arrays["net/0/weight"])
    same(theirs["net"][1]["weight"], MATRIX + 1)
    same(theirs["fc"]["bias"], MATRIX[0])
    same(theirs["z"], arrays["z"])
    assert (theirs["step"], list(theirs["words"])) == (7, ["猫", "b"])
    ours = featio.arrays("a.mat")
    for name, values in arrays.items():
        same(ours[name.replace(".", "/")], values)


@pytest.mark.parametrize("other", ["a.b", "a", "a/b/c", "c/1", "my name", "_x", "x" * 64])
def test_names_that_matlab_cannot_hold_are_refused(other):
    with pytest.raises(featio.FormatError, match="cannot hold"):
        featio.write("a.mat", {"a/b": MATRIX, other: MATRIX})
    assert not Path("a.mat").exists()


@pytest.mark.parametrize("path", ["a.mat", "a.h5"])
def test_ids_and_fields_come_back_unchanged(path):
    fields = {"list": MATRIX[:, 0], "column": MATRIX[:, :1], "is new?": MATRIX > 0}
    fields |= {"a/b": np.array(["猫", "", "x ", "y"])}
    featio.write(path, MATRIX, ids=["07", "b", "é", "d"], fields=fields)
    records = read(path)
    assert records.ids == ["07", "b", "é", "d"] and set(records.fields) == set(fields)
    for name, values in fields.items():
        same(records.fields[name], values)


@pytest.mark.parametrize(("dtype", "stored"), [("f4", "f8"), ("bool", "bool"), ("c8", "c16")])
@pytest.mark.parametrize("count", [0, 3])
def test_a_sparse_matrix_is_written_without_its_zeros(dtype, stored, count):
    cells = [0, 70_000, 5][:count], [900_000, 2, 2][:count]
    matrix = scipy.sparse.csr_array((np.ones(count, dtype), cells), (100_000, 1_000_000))
    scipy.sparse.save_npz("a.npz", matrix)
    featio.convert("a.npz", "a.mat", sparse=True)
    assert (scipy.io.loadmat("a.mat", spmatrix=False)["data"] != matrix).nnz == 0
    ours = read(sparse=True).data
    assert ours.dtype == stored and (ours != matrix).nnz == 0


def test_a_damaged_struct_blocks_no_other_variable():
    save("a.mat", "7", x=MATRIX, s={"noise": np.random.default_rng(0).random(100_000)})
    whole = Path("a.mat").read_bytes()
    Path("a.mat").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    same(read(key="x").data, MATRIX)
    for key in ["s/noise", "*", "s/*"]:
        with pytest.raises(featio.FormatError, match="damaged"):
            read(key=key)


def test_a_stream_that_was_flushed_but_not_ended():
    save("a.mat", "5", x=MATRIX)
    whole = Path("a.mat").read_bytes()
    for lacking in [0, 8]:
        packer = zlib.compressobj()
        packed = packer.compress(whole[128 : len(whole) - lacking]) + packer.flush(
            zlib.Z_SYNC_FLUSH
        )
        Path(f"{lacking}.mat").write_bytes(
            whole[:128] + struct.pack("<II", 15, len(packed)) + packed
        )
    same(read("0.mat").data, MATRIX)
    with pytest.raises(featio.FormatError, match="cut short"):
        read("8.mat")
