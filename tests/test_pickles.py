"""Pickles, joblib dumps and .npy files of objects, read as data."""

import argparse
import collections
import fractions
import gzip
import json
import os
import pickle
import sys
from pathlib import Path

import featio
import joblib
import numpy as np
import pandas
import pytest
import scipy.sparse
from conftest import ROOT, run
from makers import gnt, random, same, save

PROTOCOLS = range(6)
MATRIX = random((5, 4))
ARRAYS = {
    "c": MATRIX,
    "fortran": np.asfortranarray(random((3, 4, 5), "i2")),
    "permuted": random((3, 4, 5), "f8").transpose(1, 0, 2),
    "sliced": MATRIX[::2, 1:],
    "big_endian": random((3, 2), "i4").astype(">i4"),
    "half": random((3,), "f2"),
    "empty": np.zeros((0, 3), "u8"),
    "every_byte": np.resize(np.arange(256, dtype="u1"), (700, 257)),
    "flags": np.array([True, False]),
    "complex": (MATRIX + 1j).astype(">c8"),
    "matrix": np.array([[1, 2]]).view(np.matrix),
}


def dump(value, protocol=4, name="a.pkl"):
    return save(name, pickle.dumps(value, protocol))


def as_delivered(array):
    array = np.atleast_1d(np.asarray(array))
    return array.astype(array.dtype.newbyteorder("="))


def listed(path):
    return {own["name"]: own for own in json.loads(run("info", path, "--json").out)["arrays"]}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_arrays_of_every_layout_in_every_protocol(protocol):
    path = dump(ARRAYS, protocol, "no_extension")
    for name, array in ARRAYS.items():
        same(featio.read(path, key=name).data, as_delivered(array))
    same(featio.read(dump(MATRIX, protocol)).data, MATRIX)
    same(featio.read("a.pkl", transpose=True).data, MATRIX.T)


class Settings(dict):
    pass


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_names_follow_dicts_lists_and_tuples(protocol):
    inner = collections.defaultdict(list, {7: [MATRIX + 1, (None, MATRIX + 2)]})
    keys = {b"bytes": MATRIX + 3, "扼\\\n\r": MATRIX + 4, (1, "a"): MATRIX + 5}
    keys |= {np.int64(8): MATRIX + 6, np.str_("str"): MATRIX + 7, "own": Settings(x=MATRIX + 8)}
    path = dump(collections.OrderedDict(a=inner, b=keys, again=inner), protocol)
    names = ["a/7/0", "a/7/1/1", "b/bytes", "b/扼\\\n\r", "b/(1, a)", "b/8", "b/str", "b/own/x"]
    for added, name in enumerate(names, 1):
        same(featio.read(path, key=name).data, MATRIX + added)
    same(featio.read(path, key="again/7/0").data, MATRIX + 1)


def python2_string(data):
    return b"S" + repr(data)[1:].encode() + b"\n"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_python2_text_pickles(line_end):
    array = ARRAYS["every_byte"]
    text = (
        b"(dp0\nVdata\np1\ncnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR"
        b"(I1\n(L700L\nL257L\ntcnumpy\ndtype\n(S'u1'\nI0\nI1\ntR(I3\nS'|'\nNNNI-1\nI-1\nI0\ntbI00\n"
        + python2_string(array.tobytes())
        + b"tbsS'ordered'\nccollections\nOrderedDict\n((l(lS'k'\na(lF0.5\naF-inf\naaatRs."
    )
    expected = pickle.loads(text, encoding="latin1")
    path = save("a.p", text.replace(b"\n", line_end))
    same(featio.read(path, key="data").data, expected["data"])
    same(featio.read(path, key="ordered/k").data, np.array(expected["ordered"]["k"]))


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize(
    "value",
    [
        [1, -2, 300, 70_000, -(2**40), 2**63 - 1],
        [2**64 - 1, 2**63],
        [[0.1, 2], (3, float("inf"))],
        [True, False],
        [1 + 2j, 3],
        list(random((4,), "f4")),
        [np.int8(1), 1000],
        np.array([[1, 2], [3, 4]], object),
        np.float32(1.5),
        3,
    ],
    ids=str,
)
def test_numbers_and_lists_of_them_are_arrays(value, protocol):
    expected = np.array(value.tolist()) if np.asarray(value).dtype == object else value
    same(featio.read(dump(value, protocol)).data, as_delivered(expected))


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "扼", "a"],
        (b"a", "扼".encode(), b"a"),
        np.array(["a", "扼", "a"]),
        np.array(["a", "扼", "a"], object),
        np.char.encode(["a", "扼", "a"], "utf-8"),
        list(np.array(["a", "扼", "a"])),
    ],
    ids=repr,
)
@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_strings_serve_as_labels(labels, protocol):
    path = dump({"x": MATRIX[:3], "y": labels}, protocol)
    assert featio.read(path, label_key="y").labels == ["a", "扼", "a"]


