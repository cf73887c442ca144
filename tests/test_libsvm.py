"""Reading libsvm's sparse text, against scikit-learn."""

import gzip
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same, save
from conftest import run
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.standard_normal((900, 1200)) * (RANDOM.random((900, 1200)) < 0.05)
TARGETS = RANDOM.integers(-1, 3, 900)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("options", [{}, {"query_id": TARGETS + 5, "comment": "seen 9999:1"}])
def test_rows_are_scikit_learn_s(zero_based, options):
    dump_svmlight_file(MATRIX, TARGETS, "train", zero_based=zero_based, **options)
    expected = load_svmlight_file("train")[0].toarray()
    save("a.txt.gz", gzip.compress(Path("train").read_bytes().replace(b"\n", b" \r\n")))
    save("tabs.dat", Path("train").read_bytes().replace(b" ", b"\t"))
    for name in "train", "a.txt.gz", "tabs.dat":
        records = featio.read(name)
        same(records.data, expected)
        assert list(records.labels) == [str(target) for target in TARGETS]
        assert records.meta == [{"first_index": int(not zero_based)}]
    same(featio.read("train", rows="880:890").data, expected[880:890])


def test_scikit_learn_reads_a_copy_as_it_reads_the_original():
    dump_svmlight_file(MATRIX, TARGETS, "a.svm")
    featio.convert("a.svm", "b.svm")
    matrix, targets = load_svmlight_file("b.svm")
    same(matrix.toarray(), load_svmlight_file("a.svm")[0].toarray())
    same(targets, TARGETS.astype("f8"))


def test_targets_stay_as_they_are_spelt():
    records = featio.read(save("a", "+1 2:1\n1.0\n1,3 1:5 # 7:7\n 2:4\n"))
    assert list(records.labels) == ["+1", "1.0", "1,3", ""]
    assert records.data.tolist() == [[0, 1], [0, 0], [5, 0], [0, 4]]


def test_a_test_set_takes_the_width_and_the_first_index_of_its_training_set():
    save("test", "1 1:5\n0 2:6\n")
    assert featio.read("test", shape=(-1, 3)).data.tolist() == [[5, 0, 0], [0, 6, 0]]
    assert featio.read("test", shape=(-1, 2, 2)).data.shape == (2, 2, 2)
    assert featio.read("test", format="libsvm-0").data.tolist() == [[0, 5, 0], [0, 0, 6]]
    assert "line 2: index 2 needs 2 columns" in refusal("test", "--shape", "-1,1")


def test_indexes_out_of_order_count_too():
    assert featio.read(save("a", "1 1:1 3:3 0:9 2:2\n")).data.tolist() == [[9, 1, 2, 3]]


def test_values_are_parsed_straight_to_the_type():
    save("a", f"1 2:{2**60 + 1}\n")
    assert featio.read("a", dtype="i64").data.tolist() == [[0, 2**60 + 1]]


@pytest.mark.parametrize(
    "line, says",
    [
        ("1 1:1 2:x", 'line 5001, column 9: "x" is not a number'),
        ("1 1:1 7", '"7" is not index:value'),
        ("1 1: 7", '"" is not a number'),
        ("1 1:2:3", '"2:3" is not a number'),
        ("1 -1:3", "is not index:value"),
        ("1 1.5:3", "is not index:value"),
        ("1 99999999999999999999999:3", "is not index:value"),
        ("1 2:1 2:1", "index 2 occurs twice"),
        ("1 2000000000:1", "line 5001: the sparse matrix of shape (5001, 2000000000)"),
        ("1 200000000:1", "8001600000000 bytes"),
    ],
)
def test_a_bad_line_is_refused_with_its_place(line, says):
    good = "1 " + " ".join(f"{index}:0.5" for index in range(1, 30)) + "\n"
    assert says in refusal(save("a", good * 5000 + line))


def test_check_lists_every_bad_line():
    report = run("check", save("a", "1 1:1\n1 1:x\n1 2:1\n1 y\n"), status=1).out
    assert "line 2" in report
    assert "line 4" in report


def test_times_of_day_are_no_pairs():
    save("a.txt", "1 12:30\n2 9:45\n")
    assert "12:30" in refusal("a.txt")
    assert featio.read("a.txt", columns=[0]).data.ravel().tolist() == [1, 2]


@pytest.mark.parametrize("top", ["", "12:30\n", "Run 16:9\n", "# 1 2:3\n"])
@pytest.mark.parametrize("name", ["a.txt", "a.svm"])
def test_a_column_below_a_title_stays_one(name, top):
    run("convert", save(name, top + "1\n2\n"), "-o", "a.npy")
    assert np.load("a.npy").ravel().tolist() == [1, 2]
