"""Gives each fuzz target a few valid files to start from."""

import gzip
import io
import sys
import tempfile
import zipfile
from pathlib import Path

import featio
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))
import makers  # noqa: E402


def written(name: str, data: object, **options: object) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        featio.write(Path(folder, name), data, **options)
        return Path(folder, name).read_bytes()


def zipped(content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.mpf", content)
    return packed.getvalue()


def main() -> None:
    floats, bitmap = makers.random((1, 2, 2, 2)), makers.random((3, 4), "u1")
    mpf, gnt = makers.mpf("扼!啊", bitmap), makers.gnt("扼!", [bitmap, bitmap.T])
    glyphs, fortran = featio.read(io.BytesIO(gnt)), io.BytesIO()
    np.save(fortran, np.asfortranarray(floats, ">f8"))
    texts = [
        "# 1e-4\n1 2\n3.5 -4e2\n",
        'Run\nlabel;x\n"a""";1,5\n;\n',
        "1,,NA,\r1.#INF,2D1,0x1p1,\r",
    ]
    seeds = {
        "mpf": [mpf],
        "gnt": [gnt],
        "pot": [makers.pot("扼", [[[(1, 2), (30, 40)], [(5, 5)]]])],
        "dgrl": [makers.dgrl([("扼a", -1, 2, bitmap)])],
        "c3d": [makers.blob(floats), makers.blob(bitmap)],
        "containers": [
            *(written("a.binaryproto", array) for array in (floats, floats[None])),
            *(written(name, glyphs) for name in ("a.safetensors", "a.npz")),
            *(written("a.npy", floats), fortran.getvalue(), zipped(mpf), gzip.compress(mpf)),
        ],
        "text": [b"\0\0" + text.encode() for text in texts],
    }
    for target, files in seeds.items():
        for index, content in enumerate(files):
            makers.save(HERE / "corpus" / target / f"seed-{index}", content)


if __name__ == "__main__":
    main()
