"""An extraction loop that may be killed and run again, and a join of its result with a table.

python examples/extract_and_resume.py FOLDER TABLE

TABLE is a CSV file whose column `id` names the photos.
"""

import sys
import time
import zlib

import featio
import numpy as np
import pandas as pd

folder, table = sys.argv[1:]
names = pd.read_csv(table)["id"].tolist()


def model(batch: list[str]) -> np.ndarray:
    """Stands in for a network that takes its time."""
    print("extracting", *batch, flush=True)
    time.sleep(0.1)
    return np.array([np.random.default_rng(zlib.crc32(name.encode())).random(8) for name in batch])


with featio.Writer(folder, resume=True, dtype="f32") as writer:
    missing = [name for name in names if name not in writer]
    for start in range(0, len(missing), 4):
        batch = missing[start : start + 4]
        writer.add(model(batch), ids=batch)
        writer.flush()
joined = featio.read(folder).to_pandas().merge(pd.read_csv(table), on="id")

print(f"{len(joined)} of {len(names)} photos have features")
