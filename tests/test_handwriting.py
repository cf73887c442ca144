"""Handwriting as images that Pillow opens, and its class lists and previews in the command."""

import csv
import os
import zipfile
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import blob, dgrl, gnt, random, same, save
from PIL import Image

LABELS = ["扼", "/", "a", "A", ".", "扼"]
BITMAPS = [random((3 + n, 9 - n), "u1", n) for n in range(6)]
LINES = [("扼a遏", -2, 5, random((4, 30), "u1")), ("=鄂", 40, -1, random((5, 28), "u1", 1))]


def test_text_lines_become_images_with_transcripts():
    save("a.dgrl", dgrl(LINES))
    run("convert", "a.dgrl", "--to", "png", "-o", "out")
    listed = [
        line.split("\t") for line in Path("out/transcripts.txt").read_text("utf-8").splitlines()
    ]
    assert [text for _, text in listed] == ["扼a遏", "=鄂"]
    same(np.asarray(Image.open(f"out/{listed[1][0]}")), LINES[1][3])


def test_classes_from_a_list_or_an_earlier_output():
    save("train.gnt", gnt(["#", "扼", "遏"], BITMAPS[:3]))
    save("test.gnt", gnt(["遏", "鄂", "#"], BITMAPS[3:]))
    lists = ["--classes-out", "classes.txt", "--labels-out", "labels.txt"]
    run("convert", "train.gnt", "-o", "train.npz", *lists)
    assert (
        Path("classes.txt").read_text("utf-8")
        == Path("labels.txt").read_text("utf-8")
        == "#\n扼\n遏\n"
    )
    run("info", "train.gnt", "--classes-out", "again.txt")
    featio.convert("train.gnt", "train.parquet")
    save("windows.txt", "#\r\n扼 \r\n遏\r\n\r\n".encode("utf-16"))
    for classes in ["classes.txt", "again.txt", "windows.txt", "train.npz", "train.parquet"]:
        done = run("convert", "test.gnt", "--classes", classes, "-o", "test.npz", "--force")
        assert "left out 1 record " in done.err
        out = np.load("test.npz")
        assert (out["label_ids"].tolist(), out["classes"].tolist()) == ([2, 0], ["#", "扼", "遏"])
        same(out["data"], np.concatenate([BITMAPS[3].ravel(), BITMAPS[5].ravel()]))
    with pytest.raises(featio.FormatError, match="line 3.*twice"):
        featio.read("test.gnt", classes=save("twice.txt", "a\nb\na\n"))


@pytest.mark.parametrize("width", [1, 7, 16, 45, 700])
def test_resized_bitmaps_keep_their_aspect_and_are_centred(width):
    bitmap = random((2 * width, width), "u1")
    image = featio.read(save("a.gnt", gnt("扼", [bitmap])), resize=32).data[0]
    assert (image[:, :8] == 255).all() and (image[:, 24:] == 255).all()
    expected = np.asarray(Image.fromarray(bitmap).resize((16, 32), Image.BILINEAR))
    np.testing.assert_allclose(image[:, 8:24].astype(int), expected, atol=1)


def test_png_folders_number_classes_as_image_folder_does():
    classes = [f"unused{n}" for n in range(8)] + sorted(set(LABELS))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../../=evil.gnt", gnt(LABELS, BITMAPS))
    featio.convert("a.zip", "out", to="png", classes=classes)
    folders = sorted(entry.name for entry in os.scandir("out") if entry.is_dir())
    assert len(folders) == len(classes)
    with open("out/index.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row, label, bitmap in zip(rows, LABELS, BITMAPS, strict=True):
        assert classes[folders.index(row["file"].split("/")[0])] == row["label"] == label
        assert row["source"] == "'=evil.gnt"
        same(np.asarray(Image.open(f"out/{row['file']}")), bitmap)
    featio.convert("a.zip", "each", per="file", to="gnt")
    assert (sorted(os.listdir()), os.listdir("each")) == (["a.zip", "each", "out"], ["=evil.gnt"])


def test_a_contact_sheet_follows_its_printed_labels():
    greys = [np.full((5, 5), 10 * n, "u1") for n in range(18)]
    save("a.gnt", gnt("abcdefghijklmnopqr", greys))
    assert run("preview", "a.gnt", "-o", "a.png").out == "a b c d e f g h i j k l m n o p\nq r\n"
    sheet = np.asarray(Image.open("a.png"))
    assert sheet[32::65, 32::65].ravel()[:18].tolist() == list(range(0, 180, 10))


def test_heat_maps_grow_lighter_and_mean_files_are_bgr():
    featio.preview(save("1.fc6", blob(np.arange(8, dtype="f4")[None])), "heat.png")
    row = np.asarray(Image.open("heat.png").convert("L"))[0].astype(int)
    assert (np.diff(row) >= 0).all() and len(set(row)) == 8
    featio.write("a.binaryproto", np.tile(np.float32([10, 20, 30])[:, None, None], (1, 1, 4, 4)))
    featio.preview("a.binaryproto", "mean.png")
    assert Image.open("mean.png").getpixel((9, 9)) == (30, 20, 10)
