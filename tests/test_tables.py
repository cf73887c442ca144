"""Parquet and Arrow as other programs write them."""

import decimal
import json
from pathlib import Path

import dask.dataframe
import duckdb
import featio
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from conftest import run
from makers import random, same

NO_LABEL = "\ufffd"

pytestmark = pytest.mark.filterwarnings("ignore:.*left out the column")


def save_stream(table, path, rows=None, **options):
    with pa.ipc.new_stream(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, max_chunksize=rows)


def save(table, path, rows=None):
    """Writes in the format that the extension names, in parts of `rows`."""
    table = pa.table(table)
    if path.endswith("parquet"):
        pq.write_table(table, path, row_group_size=rows)
    elif path.endswith("arrows"):
        save_stream(table, path, rows)
    else:
        pa.feather.write_feather(table, path, chunksize=rows)
    return path


def lists(array):
    """A matrix as lists whose type does not fix their length."""
    offsets = np.arange(0, array.size + 1, array.shape[1], dtype="i4")
    return pa.ListArray.from_arrays(offsets, array.ravel())


def said(*arguments):
    """What converting prints beside its result."""
    return run("convert", *arguments, "-o", "said.npy", "--force").err


def names(path, **options):
    return json.loads(table_of(path, **options).schema.metadata[b"featio.names"])


def table_of(path, **options):
    featio.convert(path, "again.parquet", force=True, **options)
    return pq.read_table("again.parquet")


@pytest.fixture(params=["a.parquet", "a.feather", "a.arrows"])
def path(request):
    return request.param


@pytest.mark.parametrize(
    "index",
    [
        pandas.Index([7, 5, 9]),
        pandas.Index([7, 5, 9], name="id"),
        pandas.Index(list("abc"), name="id"),
        pandas.MultiIndex.from_arrays([[1, 1, 2], [4, 5, 6]], names=["video", None]),
        pandas.RangeIndex(3, 6, name="x"),
    ],
)
def test_an_index_is_no_feature(path, index):
    frame = pandas.DataFrame({"x": [1.0, 2, 3], "y": [4.0, 5, 6]}, index=index)
    save(pa.Table.from_pandas(frame), path)
    same(featio.read(path).data, frame.to_numpy())
    assert featio.read(path, label_column=-1).labels == ["4", "5", "6"]
    if index.name == "id":
        assert featio.read(path).ids == list(map(str, index))
        assert featio.read(path, label_column="id").labels == list(map(str, index))


def test_folders_of_dask_and_spark():
    frame = pandas.DataFrame(random((6, 2)), columns=["x", "y"])
    dask.dataframe.from_pandas(frame, 2).to_parquet("set", write_metadata_file=True)
    Path("set/_SUCCESS").touch()
    Path("set/_temporary/0").mkdir(parents=True)
    frame.to_parquet("set/_temporary/0/part.parquet")
    assert Path("set/_metadata").exists() and Path("set/_common_metadata").exists()
    same(featio.read("set").data, frame.to_numpy())
    run("check", "set")


def test_a_folder_of_hugging_face():
    array = random((2500, 8))
    Path("set").mkdir()
    table = pa.table({"text": ["a"] * 2500, "embedding": lists(array), "label": [0, 1] * 1250})
    save_stream(table, "set/data-00000-of-00001.arrow", 1000)
    Path("set/state.json").write_text('{\n"_data_files": [\n1\n]\n}')
    Path("set/dataset_info.json").write_text("{}")
    records = featio.read("set")
    same(records.data, array)
    assert records.labels == ["0", "1"] * 1250


