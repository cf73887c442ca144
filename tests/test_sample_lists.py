"""Real files of the containers and vector formats, against their known answers."""

import featio
import numpy as np
import pytest
from conftest import SAMPLES, run
from test_samples import digest, entries


def joined(texts):
    return digest("\n".join(texts).encode())


@pytest.mark.parametrize(
    "entry", entries("containers.json", "command") + entries("vectors.json", "command")
)
def test_real_file_gives_its_known_answer(entry, tmp_path):
    run(*entry["command"].split(), "-o", tmp_path / "out.npz", cwd=SAMPLES)
    out = np.load("out.npz")
    data = out["data"]
    assert (data.dtype.name, list(data.shape)) == (entry["dtype"], entry["shape"])
    if "sha256" in entry:
        quiet = np.where(np.isnan(data), np.nan, data) if data.dtype.kind == "f" else data
        assert digest(quiet.astype(data.dtype).tobytes()) == entry["sha256"]
    else:
        assert data.sum(dtype="f8") == pytest.approx(entry["sum"], rel=1e-6)
        assert data.max() == pytest.approx(entry["max"], rel=1e-6)
    if "labels_sha256" in entry:
        assert joined(out["classes"][out["label_ids"]]) == entry["labels_sha256"]
    if "sources_sha256" in entry:
        assert joined(out["sources"]) == entry["sources_sha256"]


@pytest.mark.filterwarnings("ignore::featio.FeatioWarning")
@pytest.mark.parametrize("entry", entries("strangers.json", "file"))
def test_array_of_another_programs_file(entry):
    path = SAMPLES / entry["file"]
    data = featio.arrays(path)[entry["key"]] if "key" in entry else featio.read(path).data
    assert (data.dtype.name, list(data.shape)) == (entry["dtype"], entry["shape"])
    assert digest(data.tobytes()) == entry["sha256"]
