"""Many alike arrays take a quicker way than the general one, and give the same records."""

import zipfile

import featio
import numpy as np
import pytest
from makers import random, same


def described(r):
    columns = r.frames, r.labels, r.ids, r.sources, r.source_ids
    return (
        r.data.dtype,
        r.data.shape,
        r.data.tobytes(),
        r.meta,
        [np.array(c).tolist() for c in columns],
    )


def zipped(folder, tmp_path):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for file in (tmp_path / folder).rglob("*.*"):
            archive.write(file, file.relative_to(tmp_path / folder))
    return "all.zip"


@pytest.mark.parametrize("spell", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4")])
@pytest.mark.parametrize("shape", [(6,), (1, 6), (3, 2), (70_000,)])
def test_many_alike_arrays(shape, spell, tmp_path):
    arrays = random((20, *shape), "f4")
    (tmp_path / "in").mkdir()
    for index, array in enumerate(arrays):
        np.save(f"in/{index}.npy", spell(array))
    r = featio.read("in")
    same(r.data, arrays if len(shape) == 1 else np.concatenate(arrays))
    assert described(r) == described(featio.read(zipped("in", tmp_path)))