def test_streams_from_a_pipe_and_cut_between_batches():
    array = random((4, 3000))
    save_stream(pa.table(dict(zip(map(str, range(3000)), array.T, strict=True))), "wide", 2)
    whole = Path("wide").read_bytes()
    run("convert", "-", "-o", "a.npy", input=whole)
    same(np.load("a.npy"), array)
    Path("cut.arrow").write_bytes(whole[:-8])
    with pytest.warns(featio.FeatioWarning, match="may be cut short"):
        featio.read("cut.arrow")
    for bad in whole[:-20], whole + whole:
        Path("bad.arrow").write_bytes(bad)
        with pytest.raises(featio.FormatError, match="byte"):
            featio.read("bad.arrow")


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_replace_or_extend_its_dictionary(deltas):
    schema = pa.schema({"x": pa.float64(), "label": pa.dictionary(pa.int32(), pa.string())})
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=deltas, compression="zstd")
    with pa.ipc.new_stream("a.arrow", schema, options=options) as out:
        for words in "ab", "abc", "abcd", "xy":
            keys = pa.array([len(words) - 1, 0], pa.int32())
            labels = pa.DictionaryArray.from_arrays(keys, list(words))
            out.write_batch(pa.record_batch([[1.0, 2.0], labels], schema))
    assert featio.read("a.arrow").labels == list("bacadayx")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_first_feather_is_named():
    pa.feather.write_feather(pa.table({"x": [1]}), "a.feather", version=1)
    with pytest.raises(featio.FormatError, match="Feather version 1"):
        featio.read("a.feather")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_codecs_and_page_checksums(codec, version):
    array = random((2000, 5))
    options = {"compression": codec, "data_page_version": version, "use_dictionary": False}
    pq.write_table(pa.table({"x": lists(array)}), "a.parquet", write_page_checksum=True, **options)
    same(featio.read("a.parquet").data, array)
    damaged = bytearray(Path("a.parquet").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("a.parquet").write_bytes(damaged)
    with pytest.raises(featio.FormatError, match="checksum"):
        featio.read("a.parquet")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("rows", [1, 2, 129, 130, 3000])
@pytest.mark.filterwarnings("ignore:.*missing label")
def test_labels_stored_as_differences(encoding, version, rows):
    labels = [f"{'a' * (n % 37)}{n}" if n < 1000 and n != 5 else None for n in range(rows)]
    table = pa.table({"x": range(rows), "label": labels})
    options = {"data_page_version": version, "use_dictionary": False, "max_rows_per_page": 1000}
    pq.write_table(table, "a.parquet", column_encoding={"label": encoding}, **options)
    assert featio.read("a.parquet").labels == [label or NO_LABEL for label in labels]


def test_columns_are_aligned_by_name(path):
    Path("set").mkdir()
    save({"height": [1.0], "weight": [2.0]}, f"set/1{path}")
    save({"weight": [4.0], "height": [3.0]}, f"set/2{path}")
    same(featio.read("set").data, np.array([[1.0, 2], [3, 4]]))


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_names_survive(extension):
    save({"height": [1.0], "größe, netto": [2.0], "label": ["a"]}, "in.parquet")
    featio.convert("in.parquet", f"a.{extension}")
    assert names(f"a.{extension}") == ["height", "größe, netto"]
    assert table_of(f"a.{extension}").column_names == ["data", "label", "source"]


@pytest.mark.parametrize("axes", [[0, 1, 2], [1, 0, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]])
def test_a_tensor_is_permuted(path, axes):
    stored = random((5, 2, 3, 4))
    kind = pa.fixed_shape_tensor(pa.float32(), [2, 3, 4], permutation=axes)
    storage = pa.FixedSizeListArray.from_arrays(stored.ravel(), 24)
    save({"x": pa.ExtensionArray.from_storage(kind, storage)}, path, 2)
    expected = stored.transpose(0, *(axis + 1 for axis in axes))
    same(featio.read(path).data, expected)
    assert featio.info(path).shape == list(expected.shape)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (pa.array([3.0, None, 0.5]), ["3", NO_LABEL, "0.5"]),
        (pa.array([3.0, np.nan, -0.0], pa.float32()), ["3", NO_LABEL, "0"]),
        (pa.array([3, None, 2**62 + 1]), ["3", NO_LABEL, str(2**62 + 1)]),
        (pa.array([True, None, False]), ["1", NO_LABEL, "0"]),
        (pa.array(["a", None, "NaN"]).dictionary_encode(), ["a", NO_LABEL, "NaN"]),
        (pa.array([3.0, None, 4.0]).dictionary_encode(), ["3", NO_LABEL, "4"]),
        (pa.array([b"a", None, b"b"]), ["a", NO_LABEL, "b"]),
    ],
)
def test_labels_of_any_type(path, labels, expected):
    save({"x": [1, 2, 3], "label": labels}, path)
    with pytest.warns(featio.FeatioWarning, match="record 1: 1 missing label"):
        assert featio.read(path).labels == expected


