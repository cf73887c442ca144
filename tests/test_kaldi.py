"""Kaldi's archives and scripts, against kaldiio."""

import gzip
import hashlib
import os
import resource
from pathlib import Path

import featio
import kaldiio
import numpy as np
import pytest
from checks import refusal, same, save
from conftest import run

RANDOM = np.random.default_rng(0)
LENGTHS = {"spk1-utt.1": 30, "b": 1, "long": 9000, "c": 12, "d": 700}
MATRICES = {key: RANDOM.standard_normal((rows, 13), "f4") for key, rows in LENGTHS.items()}
ALL = np.concatenate(list(MATRICES.values()))

pytestmark = pytest.mark.filterwarnings("error")


def by_key(records):
    return {key: records.data[records.source_ids == at] for at, key in enumerate(records.sources)}


def assert_tables_equal(found, expected):
    assert list(found) == list(expected)
    for key in expected:
        same(found[key], expected[key])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_matrices_are_kaldiio_s_both_ways(dtype):
    table = {key: matrix.astype(dtype) for key, matrix in MATRICES.items()}
    kaldiio.save_ark("a.ark", table, scp="a.scp")
    save("bare", Path("a.ark").read_bytes())
    save("list", Path("a.scp").read_bytes())
    save("a.ark.gz", gzip.compress(Path("a.ark").read_bytes()))
    for name in "a.ark", "a.scp", "bare", "list", "a.ark.gz":
        assert_tables_equal(by_key(featio.read(name)), table)
    featio.convert("a.scp", "b.ark")
    featio.write("c.ark", featio.read("a.ark"))
    assert Path("b.ark").read_bytes() == Path("c.ark").read_bytes() == Path("a.ark").read_bytes()


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_are_kaldiio_s_but_for_the_last_bits(method):
    table = {key: matrix for key, matrix in MATRICES.items() if len(matrix) > 8}
    kaldiio.save_ark("a.ark", table, compression_method=method)
    assert {2: b"CM ", 3: b"CM2 ", 5: b"CM3 "}[method] in Path("a.ark").read_bytes()[:20]
    expected = np.concatenate([matrix for _, matrix in kaldiio.load_ark("a.ark")])
    np.testing.assert_allclose(featio.read("a.ark").data, expected, atol=2e-6)


def test_compressed_matrices_have_kaldi_s_own_bits(samples):
    data = featio.read(samples / "vectors/kaldi/data/raw_mfcc_mini_librispeech2.1.ark").data
    expected = "c3977079916d86e5d4749f6c378de5efc8b478dbce7a297abdec777df0b24dd3"
    assert hashlib.sha256(data.tobytes()).hexdigest() == expected


