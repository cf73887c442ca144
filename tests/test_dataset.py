"""Datasets of videos, and subclasses, copies and pickles of any dataset."""

import copy
import gc
import io
import json
import multiprocessing
import os
import pickle
import shutil
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import HANG
from makers import clips, mpf, random, same, save, sizes_of_files_in
from test_groups import close, save_each
from test_video import reference

VIDEOS = {f"v{count}": random((count, 3, 900), seed=count) for count in (9, 20, 40)}
VECTORS = random((600, 200), "u1")
LABELS = "啊扼遏" * 200


@pytest.fixture
def plain():
    save("in/a.mpf", mpf(LABELS, VECTORS))
    return "in"


@pytest.fixture
def packed(plain):
    return os.path.basename(shutil.make_archive("in", "zip", plain))


def test_videos_are_read_in_place():
    os.mkdir("cache")
    dataset = featio.Dataset(save_each(VIDEOS), per="video", cache_dir="cache", dtype="f64")
    assert (len(dataset), dataset.sources, sizes_of_files_in("cache")) == (3, list(VIDEOS), [])
    same(dataset[-1], VIDEOS["v40"].astype("f8"))
    assert [array.shape for array in dataset[[2, 0]]] == [(40, 3, 900), (9, 3, 900)]
    same(dataset[[2, 0]][1], VIDEOS["v9"].astype("f8"))
    same(featio.Dataset("in", per="video", flatten=True)[0], VIDEOS["v9"].reshape(9, -1))


def test_videos_of_clip_files_in_the_order_of_their_frames():
    matrix = random((12, 5))
    clips("in/run/a/", matrix, name="{}")
    clips("in/walk/b/", matrix[:2], name="{}")
    with pytest.warns(featio.FeatioWarning, match="left out 1"):
        dataset = featio.Dataset(
            "in", np.abs, per="video", flatten=True, label_regex="^(.*)/", classes=["sit", "run"]
        )
    [(array, label)] = dataset
    same(array, np.abs(matrix))
    assert label == 1
    save("in/run/a/17.fc6-1", b"cut")
    with pytest.warns(featio.FeatioWarning, match="skipped the video run/a"):
        dataset = featio.Dataset("in", per="video", flatten=True, on_error="skip")
    same(dataset[0], matrix[:2])


def test_videos_may_differ_in_any_size_but_not_in_type():
    stored = {name: video.swapaxes(0, 1).copy() for name, video in VIDEOS.items()}
    same(featio.Dataset(save_each(stored), per="video")[1], stored["v20"])
    np.save("in/wide.npy", np.ones((3, 1, 900)))
    with pytest.raises(featio.FormatError, match="(?s)wide: holds f64.*dtype"):
        featio.Dataset("in", per="video")
    same(featio.Dataset("in", per="video", dtype="f32")[3], np.ones((3, 1, 900), "f4"))


def test_records_of_several_types_get_the_one_that_is_asked_for():
    arrays = {"a": random((2, 3), "u1"), "b": random((4, 3))}
    np.savez("all.npz", **arrays)
    expected = np.concatenate(list(arrays.values()))
    same(featio.Dataset(save_each(arrays), dtype="f32")[:], expected)
    same(featio.Dataset("all.npz", key="*", dtype="f32")[:], expected)


def test_pooled_videos():
    dataset = featio.Dataset(save_each(VIDEOS), per="video", recipe="sultani", crops=1, segments=4)
    close(dataset[:], [reference(video[:, 1], "sultani", 4) for video in VIDEOS.values()])
    for options in {"per": "file"}, {"per": "video", "crops": "mean"}, {"recipe": "max"}:
        with pytest.raises(ValueError):
            featio.Dataset("in", **options)


@pytest.mark.parametrize(
    "targets", [np.array([0, 4, 2]), np.array([0.5, -1.25, 10], "f4"), np.eye(3, dtype="f4")]
)
def test_an_item_has_its_target_unless_classes_are_given(targets):
    np.savez("a.npz", x=np.ones((3, 2)), y=targets)
    dataset = featio.Dataset("a.npz", key="x", label_key="y")
    same(np.array([target for _, target in dataset]), targets)
    same(dataset[[2, 0]][1], targets[[2, 0]])
    classes = dataset.labels[::-1]
    numbered = featio.Dataset("a.npz", key="x", label_key="y", classes=classes)
    assert [label for _, label in numbered] == [2, 1, 0]