def test_partitions():
    table = pa.table({"x": [1, 2, 3], "label": ["a/b é", "c", None], "year": [2020, 2021, 2021]})
    pq.write_to_dataset(table, "set", partition_cols=["year", "label"])
    with pytest.warns(featio.FeatioWarning, match="missing label"):
        records = featio.read("set")
    assert dict(zip(records.data[:, 0], records.labels, strict=True)) == {
        1: "a/b é",
        2: "c",
        3: NO_LABEL,
    }
    assert 'the column "year"' in said("set")
    assert featio.read("set", label_column="year").labels == ["2020", "2021", "2021"]
    assert featio.read("set", label_key="year").labels == ["2020", "2021", "2021"]
    assert 'the column "label"' in said("set", "--label-column", "year", "--labels-out", "y.txt")
    folder = Path("set/year=2021/label=c")
    for given in folder, f"{folder}/", next(folder.iterdir()):
        assert featio.read(given).labels == ["c"]
        assert featio.read(given, label_column="year").labels == ["2021"]


def test_a_partition_key_that_the_files_hold_too():
    polars.DataFrame({"x": [1, 2], "label": ["a", "b"]}).write_parquet("set", partition_by="label")
    assert featio.read("set").labels == ["a", "b"]
    assert "left out" not in said("set")


def test_booleans_dictionaries_and_decimals(path):
    digits = ["0.10", "-12345678901234567.89"]
    columns = {
        "flag": [True, False],
        "flags": [[True, False], [False, False]],
        "coded": pa.array([2.5, 1.5], pa.float32()).dictionary_encode(),
        "money": pa.array(map(decimal.Decimal, digits), pa.decimal128(20, 2)),
        "count": pa.array([2**60 + 1, -1], pa.decimal256(40, 0)),
    }
    save(columns, path)
    same(featio.read(path, key="flag").data, np.array([True, False]))
    same(featio.read(path, key="flags").data, np.array([[True, False], [False, False]]))
    same(featio.read(path, key="coded").data, np.float32([2.5, 1.5]))
    same(featio.read(path, key="money").data, np.array([float(text) for text in digits]))
    same(featio.read(path, key="count").data, np.int64([2**60 + 1, -1]))
    same(featio.read(path, columns=["coded", "flag"]).data, np.array([[2.5, 1], [1.5, 0]]))


@pytest.mark.parametrize("kind", [pa.ListViewArray, pa.LargeListViewArray])
def test_list_views_in_any_order(path, kind):
    save({"x": kind.from_arrays([3, 0, 1], [2, 2, 2], np.arange(6.0))}, path)
    same(featio.read(path).data, np.array([[3.0, 4], [0, 1], [1, 2]]))


def test_missing_integers_need_a_float_type(path):
    save({"x": [1, 2, None], "y": [4, 5, 6], "z": [[1, 2], [3, None], [5, 6]]}, path, 2)
    with pytest.raises(featio.FormatError, match=r'record 2: "x": .*no NaN\n.*dtype'):
        featio.read(path, columns=["x", "y"])
    with pytest.warns(featio.FeatioWarning, match="record 2: 1 missing value"):
        matrix = featio.read(path, columns=["x", "y"], dtype="f64").data
    same(matrix, np.array([[1, 4], [2, 5], [np.nan, 6]]))
    with pytest.warns(featio.FeatioWarning, match="record 1: 1 missing value"):
        same(
            featio.read(path, key="z", dtype="f32").data, np.float32([[1, 2], [3, np.nan], [5, 6]])
        )


@pytest.mark.parametrize(
    ("rows", "part", "record"),
    [
        ([[1, 2]] * 3 + [None], 2, 3),
        ([[[1, 2], [3, 4]]] * 2 + [[[1, 2], [3]]], 2, 2),
    ],
)
def test_a_row_that_is_no_array_is_named(path, rows, part, record):
    save({"x": rows}, path, part)
    assert f"record {record}" in run("check", path, status=1).out


def test_only_wanted_columns_are_read(path):
    array = random((40, 3))
    images = [{"bytes": random(1 << 18, "u1", n).tobytes(), "path": "p"} for n in range(40)]
    words = pa.array(["a word that is too long to lie in its view"] * 40, pa.string_view())
    save({"image": images, "words": words, "x": lists(array), "label": words}, path)
    records = featio.read(path, limits={"memory": 1 << 20})
    same(records.data, array)
    assert records.labels == words.to_pylist()
    assert 'left out the columns "image/bytes", "image/path", "words"' in said(path)