def test_cifar_and_mnist():
    images = random((3, 3072), "u1")
    batch = {
        b"batch_label": b"1 of 5",
        b"labels": [6, 9, 9],
        b"data": images,
        b"filenames": [b"a"] * 3,
    }
    records = featio.read(dump(batch, 2, "data_batch_1"), key="data", label_key="labels")
    same(records.data, images)
    assert records.labels == ["6", "9", "9"]
    with pytest.warns(featio.FeatioWarning, match="filenames"):
        assert featio.read("data_batch_1").labels == records.labels
    sets = tuple((MATRIX + n, np.arange(5) + n) for n in range(3))
    path = save("mnist.pkl.gz", gzip.compress(pickle.dumps(sets, 2)))
    records = featio.read(path, key="*/0", label_key="*/1")
    same(records.data, np.concatenate([x for x, _ in sets]))
    assert records.labels == [str(label) for _, y in sets for label in y]


def test_lone_values_are_labels_and_do_not_get_in_the_way():
    videos = {name: {"feat": MATRIX, "label": label} for name, label in [("a", 3), ("b", 4)]}
    records = featio.read(dump(videos), key="*/feat", label_key="*/label")
    assert records.labels == ["3"] * 5 + ["4"] * 5
    same(featio.read(dump({"fps": 25, "name": "x", "feat": MATRIX})).data, MATRIX)
    with pytest.warns(featio.FeatioWarning, match="fps"):
        assert featio.read(dump({"a": MATRIX, "fps": 25, "b": MATRIX}), key="*").sources == [
            "a",
            "b",
        ]


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("called",)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_other_objects_are_never_run_and_do_not_block_their_neighbours(protocol):
    others = {
        "call": MakesFolder(),
        "fraction": fractions.Fraction(1, 3),
        "function": len,
        "gaps": [1.5, None],
        "records_of_objects": np.zeros(2, "i4,O"),
        "dates": np.zeros(2, "M8[s]"),
        "lil": scipy.sparse.lil_matrix(MATRIX),
        "dok": scipy.sparse.dok_matrix(MATRIX),
    }
    path = dump(others | {"last": MATRIX}, protocol)
    same(featio.read(path, key="last").data, MATRIX)
    for name, value in others.items():
        with pytest.raises(featio.FormatError, match=name):
            featio.read(path, key=name)
        pair = dump({name: value, "last": MATRIX}, protocol, "pair.pkl")
        if name in {"call", "fraction", "function"}:
            with pytest.warns(featio.FeatioWarning, match="passed over 1 item"):
                assert featio.read(pair, key="*").sources == ["last"]
        else:
            with pytest.raises(featio.FormatError, match=name):
                featio.read(pair, key="*")
    assert not Path("called").exists()


def test_info_lists_arrays_and_what_is_unreadable():
    arrays = listed(dump({"x": MATRIX, "y": fractions.Fraction(1, 3)}))
    assert (arrays["x"]["dtype"], arrays["x"]["shape"]) == ("f32", [5, 4])
    assert arrays["y"]["dtype"] is None and "fractions.Fraction" in arrays["y"]["problem"]


def test_values_outside_the_pickle_are_refused():
    path = save("a.pkl", pickle.dumps(MATRIX, 5, buffer_callback=lambda _: False))
    with pytest.raises(featio.FormatError, match="outside the file"):
        featio.read(path)


@pytest.mark.parametrize("protocol", [0, 4])
def test_self_reference_is_not_followed(protocol):
    loop = {"x": MATRIX, "list": []}
    loop["self"] = loop
    loop["list"].append(loop["list"])
    loop["tuple"] = ([],)
    loop["tuple"][0].append(loop["tuple"])
    same(featio.read(dump(loop, protocol)).data, MATRIX)


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_pickles_from_one_pickler_share_its_memo(protocol):
    arrays = [MATRIX, MATRIX.astype("f8") + 1, MATRIX + 2, MATRIX.astype("f8") + 3]
    in_a_row([{"x": array} for array in arrays], protocol, len(arrays))
    for index, array in enumerate(arrays):
        same(featio.read("a.pkl", key=f"{index}/x").data, array)


