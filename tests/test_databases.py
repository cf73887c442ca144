"""LMDB and TFRecord, against the libraries lmdb, protobuf and crc32c."""

import gzip
import io
import json
import os
import pickle
from pathlib import Path

import featio
import lmdb
import numpy as np
import pytest
from conftest import run
from makers import random, same, save
from messages import Datum, Example, SequenceExample, framed, payloads


def datum(array, label=None):
    values = {"data": array.tobytes()} if array.dtype == "u1" else {"float_data": array.ravel()}
    shape = dict(zip(["channels", "height", "width"], array.shape, strict=True))
    return Datum(**shape | values, label=label).SerializeToString()


def database(entries, path="db", **options):
    with (
        lmdb.open(path, map_size=1 << 28, sync=False, **options) as environment,
        environment.begin(write=True) as transaction,
    ):
        for key, value in entries:
            transaction.put(key, value)
    return path


def numbered(values):
    return [(b"%08d" % index, value) for index, value in enumerate(values)]


def datums_in(path):
    with lmdb.open(path, readonly=True, lock=False) as environment, environment.begin() as own:
        entries = list(own.cursor())
        assert environment.stat()["entries"] == len(entries)
        assert all(own.get(key) == value for key, value in entries)
    return [Datum.FromString(value) for _, value in entries]


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "shape, dtype", [((3000, 1, 28, 28), "u1"), ((200, 3, 40, 40), "u1"), ((300, 64, 1, 1), "f4")]
)
def test_lmdb_reads_in_key_order(shape, dtype, shuffled):
    array = random(shape, dtype)
    entries = numbered(datum(record, index % 7 - 1) for index, record in enumerate(array))
    order = np.random.default_rng(0).permutation(len(array)) if shuffled else range(len(array))
    path = database(entries[index] for index in order)
    records = featio.read(path)
    same(records.data, array)
    assert records.labels == [str(index % 7 - 1) for index in range(len(array))]
    same(featio.Dataset(path)[len(array) - 2][0], array[-2])


def test_lmdb_gives_what_the_last_transaction_left():
    array = random((400, 3, 30, 30), "u1")
    entries = numbered(map(datum, array))
    database(entries)
    for kept in [300, 100, 50]:
        with lmdb.open("db", map_size=1 << 28) as environment, environment.begin(write=True) as own:
            for key, value in entries[kept:]:
                own.put(key, value)
            for key, _ in entries[kept:]:
                own.delete(key)
        records = featio.read("db")
        same(records.data, array[:kept])
        assert records.labels is None


def test_reading_lmdb_needs_and_leaves_no_lock():
    array = random((3, 1, 2, 2), "u1")
    entries = numbered(map(datum, array))
    assert run("convert", database(entries), "-o", "a.npy").err.count("lock") == 0
    os.remove("db/lock.mdb")
    os.chmod("db/data.mdb", 0o444)
    os.chmod("db", 0o555)
    same(featio.read("db").data, array)
    assert os.listdir("db") == ["data.mdb"]
    os.chmod("db", 0o755)
    same(featio.read(database(entries, "one_file", subdir=False)).data, array)


@pytest.mark.parametrize("writemap", [False, True])
def test_lmdb_may_go_on_after_its_last_page(writemap):
    """A writable map fills the file to its size, and keeps the pages of an aborted transaction."""
    array = random((20, 3, 40, 40), "u1")
    database(numbered(map(datum, array)), writemap=writemap)
    with lmdb.open("db", map_size=1 << 28, sync=False, writemap=writemap) as environment:
        transaction = environment.begin(write=True)
        for key in range(50):
            transaction.put(b"x%d" % key, b"abandoned" * 2000)
        transaction.abort()
    same(featio.read("db").data, array)


