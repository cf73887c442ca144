"""Pooling and checking folders of C3D clips."""

import json
import os
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run
from makers import blob, clips, mpf, random, same, save


def reference(matrix, recipe, segments):
    """The recipes as their papers' code has them."""
    matrix, count = matrix.astype("f8"), len(matrix)
    if recipe in ("mean", "c3d"):
        pooled = matrix.mean(axis=0)
    else:
        exact = np.arange(segments + 1) * (count - (recipe == "sultani")) / segments
        edges = np.floor(exact + 0.5 * (recipe == "sultani")).astype(int)
        pairs = zip(edges, edges[1:], strict=False)
        pooled = np.array([matrix[a : max(b, a + 1)].mean(axis=0) for a, b in pairs])
    if recipe in ("c3d", "sultani"):
        pooled /= np.linalg.norm(pooled, axis=-1, keepdims=True)
    return pooled


@pytest.mark.parametrize("recipe", ["mean", "c3d", "sultani", "rtfm"])
@pytest.mark.parametrize("layout", ["folders", "suffix", "npy", "txt"])
def test_recipes_in_every_layout(recipe, layout):
    videos = {f"v{count}": random((count, 6), seed=count) for count in (1, 3, 8, 37)}
    os.mkdir("in")
    for name, matrix in videos.items():
        if layout in ("folders", "suffix"):
            clips(f"in/{name}" + ("/" if layout == "folders" else "_"), matrix, name="{}")
        else:
            (np.save if layout == "npy" else np.savetxt)(f"in/{name}.{layout}", matrix)
    segments = 8 if recipe in ("sultani", "rtfm") else None
    pooled = featio.pool("in", recipe=recipe, segments=segments)
    assert (pooled.sources, pooled.data.dtype) == (list(videos), "f4")
    expected = [reference(matrix, recipe, 8) for matrix in videos.values()]
    np.testing.assert_allclose(pooled.data, expected, rtol=1e-6)


@pytest.fixture
def tree():
    for seed, name in enumerate(["run/a", "run/b", "walk/a"]):
        clips(f"in/{name}/", random((4, 5), seed=seed))


