"""Comparing containers array by array, and tables column by column."""

import base64
import io
import json
import pickle
import re
import runpy
import shlex
from pathlib import Path

import featio
import h5py
import kaldiio
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.sparse
from conftest import ROOT, run
from makers import random, save
from PIL import Image

Q, K, V = (random((4, 6), seed=seed) for seed in range(3))


@pytest.mark.parametrize("options", [[], ["--key", "*"]])
def test_arrays_are_paired_by_name_whatever_their_order(options):
    np.savez("gold.npz", q=Q, k=K)
    safetensors.numpy.save_file({"k": K, "q": Q}, "same.safetensors")
    np.savez("swapped.npz", k=Q, q=K)
    assert run("compare", "same.safetensors", "gold.npz", *options).out.endswith(
        "match: 2 arrays with 48 values\n"
    )
    run("compare", "swapped.npz", "gold.npz", *options, status=1)


def test_keys_must_agree_where_other_options_stack_the_arrays():
    np.savez("gold.npz", q=Q, k=K)
    np.savez("swapped.npz", k=Q, q=K)
    report = featio.compare("swapped.npz", "gold.npz", key="*", columns=[0])
    assert report.reasons == ['keys differ: record 0 is "k", expected "q"']


def test_the_report_follows_the_reference():
    off = K.copy()
    off[1, 2] += 0.5
    np.savez("port.npz", v=V + 1, extra=Q[0], k=off, q=Q)
    np.savez("gold.npz", q=Q, k=K, lost=Q[:2], v=V)
    report = json.loads(run("compare", "port.npz", "gold.npz", "--json", status=1).out)
    assert [(own["name"], own["mismatches"]) for own in report["arrays"]] == [
        ("q", 0),
        ("k", 1),
        ("v", 24),
    ]
    assert report["arrays"][1]["worst"]["index"] == [1, 2] and report["first_different"] == "k"
    assert (report["only_actual"], report["only_expected"]) == (["extra"], ["lost"])
    lines = run("compare", "port.npz", "gold.npz", status=1).out.splitlines()
    rows = [line.split()[:3] for line in lines if not line.startswith(" ")]
    assert rows[:2] == [["q", "match", "0"], ["k", "DIFFERENT", "5.000e-1"]]
    some = featio.compare("port.npz", "gold.npz", arrays=["q"])
    assert some and some.left_out == ["k", "lost", "v", "extra"] and some.first_different is None


def test_a_match_covers_every_array():
    np.savez("a.npz", data=Q, mask=[True, False], names=["x", "y"])
    np.savez("b.npz", data=Q, mask=[True, True], names=["x", "z"])
    np.save("data.npy", Q)
    assert [own.ok for own in featio.compare("a.npz", "b.npz").arrays] == [True, False, False]
    for lone in "data.npy", Q:
        report = featio.compare(lone, "a.npz")
        assert not report and '"mask"' in report.reasons[0]
        assert featio.compare(lone, "a.npz", key="data")


def test_an_unreadable_array_fails_and_a_function_is_only_named():
    np.savez("a.npz", x=Q, when=np.array(["2020-01-01"], "M8[D]"))
    report = featio.compare("a.npz", "a.npz")
    assert report.first_different == "when" and report.arrays[0].ok
    Path("a.pkl").write_bytes(pickle.dumps({"q": Q, "k": K, "make": dict}))
    with pytest.warns(featio.FeatioWarning, match='"make"'):
        assert featio.compare({"q": Q, "k": K}, "a.pkl")


@pytest.mark.parametrize(
    "ours",
    [
        {"a/w": Q, "b/w": K},
        {"module.a.w": Q, "module.b.w": K},
        {"a.w": Q, "it's (b)": K},
    ],
)
def test_the_hint_for_names_on_one_side_can_be_pasted(ours):
    with h5py.File("port.h5", "w") as file:
        file.update(ours)
    np.savez("gold.npz", **{"a.w": Q, "b.w": K})
    hint = featio.compare("port.h5", "gold.npz").hint
    option = re.search(r"--rename '(?:[^']|'\\'')*'(?!\\)", hint)[0]
    run("compare", "port.h5", "gold.npz", *shlex.split(option))


def test_hints_say_which_order_of_the_axes_would_match():
    kernel = random((3, 3, 2, 5))
    report = featio.compare(
        {"dense": Q.T, "conv": kernel}, {"dense": Q, "conv": kernel.transpose(3, 2, 0, 1)}
    )
    assert "transpose would match" in report.arrays[0].hint
    assert "(3, 2, 0, 1)" in report.arrays[1].hint


def test_complex_numbers_truth_values_and_bf16():
    ours = {"z": np.array([1j, 3 + 4j, complex(np.inf, 1)]), "mask": np.array([True, False])}
    theirs = {"z": np.array([1, 3 + 4j, complex(np.inf, 2)]), "mask": np.array([1, 0], "u1")}
    z, mask = featio.compare(ours, theirs, ulp=4).arrays
    assert (z.mismatches, z.max_abs_error) == (2, pytest.approx(2**0.5)) and mask.ok
    featio.write("half.safetensors", np.array([1.0]), dtype="bf16")
    assert featio.compare(np.array([1 + 3 / 128], "f4"), "half.safetensors", ulp=3)
    assert not featio.compare(np.array([1 + 3 / 128], "f4"), "half.safetensors", ulp=2)


