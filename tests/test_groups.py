"""A video is a group of records, wherever it came from: pooling, crops and `--per`."""

import io
import os
import warnings
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import clips, gnt, mpf, random, same, save
from test_video import files, reference

VIDEOS = {
    name: random((count, 6), seed=count)
    for name, count in [("run/a", 1), ("run/b", 37), ("walk/c.1", 8), ("walk/d", 3)]
}
CROPPED = {name: random((count, 3, 5), seed=count) for name, count in [("a", 9), ("b", 2)]}
CONTAINERS = ["activitynet", "npz", "parquet", "arrow", "safetensors", "h5", "keys", "parts"]


def close(actual, expected):
    np.testing.assert_allclose(actual, np.array(expected), rtol=1e-6, atol=1e-7, strict=False)
    assert actual.shape == np.shape(expected)


def container(kind):
    """The path of the videos in one container, and the options that it needs."""
    if kind == "keys":
        np.savez("all.npz", **VIDEOS)
        return "all.npz", {"key": "*"}
    for name, matrix in VIDEOS.items():
        clips(f"in/{name}/", matrix)
    if kind == "activitynet":
        return featio.convert("in", "all.h5", layout="activitynet").output, {}
    if kind == "parts":
        for index in range(60):
            featio.convert("in", "parts", flatten=True, shard=(index, 60))
        return "parts", {}
    return featio.convert("in", f"all.{kind}", flatten=True).output, {}


def save_each(videos, folder="in"):
    os.makedirs(folder, exist_ok=True)
    for name, array in videos.items():
        np.save(f"{folder}/{name}.npy", array)
    return folder


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_containers_videos_are_pooled_split_and_indexed(kind):
    path, options = container(kind)
    for recipe, segments in ("sultani", 8), ("c3d", None):
        pooled = featio.pool(path, recipe=recipe, segments=segments, **options)
        assert pooled.sources == list(VIDEOS)
        close(pooled.data, [reference(matrix, recipe, 8) for matrix in VIDEOS.values()])

    featio.convert(path, "out", per="video", **options)
    assert files("out") == [f"{name}.npy" for name in VIDEOS]
    dataset = featio.Dataset(path, per="video", label_regex="^(.*)/", **options)
    assert (dataset.sources, dataset.classes) == (list(VIDEOS), ["run", "walk"])
    for (name, matrix), (array, label) in zip(VIDEOS.items(), dataset, strict=True):
        same(np.load(f"out/{name}.npy"), matrix)
        same(array, matrix)
        assert label == name.startswith("walk")


def test_a_container_gives_the_very_files_that_its_clips_do():
    path, _ = container("activitynet")
    for given, out in ("in", "from_clips"), (path, "from_container"):
        run("pool", given, "--recipe", "sultani", "--per", "video", "-o", out)
    assert len(files("from_clips")) == 4
    for name in files("from_clips"):
        assert Path("from_clips", name).read_bytes() == Path("from_container", name).read_bytes()
    again = ["pool", path, "--recipe", "sultani", "--per", "video", "-o", "from_container"]
    assert "--force" in run(*again, status=2).err


def test_a_file_made_from_one_video_gives_it_its_name():
    container("npz")
    featio.convert("in", "each", per="video", to="npz")
    os.rename("each/run/a.npz", "each/run/renamed.npz")
    names = ["run/b", "run/renamed", "walk/c.1", "walk/d"]
    assert featio.pool("each", recipe="mean").sources == names
    np.savez("one.npz", v1=VIDEOS["run/b"])
    assert featio.pool("one.npz", recipe="mean", key="*").sources == ["v1"]


def test_videos_of_several_containers_stay_apart():
    os.mkdir("in")
    np.savez("in/test.npz", a=np.ones((2, 2)), b=np.full((1, 2), 2))
    np.savez("in/train.npz", b=np.full((3, 2), 3, "u1"))
    pooled = featio.pool("in", key="*", recipe="mean")
    assert pooled.sources == ["test.npz/a", "test.npz/b", "train.npz/b"]
    assert pooled.data[:, 0].tolist() == [1, 2, 3]


def test_a_video_unlike_the_first_is_named():
    videos = {"a": np.ones((2, 3)), "b": np.ones((2, 4))}
    with pytest.raises(featio.FormatError, match=r'"b" gives .*\(4,\), but "a" gives .*\(3,\)'):
        featio.pool(videos, recipe="mean")
    assert featio.pool(videos, "out", recipe="mean", per="video").files == 2


