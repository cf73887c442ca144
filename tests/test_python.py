"""What is particular to the Python face: Records, batches and options."""

import contextlib
import os
import pickle
import signal
import threading
import time

import featio
import numpy as np
import pytest
from conftest import HANG
from makers import gnt, mpf, random, same, save

VECTORS = random((2, 2500, 300), "u1")


@pytest.fixture
def records():
    save("in/1.mpf", mpf("遏扼" * 1250, VECTORS[0]))
    save("in/2.mpf", mpf("啊" * 2500, VECTORS[1]))
    return featio.read("in")


def test_arrays_are_ordinary_and_outlive_their_records(records):
    data = featio.read("in").data
    assert type(data) is np.ndarray and data.flags.writeable and data.flags.c_contiguous
    same(data, VECTORS.reshape(5000, 300))


def test_selections_keep_their_ids(records):
    same(records[-1], VECTORS[1, -1])
    second = records[records.source_ids == 1]
    same(second.data, VECTORS[1])
    assert (second.classes, second.sources) == (records.classes, records.sources)
    assert (set(second.label_ids), set(second.source_ids)) == ({0}, {1})
    assert records[[4999, 0]].labels == records[::-4999].labels == ["啊", "遏"]
    assert len(records[[]]) == 0
    for key in 5000, [5000], [0.5], np.ones(3, bool):
        with pytest.raises(IndexError):
            records[key]
    featio.write("a.npz", records[[4999, 0]])
    assert np.load("a.npz")["source_ids"].tolist() == [1, 0]


def test_records_of_varying_shape_select_and_pickle():
    bitmaps = [random((n, 3), "u1", n) for n in (1, 4, 2)]
    records = pickle.loads(pickle.dumps(featio.read(save("a.gnt", gnt("abc", bitmaps)))[[2, 0]]))
    assert records.labels == ["c", "a"]
    assert [record.tolist() for record in records] == [bitmaps[2].tolist(), bitmaps[0].tolist()]


@pytest.mark.parametrize("size", [1, 777, 10_000])
def test_batches_add_up_to_the_whole(records, size):
    batches = list(featio.batches("in", size=size))
    assert all(len(batch) == size for batch in batches[:-1])
    same(np.concatenate([batch.data for batch in batches]), records.data)
    assert [label for batch in batches for label in batch.labels] == records.labels
    assert batches[-1].sources[-1] == "2.mpf"


def test_batches_number_labels_only_with_fixed_classes(records):
    assert next(featio.batches("in")).label_ids is None
    assert next(featio.batches("in", size=2, classes=list("啊扼遏"))).label_ids.tolist() == [2, 1]


def test_batches_give_the_sound_records_and_then_the_error():
    batches = featio.batches(save("a.txt", "1 2\n" * 200_000 + "x y\n"), size=1000)
    assert next(batches).data.shape == (1000, 2)
    with pytest.raises(featio.FormatError, match="line 200001"):
        list(batches)


def test_wrong_options_are_not_format_errors(records):
    with pytest.raises(TypeError, match="skiprows"):
        featio.read("in", skiprows=1)
    for options in [{"dtype": "U8x"}, {"shape": (-1, -1)}, {"on_error": "ignore"}, {"threads": -1}]:
        with pytest.raises(ValueError) as raised:
            featio.read("in", **options)
        assert not isinstance(raised.value, featio.FormatError)
    with pytest.raises(ValueError, match="1 labels for 2 records"):
        featio.write("a.npz", np.zeros((2, 2)), labels=["a"])


def test_errors_pickle_with_their_place():
    with pytest.raises(featio.FormatError) as raised:
        featio.read(save("a.txt", "1\nx\n"))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.line) == ("a.txt", 2) and isinstance(error, ValueError)


def test_write_replaces_only_when_forced():
    featio.write("a.npy", [1])
    with pytest.raises(FileExistsError):
        featio.write("a.npy", [2])
    featio.write("a.npy", [3], force=True)
    assert np.load("a.npy").tolist() == [3]


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_other_threads_run_and_ctrl_c_stops_the_work(tmp_path):
    """The input has no end, so only the signal can stop the work, however fast or slow it is."""
    os.mkfifo("a.txt")
    rows = b"1.5 2.5".ljust(99) + b"\n"
    gave_up = threading.Event()

    def feed_and_interrupt():
        deadline = time.monotonic() + HANG
        with contextlib.suppress(BrokenPipeError), open("a.txt", "wb") as pipe:
            # A pipe holds little, so the work is under way once this much has gone into it.
            pipe.write(rows * 30_000)
            signal.raise_signal(signal.SIGINT)
            while time.monotonic() < deadline:
                pipe.write(rows * 1000)
            gave_up.set()

    threading.Thread(target=feed_and_interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        featio.convert("a.txt", "out.npy", dtype="f16")
    assert not gave_up.is_set()
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]
