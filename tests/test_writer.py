"""Writing as results are computed, and going on after a kill."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import featio
import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import HANG
from makers import random, same, save

X = random((12, 5))
IDS = [f"photo {n}" for n in range(12)]
WORDS = ["dog"] * 4 + ["cat", "ant"] * 4
SCORES = random((12, 2), "f8")
WITH_IDS = ["npz", "parquet", "arrow", "h5", "safetensors", "mat"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs fork and signals")


def add(writer, start, stop):
    rows = slice(start, stop)
    writer.add(X[rows], labels=WORDS[rows], ids=IDS[rows], fields={"score": SCORES[rows]})


def require_all(path):
    back = featio.read(path)
    same(back.data, X)
    same(back.fields["score"], SCORES)
    assert (back.ids, back.labels) == (IDS, WORDS)


@pytest.mark.parametrize("extension", WITH_IDS)
def test_one_file_appears_at_the_end(extension):
    with featio.Writer(f"a.{extension}") as writer:
        for start, stop in (0, 4), (4, 4), (4, 5), (5, 12):
            add(writer, start, stop)
        writer.flush()
        assert not os.path.exists(f"a.{extension}")
        assert (len(writer), IDS[4] in writer, "other" in writer) == (12, True, False)
    require_all(f"a.{extension}")
    assert writer.close().records == 12
    with pytest.raises(ValueError, match="closed"):
        add(writer, 0, 1)


def test_other_programs_read_what_was_written():
    with featio.Writer("a.npy", dtype="f64") as plain, featio.Writer("a.parquet") as table:
        buffer = np.empty((4, 5), "f4")
        for start in 0, 4, 8:
            buffer[:] = X[start : start + 4]
            plain.add(buffer)
            table.add(buffer, ids=IDS[start : start + 4])
    same(np.load("a.npy"), X.astype("f8"))
    assert pq.read_table("a.parquet")["id"].to_pylist() == IDS


def test_an_exception_leaves_the_old_file_but_keeps_a_folders_batches():
    save("a.npz", "old")
    with pytest.raises(FileExistsError):
        featio.Writer("a.npz")
    for writer in featio.Writer("a.npz", force=True), featio.Writer("parts", resume=True):
        with pytest.raises(ZeroDivisionError), writer:
            add(writer, 0, 4)
            add(writer, 4, 12)
            raise ZeroDivisionError
    assert (sorted(os.listdir()), os.path.getsize("a.npz")) == (["a.npz", "parts"], 3)
    require_all("parts")


@pytest.mark.parametrize("to", WITH_IDS)
def test_a_later_run_goes_on_in_the_same_format(to):
    with featio.Writer("parts", resume=True, to=to) as writer:
        add(writer, 0, 4)
        add(writer, 4, 5)
    with featio.Writer("parts", resume=True) as writer:
        assert writer.ids == IDS[:5]
        with pytest.raises(ValueError, match="earlier ones have"):
            writer.add(X[:1], ids=["other"])
        add(writer, 5, 12)
    require_all("parts")
    assert {name.rpartition(".")[2] for name in os.listdir("parts") if name[0] != "."} == {to}
    same(featio.Dataset("parts")[IDS[7]][0], X[7])


def test_the_folders_of_several_jobs_read_as_one():
    with featio.Writer("all/0", resume=True) as first, featio.Writer("all/1", resume=True) as last:
        add(last, 5, 12)
        add(first, 0, 5)
    require_all("all")


def test_single_values_and_numeric_labels_join_across_parts():
    for start in 0, 6:
        with featio.Writer("parts", resume=True) as writer:
            writer.add(X[start : start + 6, 0], labels=X[start : start + 6, 1])
    with featio.Writer("parts", resume=True) as writer, pytest.raises(ValueError, match="targets"):
        writer.add(X[:, 0], labels=X[:, :2])
    back = featio.read("parts")
    same(back.data, X[:, 0])
    np.testing.assert_array_equal(back.targets.astype("f4"), X[:, 1])


@pytest.mark.parametrize("resume", [False, True])
def test_a_bad_batch_spoils_nothing(resume):
    good = {"data": X[:2], "labels": ["a", "b"], "ids": ["x", "y"], "fields": {"score": SCORES[:2]}}
    changes = [
        {"data": X[:2, :4]},
        {"data": X[:2].astype("f8")},
        {"labels": None},
        {"ids": None},
        {"ids": ["x"]},
        {"fields": None},
        {"fields": {"score": SCORES[:2, 0]}},
    ]
    with featio.Writer("a.npz", resume=resume) as writer:
        add(writer, 0, 4)
        for change in changes:
            with pytest.raises(ValueError):
                writer.add(**good | change)
        assert "x" not in writer
        add(writer, 4, 12)
    require_all("a.npz")


def test_a_first_batch_that_no_part_can_hold_is_forgotten():
    with featio.Writer("parts", resume=True) as writer:
        with pytest.raises(ValueError, match="cannot be called"):
            writer.add(X, fields={"classes": SCORES})
        add(writer, 0, 12)
    require_all("parts")


def test_labels_that_would_be_lost_are_refused():
    with featio.Writer("a.npy") as writer:
        with pytest.raises(ValueError, match="cannot hold the labels"):
            writer.add(X, labels=WORDS)
        writer.add(X)
    same(np.load("a.npy"), X)
    writer = featio.Writer("b.npz", classes=["cow"])
    with pytest.warns(featio.FeatioWarning, match="left out 12"):
        writer.add(X, labels=WORDS)
    with pytest.raises(ValueError, match="no label is among"):
        writer.close()
    assert os.listdir() == ["a.npy"]


def test_threads_share_a_writer():
    with featio.Writer("a.npz") as writer:
        threads = [threading.Thread(target=add, args=(writer, n, n + 1)) for n in range(12)]
        for step in threading.Thread.start, threading.Thread.join:
            list(map(step, threads))
    same(featio.read("a.npz")[IDS].data, X)


JOB = """
import featio, numpy as np, sys, time
with featio.Writer("parts", resume=True, to=sys.argv[1]) as writer:
    for batch in range(int(sys.argv[2])):
        ids = [f"{batch}/{row}" for row in range(16)]
        if ids[0] not in writer:
            writer.add(np.full((16, 4096), batch, "f4"), ids=ids)
            if batch % 3 == 2:
                writer.flush()
                print(batch, flush=True)
    time.sleep(float(sys.argv[3]))
