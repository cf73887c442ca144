"""Makes the synthetic files in examples/data. It needs the packages of requirements-dev.txt."""

import io
import pickle
import tempfile
import zipfile
from pathlib import Path

import featio
import h5py
import kaldiio
import numpy as np
import pandas as pd
import safetensors.numpy
import scipy.io
from numpy.typing import NDArray

DATA = Path(__file__).resolve().parent / "data"

# Strokes on a grid from 0 to 9, each point as two digits: x, then y downwards.
STROKES = {
    "一": "05 95",
    "二": "22 72, 07 97",
    "三": "11 81, 25 75, 09 99",
    "十": "04 94, 50 59",
    "人": "50 44 27 09, 44 67 99",
    "大": "03 93, 50 44 37 09, 44 67 99",
    "小": "50 59 38, 24 07, 74 97",
    "口": "11 18, 11 81 88, 18 88",
    "日": "20 29, 20 70 79, 24 74, 29 79",
    "木": "03 93, 50 59, 53 36 08, 53 76 98",
    "山": "50 58, 14 18 98, 94 99",
    "中": "12 16, 12 92 96, 16 96, 50 59",
    "王": "11 81, 25 75, 51 59, 09 99",
    "土": "24 84, 50 59, 09 99",
    "上": "40 49, 44 84, 09 99",
    "下": "01 91, 41 49, 53 75",
}


def trace(strokes: str, rng: np.random.Generator) -> NDArray[np.int16]:
    """One way to write a character: slanted, stretched and a little shaky."""
    slant = np.eye(2) + rng.normal(0, 0.07, (2, 2))
    rows = []
    for stroke in strokes.split(", "):
        points = np.array([[int(x), int(y)] for x, y in stroke.split()]) @ slant
        points = 2000 + 100 * (points + rng.normal(0, 0.15, points.shape))
        rows.append(np.column_stack([points, np.arange(len(points)) == len(points) - 1]))
    return np.concatenate(rows).astype(np.int16)


def directions(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The strength of edges in 8 directions and 8 by 8 zones of each 64 by 64 image."""
    down, right = np.gradient(images.astype(float), axis=(1, 2))
    direction = np.round(np.arctan2(down, right) / (np.pi / 4)) % 8
    planes = np.stack([np.hypot(down, right) * (direction == d) for d in range(8)], axis=1)
    zones = planes.reshape(-1, 8, 8, 8, 8, 8).mean(axis=(3, 5))
    return (24 * np.sqrt(zones)).reshape(-1, 512).astype(np.uint8)


def writers(features: featio.Records) -> None:
    """A zip with an MPF file for each of five writers, as CASIA hands them out."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(DATA / "writers.zip", "w") as out:
        for writer in range(5):
            path = Path(folder) / f"{1001 + writer}.mpf"
            featio.write(path, features[32 * writer : 32 * writer + 32])
            out.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED)


def i3d() -> None:
    """Videos of (clips, 10 crops, 16), and a list that labels the four that are for training."""
    rng = np.random.default_rng(1)
    (DATA / "i3d").mkdir(exist_ok=True)
    names = ["Abuse001", "Arson002", "Normal003", "Normal004", "Robbery005"]
    for name in names:
        clips = rng.gamma(2, 0.25, (rng.integers(4, 12), 10, 16)).astype(np.float32)
        featio.write(DATA / "i3d" / f"{name}_x264.npy", clips, force=True)
    lines = [f"{name}_x264.mp4,{'normal' if 'Normal' in name else 'anomalous'}\n" for name in names]
    (DATA / "i3d_train.csv").write_text("".join(lines[:4]))


def flowers() -> None:
    """Four measurements of each of 30 flowers, as MATLAB and Excel keep them."""
    rng = np.random.default_rng(2)
    species = ["daisy", "poppy", "tulip"] * 10
    sizes = (rng.uniform(1, 7, (3, 4))[np.arange(30) % 3] + rng.normal(0, 0.2, (30, 4))).round(1)
    cell = np.array(species, object)[:, None]
    scipy.io.savemat(DATA / "flowers.mat", {"X": sizes, "species": cell})
    table = pd.DataFrame(sizes, columns=["stem", "leaf", "petal", "sepal"]).assign(species=species)
    with pd.ExcelWriter(DATA / "flowers.xlsx") as book:
        table[:20].to_excel(book, sheet_name="May", index=False)
        table[20:].to_excel(book, sheet_name="June", index=False)