def test_clips_are_taken_by_frame_and_a_scattered_video_is_refused():
    container("npz")
    records = featio.read("all.npz")
    backwards = featio.pool(records[::-1], recipe="rtfm", segments=8)
    close(backwards.data[::-1], [reference(matrix, "rtfm", 8) for matrix in VIDEOS.values()])
    with pytest.raises(featio.FormatError, match='"run/b" are not consecutive'):
        featio.pool(records[[1, 40, 2]], recipe="mean")


def test_a_video_too_long_to_hold_is_pooled_too():
    videos = {"long": random((3300, 2048)), "short": random((2, 2048), seed=1)}
    pooled = featio.pool(videos, recipe="rtfm")
    close(pooled.data, [reference(matrix, "rtfm", 32) for matrix in videos.values()])


def test_a_bad_video_in_a_container_fails_or_is_skipped():
    np.savez("a.npz", good=np.ones((2, 2)), bad=np.full((2, 2), np.nan), empty=np.ones((0, 2)))
    command = ["pool", "a.npz", "--key", "*", "--recipe", "mean", "-o", "out.npz"]
    assert "bad: segment 0 holds NaN" in run(*command, status=1).err
    said = run(*command, "--on-error", "skip").err
    assert "skipped the video bad" in said and "skipped the video empty" in said
    assert featio.read("out.npz").sources == ["good"]


@pytest.mark.parametrize("packed", [False, True])
def test_shape_cuts_each_video_by_itself(packed):
    """The rows are long enough that pieces end inside them."""
    videos = {"a": random((700, 500)), "b": random((3, 500), seed=1)}
    flat = {name: matrix.ravel() for name, matrix in videos.items()}
    given = flat if packed else save_each(flat)
    pooled = featio.pool(given, recipe="rtfm", shape=(-1, 500))
    close(pooled.data, [reference(matrix, "rtfm", 32) for matrix in videos.values()])
    with pytest.raises(featio.FormatError, match="350000 values cannot take"):
        featio.pool(given, recipe="mean", shape=(-1, 1500))


def test_a_video_has_the_label_that_its_clips_share():
    np.savez(
        "a.npz", **{"x/feat": np.ones((2, 2)), "x/y": [7, 7], "z/feat": [[1.0, 2]], "z/y": [3]}
    )
    options = {"key": "*/feat", "label_key": "*/y"}
    assert featio.pool("a.npz", recipe="mean", **options).labels == ["7", "3"]
    assert featio.Dataset("a.npz", per="video", **options).labels == ["7", "3"]
    with pytest.warns(featio.FeatioWarning, match="left out 1"):
        assert featio.pool("a.npz", recipe="mean", classes=["3"], **options).sources == ["z"]

    save("in/1.mpf", mpf("啊啊", random((2, 4), "u1")))
    save("in/2.mpf", mpf("啊扼", random((2, 4), "u1")))
    with pytest.warns(featio.FeatioWarning, match="left 1 video unlabelled.*: 2"):
        assert featio.pool(["in/2.mpf", "in/1.mpf"], recipe="mean").labels == ["\ufffd", "啊"]
        assert featio.Dataset("in", per="video").labels == ["啊", "\ufffd"]
        assert featio.pool("in/2.mpf", recipe="mean").labels is None


@pytest.mark.parametrize("packed", [False, True])
def test_a_frame_in_two_files_is_refused(packed):
    clips("in/good/", VIDEOS["walk/d"])
    clips("in/v/", VIDEOS["walk/d"])
    save("in/v/17.fc6-1", Path("in/v/000017.fc6-1").read_bytes())
    given = featio.convert("in", "all.npz").output if packed else "in"
    calls = [
        lambda: featio.pool(given, recipe="mean"),
        lambda: featio.Dataset(given, per="video"),
        lambda: featio.convert(given, "out", per="video"),
    ]
    for call in calls:
        with pytest.raises(featio.FormatError, match="frame 17 is in both .*17.fc6-1 and .*17.fc6"):
            call()
    with pytest.warns(featio.FeatioWarning, match="skipped the video v"):
        assert featio.pool(given, recipe="mean", on_error="skip").ids == ["good"]


