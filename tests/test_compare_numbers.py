"""Comparing as numerical people do: steps, positions, the transpose, pictures and arrays."""

import os
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import mpf, random, save
from PIL import Image


def stepped(values, steps):
    for _ in range(steps):
        values = np.nextafter(values, values.dtype.type(np.inf))
    return values


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_ulp_counts_the_steps_that_numpy_takes(dtype):
    least = np.finfo(dtype).smallest_subnormal
    expected = np.array([1, -1, 0.999, 1000, -least, -0.0], dtype)
    actual = stepped(expected, 3)
    assert featio.compare(actual, expected).max_ulp == 3
    assert featio.compare(actual, expected, ulp=3)
    assert featio.compare(actual, expected, ulp=2).mismatches == 6


def test_steps_are_those_of_the_narrower_type():
    exact = np.array([0.1, 1 / 3])
    assert featio.compare(exact.astype("f4"), exact, ulp=0).max_ulp == 0
    assert featio.compare(exact, stepped(exact.astype("f2"), 2)).max_ulp == 2
    assert not featio.compare(exact.astype("f4"), exact)


@pytest.mark.parametrize("expected", [np.inf, np.nan, 1e300])
def test_no_number_of_steps_leads_out_of_the_finite(expected):
    greatest = np.array([np.finfo("f4").max])
    assert not featio.compare(greatest, np.array([expected]), ulp=2**64 - 1)


def test_ulp_replaces_the_epsilon_and_adds_to_atol():
    save("gold.dat", "# 0.1\n1 0")
    actual = np.array([1 + 2**-23, 1e-9], "f4")
    assert featio.compare(actual, "gold.dat", ulp=1).mismatches == 1
    assert featio.compare(actual, "gold.dat", ulp=1, atol=1e-8)


def test_integers_have_no_steps():
    assert featio.compare([1], [2]).max_ulp is None
    with pytest.raises(ValueError, match="ulp"):
        featio.compare([1], [2], ulp=5)


@pytest.fixture
def wrong_tile():
    """A result whose one tile is wrong, and its reference."""
    expected = random((64, 96))
    actual = expected.copy()
    actual[16:32, 32:48] += 1
    np.save("actual.npy", actual)
    np.save("expected.npy", expected)
    return actual, expected


def test_the_report_gives_the_box_of_the_mismatches(wrong_tile):
    assert "[16:32, 32:48]" in run("compare", "actual.npy", "expected.npy", status=1).out
    assert featio.compare(*wrong_tile).bounds == [[16, 32], [32, 48]]
    assert featio.compare(*wrong_tile, atol=2).box is None


def test_the_box_holds_scattered_mismatches_on_any_axes():
    expected = np.zeros((70, 1, 30, 50))
    actual = expected.copy()
    actual[3, 0, 20, 7] = actual[68, 0, 4, 9] = np.nan
    assert featio.compare(actual, expected).box == "[3:69, 0:1, 4:21, 7:10]"


@pytest.mark.parametrize("per_line, options", [(1, {}), (6144, {}), (7, {"shape": -1})])
@pytest.mark.parametrize("in_file", [False, True])
def test_a_result_keeps_its_axes_against_a_flat_gold_file(wrong_tile, per_line, options, in_file):
    actual, expected = wrong_tile
    tokens = [repr(float(value)) for value in expected.flat]
    lines = [" ".join(tokens[at : at + per_line]) for at in range(0, len(tokens), per_line)]
    save("gold.dat", "\n".join(lines))
    report = featio.compare("actual.npy" if in_file else actual, "gold.dat", **options)
    assert (report.box, report.first[0].index) == ("[16:32, 32:48]", [16, 32])


@pytest.mark.parametrize(
    "shape, actual_shape, expected_shape",
    [
        ((5, 5), (5, 5), (5, 5)),
        ((3, 4), (4, 3), (3, 4)),
        ((3, 4), (3, 4), (3, 4)),
        ((3, 4), -1, (3, 4)),
        ((3, 4), (4, 3), -1),
        ((3, 4), (3, 4), -1),
        ((5, 5), -1, -1),
        ((2, 3, 4), (4, 3, 2), (2, 3, 4)),
    ],
)
@pytest.mark.parametrize("options", [{"atol": 1e-3}, {"rel_l2": 1e-3}])
def test_a_column_major_result_brings_a_hint(shape, actual_shape, expected_shape, options):
    expected = random(shape)
    actual = (expected.T + 1e-5).reshape(actual_shape)
    expected = expected.reshape(expected_shape)
    assert "transpose" in featio.compare(actual, expected, **options).hint
    actual.flat[-2] += 1
    assert featio.compare(actual, expected, **options).hint is None


def test_a_symmetric_matrix_with_one_wrong_value_brings_no_hint():
    actual = np.eye(9)
    actual[2, 5] = 1
    assert featio.compare(actual, np.eye(9)).hint is None


def red_of(path):
    """Which pixels of the panel of errors have the colours of a mismatch."""
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    panel = pixels[552:936, 88:472]
    return (panel[..., 0] > 200) & (panel[..., 1] < 160) & (panel[..., 2] < 40)


def test_the_picture_shows_a_wrong_tile_where_it_is(wrong_tile):
    run("compare", "actual.npy", "expected.npy", "--picture", "p.png", status=1)
    tile = np.zeros((384, 384), bool)
    tile[16 * 6 : 32 * 6, 32 * 4 : 48 * 4] = True
    assert (red_of("p.png") == tile).all()
    assert featio.compare(*wrong_tile, atol=2, picture="p.png", force=True)
    assert not red_of("p.png").any()


