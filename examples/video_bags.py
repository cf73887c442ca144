"""From I3D files of (clips, crops, dim) and a list of labels to bags of segments for training.

python examples/video_bags.py [FOLDER LIST]
"""

import sys
from pathlib import Path

import featio

DATA = Path(__file__).parent / "data"
folder, label_list = sys.argv[1:] or [DATA / "i3d", DATA / "i3d_train.csv"]

bags = featio.Dataset(
    folder,
    per="video",
    recipe="rtfm",
    crops="keep",
    labels=label_list,
    classes=["normal", "anomalous"],
)
normal, _ = bags[bags.label_ids == 0]
anomalous, _ = bags[bags.label_ids == 1]

print(f"normal bags: {normal.shape}, anomalous bags: {anomalous.shape}")