def files(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def test_class_folders_become_labels(tree):
    command = ["pool", "in", "--recipe", "c3d", "--label-regex", "^(.*)/", "-o", "a.libsvm"]
    run(*command, "--classes-out", "classes.txt")
    assert [line[0] for line in Path("a.libsvm").read_text().splitlines()] == ["0", "0", "1"]
    with pytest.warns(featio.FeatioWarning, match="left out 2 records"):
        kept = featio.pool("in", recipe="mean", label_regex="^(.*)/", classes=["sit", "walk"])
    assert (kept.sources, kept.label_ids.tolist()) == (["walk/a"], [1])
    assert featio.pool("in/run/b", recipe="mean").sources == ["b"]


def test_per_video_and_per_file_mirror_the_tree(tree):
    run("pool", "in", "--recipe", "rtfm", "--per", "video", "-o", "pooled")
    run("convert", "in", "--per", "video", "--flatten", "-o", "whole")
    run("convert", "in", "--per", "file", "--to", "csv", "-o", "each")
    assert files("pooled") == files("whole") == ["run/a.npy", "run/b.npy", "walk/a.npy"]
    assert np.load("pooled/run/b.npy").shape == (32, 5)
    same(np.load("whole/run/b.npy"), random((4, 5), seed=1))
    assert files("each") == [name.replace("fc6-1", "csv") for name in files("in")]
    assert "--force" in run("convert", "in", "--per", "video", "-o", "whole", status=2).err
    save("whole/mine.txt", "kept")
    run("convert", "in", "--per", "video", "-o", "whole", "--force")
    assert len(files("whole")) == 4 and np.load("whole/run/a.npy").ndim == 5


def test_a_bad_video_fails_or_is_skipped_whole(tree):
    clips("in/walk/zeros/", np.zeros((2, 5)))
    command = ["pool", "in", "--recipe", "sultani", "--per", "video", "-o", "out"]
    assert "walk/zeros" in run(*command, status=1).err
    assert os.listdir() == ["in"]
    save("in/run/b/000033.fc6-1", b"cut")
    assert run(*command, "--on-error", "skip").err.count("skipped the video") == 2
    assert files("out") == ["run/a_C.txt", "walk/a_C.txt"]


def test_a_flat_list_is_no_video():
    np.save("flat.npy", np.ones(4))
    with pytest.raises(featio.FormatError, match="shape="):
        featio.pool("flat.npy", recipe="mean")


def test_activitynet_layout(tree):
    run("convert", "in/run", "--layout", "activitynet", "-o", "a.h5")
    with h5py.File("a.h5") as file:
        assert list(file) == ["a", "b"]
        same(file["b/c3d_features"][:], random((4, 5), seed=1))
    back = featio.read("a.h5")
    assert (back.sources, back.data.shape) == (["a", "b"], (8, 5))
    run("pool", "in", "--recipe", "rtfm", "--layout", "activitynet", "-o", "b.h5")
    with h5py.File("b.h5") as file:
        assert file["walk/a/c3d_features"].shape == (32, 5)


def test_check_lists_every_finding(tree):
    os.remove("in/run/a/000017.fc6-1")
    os.remove("in/run/b/000001.fc6-1")
    save("in/run/b/000033.fc6-1", b"cut")
    save("in/walk/a/000001.fc6-1", blob(np.full((1, 5), np.nan, "f4")))
    save("in/walk/a/000017.fc6-1", blob(np.zeros((1, 5), "f4")))
    save("in/walk/a/000033.fc6-1", Path("in/run/a/000001.fc6-1").read_bytes())
    save("in/walk/a/000049.fc6-1", blob(random((1, 6))))
    os.mkdir("in/walk/b")
    save("list.txt", "/data/out/run/a/000001\n/data/out/walk/b/000001\n")
    report = json.loads(run("check", "in", "--expect", "list.txt", "--json", status=1).out)
    assert sorted((f["severity"], f["kind"], f["file"]) for f in report["findings"]) == [
        ("error", "damaged", "in/run/b/000033.fc6-1"),
        ("error", "gap", "in/run/a"),
        ("error", "gap", "in/run/b"),
        ("error", "missing", "/data/out/walk/b/000001.fc6-1"),
        ("error", "mixed_shapes", "in/walk/a/000049.fc6-1"),
        ("error", "not_finite", "in/walk/a/000001.fc6-1"),
        ("warning", "duplicate_clip", "in/walk/a/000033.fc6-1"),
        ("warning", "empty_folder", "in/walk/b"),
        ("warning", "zero_clip", "in/walk/a/000017.fc6-1"),
    ]
    in_python = featio.check("in", expect="list.txt")
    assert not in_python and in_python == report
    assert "missing 17" in run("check", "in", status=1).out


@pytest.mark.parametrize("prefix", ["in/", "./in/", "/abs/in/", "C:\\out\\", ""])
def test_the_extractors_list_may_have_any_prefix(tree, prefix):
    save("list.txt", "".join(f"{prefix}{name.removesuffix('.fc6-1')}\n" for name in files("in")))
    assert featio.check("in", expect="list.txt").findings == []
    os.remove("in/walk/a/000049.fc6-1")
    assert [f.kind for f in featio.check("in", expect="list.txt").findings] == ["missing"]


def test_check_lists_every_bad_line_and_doubtful_label():
    report = featio.check(save("a.txt", "1 2\n3 x\nnan 4\n5\n"))
    assert [(finding.line, finding.severity) for finding in report.findings] == [
        (2, "error"),
        (4, "error"),
    ]
    report = featio.check(
        save("a.mpf", mpf(["扼", b"\xff\xff", b"\x81\x20"], random((3, 2), "u1")))
    )
    assert report and [(f.kind, f.record) for f in report.findings] == [
        ("unlabelled", 1),
        ("bad_label", 2),
    ]


def test_stats():
    stats = featio.info(save("a.csv", "label,x,y\nb,0,nan\na,-2,8\nb,0,inf\n"), stats=True).stats
    assert (stats.min, stats.max, stats.mean) == (-2, 8, 1.5)
    assert (stats.zeros, stats.nan, stats.infinite, stats.class_counts) == (
        2,
        1,
        1,
        {"a": 1, "b": 2},
    )
