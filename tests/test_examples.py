"""The examples that the manual quotes."""

import re
import runpy
import sys

import numpy as np
from conftest import ROOT
from makers import same


def example(name, monkeypatch):
    """Runs an example, whose middle the manual must quote, and returns its variables."""
    path = ROOT / "examples" / name
    middle = re.split("\n\n+", path.read_text())[-2]
    assert middle in (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    monkeypatch.setattr(sys, "argv", [name])
    return runpy.run_path(str(path))


def test_the_classifier_example_learns(monkeypatch):
    made = example("classify_writers.py", monkeypatch)
    assert len(made["records"].sources) == 5 and made["scores"].min() > 0.9


def test_the_bags_example(monkeypatch):
    made = example("video_bags.py", monkeypatch)
    assert "Robbery005_x264" not in made["bags"].sources
    assert made["normal"].shape == made["anomalous"].shape == (2, 10, 32, 16)
    first_clip = np.load(ROOT / "examples/data/i3d/Normal003_x264.npy")[0]
    same(made["normal"][0, :, 0], first_clip)
