"""Real files, written by other people's programs, against their known answers."""

import hashlib
import io
import json
import shlex
import warnings

import featio
import numpy as np
import pytest
from conftest import SAMPLES, run
from makers import same

# The entries of the lists that pin a default which has since changed, each with today's behaviour.
OUTDATED = {
    "convert text/r_write_table_har.txt",  # Its column of words is left out, with a warning.
    "one named column of decimal commas",  # It is refused without --decimal-comma.
    "decimal commas betrayed by a leading zero",  # So is this.
    "two Octave variables",  # Both are copied.
}


def entries(name, key):
    path = SAMPLES / name
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the sample files are absent"))]
    listed = json.loads(path.read_text("utf-8"))
    return [pytest.param(entry, id=entry[key]) for entry in listed if entry[key] not in OUTDATED]


def digest(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("entry", entries("expected.json", "command"))
def test_real_file_gives_its_known_answer(entry, tmp_path):
    command = [*shlex.split(entry["command"]), "-o", tmp_path / "out.npz"]
    if "error" in entry:
        message = run(*command, cwd=SAMPLES, status=1).err
        assert all(word in message for word in entry["error"]), message
        assert not list(tmp_path.iterdir())
        return
    run(*command, cwd=SAMPLES)
    out = np.load("out.npz")
    data = out["data"]
    assert (data.dtype.name, list(data.shape)) == (entry["dtype"], entry["shape"])
    if "sha256" in entry:
        assert digest(data.tobytes()) == entry["sha256"]
    else:
        assert data.sum(dtype="f8") == pytest.approx(entry["sum"], rel=1e-6)
        assert (data.max(), data.argmax()) == (
            pytest.approx(entry["max"], rel=1e-6),
            entry["argmax"],
        )
    if "labels_sha256" in entry:
        labels = out["classes"][out["label_ids"]].tolist()
        assert labels[:5] == entry["first_labels"]
        assert digest("\n".join(labels).encode()) == entry["labels_sha256"]
    for name in {"first_frames", "first_shapes"} & entry.keys():
        assert out[name.removeprefix("first_")][:3].tolist() == entry[name]


@pytest.mark.parametrize("case", entries("cases.json", "name"))
def test_small_text_case(case, tmp_path):
    (tmp_path / case["file"]).write_bytes(case["text"].encode(case.get("encoding", "utf-8")))
    command = ["convert", case["file"], *shlex.split(case.get("options", "")), "-o", "out.npz"]
    if "error" in case:
        message = run(*command, status=1).err
        assert all(word in message for word in case["error"]), message
        return
    assert ("warning" in run(*command).err) == case.get("warns", False)
    values = np.load("out.npz")["data"]
    same(values, np.array(case["values"], object).astype(values.dtype))


@pytest.mark.parametrize("name", ["fxx_lemire-fast-float.txt", "fxx_more-test-cases.txt"])
@pytest.mark.parametrize("column, dtype", [(0, "f2"), (1, "f4"), (2, "f8")])
def test_hard_floats_round_correctly(samples, name, column, dtype):
    rows = [line.split() for line in (samples / "floats" / name).read_text().splitlines()]
    text = io.StringIO("\n".join(row[3] for row in rows))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", featio.FeatioWarning)
        bits = featio.read(text, dtype=dtype, shape=-1).data.view(f"u{dtype[1]}")
    assert bits.tolist() == [int(row[column], 16) for row in rows]


@pytest.mark.filterwarnings("ignore::featio.FeatioWarning")
def test_whatever_java_reads_has_the_same_bits(samples):
    lines = (samples / "floats/java_tokens.tsv").read_text("utf-8").split("\n")[1:]
    rows = [line.split("\t") for line in lines if line and line.isascii()]
    for column, dtype in enumerate(["f32", "f64", "i32", "i8"], 1):
        known = [(row[0], row[column]) for row in rows if row[column] != "ERR"]
        data = featio.read(io.StringIO(" ".join(t for t, _ in known)), dtype=dtype, shape=-1).data
        if dtype[0] == "f":
            assert data.view(f"u{data.itemsize}").tolist() == [int(b, 16) for _, b in known]
        else:
            assert data.tolist() == [int(value) for _, value in known]


@pytest.mark.parametrize(
    "name",
    [
        "casia/001-rebuilt.mpf",
        "casia/001.pot",
        "c3d/res3d/000001.res5b",
        "c3d/means/c3d_v1.binaryproto",
        "c3d/means/caffe.binaryproto",
    ],
)
def test_a_copy_is_byte_identical(samples, tmp_path, name):
    copy = tmp_path / (samples / name).name
    run("convert", samples / name, "-o", copy)
    assert copy.read_bytes() == (samples / name).read_bytes()


def test_sultani_segments_equal_matlabs_byte_for_byte(samples, tmp_path):
    run("pool", samples / "c3d/clips", "--recipe", "sultani", "--per", "video", "-o", "out")
    made = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert made == {path.name: path.read_bytes() for path in (samples / "c3d/segments").iterdir()}


def test_blob_axes_are_in_c_order(samples):
    res5b, pool5 = (featio.read(samples / "c3d/res3d", layer=n).data for n in ("res5b", "pool5"))
    np.testing.assert_allclose(res5b.mean(axis=(3, 4), keepdims=True), pool5, atol=2e-6)


def test_fixed_classes_give_two_real_files_the_same_ids(samples):
    with pytest.warns(featio.FeatioWarning, match="left out"):
        traces = featio.read(samples / "casia/001.pot", classes="gb2312-1")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", featio.FeatioWarning)
        features = featio.read(samples / "casia/001-rebuilt.mpf", classes="gb2312-1")
    for records in traces, features:
        row, cell = np.divmod(records.label_codes.astype(int), 256)
        assert records.label_ids.tolist() == ((row - 0xB0) * 94 + cell - 0xA1).tolist()


def test_real_folders_pass_the_check(samples):
    report = featio.check([samples / "c3d/clips", samples / "c3d/res3d"])
    assert (report.ok, report.files, report.errors) == (True, 93, 0)
