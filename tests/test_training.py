"""Dataset, shards and Dask."""

import gc
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import dask
import featio
import h5py
import numpy as np
import pytest
from conftest import HANG, ROOT, run
from distributed import Client, LocalCluster
from makers import clips, gnt, mpf, random, same, save, sizes_of_files_in

VECTORS = random((5, 1500, 400), "u1")
ALL = VECTORS.reshape(-1, 400)
LABELS = [label for n in range(5) for label in ("座啊遏扼!"[n] + "鄂") * 750]
CLASSES = list("!啊扼遏鄂座")


@pytest.fixture
def folder():
    for n, vectors in enumerate(VECTORS):
        save(f"in/{n}.mpf", mpf(LABELS[1500 * n :][:1500], vectors))


@pytest.mark.parametrize("given", ["in", "in.zip", "a.npz", "a.csv", "a.parquet", "a.h5"])
def test_dataset_reads_any_record(folder, given):
    if given == "in.zip":
        shutil.make_archive("in", "zip", "in")
    elif given != "in":
        featio.convert("in", given)
    dataset = featio.Dataset(given, dtype="f32", classes=CLASSES)
    assert (len(dataset), dataset.classes) == (7500, CLASSES)
    order = np.random.default_rng(0).permutation(7500)[:500]
    arrays, ids = dataset[order]
    same(arrays, ALL[order].astype("f4"))
    assert [CLASSES[n] for n in ids] == [LABELS[n] for n in order]
    array, label = dataset[-1]
    assert (array.tolist(), label) == (ALL[-1].tolist(), 4)
    with pytest.raises(IndexError):
        dataset[7500]


def test_dataset_of_varying_unlabelled_filtered_or_reshaped_records():
    bitmaps = [random((n + 1, 3), "u1", n) for n in range(6)]
    with pytest.warns(featio.FeatioWarning, match="left out 2"):
        dataset = featio.Dataset(
            save("a.gnt", gnt("abcabc", bitmaps)), np.transpose, classes=["c", "a"]
        )
    assert [(array.T.tolist(), n) for array, n in dataset] == [
        (bitmaps[index].tolist(), n) for index, n in [(0, 1), (2, 0), (3, 1), (5, 0)]
    ]
    same(featio.Dataset("a.gnt", resize=8)[1:4][0], featio.read("a.gnt", resize=8).data[1:4])
    np.save("a.npy", ALL)
    same(featio.Dataset("a.npy")[7000], ALL[7000])
    same(featio.Dataset("a.npy", shape=(-1, 750))[3999], ALL.reshape(-1, 750)[3999])


def test_only_what_cannot_be_read_in_place_is_cached_and_only_while_needed(folder, monkeypatch):
    shutil.make_archive("in", "zip", "in")
    os.mkdir("cache")
    monkeypatch.setenv("TMPDIR", os.path.abspath("cache"))
    plain, packed = (featio.Dataset(given) for given in ["in", "in.zip"])
    assert sizes_of_files_in("cache") == [ALL.nbytes]
    os.rename("in.zip", "away.zip")
    same(packed[4321][0], ALL[4321])
    os.rename("away.zip", "in.zip")
    pickled = pickle.dumps(packed)
    del packed
    gc.collect()
    assert sizes_of_files_in("cache") == []
    same(pickle.loads(pickled)[4321][0], ALL[4321])
    save("in/4.mpf", b"changed")
    with pytest.raises(featio.FormatError, match="changed"):
        plain[-1]


def test_dataset_holds_few_files_open():
    clips("v/", random((300, 2)))
    before = len(os.listdir("/dev/fd"))
    dataset = featio.Dataset("v", flatten=True)
    same(dataset[:], random((300, 2)))
    assert len(os.listdir("/dev/fd")) <= before + 16


