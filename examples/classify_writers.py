"""From a zip of MPF files to a classifier, which is tested on writers that it has not seen.

python examples/classify_writers.py [ZIP ...]
"""

import sys
from pathlib import Path

import featio
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score

zips = sys.argv[1:] or [Path(__file__).parent / "data" / "writers.zip"]

records = featio.read(zips, classes="gb2312-1", dtype="f32")
model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
by_writer = GroupKFold(5).split(records.data, groups=records.source_ids)
scores = cross_val_score(model, records.data, records.label_ids, cv=by_writer)

print(f"accuracy on unseen writers: {scores.mean():.3f}")