def test_items_by_id_and_with_fields():
    values, masks = random((3, 2)), np.eye(3, dtype=bool)
    np.savez("a.npz", x=values, y=[5, 7, 9], name=["a", "b", "a"], mask=masks, by=["k", "l", "m"])
    options = {"key": "x", "id_key": "name", "fields": ["mask", "by"]}
    dataset = featio.Dataset("a.npz", label_key="y", **options)
    one, batch = dataset["b"], dataset[[2, 0]]
    assert list(one) == list(batch) == ["data", "label", "mask", "by"]
    assert (one["label"], type(one["by"]), batch["by"]) == (7, str, ["m", "k"])
    same(one["data"], values[1])
    same(batch["mask"], masks[[2, 0]])
    assert list(featio.Dataset("a.npz", **options)[0]) == ["data", "mask", "by"]
    with pytest.raises(KeyError):
        dataset["c"]
    with pytest.raises(ValueError, match="several records"):
        dataset["a"]


def test_a_videos_field_has_a_row_for_each_clip():
    boxes = {name: random((len(video), 4)) for name, video in VIDEOS.items()}
    arrays = {f"{name}/feat": video for name, video in VIDEOS.items()}
    np.savez("a.npz", **arrays, **{f"{name}/boxes": own for name, own in boxes.items()})
    dataset = featio.Dataset("a.npz", key="*/feat", fields="*/boxes", per="video")
    same(dataset["v20"]["data"], VIDEOS["v20"])
    same(dataset["v20"]["boxes"], boxes["v20"])
    same(dataset[[2, 0]]["boxes"][1], boxes["v9"])


def test_sparse_records():
    dense = np.array([[0, 1.5, 0], [0, 0, 0], [2, 0, 3]])
    np.save("a.npy", dense)
    dataset = featio.Dataset("a.npy", sparse=True)
    same(dataset[[2, 1]].toarray(), dense[[2, 1]])
    same(dataset[0], dense[0])


def item(dataset, index):
    return dataset.__getitems__([index])[0]


@pytest.mark.parametrize("recipe", [None, "mean"])
def test_videos_in_spawned_workers(recipe):
    np.savez("a.npz", **{name: video[:, 0] for name, video in VIDEOS.items()})
    dataset = featio.Dataset("a.npz", key="*", per="video", recipe=recipe)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        array = pool.apply_async(item, (dataset, 1)).get(HANG)
    matrix = VIDEOS["v20"][:, 0]
    close(array, reference(matrix, "mean", None) if recipe else matrix)


class OwnItem(featio.Dataset):
    def __getitem__(self, index):
        array, label = super().__getitem__(index)
        return array, label + 10


class OwnItems(featio.Dataset):
    def __getitems__(self, indexes):
        return [(array, label + 10) for array, label in super().__getitems__(indexes)]


class OwnBoth(featio.Dataset):
    def __getitem__(self, index):
        array, label = super().__getitem__(index)
        return array, label + 10

    def __getitems__(self, indexes):
        return [(array, label + 10) for array, label in super().__getitems__(indexes)]


@pytest.mark.parametrize("kind", [OwnItem, OwnItems, OwnBoth])
def test_a_subclass_changes_each_item_once_however_it_is_asked_for(plain, kind):
    dataset = pickle.loads(pickle.dumps(kind(plain)))
    assert dataset[1][1] == 11
    assert [label for _, label in dataset.__getitems__([2, 0])] == [12, 10]
    assert [label for _, label in dataset] == [10, 11, 12] * 200


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, None])
def test_a_copy_keeps_edits_and_outlives_its_original(packed, duplicate):
    original = featio.Dataset(packed)
    original.label_ids[:2] = 7
    original.classes = ["edited"]
    twin = duplicate(original) if duplicate else pickle.loads(pickle.dumps(original))
    del original
    gc.collect()
    os.remove(packed)
    same(twin[599][0], VECTORS[599])
    assert (twin[:3][1].tolist(), twin.classes) == ([7, 7, 2], ["edited"])