def test_text_is_kaldiio_s():
    kaldiio.save_ark("a.txt", MATRICES, scp="a.scp", text=True)
    expected = dict(kaldiio.load_ark("a.txt"))
    save("windows.txt", Path("a.txt").read_bytes().replace(b"\n", b"\r\n"))
    for name in "a.txt", "a.scp", "windows.txt":
        assert_tables_equal(by_key(featio.read(name)), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("lengths", [[4] * 3000, [3, 0, 70_000, 1]])
def test_a_vector_is_one_record_and_is_written_as_a_vector(dtype, lengths):
    table = {f"k{at}": (RANDOM.random(size) * 99).astype(dtype) for at, size in enumerate(lengths)}
    kaldiio.save_ark("a.ark", table)
    records = featio.read("a.ark")
    join = np.stack if len(set(lengths)) == 1 else np.concatenate
    same(records.data, join(list(table.values())))
    assert list(records.sources) == list(table)
    featio.convert("a.ark", "b.ark")
    assert Path("b.ark").read_bytes() == Path("a.ark").read_bytes()


def test_empty_matrices_keep_their_keys():
    empty = b"y \0BCM \1" + bytes(19) + b"z  [ ]\n"
    records = featio.read(save("a.ark", empty + b"a  [\n  1 2 ]\n"))
    assert (records.data.tolist(), list(records.sources)) == ([[1, 2]], ["y", "z", "a"])
    featio.convert("a.ark", "b.ark")
    assert [(key, len(own)) for key, own in kaldiio.load_ark("b.ark")] == [
        ("y", 0),
        ("z", 0),
        ("a", 1),
    ]


def test_floats_of_both_widths_give_the_wider():
    kaldiio.save_ark("a.ark", {"a": ALL[:2], "b": np.full((1, 13), 0.1)})
    same(featio.read("a.ark").data, np.concatenate([ALL[:2], np.full((1, 13), 0.1)]))


def test_a_lone_object_is_its_file_s_records():
    kaldiio.save_mat("cmvn.mat", ALL[:2].astype("f8"))
    same(featio.read("cmvn.mat").data, ALL[:2].astype("f8"))
    same(featio.read(save("a.scp", "key cmvn.mat\n")).data, ALL[:2].astype("f8"))


@pytest.mark.parametrize("options", [{}, {"compression_method": 2}, {"text": True}])
def test_a_script_picks_reorders_and_slices(options):
    os.mkdir("my data")
    kaldiio.save_ark("my data/a.ark", {"c": MATRICES["c"], "d": MATRICES["d"]}, "a.scp", **options)
    whole = by_key(featio.read("a.scp"))
    places = dict(line.split(" ", 1) for line in Path("a.scp").read_text().splitlines())
    save("b.scp", f"x\t{places['d']}[3:5]\r\n\r\ny {places['c']}[10:14,:]\r\n")
    assert_tables_equal(by_key(featio.read("b.scp")), {"x": whole["d"][3:6], "y": whole["c"][10:]})
    same(featio.read(save("c.scp", f"x {places['d']}[:,2:4]")).data, whole["d"][:, 2:5])
    assert "line 1: [10:15] is no part" in refusal(save("d.scp", f"y {places['c']}[10:15]"))


@pytest.mark.parametrize("name", ["a.ark", "a.scp"])
def test_a_dataset_reads_in_place(name):
    os.mkdir("cache")
    kaldiio.save_ark("a.ark", MATRICES, scp="a.scp")
    dataset = featio.Dataset(name, cache_dir="cache")
    for row in 0, 30, 31, 8000, len(ALL) - 1:
        same(dataset[row], ALL[row])
    assert os.listdir("cache") == []


def test_utterances_are_groups():
    kaldiio.save_ark("a.ark", MATRICES)
    run("convert", "a.ark", "--per", "video", "-o", "out", "--to", "npy")
    assert_tables_equal({key: np.load(f"out/{key}.npy") for key in MATRICES}, MATRICES)
    run("pool", "a.ark", "--recipe", "mean", "-o", "means.npz")
    means = [matrix.mean(0, dtype="f8") for matrix in MATRICES.values()]
    np.testing.assert_allclose(np.load("means.npz")["data"], means, atol=1e-6)


def test_files_become_entries_even_across_batches():
    os.mkdir("in")
    table = {"a": RANDOM.random((300_000, 8), "f4"), "b": RANDOM.random((5, 8), "f4")}
    for key, matrix in table.items():
        np.save(f"in/{key}.npy", matrix)
    featio.convert("in", "a.ark")
    assert_tables_equal(dict(kaldiio.load_ark("a.ark")), table)
    os.rename("in/b.npy", "in/b c.npy")
    assert "single word" in run("convert", "in", "-o", "b.ark", status=1).err


def test_a_shuffled_script_over_many_compressed_archives_needs_few_descriptors():
    for at in range(100):
        kaldiio.save_ark("a.ark", {"k": ALL[at : at + 1]})
        save(f"{at}.ark.gz", gzip.compress(Path("a.ark").read_bytes()))
        os.rename("a.ark", f"{at}.ark")
    order = RANDOM.permutation(400)
    lines = [f"k{at} {at % 100}.ark{'.gz' if at < 200 else ''}:2\n" for at in order]
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    run("convert", save("a.scp", "".join(lines)), "--threads", 2, "-o", "a.npy", **few)
    same(np.load("a.npy"), ALL[order % 100])


@pytest.mark.parametrize("options", [{}, {"compression_method": 2}, {"text": True}])
def test_keys_are_arrays(options):
    table = {"long": MATRICES["long"], "narrow": ALL[:20, :5]}
    kaldiio.save_ark("a.ark", table, "a.scp", **options)
    expected = dict(kaldiio.load_ark("a.ark"))
    for name in "a.ark", "a.scp":
        opened = featio.open(name)
        assert list(opened) == list(table)
        for key, rows in ("long", slice(8500, 8503)), ("narrow", [19, 2]):
            np.testing.assert_allclose(opened[key][rows], expected[key][rows], atol=2e-6)
        assert featio.read(name, key="narrow").data.shape == (20, 5)


def test_the_keys_of_vectors_are_ids_both_ways():
    kaldiio.save_ark("a.ark", {"v": ALL[0], "u": ALL[1]})
    assert featio.read("a.ark").ids == featio.Dataset("a.ark").ids == ["v", "u"]
    same(featio.open("a.ark")["u"][3:5], ALL[1, 3:5])
    featio.convert("a.ark", "a.parquet")
    featio.convert("a.parquet", "b.ark")
    assert Path("b.ark").read_bytes() == Path("a.ark").read_bytes()


def test_named_arrays_become_entries():
    table = {"m": ALL[:3], "v": ALL[0].astype("f8"), "ali": np.int32([4, 5])}
    featio.write("a.ark", table)
    assert_tables_equal(dict(kaldiio.load_ark("a.ark")), table)
    with pytest.raises(featio.FormatError, match="only vectors"):
        featio.write("b.ark", table | {"cube": ALL[:2, None]})