def test_columns_as_arrays(path):
    array = random((3, 4))
    columns = {
        "rgb": lists(array),
        "flow": lists(array + 1),
        "y": [1.0, 2.0, 1.0],
        "name": list("abc"),
        "meta": [{"box": [n, n]} for n in range(3)],
        "tokens": [[1], [2, 3], []],
    }
    save(columns, path, 2)
    listed = json.loads(run("info", path, "--json").out)["arrays"]
    assert [(own["name"], own["dtype"], own["shape"]) for own in listed] == [
        ("rgb", "f32", [3, 4]),
        ("flow", "f32", [3, 4]),
        ("y", "f64", [3]),
        ("name", None, [3]),
        ("meta/box", "i64", [3, 2]),
        ("tokens", None, None),
    ]
    with pytest.raises(featio.FormatError, match=r"rgb is f32 \(3, 4\), flow is f32 \(3, 4\)"):
        featio.read(path)
    records = featio.read(path, key="flow", label_key="y")
    same(records.data, array + 1)
    assert records.labels == ["1", "2", "1"]
    same(featio.read(path, key="meta/box").data, np.array([[0, 0], [1, 1], [2, 2]]))
    with pytest.raises(featio.FormatError, match='no array "z"'):
        featio.read(path, key="rgb", label_key="z")


def test_a_pattern_takes_each_column_of_lists_as_a_source(path):
    array = random((2, 3, 4))
    save({"f_rgb": lists(array[0]), "f_flow": lists(array[1]), "label": list("abc")}, path, 2)
    records = featio.read(path, key="f_*")
    same(records.data, array.reshape(6, 4))
    assert (records.sources, records.labels) == (["rgb", "flow"], None)
    same(featio.read(path, key="f_*", transpose=True).data, np.vstack([array[0].T, array[1].T]))


def test_a_pattern_takes_plain_columns_as_it_takes_arrays(path):
    columns = {"f_1": [1, 2], "f_2": [3, 4]}
    np.savez("a.npz", **columns)
    for container in save(columns, path), "a.npz":
        records = featio.read(container, key="f_*")
        assert (records.data.tolist(), records.ids) == ([[1, 2], [3, 4]], ["1", "2"])


def test_a_pattern_of_labels(path):
    save({"a": [{"x": [1, 2], "y": "p"}], "b": [{"x": [3, 4], "y": "q"}]}, path)
    records = featio.read(path, key="*/x", label_key="*/y")
    assert (records.data.tolist(), records.labels) == ([[1, 2], [3, 4]], ["p", "q"])


def test_transposing_leaves_the_labels_of_rows_out(path):
    array = random((3, 4))
    save({"x": lists(array), "label": [0, 1, 2]}, path, 2)
    for options in {}, {"key": "x"}:
        records = featio.read(path, transpose=True, **options)
        same(records.data, array.T)
        assert records.labels is None
    save({"x": [1, 2, 3], "y": [4, 5, 6], "label": [0, 1, 2]}, path)
    same(featio.read(path, transpose=True).data, np.array([[1, 2, 3], [4, 5, 6]]))
    assert 'left out the column "label"' in said(path, "--transpose")


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_any_rows_of_a_batch_with_every_kind_of_array(compression):
    """The batch is several pieces, which start in the middle of a byte of bits."""
    rows = 30_011
    numbers = np.arange(rows)
    gaps = numbers % 5 == 3
    words = pa.array([f"{'long ' * (n % 4)}word {n}" for n in range(rows)], mask=gaps)
    pairs = np.stack([numbers, -numbers], axis=1)
    views = pa.ListViewArray.from_arrays(2 * numbers[::-1], [2] * rows, pairs.ravel())
    unions = pa.UnionArray.from_sparse(pa.array(np.zeros(rows, "i1")), [words])
    maps = pa.array([[("k", 1)]] * rows, pa.map_(pa.string(), pa.int8()))
    members = [unions, maps, pa.array(numbers, pa.timestamp("s")), lists(pairs)]
    table = pa.table(
        {
            "nested": pa.StructArray.from_arrays(members, ["union", "map", "time", "pairs"]),
            "viewed": words.cast(pa.string_view()),
            "plain": words,
            "large": words.cast(pa.large_string()),
            "coded": words.dictionary_encode(),
            "flags": pa.FixedSizeListArray.from_arrays(np.arange(3 * rows) % 7 < 3, 3),
            "gapped": pa.array(numbers, mask=gaps),
            "views": views,
        }
    )
    save_stream(table, "a.arrow", compression=compression)
    same(featio.read("a.arrow", key="nested/pairs").data, pairs)
    same(featio.read("a.arrow", key="views").data, pairs[::-1])
    flags = (np.arange(3 * rows) % 7 < 3).reshape(rows, 3)
    for labels in "viewed", "plain", "large", "coded":
        with pytest.warns(featio.FeatioWarning, match="record 3: 6002 missing labels"):
            records = featio.read("a.arrow", key="flags", label_key=labels)
        same(records.data, flags)
        assert records.labels == [word or NO_LABEL for word in words.to_pylist()]
    with pytest.warns(featio.FeatioWarning, match="6002 missing values"):
        gapped = featio.read("a.arrow", key="gapped", dtype="f64").data
    same(gapped, np.where(gaps, np.nan, numbers))