def shuffled_labels(seed):
    return [["cat", "dog", "ox"][n % 3] for n in np.random.default_rng(seed).permutation(6)]


def in_a_row(values, protocol, dumps_of_a_pickler):
    with open("a.pkl", "wb") as file:
        for index, value in enumerate(values):
            if index % dumps_of_a_pickler == 0:
                pickler = pickle.Pickler(file, protocol)
            pickler.dump(value)
    return "a.pkl"


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("dumps_of_a_pickler", [1, 2, 99])
@pytest.mark.parametrize("rows", [np.array, list])
def test_labels_of_batches_in_a_row(protocol, dumps_of_a_pickler, rows):
    batches = [{"x": rows([[n] for _ in range(6)]), "y": shuffled_labels(n)} for n in range(4)]
    path = in_a_row(batches, protocol, dumps_of_a_pickler)
    try:
        records = featio.read(path, key="*/x", label_key="*/y")
    except featio.FormatError as error:
        # Without a class that is spelt again, nothing proves where a second Pickler began.
        assert (dumps_of_a_pickler, rows) == (2, list) and "one Pickler" in str(error)
        return
    same(records.data, np.concatenate([batch["x"] for batch in batches]))
    assert records.labels == [label for batch in batches for label in batch["y"]]


@pytest.mark.parametrize("rows", [np.array, list])
def test_separate_dumps_of_values_and_labels(rows):
    parts = [rows([[n] for n in range(6)]), shuffled_labels(0)]
    parts += [rows([[-n] for n in range(6)]), shuffled_labels(1)]
    path = in_a_row(parts, 4, 1)
    for x, y in (0, 1), (2, 3):
        assert featio.read(path, key=str(x), label_key=str(y)).labels == parts[y]


def test_labels_that_may_be_of_an_earlier_dump_are_never_guessed():
    classes = ["cat", "dog"]
    labels = classes * 2
    content = {"ids": [f"img{n}" for n in range(4)], "labels": labels, "x": [0.5] * 4}
    options = {"key": "1/x", "label_key": "1/labels"}
    assert featio.read(in_a_row([{"classes": classes}, content], 4, 1), **options).labels == labels
    with pytest.raises(featio.FormatError, match="one Pickler"):
        featio.read(in_a_row([{"classes": classes}, content], 4, 2), **options)


def test_a_list_of_alike_arrays_is_stacked_when_it_is_named():
    path = dump(
        {"x": list(MATRIX), "y": [np.array(n) for n in range(5)], "z": [MATRIX, MATRIX[:2]]}
    )
    records = featio.read(path, key="x", label_key="y")
    same(records.data, MATRIX)
    assert records.labels == list("01234")
    same(featio.read(path, key="x/1").data, MATRIX[1])
    with pytest.raises(featio.FormatError, match=r"\(5, 4\) and of f32 \(2, 4\)"):
        featio.read(path, key="z")
    same(featio.open(path)["x"][[3, 1]], MATRIX[[3, 1]])
    same(featio.read(dump(list(MATRIX)), key="data").data, MATRIX)
    with pytest.raises(featio.FormatError, match="key="):
        featio.read("a.pkl")


def test_a_dict_of_vectors_gives_records_with_a_shape():
    records = featio.read(dump(dict(zip("abcde", MATRIX, strict=True))), key="*", shape=(-1, 4))
    same(records.data, MATRIX)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_sparse_matrices(layout, protocol):
    dense = np.where(np.median(MATRIX) < MATRIX, MATRIX, 0)
    both = {kind: getattr(scipy.sparse, f"{layout}_{kind}")(dense) for kind in ["matrix", "array"]}
    for kind in both:
        same(featio.read(dump(both, protocol), key=kind).data, dense)
        same(featio.read("a.pkl", key=kind, sparse=True).data.toarray(), dense)