def test_a_cut_lmdb_is_an_error():
    whole = Path(database(numbered(map(datum, random((40, 3, 32, 32), "u1")))), "data.mdb")
    content = whole.read_bytes()
    for size in [100, 4096, 8192, len(content) // 2, len(content) - 4096, len(content) - 1]:
        whole.write_bytes(content[:size])
        assert "cut short" in run("convert", "db", "-o", "a.npy", status=1).err
    run("info", "db", status=1)


# Three levels; one child more than a branch holds; values at the edge of a page and beyond it.
@pytest.mark.parametrize(
    "shape", [(0, 1, 1, 1), (1, 1, 1, 1), (1100, 1, 40, 40), (410, 1, 40, 40), (9, 1, 1, 2008)]
    + [(9, 1, 1, 2009), (9, 1, 1, 2011), (9, 1, 1, 4070), (9, 3, 64, 64)],
)  # fmt: skip
def test_lmdb_opens_what_featio_writes(shape):
    array = random(shape, "u1")
    featio.write("out.lmdb", array)
    assert os.listdir("out.lmdb") == ["data.mdb"]
    assert [own.data for own in datums_in("out.lmdb")] == [own.tobytes() for own in array]
    database([(b"9", datum(np.ones(shape[1:], "u1")))], "out.lmdb")
    assert len(featio.read("out.lmdb")) == len(datums_in("out.lmdb")) == len(array) + 1


@pytest.mark.parametrize(
    "labels, classes, stored",
    [
        (["10", "-3", "10"], None, [10, -3, 10]),
        (["dog", "cat", "dog"], None, [1, 0, 1]),
        (["dog", "cat", "dog"], ["dog", "ox", "cat"], [0, 2, 0]),
    ],
)
def test_lmdb_holds_whole_labels_and_else_their_ids(labels, classes, stored):
    array = random((3, 5))
    np.savez("a.npz", x=array, y=labels)
    featio.convert("a.npz", "out", to="lmdb", label_key="y", classes=classes, classes_out="c.txt")
    expected = [datum(row.reshape(5, 1, 1), own) for row, own in zip(array, stored, strict=True)]
    assert [own.SerializeToString() for own in datums_in("out")] == expected


def feature(values):
    kinds = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return {kinds[type(values[0])]: {"value": values}}


def features(named):
    return {"feature": [{"key": name, "value": feature(own)} for name, own in named.items()]}


def example(**named):
    return framed(Example(features=features(named)).SerializeToString())


def sequence(context, **lists):
    steps = [{"key": k, "value": {"feature": map(feature, own)}} for k, own in lists.items()]
    message = SequenceExample(context=features(context), feature_lists={"feature_list": steps})
    return framed(message.SerializeToString())


FLOATS = random((700, 128))
INTEGERS = random((700, 2), "i8")
EXAMPLES = b"".join(
    example(x=FLOATS[n], n=INTEGERS[n], raw=[INTEGERS[n].tobytes()], name=[b"v%d" % n], y=[n % 3])
    for n in range(700)
)


def test_tfrecord_features_are_arrays_and_labels():
    path = save("train-00000-of-00001", EXAMPLES)
    records = featio.read(path, key="x", label_key="name")
    same(records.data, FLOATS)
    assert records.labels == [f"v{n}" for n in range(700)]
    same(featio.read(path, key="n").data, INTEGERS)
    same(featio.read(save("a.gz", gzip.compress(EXAMPLES, 1)), key="raw").data, INTEGERS.view("u1"))
    pair = save("pair.tfrecord", example(x=[1.5], y=[2.0]))
    assert featio.read(pair, label_key="y").labels == ["2"]


def test_tfrecord_lists_its_features():
    path = save("a.tfrecord", EXAMPLES)
    with pytest.raises(featio.FormatError, match=r"key.*x is f32 \(700, 128\)"):
        featio.read(path)
    with pytest.raises(featio.FormatError, match='no array "z"'):
        featio.read(path, key="x", label_key="z")
    arrays = json.loads(run("info", path, "--json").out)["arrays"]
    assert [(own["name"], own["dtype"], own["shape"]) for own in arrays] == [
        ("n", "i64", [700, 2]),
        ("name", None, [700]),
        ("raw", "u8", [700, 16]),
        ("x", "f32", [700, 128]),
        ("y", "i64", [700, 1]),
    ]


def test_a_sequence_example_is_a_source():
    steps = random((5, 4), "u1")
    strings = [[step.tobytes()] for step in steps]
    file = sequence({"id": [b"none"], "labels": [1]}, rgb=[], mark=[])
    file += sequence({"video_id": [b"v"], "labels": [2, 5]}, rgb=strings[:2], mark=[[7], [8]])
    file += sequence({"labels": [3]}, rgb=strings[2:], mark=[[9]] * 3)
    records = featio.read(save("a.tfrecord", file), key="rgb", label_key="labels")
    same(records.data, steps)
    assert [records.sources[own] for own in records.source_ids] == ["v", "v", "2", "2", "2"]
    assert records.labels == ["2,5", "2,5", "3", "3", "3"]
    with pytest.warns(featio.FeatioWarning, match='left out the column "labels"'):
        assert featio.read("a.tfrecord", label_key="mark").labels == list("78999")


def named_features(payload):
    entries = Example.FromString(payload).features.feature
    return {own.key: list(own.value.ListFields()[0][1].value) for own in entries}


@pytest.mark.parametrize("dtype", ["f4", "f2", "i2", "i8", "u1"])
def test_protobuf_reads_the_examples_that_featio_writes(dtype):
    array = random((3, 2, 2), dtype)
    np.savez("a.npz", x=array, y=["b", "a", "b"])
    featio.convert("a.npz", "a.tfrecord", label_key="y", classes=["a", "b"])
    first, *rest = map(named_features, payloads(Path("a.tfrecord").read_bytes()))
    values = [array[0].tobytes()] if dtype == "u1" else array[0].ravel().tolist()
    expected = {"shape": [2, 2], "label": [b"b"], "label_id": [1], "source": [b"a.npz"]}
    assert json.loads(first.pop("featio")[0])["classes"] == ["a", "b"]
    assert first == {"data": values} | expected
    assert len(rest) == 2
    same(featio.read("a.tfrecord", dtype=array.dtype).data, array)


def test_the_keys_of_lmdb_are_ids_both_ways():
    array = random((3000, 1, 2, 2), "u1")
    ids = [f"{n}{'é' * (n % 250)}" for n in range(3000)]
    featio.write("a.lmdb", array, labels=range(3000), ids=ids)
    with lmdb.open("a.lmdb", readonly=True, lock=False) as environment, environment.begin() as own:
        for row, key in enumerate(ids):
            assert own.get(key.encode()) == datum(array[row], row)
    order = sorted(range(3000), key=lambda row: ids[row].encode())
    records = featio.read("a.lmdb")
    assert (records.ids, records.targets.tolist()) == ([ids[row] for row in order], order)
    assert list(featio.open("a.lmdb")) == ["data", "label", "ids"]
    assert featio.open("a.lmdb")["label"][100:400].tolist() == order[100:400]
    item, label = featio.Dataset("a.lmdb")[ids[7]]
    assert (item.tolist(), label) == (array[7].tolist(), 7)
    with pytest.raises(featio.FormatError, match='"a" is repeated'):
        featio.write("b.lmdb", array[:2], ids=["a", "a"])


@pytest.mark.parametrize("size", [2, 60])
def test_lmdb_of_version_one(size):
    array = random((700, 1, size, size), "u1")
    entries = [(b"%05d" % n + b"x" * (n % 2), datum(own, n)) for n, own in enumerate(array)]
    same(featio.read(database(entries, lib_version=1)).data, array)
    same(featio.open("db")["data"][[699, 301]], array[[699, 301]])


def saved(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


PACKINGS = {
    "npy": lambda row: saved(np.save, row),
    "npz": lambda row: saved(np.savez_compressed, features=row),
    "pickle": pickle.dumps,
    "old pickle": lambda row: pickle.dumps({"features": row}, 2),
    # A TensorProto: the type DT_FLOAT, one axis of 5, and 20 bytes.
    "tensor": lambda row: b"\x08\x01\x12\x04\x12\x02\x08\x05\x22\x14" + row.tobytes(),
}
ROWS = random((300, 5))


def holding(kind, values):
    if kind == "lmdb":
        return database(numbered(values))
    return save("a.tfrecord", b"".join(example(x=[value]) for value in values))


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", ["lmdb", "tfrecord"])
def test_a_packed_array_is_opened(kind, packing):
    path = holding(kind, map(PACKINGS[packing], ROWS))
    same(featio.read(path).data, ROWS)
    opened = featio.open(path)
    same(opened["00000207"][:] if kind == "lmdb" else opened["x"][207], ROWS[207])


@pytest.mark.parametrize("kind", ["lmdb", "tfrecord"])
def test_only_bytes_as_makes_numbers_of_bare_bytes(kind):
    path = holding(kind, [row.tobytes() for row in ROWS])
    same(featio.read(path).data, ROWS.view("u1"))
    same(featio.read(path, bytes_as="f32").data, ROWS)
    same(featio.read(path, bytes_as="u8", dtype="f32").data, ROWS.view("u1").astype("f4"))
    said = run("convert", path, "--dtype", "f32", "-o", "a.npy", status=1).err
    assert "--bytes-as f32 or --bytes-as u8" in said
    with pytest.raises(featio.FormatError, match="20 bytes are no whole number of f64"):
        featio.read(path, bytes_as="f64")


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (b"\xff\xd8\xff\xe0\0\x10JFIF\xff\xd9", "JPEG"),
        (b"\x89PNG\r\n\x1a\n", "PNG"),
        (b"\x82\xa3vec\x92\xca\0\0\0\0\xcd\1\2\xa2id\xc4\1a", "MessagePack"),
    ],
)
@pytest.mark.parametrize("kind", ["lmdb", "tfrecord"])
def test_what_is_not_decoded_is_named(kind, value, name):
    path = holding(kind, [value])
    assert name in run("convert", path, "-o", "a.npy", status=1).err
    assert featio.read(path, bytes_as="u8").data.tobytes() == value


