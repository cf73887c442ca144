"""What a release stored opens whole. The files lie beside the repository, and may be absent."""

import hashlib
import json
import os
import pickle
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import ROOT

RELEASED = Path(os.environ.get("FEATIO_RELEASED_FILES", ROOT.parent / "shared" / "released"))
# Each release's expected.json says, for each of its files, what that release read from it.
EXPECTED = {
    listing.parent / name: expected
    for listing in sorted(RELEASED.glob("*/expected.json"))
    for name, expected in json.loads(listing.read_text()).items()
}

pytestmark = pytest.mark.skipif(not RELEASED.is_dir(), reason="the released files are absent")


def digest(column):
    if column is None:
        return None
    as_json = json.dumps(np.asarray(column).tolist())
    return hashlib.sha256(as_json.encode()).hexdigest()[:16]


def opened(path):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else featio.read(path)


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_file_opens_whole(path):
    records = opened(path)
    columns = EXPECTED[path].keys() - {"dtype", "shape"}
    found = {name: digest(getattr(records, name)) for name in columns}
    found |= {"dtype": records.data.dtype.name, "shape": list(records.data.shape)}
    assert found == EXPECTED[path]


def test_every_released_file_has_its_answer():
    stored = {path for path in RELEASED.glob("*/*") if path.name != "expected.json"}
    assert stored and stored == EXPECTED.keys()