@pytest.mark.parametrize("compression", [None, "lz4"])
def test_a_batch_may_be_larger_than_memory(compression):
    array = np.tile(random((1000, 512)), (22, 1))
    save_stream(pa.table({"x": lists(array)}), "a.arrow", compression=compression)
    run("convert", "a.arrow", "--limit", "memory=10000000", "-o", "a.npy")
    same(np.load("a.npy"), array)


def test_what_duckdb_and_polars_write():
    rows = "select range as x, 'n' || range as label from range(5000)"
    duckdb.sql(f"copy ({rows}) to 'b.parquet' (parquet_version v2)")
    assert featio.read("b.parquet").labels == [f"n{n}" for n in range(5000)]
    duckdb.sql("copy (select 1.5 as x, true as y, 3 as label) to 'a.parquet'")
    records = featio.read("a.parquet")
    same(records.data, np.array([[1.5, 1]]))
    assert records.labels == ["3"]
    polars.DataFrame({"x": [[1, 2], [3, 4]], "label": ["a", "b"]}).write_ipc_stream("a.arrow")
    same(featio.read("a.arrow").data, np.array([[1, 2], [3, 4]]))


@pytest.mark.parametrize("layout", ["lists", "columns", "batch"])
def test_one_large_part_in_pieces_and_shards(layout):
    """Each is over the size at which a part is read as one piece."""
    array = random((44_000, 64), "i8") >> 20
    labels = (np.arange(len(array)) % 7).astype(str)
    array = np.hstack([array, array])
    columns = {"x": lists(array)}
    if layout == "columns":
        columns = {f"x{n}": column for n, column in enumerate(array.T)}
    table = pa.table(columns | {"label": labels})
    if layout == "batch":
        save_stream(table, "a.table")
    else:
        pq.write_table(table, "a.table", compression="none", use_dictionary=False)
    records = featio.read("a.table", threads=3)
    same(records.data, array)
    assert records.labels == labels.tolist()
    shards = [featio.read("a.table", shard=(index, 2)).data for index in range(2)]
    assert min(map(len, shards)) > 0
    same(np.vstack(shards), array)


def test_arrays_reads_each_column_as_it_is_listed(path):
    array = random((3, 4))
    save({"x": lists(array), "y": [7, 8, 9], "label": list("aba")}, path, 2)
    arrays = featio.arrays(path)
    assert list(arrays) == ["x", "y", "label"]
    same(arrays["x"], array)
    same(arrays["y"], np.array([7, 8, 9]))
    assert arrays["label"].tolist() == list("aba")


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_a_header_comes_back(extension):
    Path("a.csv").write_text("height,weight\n1,2\n")
    featio.convert("a.csv", f"a.{extension}")
    featio.convert(f"a.{extension}", "b.csv")
    assert Path("b.csv").read_text().startswith("height,weight\n")
    frame = featio.read(f"a.{extension}").to_pandas()
    assert list(frame.columns[:2]) == ["height", "weight"]
    featio.write(f"b.{extension}", frame[["weight", "height"]])
    assert featio.read(f"b.{extension}").column_names == ["weight", "height"]