def test_a_pooled_video_keeps_its_id_and_the_fields_that_its_clips_share():
    arrays = {"x/feat": np.ones((2, 2)), "x/fps": [25], "x/at": [0, 1], "x/name": ["first"]}
    arrays |= {"z/feat": np.ones((3, 2)), "z/fps": [30], "z/at": [0, 1, 2], "z/name": ["last"]}
    np.savez("a.npz", **arrays)
    featio.pool("a.npz", "out.npz", recipe="mean", key="*/feat", fields="*/fps")
    back = featio.read("out.npz")
    assert (back.ids, back.fields["fps"].tolist()) == (["x", "z"], [25, 30])
    named = featio.pool("a.npz", recipe="mean", key="*/feat", id_key="*/name")
    assert named.ids == ["first", "last"]
    listed = save("list.csv", "last,b\nfirst,a\n")
    named = featio.pool("a.npz", recipe="mean", key="*/feat", id_key="*/name", labels=listed)
    assert named.labels == ["a", "b"]
    with pytest.raises(featio.FormatError, match='differ in the field "at"'):
        featio.pool("a.npz", recipe="mean", key="*/feat", fields="*/at")
    featio.convert("a.npz", "all.npz", key="*/feat", fields=["*/at", "*/fps"])
    with pytest.warns(featio.FeatioWarning, match='left out.*"at".*"fps"'):
        assert featio.pool("all.npz", recipe="mean").fields == {}


def test_pooling_loses_neither_labels_nor_range_unasked():
    videos = {"a": np.full((2, 2), 1e100)}
    with pytest.raises(featio.FormatError, match="too large for f32"):
        featio.pool(videos, recipe="mean")
    assert featio.pool(videos, recipe="mean", dtype="f64").data.tolist() == [[1e100, 1e100]]
    with pytest.raises(featio.FormatError, match="cannot hold the labels"):
        featio.pool(VIDEOS, "out.npy", recipe="mean", label_regex="^(.*)/")


def test_complex_and_sparse_records_are_not_pooled():
    with pytest.raises(featio.FormatError, match="complex"):
        featio.pool(np.ones((2, 2), "c8"), recipe="mean")
    with pytest.raises(ValueError, match="sparse.*does not apply"):
        featio.pool(np.ones((2, 2)), recipe="mean", sparse=True)


@pytest.mark.parametrize("recipe", ["mean", "c3d", "sultani", "rtfm"])
@pytest.mark.parametrize("clip_axis", [0, 1])
@pytest.mark.parametrize("packed", [False, True])
def test_crops(recipe, clip_axis, packed):
    stored = {name: np.moveaxis(video, 0, clip_axis) for name, video in CROPPED.items()}
    given = stored if packed else save_each(stored)

    def pool(**options):
        segments = 4 if recipe in ("sultani", "rtfm") else None
        return featio.pool(given, recipe=recipe, segments=segments, clip_axis=clip_axis, **options)

    def expected(prepare):
        return [reference(prepare(video.astype("f8")), recipe, 4) for video in CROPPED.values()]

    close(pool(crops="mean").data, expected(lambda video: video.mean(axis=1)))
    each = [expected(lambda video, crop=crop: video[:, crop]) for crop in range(3)]
    close(pool(crops="keep").data, np.stack(each, axis=1))
    close(pool(crops=2).data, each[2])
    close(pool(crops="join").data, expected(lambda video: video.reshape(-1, 15)))
    with pytest.raises(featio.FormatError, match=r"(?s)shape \(3, 5\).*crops="):
        pool()


def test_crops_in_the_command():
    command = ["pool", save_each(CROPPED), "--recipe", "rtfm", "--force", "-o"]
    assert "--crops" in run(*command, "out.npz", status=1).err
    assert "warning" not in run(*command, "out", "--crops", "keep", "--per", "video").err
    close(np.load("out/a.npy")[1], reference(CROPPED["a"][:, 1], "rtfm", 32))
    run("pool", "in", "--recipe", "sultani", "--crops", "keep", "--per", "video", "-o", "bags")
    close(np.load("bags/a.npy")[2], reference(CROPPED["a"][:, 2], "sultani", 32))
    assert "3 crops" in run(*command, "out.npz", "--crops", "3", status=2).err
    assert "mean, keep" in run(*command, "out.npz", "--crops", "all", status=2).err
    assert "--clip-axis" in run(*command, "out.npz", "--clip-axis", "2", status=2).err
    with pytest.raises(ValueError, match="does not apply to clips of shape"):
        featio.pool(np.ones((4, 5)), recipe="mean", crops="keep")


