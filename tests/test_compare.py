import json

import featio
import numpy as np
import pytest
from conftest import run
from makers import gnt, mpf, random, save


@pytest.mark.parametrize(
    "actual, expected, options, ok",
    [
        ("1 2 3", "1\n2\n3", {}, True),
        ("1 2 3 4 5 6", "1 2 3\n4 5 6", {}, True),
        ("1 2\n3 4\n5 6", "1 2 3\n4 5 6", {}, False),
        ("1 2 3", "", {"shape": -1}, False),
        ("1 2", "1 2 3", {"max_mismatch": 1}, False),
        ("1.05", "# 0.1\n1", {}, True),
        ("1.05", "# 0.1\n1", {"rtol": 0.01}, False),
        ("# 0.1\n1.05", "1", {}, False),
        ("110", "100", {"rtol": 0.1}, True),
        ("100", "90", {"rtol": 0.1}, False),
        ("1e20", "1.1e20", {"atol": 1e-3}, False),
        ("NaN Infinity -0", "nan inf 0", {}, True),
        ("NaN", "1", {"atol": 1e300}, False),
        ("1e308", "Infinity", {"rtol": 1}, False),
        ("1 NaN", "1 2", {"rel_l2": 10}, False),
        ("0 0", "0 0", {"rel_l2": 0}, True),
        ("0 1", "0 0", {"rel_l2": 1e9}, False),
        ("3e200 4.4e200", "3e200 4e200", {"rel_l2": 0.081}, True),
        ("3e200 4.4e200", "3e200 4e200", {"rel_l2": 0.079}, False),
        ("1 2 3 9", "1 2 3 4", {"max_mismatch": 0.25}, True),
        ("1 2 9 9", "1 2 3 4", {"max_mismatch": 0.25}, False),
        ("9007199254740993", "9007199254740992", {}, False),
        ("label,x\na,1", "label,x\nb,1", {}, False),
    ],
)
def test_verdicts(actual, expected, options, ok):
    assert bool(featio.compare(save("a.txt", actual), save("e.txt", expected), **options)) is ok


def test_the_report_locates_the_differences():
    expected = random((3000, 100))
    actual = expected.copy()
    actual[2000, 7] += 0.5
    actual[2999, 99] += 2
    np.save("actual.npy", actual)
    featio.write("gold.txt", expected)
    report = json.loads(run("compare", "actual.npy", "gold.txt", "--json", status=1).out)
    assert (report["count"], report["mismatches"]) == (300_000, 2)
    assert [difference["index"] for difference in report["first"]] == [[2000, 7], [2999, 99]]
    assert (report["max_abs_error"], report["worst"]["index"]) == (pytest.approx(2), [2999, 99])
    assert "match" in run("compare", "actual.npy", "gold.txt", "--atol", 2.1).out
    assert featio.compare(expected, "gold.txt")
    run("compare", "actual.npy", "absent.txt", status=2)


def test_texts_that_are_equal_as_f32_suggest_it():
    save("a.txt", "0.1")
    save("e.txt", "0.10000000149")
    assert "--dtype f32" in run("compare", "a.txt", "e.txt", status=1).out
    run("compare", "a.txt", "e.txt", "--dtype", "f32")


def test_integers_never_pass_through_a_float():
    assert not featio.compare(np.array([2**63 + 1], "u8"), np.array([2.0**63]))
    assert not featio.compare(np.array([2**62 + 1]), np.array([2**62], "u8"), atol=0.5)


def test_labels_and_each_records_shape_count():
    vectors = random((2, 6), "u1")
    featio.convert(save("a.mpf", mpf("扼遏", vectors)), "a.parquet")
    assert featio.compare("a.parquet", "a.mpf")
    assert "record 1" in featio.compare(save("b.mpf", mpf("扼鄂", vectors)), "a.mpf").reasons[0]
    wide, tall = (gnt("扼", [vectors[0].reshape(shape)]) for shape in [(2, 3), (3, 2)])
    assert not featio.compare(save("a.gnt", wide), save("b.gnt", tall))


def test_labels_that_cannot_be_paired_fail_the_comparison():
    count = 1_500_000
    save("one.mpf", mpf("a", np.zeros((1, count), "u1")))
    save("many.mpf", mpf("a" * count, np.zeros((count, 1), "u1")))
    assert "differ in size" in featio.compare("one.mpf", "many.mpf").reasons[0]