@pytest.mark.parametrize("compress", [0, "gzip", "zlib", "bz2", "xz", "lzma", "lz4"])
@pytest.mark.parametrize("protocol", [2, 5])
def test_joblib_dumps(compress, protocol):
    others = {
        "names": np.array(list("abcde"), object),
        "records": np.zeros(2, "i4,f4"),
        "records_of_objects": np.zeros(2, "i4,O"),
        "strings": np.array(["abc", "d"]),
        "varying_strings": np.array(["abc", "d"], "T"),
        "dates": np.zeros(2, "M8[s]"),
        "scalar": np.array(2.5),
        "sparse": scipy.sparse.csr_matrix(MATRIX),
    }
    joblib.dump(others | ARRAYS, "a.joblib", compress=compress, protocol=protocol)
    for name, array in ARRAYS.items():
        same(featio.read("a.joblib", key=name).data, as_delivered(array))
    records = featio.read("a.joblib", key="sparse", label_key="names")
    same(records.data, MATRIX)
    assert records.labels == list("abcde")


def test_npy_and_npz_of_objects():
    np.save("dict.npy", {"a": MATRIX, "b": {"c": MATRIX + 1}})
    same(featio.read("dict.npy", key="b/c").data, MATRIX + 1)
    ragged = np.array([MATRIX, MATRIX[:2]], object)
    np.save("ragged.npy", ragged)
    same(featio.read("ragged.npy", key="*").data, np.concatenate(ragged))
    labels = np.array(list("abcde"), object)
    np.savez_compressed("a.npz", meta={"x": MATRIX + 2}, y=labels, m=scipy.sparse.csr_array(MATRIX))
    records = featio.read("a.npz", key="meta/x", label_key="y")
    same(records.data, MATRIX + 2)
    assert records.labels == list("abcde")
    same(featio.read("a.npz", key="m").data, MATRIX)


def assert_alike(found, expected):
    same(found.data, expected.data)
    for column in ["labels", "sources", "source_ids", "frames", "shapes"]:
        np.testing.assert_equal(getattr(found, column), getattr(expected, column))


def test_pickled_records_keep_their_columns():
    glyphs = save("a.gnt", gnt("ab", [random((2, 3), "u1"), random((4, 1), "u1")]))
    for source in [glyphs, ROOT / "examples/data/clips"]:
        records = featio.read(source)
        assert_alike(featio.read(dump(records)), records)


def test_pickled_records_keep_ids_and_fields_and_stay_sparse():
    records = featio.Records(
        scipy.sparse.csr_array(MATRIX), ids=list("vwxyz"), fields={"m": MATRIX > 0}
    )
    found = featio.read(dump(records), sparse=True)
    same(found.data.toarray(), MATRIX)
    same(found.fields["m"], MATRIX > 0)
    assert found.ids == list("vwxyz")
    whole = Path("a.pkl").read_bytes()
    with pytest.raises(featio.FormatError, match="Records"):
        featio.read(save("a.pkl", whole.replace(b'"v","w"', b'"v   w"')))


@pytest.mark.parametrize("name", ["clips", "glyphs", "vectors"])
def test_released_pickles(name):
    path = ROOT.parent / "shared/released/dd456c3" / f"{name}.pickle"
    if not path.exists():
        pytest.skip("the released files are absent")
    assert_alike(featio.read(path), pickle.loads(path.read_bytes()))