def test_per_file_takes_mixed_kinds():
    array = random((3, 4), "u1")
    save("in/a.csv", "1,2\n3,4\n")
    save("in/deep/b.mpf", mpf("啊啊啊", array))
    np.save("in/a.npy", array)
    clips("in/v/", np.ones((1, 2)))
    clips("in/v/", np.zeros((1, 3)), layer="prob")
    run("convert", "in", "--per", "file", "-o", "out")
    assert files("out") == [
        "a.csv.npy",
        "a.npy.npy",
        "deep/b.npy",
        "v/000001.fc6-1.npy",
        "v/000001.prob.npy",
    ]
    assert np.load("out/a.csv.npy").tolist() == [[1, 2], [3, 4]]
    same(np.load("out/deep/b.npy"), array)
    run("convert", "in/v", "--per", "file", "--to", "c3d", "-o", "copies")
    assert files("copies") == ["000001.fc6-1", "000001.prob"]

    save("in/bitmaps/c.gnt", gnt("ab", [random((n, 3), "u1") for n in (1, 2)]))
    command = ["convert", "in", "--per", "file", "-o", "more"]
    assert "write npz" in run(*command, status=1).err
    assert "c.npy: skipped" in run(*command, "--on-error", "skip").err
    assert (files("more"), os.path.exists("more/bitmaps")) == (files("out"), False)


def test_no_name_in_a_container_leads_out_of_the_folder_or_onto_another():
    featio.convert({"../../up": np.ones((1, 2))}, "deep/out", per="video")
    assert files(".") == ["deep/out/up.npy"]
    with pytest.raises(featio.FormatError, match="would both become"):
        featio.convert({"../a": np.ones((1, 2)), "a": np.ones((1, 2))}, "out", per="video")
    assert not os.path.exists("out")


def test_values_in_memory_are_inputs():
    matrix = VIDEOS["run/b"]
    close(featio.pool(matrix[:, ::-1].astype(">f4"), recipe="mean").data, [matrix.mean(0)[::-1]])
    pooled = featio.pool(dict(reversed(VIDEOS.items())), recipe="mean", label_regex="^(.*)/")
    assert (pooled.sources, pooled.labels[0]) == (list(reversed(VIDEOS)), "walk")

    featio.convert(VIDEOS, "a.npz")
    records = featio.read("a.npz")
    assert records.sources == list(VIDEOS)
    same(records.data, np.concatenate(list(VIDEOS.values())))
    assert featio.pool(records[records.source_ids == 1], recipe="mean").sources == ["run/b"]
    featio.convert(records, "each", per="video", dtype="f64")
    same(np.load("each/walk/d.npy"), VIDEOS["walk/d"].astype("f8"))
    featio.convert(matrix, "b.npy", shape=(-1, 3))
    same(np.load("b.npy"), matrix.reshape(-1, 3))

    featio.preview("a.npz", "file.png")
    for index, given in enumerate([records, records.data, VIDEOS]):
        featio.preview(given, f"{index}.png")
        assert Path(f"{index}.png").read_bytes() == Path("file.png").read_bytes()
    assert featio.pool(np.array(["b.npy"]), recipe="mean").sources == ["b"]
    with pytest.raises(featio.FormatError, match="strings"):
        featio.pool({"a": ["x"]}, recipe="mean")


@pytest.mark.parametrize("is_sound", [True, False])
def test_only_a_lost_race_makes_a_shard_finished_already(is_sound):
    """The other run finishes while this one is reading."""

    class Raced(io.BytesIO):
        def read(self, size):
            if os.path.isdir("out"):
                save("out/part-0-of-1.npz", b"the winner's")
            return super().read(size)

    text = Raced(b"1 2\n" * 1_000_000 + (b"" if is_sound else b"3 x\n"))
    if is_sound:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert featio.convert(text, "out", shard=(0, 1)).files == 0
    else:
        with pytest.raises(featio.FormatError, match="line 1000001"):
            featio.convert(text, "out", shard=(0, 1))
    assert files("out") == ["part-0-of-1.npz"]
    assert Path("out/part-0-of-1.npz").read_bytes() == b"the winner's"