def test_the_arrays_within_a_value_have_names():
    database((b"v%d" % n, pickle.dumps({"feat": ROWS[n], "y": n})) for n in range(3))
    assert "v1/feat" in featio.open("db") and "v1" not in featio.open("db")
    records = featio.read("db", key="*/feat", label_key="*/y")
    same(records.data, ROWS[:3])
    assert (records.ids, records.labels) == (["v0", "v1", "v2"], ["0", "1", "2"])


def test_the_features_of_a_tfrecord_are_a_table():
    rows = [{"a": [n + 0.5], "b": [n], "id": [b"r%d" % n], "label": [2 * n]} for n in range(3)]
    content = b"".join(example(**row) for row in rows)
    records = featio.read(save("a.tfrecord", content))
    same(records.data, np.array([[0.5, 0], [1.5, 1], [2.5, 2]]))
    assert (records.ids, records.targets.tolist()) == (["r0", "r1", "r2"], [0, 2, 4])
    run("convert", "-", "--transpose", "-o", "a.npy", input=content)
    same(np.load("a.npy"), records.data.T)


def test_a_tfrecord_keeps_the_ids_of_its_labels():
    content = example(data=[1.0], label=[b"zebra"], label_id=[0])
    content += example(data=[2.0], label=[b"moth"], label_id=[2])
    assert featio.read(save("a.tfrecord", content)).label_ids.tolist() == [0, 2]
    featio.convert("a.tfrecord", "b.tfrecord", classes=["ant", "moth", "ox", "zebra"])
    records = featio.read("b.tfrecord")
    assert (records.classes, records.label_ids.tolist()) == (["ant", "moth", "ox", "zebra"], [3, 1])
    assert featio.Dataset("b.tfrecord")[0][1] == 3