"""


def job(to, batches, wait=HANG):
    command = [sys.executable, "-c", JOB, to, str(batches), str(wait)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def stored_batches():
    back = featio.read("parts")
    count = len(back) // 16
    assert back.ids == [f"{batch}/{row}" for batch in range(count) for row in range(16)]
    assert (back.data == np.arange(count).repeat(16)[:, None]).all()
    return count


@pytest.mark.parametrize("to", ["npz", "parquet", "h5"])
def test_a_killed_job_loses_only_what_was_not_flushed(to):
    for delay in 0, 0.002, 0.007, 0.02, 0.05:
        with job(to, 10**6) as process:
            flushed = process.stdout.readline()
            time.sleep(delay)
            process.kill()
            flushed = int((flushed + process.stdout.read()).split()[-1])
        assert stored_batches() > flushed
    wanted = stored_batches() + 4
    with job(to, wanted, wait=0) as process:
        assert process.wait(HANG) == 0
    assert stored_batches() == wanted
    assert [name for name in os.listdir("parts") if name[0] == "."] == [".featio-writer"]


def test_a_second_writer_is_refused_until_the_first_has_gone():
    with job("npz", 3) as process:
        process.stdout.readline()
        with pytest.raises(OSError, match="another writer"):
            featio.Writer("parts", resume=True)
        process.kill()
    with featio.Writer("parts", resume=True) as writer:
        with pytest.raises(OSError, match="another writer"):
            featio.Writer("./parts/", resume=True)
        with job("npz", 4, wait=0) as process:
            assert process.wait(HANG) != 0
        assert len(writer) == 48


@posix_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("resume", [False, True])
def test_a_forked_worker_leaves_its_parents_writer_alone(resume):
    writers = [featio.Writer("a.npz", resume=resume)]
    add(writers[0], 0, 4)
    add(writers[0], 4, 8)

    def work():
        with pytest.raises(ValueError, match="process that made it"):
            add(writers[0], 0, 1)
        writers.clear()

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(HANG)
    assert worker.exitcode == 0
    add(writers[0], 8, 12)
    writers[0].close()
    require_all("a.npz")


@posix_only
def test_a_worker_that_outlives_a_killed_job_does_not_keep_the_folder():
    code = """
import featio, os, time
writer = featio.Writer("parts", resume=True)
if child := os.fork():
    print(child, flush=True)
time.sleep(120)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        child = int(process.stdout.readline())
        process.kill()
    try:
        featio.Writer("parts", resume=True).close()
    finally:
        os.kill(child, signal.SIGKILL)


def test_large_batches_are_flushed_unasked():
    with featio.Writer("parts", resume=True) as writer:
        for _ in range(10):
            writer.add(np.zeros((4, 1 << 20), "u1"))
        assert featio.info("parts").records >= 36