def save_large(name):
    count = 1_000_000
    if name == "lists.pkl":
        save(name, b"\x80\x04]" + (b"(" + b"]\x94K\1a" * 1000 + b"e") * (count // 1000) + b".")
    elif name == "keys.pkl":
        dump(dict.fromkeys(range(count), 1), name=name)
    else:
        cells = np.zeros(8 * count, "i1")
        np.savez(name, format="coo", shape=[9, 9], data=cells, row=cells, col=cells)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
@pytest.mark.parametrize("name", ["lists.pkl", "keys.pkl", "sparse.npz"])
def test_too_little_memory_is_an_error(name):
    import resource

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    save_large(name)
    done = run("convert", name, "--threads", "1", "-o", "a.npy", preexec_fn=capped, status=1)
    assert "memory limit" in done.err


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_frame_is_a_table(protocol):
    frame = pandas.DataFrame(
        {
            "a": [1.5, 2, 3],
            "n": pandas.array([1, None, 3], "Int64"),
            "label": pandas.Categorical(["x", "z", "x"], ["z", "y", "x"]),
            "b": [4.0, 5, 6],
            "arrow": pandas.array(["p", "猫", ""], "string[pyarrow]"),
            "plain": pandas.array(["p", "猫", ""], "string[python]"),
            "when": pandas.to_datetime(["2020-01-01"] * 3),
        },
        pandas.Index(["r1", "r2", "r3"], name="key"),
    )[1:]
    with pytest.warns(featio.FeatioWarning, match="when"):
        records = featio.read(dump(frame, protocol), fields=["arrow", "plain"])
    same(records.data, np.array([[2, np.nan, 5], [3, 3, 6]]))
    assert (records.column_names, records.ids) == (["a", "n", "b"], ["r2", "r3"])
    assert (records.labels, records.classes) == (["z", "x"], ["z", "y", "x"])
    assert [list(field) for field in records.fields.values()] == [["猫", ""]] * 2


def test_frames_and_series_among_other_things():
    index = pandas.MultiIndex.from_product([["v"], range(5)])
    content = {
        "x": pandas.DataFrame(MATRIX, index),
        "y": pandas.Series(list("abcde")),
        "s": pandas.Series([1.5, 2.5], ["p", "q"]),
        "cells": pandas.DataFrame({"arrays": list(MATRIX), "lists": MATRIX.tolist()}),
    }
    records = featio.read(dump(content), key="x", label_key="y")
    same(records.data, MATRIX)
    assert (records.labels, records.ids[-1]) == (list("abcde"), "v/4")
    assert featio.read("a.pkl", key="s").ids == ["p", "q"]
    same(featio.read("a.pkl", key="x/2").data, MATRIX[:, 2])
    same(featio.read("a.pkl", key="cells/arrays").data, MATRIX)
    same(featio.read("a.pkl", key="cells/lists").data, MATRIX.astype("f8"))


class ManagerOfOldPandas:
    def __reduce__(self):
        axes = [pandas.Index(["b", "n", "a"], object), pandas.RangeIndex(2)]
        blocks = [
            {"values": np.array([[1.5, 2.5], [3.5, 4.5]]), "mgr_locs": slice(2, None, -2)},
            {"values": np.array([[7, 8]]), "mgr_locs": np.array([1])},
        ]
        state = axes, [], [], {"0.14.1": {"axes": axes, "blocks": blocks}}
        return type(pandas.DataFrame()._mgr), (), state


def test_a_frame_as_pandas_wrote_it_before_1_3():
    records = featio.read(dump(argparse.Namespace(_data=ManagerOfOldPandas())))
    same(records.data, np.array([[3.5, 7, 1.5], [4.5, 8, 2.5]]))


class Slotted:
    __slots__ = ["x"]


Pair = collections.namedtuple("Pair", "x y")


@pytest.mark.parametrize("protocol", [2, 5])
def test_instances_show_their_attributes(protocol):
    slotted = Slotted()
    slotted.x = MATRIX + 1
    outer = argparse.Namespace(x=MATRIX, slotted=slotted, pair=Pair(1, MATRIX + 2), ids={7})
    outer.me = outer
    path = dump(outer, protocol)
    for name, added in {"x": 0, "slotted/x": 1, "pair/1": 2}.items():
        same(featio.read(path, key=name).data, MATRIX + added)
    same(featio.read(path, key="ids").data, np.array([7]))


def test_instances_that_all_refer_to_each_other_block_nothing():
    nodes = [argparse.Namespace() for _ in range(25)]
    for node in nodes:
        node.others = nodes[:]
    same(featio.read(dump({"nodes": nodes, "x": MATRIX}), key="x").data, MATRIX)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "delivered"), [("f4", "f4"), ("i2", "f8")])
def test_a_masked_value_is_nan(order, dtype, delivered):
    masked = np.ma.masked_greater(np.arange(6, dtype=dtype).reshape((2, 3), order=order), 3)
    same(featio.read(dump(masked)).data, masked.astype(delivered).filled(np.nan))


@pytest.mark.parametrize("protocol", [0, 2, 5, "joblib"])
def test_a_structured_array_is_a_table(protocol):
    rows = np.zeros(5, [("id", "U2"), ("x", "f4", (4,)), ("label", ">i2")])
    rows["id"], rows["x"], rows["label"] = list("abcde"), MATRIX, range(5)
    joblib.dump(rows, "a.pkl") if protocol == "joblib" else dump(rows, protocol)
    records = featio.read("a.pkl")
    same(records.data, MATRIX)
    assert (records.ids, records.labels) == (list("abcde"), list("01234"))
