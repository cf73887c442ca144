"""A dataset is made from headers, or from a cache that later processes use again."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import featio
import h5py
import kaldiio
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest
import safetensors.numpy
from conftest import HANG
from makers import random, same, save, sizes_of_files_in

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux counts a process's bytes"
)

X = random((3000, 2048))
NAMES = [f"v{n:03}" for n in range(100)]
VIDEOS = dict(zip(NAMES, np.split(X, 100), strict=True))


def traffic():
    """The bytes that this process has read and written."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(counts["rchar"]), int(counts["wchar"])])


def hdf5(arrays, **how):
    with h5py.File("a.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **how)


def arrow():
    table = pa.table({"data": pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])})
    pyarrow.feather.write_feather(table, "a.arrow", compression="uncompressed")


def folder():
    os.mkdir("a.d")
    for name, part in zip("abc", np.split(X, 3), strict=True):
        np.savez(f"a.d/{name}.npz", data=part)


LAYOUTS = {
    "npy": lambda: np.save("a.npy", X),
    "big-endian npy": lambda: np.save("a.npy", X.astype(">f4")),
    "npz": lambda: np.savez("a.npz", data=X),
    "safetensors": lambda: safetensors.numpy.save_file({"data": X}, "a.safetensors"),
    "hdf5": lambda: hdf5({"data": X}),
    "chunked hdf5": lambda: hdf5({"data": X}, chunks=(8, 2048), compression="gzip"),
    "arrow": arrow,
    "pickle": lambda: save("a.pkl", pickle.dumps(X)),
    "folder": folder,
    "npz of videos": lambda: np.savez("a.npz", **VIDEOS),
    "hdf5 of videos": lambda: hdf5(VIDEOS),
    "pickle of videos": lambda: save("a.pkl", pickle.dumps(VIDEOS)),
    "kaldi of videos": lambda: kaldiio.save_ark("a.ark", VIDEOS),
}


def stored(layout):
    LAYOUTS[layout]()
    [path] = os.listdir()
    return path, {"key": "*"} if "videos" in layout else {}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_rows_cost_little_and_nothing_is_written(layout):
    path, options = stored(layout)
    make = featio.Dataset
    before = traffic()
    dataset = make(path, dtype="f64", **options)
    rows = dataset[[2999, 1234]]
    read, written = traffic() - before
    same(rows, X[[2999, 1234]].astype("f8"))
    assert read < 3e6 and written == 0
    same(pickle.loads(pickle.dumps(dataset))[990:1010], X[990:1010].astype("f8"))


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if "videos" in layout])
def test_a_video_is_looked_up_by_its_name_and_costs_little(layout):
    path, options = stored(layout)
    make = featio.Dataset
    before = traffic()
    dataset = make(path, per="video", **options)
    video = dataset["v042"]
    read, written = traffic() - before
    same(video, VIDEOS["v042"])
    assert read < 3e6 and written == 0
    assert (dataset.ids, "v099" in dataset, "v100" in dataset) == (NAMES, True, False)
    same(dataset[["v007", "v003"]][1], VIDEOS["v003"])


@pytest.mark.parametrize("chunks", [None, (2, 3)])
def test_options_choose_among_records_that_stay_in_place(chunks):
    values, targets = random((10, 3)), np.arange(10) % 3
    hdf5({"x": values}, chunks=chunks)
    with h5py.File("a.h5", "a") as file:
        file["y"] = targets
    options = {"key": "x", "label_key": "y", "ids": save("ids.txt", "\n".join("abcdefghij"))}
    os.mkdir("cache")
    with pytest.warns(featio.FeatioWarning, match="outside the classes"):
        dataset = featio.Dataset("a.h5", classes=[2, 1], rows=(1, 5), cache_dir="cache", **options)
    assert (dataset.ids, dataset.fields, os.listdir("cache")) == (list("cefh"), {}, [])
    same(dataset[:][0], values[[2, 4, 5, 7]])


def test_few_of_many_containers_stay_open_and_a_changed_one_is_refused():
    os.mkdir("in")
    for n in range(40):
        np.save(f"in/{n}.npy", np.asfortranarray(X[2 * n : 2 * n + 2, :3]))
    before = len(os.listdir("/dev/fd"))
    dataset = featio.Dataset("in")
    same(dataset[:], X[:80, :3])
    assert len(os.listdir("/dev/fd")) <= before + 16
    pickled = pickle.dumps(dataset)
    os.utime("in/0.npy", (0, 0))
    for use in lambda: dataset[0], lambda: pickle.loads(pickled):
        with pytest.raises(featio.FormatError, match="changed since"):
            use()


def check_rows(dataset, seed):
    rows = np.random.default_rng(seed).integers(0, len(X), 300)
    same(np.array([dataset[row] for row in rows]), X[rows])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("layout", ["hdf5", "chunked hdf5", "hdf5 of videos", "arrow"])
def test_forked_workers_read_at_once_through_their_parents_files(layout):
    path, options = stored(layout)
    dataset = featio.Dataset(path, **options)
    same(dataset[0], X[0])
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=check_rows, args=(dataset, seed)) for seed in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(HANG)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


def caches():
    return {path.name: path.stat().st_ino for path in Path("cache").iterdir()}


@pytest.mark.parametrize("options", [{}, {"per": "video"}, {"recipe": "mean"}])
def test_a_later_process_uses_the_cache_again(options):
    os.mkdir("cache")
    np.savez_compressed("a.npz", **dict(list(VIDEOS.items())[:20]))
    options = {"key": "*", "cache_dir": "cache", **options}
    code = f"import featio; featio.Dataset('a.npz', **{options})"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=HANG)
    made, make = caches(), featio.Dataset
    before = traffic()
    dataset = make(os.path.abspath("a.npz"), threads=1, **options)
    item = dataset[3]
    read, written = traffic() - before
    assert (read < 1e6, written, caches()) == (True, 0, made)
    same(item, make("a.npz", **options | {"cache_dir": None})[3])


def test_a_cache_is_made_anew_when_anything_has_changed():
    def items(**options):
        return featio.Dataset("in", cache_dir="cache", **options)[:]

    os.mkdir("cache")
    save("in/a.txt", "1 2\n")
    first = featio.Dataset("in", cache_dir="cache")
    save("in/a.txt", "1 2.5\n")
    assert items().tolist() == [[1, 2.5]]
    save("in/b.txt", "3 4\n")
    assert items().tolist() == [[1, 2.5], [3, 4]]
    assert (len(caches()), first[0].tolist()) == (1, [1, 2])
    assert items(columns=[1]).tolist() == [[2.5], [4]]
    for label in "7", "88":
        assert items(labels=save("list.csv", f"a,{label}\nb,0\n"))[1].tolist() == [int(label), 0]
    for path in Path("cache").iterdir():
        path.write_bytes(path.read_bytes()[8:])
    assert items().tolist() == [[1, 2.5], [3, 4]]


def test_a_cache_that_is_used_again_warns_again_and_is_no_input():
    save("in/a.csv", "label,x\ncat,1\ndog,2\n")
    for _ in range(2):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            dataset = featio.Dataset("in", classes=["dog"], cache_dir="in")
        assert len(said) == 1 and "left out 1" in str(said[0].message)
        assert (dataset[0][0].tolist(), len(sizes_of_files_in("in"))) == ([2], 2)
