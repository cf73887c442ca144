"""GNT, POT and DGRL: records of varying shape, classes, images and previews."""

import csv
import os
import struct
import zipfile
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import run
from makers import blob, code, dgrl, dgrl_header, gnt, pot, random, same, save
from PIL import Image

LABELS = ["扼", "/", "a", "A", ".", "扼"]
BITMAPS = [random((3 + n, 9 - n), "u1", n) for n in range(6)]
LINES = [("扼a遏", -2, 5, random((4, 30), "u1")), ("=鄂", 40, -1, random((5, 28), "u1", 1))]


@pytest.mark.parametrize("copies", [1, 4000])
def test_gnt_reads_and_copies(copies):
    original = gnt(LABELS, BITMAPS) * copies
    records = featio.read(save("a.gnt", original))
    assert records.labels == LABELS * copies
    for index in [0, 4, -1]:
        same(records[index], BITMAPS[index])
    featio.convert("a.gnt", "a.npz")
    featio.convert("a.npz", "b.gnt")
    assert Path("b.gnt").read_bytes() == original
    with pytest.raises(featio.FormatError, match=f"record {6 * copies - 1} .*cut short"):
        featio.read(save("c.gnt", original[:-1]))


def test_pot_marks_each_strokes_last_point():
    original = pot("扼!", [[[(5, 6), (7, -8)], [(9, 9)]], [[(0, 0)]]])
    records = featio.read(save("a.pot", original))
    assert (records.labels, records.label_codes.tolist()) == (["扼", "!"], [0xB6F3, 0x21])
    same(records[0], np.array([[5, 6, 0], [7, -8, 1], [9, 9, 1]], "i2"))
    featio.write("b.pot", records)
    assert Path("b.pot").read_bytes() == original
    with pytest.raises(featio.FormatError, match="not a POT record|cut short"):
        featio.read(save("messages.pot", 'msgid ""\nmsgstr ""\n'))


@pytest.mark.parametrize("format_code", [b"DGR", b"DGRL"])
def test_dgrl_gives_lines_with_transcripts_and_boxes(format_code):
    records = featio.read(save("a.dgrl", dgrl(LINES, format_code)))
    assert records.labels == ["扼a遏", "=鄂"]
    assert records.boxes.tolist() == [[-2, 5, 4, 30], [40, -1, 5, 28]]
    same(records[1], LINES[1][3])
    run("convert", "a.dgrl", "--to", "png", "-o", "out")
    listed = [
        line.split("\t") for line in Path("out/transcripts.txt").read_text("utf-8").splitlines()
    ]
    assert [text for _, text in listed] == records.labels
    same(np.asarray(Image.open(f"out/{listed[1][0]}")), LINES[1][3])


def test_the_older_dgr_layout_is_named():
    character = code("扼") + struct.pack("<4h", 10, 20, 30, 40) + bytes([255]) * 1200
    with pytest.raises(featio.FormatError, match="older DGR layout"):
        featio.read(save("a.dgr", dgrl_header(1) + struct.pack("<i", 2) + character * 2))


def test_formats_of_one_shape_refuse_varying_records():
    save("a.gnt", gnt(LABELS, BITMAPS))
    for name in "a.npy", "a.txt":
        assert "--resize" in run("convert", "a.gnt", "-o", name, status=1).err


def test_traces_need_a_size_to_become_images():
    save("a.pot", pot("!", [[[(0, 0)]]]))
    assert "--resize" in run("convert", "a.pot", "--to", "png", "-o", "out", status=1).err


def test_classes_from_a_list_or_an_earlier_output():
    save("train.gnt", gnt(["#", "扼", "遏"], BITMAPS[:3]))
    save("test.gnt", gnt(["遏", "鄂", "#"], BITMAPS[3:]))
    lists = ["--classes-out", "classes.txt", "--labels-out", "labels.txt"]
    assert "differ between sets" in run("convert", "train.gnt", "-o", "train.npz", *lists).err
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


def test_traces_are_drawn_upright_smooth_and_with_their_dots():
    letter_l_and_dot = [[(1000, 1000), (1000, 3000), (3000, 2990)], [(3000, 1000)]]
    save("a.pot", pot("L.", [letter_l_and_dot, [[(7, 7)]]]))
    image, dot = featio.read("a.pot", resize=64).data
    assert image[5:59, :5].min(axis=1).max() < 80 and image[59:, 5:59].min(axis=0).max() < 80
    assert image[:6, 58:].min() < 80 and (image[:56, 6:56] == 255).all()
    assert len(np.unique(image)) > 4
    assert dot[30:34, 30:34].min() < 128 and (dot < 255).sum() <= 16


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


def test_png_replaces_only_its_own_earlier_folder():
    save("a.gnt", gnt(LABELS, BITMAPS))
    save("photos/holiday.jpg", b"precious")
    run("convert", "a.gnt", "--to", "png", "-o", "photos", "--force", status=2)
    run("convert", "a.gnt", "--to", "png", "-o", "out")
    run("convert", save("b.gnt", gnt("扼", BITMAPS[:1])), "--to", "png", "-o", "out", "--force")
    assert sorted(os.listdir("out")) == ["0", "classes.txt", "index.csv"]
    assert sorted(os.listdir()) == ["a.gnt", "b.gnt", "out", "photos"]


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