def fetch(dataset, index):
    return dataset[index][0].tolist(), len(featio.read("in"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_workers_read_after_their_parent_has(folder, method):
    dataset = featio.Dataset(shutil.make_archive("in", "zip", "in"))
    fetch(dataset, 0)
    with multiprocessing.get_context(method).Pool(2) as pool:
        got = pool.starmap_async(fetch, [(dataset, 5), (dataset, 7000)]).get(HANG)
    assert got == [(ALL[5].tolist(), 7500), (ALL[7000].tolist(), 7500)]
    same(dataset[9][0], ALL[9])


def python_with_torch():
    python = os.environ.get("FEATIO_TORCH_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import torch"], capture_output=True).returncode:
        pytest.skip("PyTorch is absent; FEATIO_TORCH_PYTHON may name a Python that has it")
    return python


def test_the_pytorch_example_learns():
    command = [python_with_torch(), ROOT / "examples/train.py"]
    assert float(subprocess.check_output(command, text=True, timeout=HANG).split()[-1]) > 0.9


LOADING = """
import featio, sys, torch

if __name__ == "__main__":
    dataset = featio.Dataset("a.h5", key="x", label_key="y", fields=["row", "name"])
    loader = torch.utils.data.DataLoader(
        dataset, batch_size=64, shuffle=True, num_workers=2, multiprocessing_context=sys.argv[1]
    )
    with featio.Writer("out.npz") as writer:
        for batch in loader:
            assert batch["label"].dtype == torch.float32
            writer.add(batch["data"], batch["label"], batch["name"], {"row": batch["row"]})
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loaders_workers_read_in_place_and_a_writer_takes_its_tensors(method):
    python = python_with_torch()
    values, targets, names = ALL[:500], random(500), [f"n{row}" for row in range(500)]
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(16, 400), compression="gzip")
        file["y"], file["row"], file["name"] = targets, np.arange(500), names
    subprocess.run([python, save("load.py", LOADING), method], check=True, timeout=HANG)
    back = featio.read("out.npz")[names]
    same(back.data, values)
    same(back.fields["row"], np.arange(500))
    same(back.targets.astype("f4"), targets)


@pytest.mark.parametrize("extension", ["npz", "parquet", "h5"])
@pytest.mark.parametrize("count", [1, 3, 40])
def test_shards_add_up_to_the_whole(folder, extension, count):
    for index in range(count):
        featio.convert("in", "out", shard=(index, count), to=extension, classes=CLASSES)
    assert sorted(os.listdir("out")) == sorted(
        f"part-{n}-of-{count}.{extension}" for n in range(count)
    )
    whole, parts = featio.read("in"), featio.read("out")
    for name in ["data", "labels", "label_ids", "sources", "source_ids"]:
        same(getattr(parts, name), getattr(whole, name))


@pytest.mark.parametrize("extension", ["npz", "parquet"])
def test_shards_keep_ids_and_fields(extension):
    ids, rows = [f"r{row}" for row in range(len(ALL))], np.arange(len(ALL))
    np.savez("a.npz", x=ALL, row=rows)
    options = {"key": "x", "fields": "row", "ids": save("ids.txt", "\n".join(ids)), "to": extension}
    for index in range(3):
        featio.convert("a.npz", "out", shard=(index, 3), **options)
    back = featio.read("out")
    assert back.ids == ids
    same(back.fields["row"], rows)
    save("ids.txt", "\n".join(reversed(ids)) + "\n")
    with pytest.raises(FileExistsError, match="other options"):
        featio.convert("a.npz", "out", shard=(0, 3), **options)


def test_one_text_file_is_split_evenly():
    array = random((40_000, 10), "f8")
    np.savetxt("a.txt", array)
    parts = [featio.read("a.txt", shard=(index, 4)).data for index in range(4)]
    same(np.concatenate(parts), array)
    assert all(8000 < len(part) < 12_000 for part in parts)


def test_shards_need_classes_rerun_cheaply_and_are_missed(folder):
    assert "--classes" in run("convert", "in", "--shard", "0/3", "-o", "out", status=2).err
    run("convert", "in", "--shard", "3/3", "-o", "out", status=2)
    command = ["convert", "in", "--classes", "gb2312-1", "-o", "out", "--shard"]
    run(*command, "1/3")
    part = Path("out/part-1-of-3.npz")
    first = part.read_bytes(), part.stat().st_ino
    assert "finished already" in run(*command, "1/3").err
    assert (part.read_bytes(), part.stat().st_ino) == first
    run(*command, "1/3", "--force")
    assert part.read_bytes() == first[0]
    assert "missing part-0-of-3, part-2-of-3" in run("info", "out", status=1).err


@pytest.mark.parametrize("dtype", ["?", "c8"])
def test_a_lazy_array_has_the_stored_type(dtype):
    array = np.eye(4).astype(dtype)
    np.save("a.npy", array)
    same(featio.dask.read("a.npy", shards=2).compute(scheduler="sync"), array)


@pytest.fixture
def client():
    patient = {"distributed.comm.timeouts.connect": HANG, "distributed.comm.timeouts.tcp": HANG}
    with (
        dask.config.set(patient),
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, timeout=HANG) as client,
    ):
        yield client


def die_within_a_part():
    """The system kills a process whose file outgrows the limit. Its replacement has no limit."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    return os.getpid()


def test_dask_converts_although_a_worker_is_killed_and_reads_lazily(folder, client):
    doomed = set(client.run(die_within_a_part).values())
    inputs = ["in"] * 12
    parts = featio.dask.convert(inputs, "out", to="parquet", shards=60, dtype="f32")
    client.wait_for_workers(2)
    assert doomed - set(client.run(os.getpid).values()), "no worker died"
    assert sorted(os.listdir("out")) == sorted(Path(part).name for part in parts)
    back = featio.read("out")
    same(back.data, np.tile(ALL, (12, 1)).astype("f4"))
    assert (back.classes, back.labels) == (CLASSES, LABELS * 12)

    lazy = featio.dask.read("in", shards=4)
    assert (lazy.shape, lazy.dtype, lazy.numblocks) == (ALL.shape, ALL.dtype, (4, 1))
    same(lazy[100:7000].compute(), ALL[100:7000])
