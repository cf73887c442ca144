"""The example programs that the manual links to."""

import runpy
import subprocess
import sys

import featio
import numpy as np
import pytest
from conftest import ROOT
from makers import same, save


def script(name):
    return str(ROOT / "examples" / name)


def example(name, monkeypatch, *arguments):
    """Runs an example, and returns its variables."""
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(script(name))


def test_the_classifier_example_learns(monkeypatch):
    made = example("classify_writers.py", monkeypatch)
    assert len(made["records"].sources) == 5 and made["scores"].min() > 0.9


def test_the_bags_example(monkeypatch):
    with pytest.warns(featio.FeatioWarning, match="does not list: Robbery005_x264"):
        made = example("video_bags.py", monkeypatch)
    assert "Robbery005_x264" not in made["bags"].sources
    assert made["normal"].shape == made["anomalous"].shape == (2, 10, 32, 16)
    first_clip = np.load(ROOT / "examples/data/i3d/Normal003_x264.npy")[0]
    same(made["normal"][0, :, 0], first_clip)


def test_an_extraction_is_killed_resumed_and_joined(monkeypatch, capsys):
    save("photos.csv", "id,year\n" + "".join(f"p{n}.jpg,{1900 + n}\n" for n in range(80)))
    command = [sys.executable, script("extract_and_resume.py"), "emb", "photos.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert any("p8.jpg" in line for line in process.stdout)
        process.kill()
    made = example("extract_and_resume.py", monkeypatch, "emb", "photos.csv")
    assert "p7.jpg" not in capsys.readouterr().out
    joined = made["joined"]
    assert joined["year"].tolist() == list(range(1900, 1980))
    same(joined.iloc[7:9, :8].to_numpy(), made["model"](["p7.jpg", "p8.jpg"]).astype("f4"))


def test_batches_from_three_sources_are_of_the_same_videos(monkeypatch, capsys):
    made = example("three_sources.py", monkeypatch)
    assert made["videos"] == ["v7", "v2", "v5", "v3"]
    assert len(capsys.readouterr().out.splitlines()) == 2
    for arrays in made["batch"].values():
        assert [np.unique(clips).tolist() for clips in arrays] == [[5], [3]]
    made["scratch"].cleanup()