def test_one_wrong_value_in_a_million_is_marked():
    expected = np.ones((1000, 1000), "f4")
    actual = expected.copy()
    actual[750, 250] = 1.0000001
    featio.compare(actual, expected, picture="p.png")
    rows, columns = np.nonzero(red_of("p.png"))
    assert len(rows) > 100
    assert (rows.mean(), columns.mean()) == (pytest.approx(288, abs=1), pytest.approx(96, abs=1))


@pytest.mark.parametrize(
    "actual, expected",
    [
        (np.zeros(0), np.zeros(0)),
        (np.zeros((3, 0)), np.ones(4)),
        (np.ones((2, 3)), np.ones((5, 7))),
        (np.array([np.nan, 1e308]), np.array([np.inf, -1e308])),
        (np.ones((8, 8, 3), "u1"), np.zeros((8, 8, 3), "u1")),
    ],
)
def test_any_two_arrays_can_be_drawn(actual, expected):
    report = featio.compare(actual, expected, picture="p.png")
    assert report == featio.compare(actual, expected)
    assert Image.open("p.png").format == "PNG"


def test_a_picture_replaces_a_file_only_by_force_and_never_an_input(wrong_tile):
    save("p.png", "mine")
    both = ["compare", "actual.npy", "expected.npy", "--picture"]
    assert "--force" in run(*both, "p.png", status=2).err
    assert Path("p.png").read_text() == "mine"
    assert "also an input" in run(*both, "expected.npy", "--force", status=2).err


def test_arrays_need_no_temporary_file(monkeypatch):
    monkeypatch.setenv("TMPDIR", os.path.abspath("absent"))
    large = np.zeros(5_000_000)
    assert featio.compare(large, large).count == large.size


def test_arrays_are_compared_by_value_whatever_their_layout():
    values = np.arange(12).reshape(3, 4)
    assert featio.compare(np.asfortranarray(values), values.astype(">f4"))
    assert featio.compare(values[:, ::2], [[0, 2], [4, 6], [8, 10]])
    assert featio.compare(values > 5, values // 6)


def test_options_for_values_apply_to_arrays_and_those_for_files_do_not():
    save("gold.dat", "title\n0.1")
    assert featio.compare([0.1], "gold.dat", dtype="f32", format="txt", skip_rows=1)
    assert featio.compare(np.ones((2, 3)), np.ones((3, 2)), shape=(6, -1)).actual_shape == [6, 1]
    with pytest.raises(featio.FormatError, match="shape"):
        featio.compare(np.ones(5), np.ones(5), shape=(-1, 2))


def test_records_in_memory_keep_their_labels():
    vectors = random((2, 6), "u1")
    records = featio.read(save("a.mpf", mpf("扼遏", vectors)))
    assert featio.compare(records, "a.mpf")
    assert "record 1" in featio.compare(records, save("b.mpf", mpf("扼鄂", vectors))).reasons[0]


def test_a_label_without_a_partner_is_no_match():
    save("one.mpf", mpf("扼", np.zeros((1, 4), "u1")))
    save("two.mpf", mpf("扼遏", np.zeros((2, 2), "u1")))
    assert "cannot be paired" in featio.compare("one.mpf", "two.mpf").reasons[0]


def test_an_option_is_refused_only_if_neither_side_takes_it():
    np.save("a.npy", [1.0, 2.0])
    save("e.csv", "7,7\n1,2")
    assert run("compare", "a.npy", "e.csv", "--skip-rows", 1).err == ""
    assert (
        run("compare", "a.npy", "a.npy", "--skip-rows", 1, status=2).err.count("--skip-rows") == 1
    )


def test_reversed_shapes_bring_the_hint_even_if_no_value_differs():
    assert "transpose" in featio.compare(np.ones((2, 3)), np.ones((3, 2))).hint


@pytest.mark.parametrize("seed", range(12))
def test_the_report_agrees_with_numpy(seed):
    generator = np.random.default_rng(seed)
    shape = tuple(generator.integers(2, 70, generator.integers(1, 4)))
    expected = generator.normal(0, 100, shape).astype(["f8", "f4", "i8", "i2"][seed % 4])
    noise = generator.normal(0, 1, shape) * (generator.random(shape) < 9 / expected.size)
    actual = expected + noise
    errors = abs(actual - expected)
    wrong = np.argwhere(errors > 0.1 + 0.001 * abs(expected.astype("f8")))
    report = featio.compare(actual, expected, atol=0.1, rtol=0.001, rel_l2=1)
    assert report.mismatches == len(wrong)
    assert [difference.index for difference in report.first] == wrong[:5].tolist()
    assert report.bounds == np.stack([wrong.min(0), wrong.max(0) + 1], 1).tolist()
    assert (report.max_abs_error, report.worst.offset) == (errors.max(), errors.argmax())
    norm = np.linalg.norm(errors) / np.linalg.norm(expected.astype("f8"))
    assert report.rel_l2_error == pytest.approx(norm, rel=1e-12)


def test_rows_choose_the_same_records_of_an_array_and_a_file():
    gold = np.arange(300_000.0).reshape(-1, 3)
    np.save("gold.npy", gold)
    result = gold.copy()
    result[99_000] += 1
    assert featio.compare(result, "gold.npy", rows="50000:99000").ok
    assert not featio.compare(result, "gold.npy", rows="50000:99001").ok


def test_two_values_that_differ_are_never_spelt_alike():
    worst = featio.compare(np.array([0.7], "f4"), np.array([0.7])).worst
    assert (worst.actual, worst.expected) == (repr(float(np.float32(0.7))), "0.7")
