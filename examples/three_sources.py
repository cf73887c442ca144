"""Batches for one list of videos, whose features are in an HDF5 file, a pickle and a folder.

python examples/three_sources.py
"""

import os
import pickle
import tempfile

import featio
import h5py
import numpy as np

# Each source has its own order, and videos that the others lack.
scratch = tempfile.TemporaryDirectory()
os.chdir(scratch.name)
os.mkdir("flow")
with h5py.File("rgb.h5", "w") as hdf5, open("audio.pkl", "wb") as pickled:
    for number in range(8):
        hdf5[f"v{number}/feat"] = np.full((3 + number, 16), number, "f4")
        np.save(f"flow/v{number + 1}.npy", np.full((4 + number, 8), number + 1, "f4"))
    pickle.dump({f"v{n}": np.full((2 * n, 4), n, "f4") for n in range(9, 1, -1)}, pickled)
split = ["v7", "v2", "v0", "v5", "v3"]

sources = {
    "rgb": featio.Dataset("rgb.h5", key="*/feat", per="video"),
    "audio": featio.Dataset("audio.pkl", key="*", per="video"),
    "flow": featio.Dataset("flow", per="video"),
}
videos = [video for video in split if all(video in ds for ds in sources.values())]
batches = (
    {name: ds[videos[start : start + 2]] for name, ds in sources.items()}
    for start in range(0, len(videos), 2)
)

for batch in batches:
    print({name: [clips.shape for clips in arrays] for name, arrays in batch.items()})