def test_the_channels_of_a_blob_are_no_crops():
    clips("in/v/", VIDEOS["walk/d"])
    with pytest.raises(ValueError, match="does not apply to clips of shape"):
        featio.pool("in", recipe="mean", crops="mean")
    with pytest.raises(featio.FormatError, match="crops="):
        featio.pool(np.ones((2, 10, 4, 1, 1, 1)), recipe="mean")


def videos_as(kind):
    """The videos in the folder `in`, or in a container, and the options that read them."""
    if kind not in ("files", "clips"):
        return container(kind)
    for name, matrix in VIDEOS.items():
        if kind == "clips":
            clips(f"in/{name}/", matrix)
        else:
            np.save(save(f"in/{name}.npy", ""), matrix)
    return "in", {}


@pytest.mark.parametrize("kind", ["files", "clips", "keys", "npz", "activitynet"])
def test_a_list_labels_and_chooses_videos(kind):
    path, options = videos_as(kind)
    options |= {"labels": save("in/list.csv", "run/b.mp4,1\na,0\ngone,1\n"), "flatten": True}
    calls = [
        lambda: featio.pool(path, recipe="mean", **options),
        lambda: featio.Dataset(path, per="video", **options),
        lambda: featio.Dataset(path, per="video", recipe="rtfm", **options),
        lambda: featio.pool(path, "pooled", recipe="mean", per="video", to="npz", **options),
        lambda: featio.convert(path, "whole", per="video", to="npz", **options),
        lambda: featio.convert(path, "one.npz", **options),
    ]
    results = []
    for call in calls:
        with pytest.warns(featio.FeatioWarning, match="no source: gone|does not list") as said:
            results.append(call())
        assert len(said) == 2
    for videos in results[:3]:
        assert (videos.sources, videos.labels) == (["run/a", "run/b"], ["0", "1"])
    for folder in "pooled", "whole":
        assert (os.listdir(folder), files(folder)) == (["run"], ["run/a.npz", "run/b.npz"])
        assert set(featio.read(f"{folder}/run/b.npz").labels) == {"1"}

    options["labels"] = save("in/list.csv", "d,1\n")
    with pytest.warns(featio.FeatioWarning, match="does not list"):
        featio.convert(path, "whole", per="video", to="npz", **options)
    assert len(files("whole")) == 3
    with pytest.raises((ValueError, OSError), match="input"):
        featio.pool(path, "in/list.csv", recipe="mean", force=True, **options)
    options["labels"] = save("in/list.csv", "other,1\n")
    for call in calls[:3]:
        with pytest.raises(featio.FormatError, match="names none"):
            call()


def test_a_list_may_name_the_folder_that_is_given():
    videos_as("files")
    listed = save("list.txt", "in/run/a x\nwalk/b y\nrun/b z\n")
    with pytest.warns(featio.FeatioWarning, match="no source: walk/b"):
        assert featio.pool("in/run", recipe="mean", labels=listed).labels == ["x", "z"]


@pytest.mark.parametrize("kind", ["files", "clips", "keys", "npz"])
def test_rows_count_within_each_video(kind):
    path, options = videos_as(kind)
    options |= {"rows": slice(0, 3), "flatten": True}
    with pytest.warns(featio.FeatioWarning, match="run/a: rows= reaches past the end") as said:
        pooled = featio.pool(path, recipe="rtfm", segments=2, **options)
        dataset = featio.Dataset(path, per="video", **options)
        featio.convert(path, "out", per="video", **options)
    assert len(said) == 3
    close(pooled.data, [reference(matrix[:3], "rtfm", 2).ravel() for matrix in VIDEOS.values()])
    for (name, matrix), array in zip(VIDEOS.items(), dataset, strict=True):
        same(array, matrix[:3])
        same(np.load(f"out/{name}.npy"), matrix[:3])


def test_a_folder_and_its_lists_stand_or_fall_together():
    class Overtaken(io.BytesIO):
        """Another run writes the list while this one is reading."""

        def read(self, size):
            if os.listdir():
                save("classes.txt", "theirs")
            return super().read(size)

    table = Overtaken(b"label,x\n" + b"a,1\n" * 1_000_000)
    with pytest.raises(FileExistsError):
        featio.convert(table, "out", per="file", classes_out="classes.txt")
    assert (os.listdir(), Path("classes.txt").read_text()) == (["classes.txt"], "theirs")