def plants() -> None:
    """Two tables that are small enough to print."""
    (DATA / "plants").mkdir(exist_ok=True)
    header = "id,label,height,width,year\n"
    (DATA / "plants/north.csv").write_text(header + "p1,fern,0.5,0.4,2019\np2,oak,9.5,6.1,2021\n")
    (DATA / "plants/south.csv").write_text(header + "p3,fern,0.7,0.6,2020\n")


def models() -> None:
    """The weights of a small network, and vectors for six photos as a dict and as a table."""
    rng = np.random.default_rng(3)
    shapes = {"encoder.weight": (8, 4), "encoder.bias": 8, "fc.weight": (2, 8), "fc.bias": 2}
    weights = {name: rng.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    safetensors.numpy.save_file(weights, DATA / "model.safetensors")

    vectors = {f"img_{n}": rng.random(8).round(2).astype("f4") for n in range(6)}
    (DATA / "photos.pkl").write_bytes(pickle.dumps(vectors, protocol=4))
    table = {
        "id": list(vectors),
        "embedding": list(vectors.values()),
        "animal": ["cat", "dog"] * 3,
        "score": rng.random(6).round(2),
    }
    pd.DataFrame(table).to_parquet(DATA / "photos.parquet")


def sequences() -> None:
    """Three videos in HDF5, and three utterances in a Kaldi archive, each of its own length."""
    rng = np.random.default_rng(4)
    with h5py.File(DATA / "videos.h5", "w", libver="latest") as file:
        for name, clips in ("v1", 5), ("v2", 3), ("v3", 4):
            file[f"{name}/feat"] = rng.random((clips, 8), "f4")
            file[f"{name}/boxes"] = rng.integers(0, 100, (clips, 4), "i4")
    lengths = {"utt1": 6, "utt2": 4, "utt3": 5}
    utterances = {name: rng.random((frames, 13), "f4") for name, frames in lengths.items()}
    kaldiio.save_ark(str(DATA / "speech.ark"), utterances)


def main() -> None:
    rng = np.random.default_rng(0)
    DATA.mkdir(exist_ok=True)
    label_ids = np.tile(np.arange(len(STROKES)), 40)
    traces = [trace(list(STROKES.values())[n], rng) for n in label_ids]
    packed = io.BytesIO()
    np.savez(
        packed,
        data=np.concatenate(traces).ravel(),
        shapes=[points.shape for points in traces],
        label_ids=label_ids,
        classes=list(STROKES),
    )
    packed.seek(0)
    featio.convert(packed, DATA / "traces.pot", classes_out=DATA / "classes.txt", force=True)
    featio.write(DATA / "glyphs.gnt", featio.read(DATA / "traces.pot", resize=40)[:32], force=True)
    images = featio.read(DATA / "traces.pot", resize=64)[:64]
    featio.write(DATA / "features.mpf", directions(images.data), images.labels, force=True)
    images = featio.read(DATA / "traces.pot", resize=64)[:160]
    writers(images.with_data(directions(images.data)))
    i3d()
    flowers()
    plants()
    models()
    sequences()

    for action in "run", "walk":
        typical = rng.normal(size=64)
        for video in "v1", "v2":
            (DATA / "clips" / action / video).mkdir(parents=True, exist_ok=True)
            for frame in range(1, 50, 16):
                clip = np.maximum(typical + rng.normal(0, 0.5, (1, 64)), 0).astype(np.float32)
                featio.write(
                    DATA / "clips" / action / video / f"{frame:06}.fc6-1", clip, force=True
                )

    gold = np.sin(np.linspace(0, 3, 32, dtype=np.float32))
    featio.write(DATA / "gold.dat", gold, epsilon=1e-4, force=True)
    featio.write(DATA / "result.dat", gold, decimals=5, force=True)


if __name__ == "__main__":
    main()