def test_sparse_matrices_are_compared_without_their_zeros():
    def matrix(*entries):
        values, rows, columns = zip(*entries, strict=True)
        return scipy.sparse.csr_array((values, (rows, columns)), shape=(10**5, 10**7))

    scipy.sparse.save_npz("a.npz", matrix((1.0, 0, 5), (0.0, 3, 3), (2.0, 70_000, 9)))
    scipy.sparse.save_npz("b.npz", matrix((1.0, 0, 5), (2.0, 70_000, 9)))
    assert featio.compare("a.npz", "b.npz", sparse=True).count == 10**12
    report = featio.compare(matrix((1.0, 0, 5), (2.0, 70_000, 8)), "b.npz", sparse=True)
    found = [(own.index, float(own.actual), float(own.expected)) for own in report.first]
    assert found == [([70_000, 8], 2, 0), ([70_000, 9], 0, 2)]


def test_columns_are_paired_by_name():
    frame = pd.DataFrame({"height": [170.0, 180], "weight": [65.0, 80]})
    frame.to_parquet("gold.parquet")
    save("turned.csv", "weight,height\n65,170\n80,180\n")
    save("swapped.csv", "weight,height\n170,65\n180,80\n")
    save("other.csv", "height,mass\n170,65\n180,80\n")
    assert featio.compare("turned.csv", "gold.parquet") and featio.compare("turned.csv", frame)
    assert not featio.compare("swapped.csv", "gold.parquet")
    said = run("compare", "other.csv", "gold.parquet", status=1).out
    assert "only the result has mass" in said and "--ignore-names" in said
    assert featio.compare("other.csv", "gold.parquet", ignore_names=True)


def test_ids_and_other_columns_count_too():
    frame = pd.DataFrame({"id": ["a", "b"], "x": [[1.0], [2.0]], "score": [0.5, 1.5]})
    frame.to_parquet("gold.parquet")
    for changed, reason in [
        (frame.assign(id=["b", "a"]), 'ids differ: record 0 is "b", expected "a"'),
        (frame.assign(score=[0.5, 2]), '"score" differs: record 1 has 2.0, expected 1.5'),
        (frame.drop(columns="score"), 'only the reference has the field "score"'),
    ]:
        changed.to_parquet("result.parquet")
        assert reason in featio.compare("result.parquet", "gold.parquet").reasons[0]
    frame.assign(score=[0.5, 1.501]).to_parquet("result.parquet")
    assert featio.compare("result.parquet", "gold.parquet", atol=0.01)


def test_the_picture_has_a_bar_for_each_array_that_differs():
    ours = {"a": Q, "b": K + 1, "c": V, "d": V + 100}
    featio.compare(ours, {"a": Q, "b": K, "c": V, "d": V}, picture="p.png")
    red = (np.asarray(Image.open("p.png"))[80:300] == (205, 0, 0)).all(axis=2).sum(axis=0)
    heights = red[np.flatnonzero(np.diff(red) > 0) + 1]
    assert len(heights) == 2 and heights[0] < heights[1]


def test_the_example_finds_the_planted_bug(capsys):
    path = ROOT / "examples" / "find_port_bug.py"
    middle = re.split("\n\n+", path.read_text())[-1]
    manual = (ROOT / "docs" / "guides" / "compare.md").read_text("utf-8")
    assert middle in manual
    report = runpy.run_path(str(path))["report"]
    assert [own.ok for own in report.arrays] == [True, True, True, False, False, False]
    assert report.first_different == "block2.norm" and capsys.readouterr().out in manual


def test_a_report_prints_as_the_command_and_has_an_escaped_html_form():
    np.savez("a.npz", **{"<script>": Q, "k": K})
    np.savez("b.npz", **{"<script>": Q + 1, "k": K})
    report = featio.compare("a.npz", "b.npz")
    assert f"{report}\n" == run("compare", "a.npz", "b.npz", status=1).out
    assert report == json.loads(run("compare", "a.npz", "b.npz", "--json", status=1).out)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert "&lt;script&gt;" in report._repr_html_() and "<script>" not in report._repr_html_()
    off = Q.copy()
    off[2:, :3] = 9
    encoded = re.search('base64,([^"]*)', featio.compare(off, Q)._repr_html_())[1]
    is_red = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))[..., 1] == 0
    assert is_red[32:, :160].all() and is_red.mean() == 0.25


def test_kaldi_entries_are_paired_by_key_and_match_their_conversion():
    kaldiio.save_ark("a.ark", {"q": Q, "k": K})
    kaldiio.save_ark("b.ark", {"k": K, "q": Q})
    featio.convert("a.ark", "a.npz")
    assert featio.compare("a.ark", "b.ark") and featio.compare("a.npz", "a.ark")
    assert featio.compare({"k": K, "q": Q}, "a.ark")