def test_a_lost_cache_is_made_again_from_any_folder(packed, monkeypatch):
    original = featio.Dataset(packed, classes=save("classes.txt", "遏\n扼\n啊\n"))
    original.label_ids = original.label_ids + 10
    pickled = pickle.dumps(original)
    del original
    monkeypatch.chdir("in")
    array, label = pickle.loads(pickled)[3]
    same(array, VECTORS[3])
    assert label == 12


@pytest.mark.parametrize("change", ["in place", "cached", "one more file"])
def test_a_pickle_refuses_inputs_that_have_changed(plain, change):
    name = "in/a.mpf" if change == "in place" else "text/a.txt"
    if change != "in place":
        save(name, "1 2\n")
    pickled = pickle.dumps(featio.Dataset(os.path.dirname(name)))
    if change == "one more file":
        save("text/0.txt", "3 4\n")
    else:
        save(name, mpf("啊", VECTORS[:1]) if change == "in place" else "1 2.5\n")
    with pytest.raises(featio.FormatError, match="changed since the dataset was made"):
        pickle.loads(pickled)


def test_an_open_file_cannot_be_read_again():
    pickled = pickle.dumps(featio.Dataset(io.BytesIO(b"1 2\n")))
    with pytest.raises(featio.FormatError, match="open file"):
        pickle.loads(pickled)


class Stored:
    """Pickles as an object of any class, made from these arguments and this state."""

    def __init__(self, kind, arguments, state=None):
        self.form = (kind.__new__, (kind, *arguments), state)

    def __reduce__(self):
        return self.form


def version_0(store):
    """The pickle of `Dataset("a.npy")`, whose 3 records start at byte 128 of `store`."""
    about = os.stat("a.npy")
    seconds, nanoseconds = divmod(about.st_mtime_ns, 10**9)
    modified = {"secs_since_epoch": seconds, "nanos_since_epoch": nanoseconds}
    unset = "format dtype shape layer glob files_from key delimiter header columns label_column"
    unset += " literal label_regex classes resize shard threads"
    limits = {"header": 2**26, "token": 2**16, "rank": 32, "record": 2**31, "nesting": 4}
    index = {
        "schema": {"dtype": "f32", "shape": {"Fixed": [2]}, "labelled": False},
        "columns": dict.fromkeys(["labels", "classes", "frames", "shapes", "boxes"])
        | {"len": 3, "sources": [[{"name": "a.npy", "header": [[], {}]}], [[0, 3]]]},
        "options": dict.fromkeys(unset.split())
        | {"flatten": False, "decimal_comma": False, "skip_rows": 0, "on_error": "fail"}
        | {"limits": limits | {"memory": None}},
        "stores": [{"path": os.path.abspath(store), "size": about.st_size, "modified": modified}],
        "stretches": [[0, 0, 128, 8]],
    }
    state = {
        "transform": None,
        "_recipe": (["a.npy"], "", None),
        "_index": Stored(featio._native.Dataset, [json.dumps(index)]),
        "_columns": None,
    }
    return pickle.dumps(Stored(featio.Dataset, [], state))


@pytest.mark.parametrize("store", ["a.npy", ".featio-gone"])
def test_a_pickle_without_a_version_loads(store):
    array = random((3, 2))
    np.save("a.npy", array)
    dataset = pickle.loads(version_0(store))
    same(dataset[:], array)
    same(np.array(list(pickle.loads(pickle.dumps(dataset)))), array)
    if store == "a.npy":
        assert json.loads(dataset._index.__getnewargs__()[0])["stretches"] == [[0, 0, 128, 8]]


@pytest.mark.parametrize("make", [featio.read, featio.Dataset])
def test_a_pickle_of_a_later_version_is_refused(plain, make):
    made = make(Path(plain))
    state = made.__getstate__()
    assert state["_version"] == 3
    with pytest.raises(ValueError, match="version 4.*upgrade featio"):
        pickle.loads(pickle.dumps(Stored(type(made), [], state | {"_version": 4})))
