"""Fills fuzz/corpus/seeds with small valid files, from which every fuzz target starts.

One folder serves all targets, since libFuzzer keeps only the files that reach code of its target.
"""

import bz2
import contextlib
import gzip
import hashlib
import io
import lzma
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import featio
import h5py
import joblib
import numpy as np
import scipy.io
import scipy.sparse
import zstandard

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
import makers  # noqa: E402

SEEDS = ROOT / "fuzz" / "corpus" / "seeds"
SAMPLES = Path(os.environ.get("FEATIO_SAMPLES", ROOT.parent / "shared" / "samples"))
COMMAND = os.environ.get("FEATIO_COMMAND", str(Path(sys.executable).with_name("featio")))
# Larger files slow every mutation down, and reach little more.
LARGEST = 64 << 10

MATRIX = makers.random((3, 4))
BITMAP = makers.random((3, 4), "u1")
MPF = makers.mpf("扼!啊", BITMAP)
GNT = makers.gnt("扼!", [BITMAP, BITMAP.T])
POT = makers.pot("扼", [[[(1, 2), (30, 40)], [(5, 5)]]])


def saved(save: Callable[..., object], *arguments: object, **options: object) -> bytes:
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def writable_formats() -> list[str]:
    table = subprocess.check_output([COMMAND, "formats"], text=True)
    rows = [line.split() for line in table.splitlines()]
    return [row[0] for row in rows if row[2:3] == ["yes"]]


def written(name: str, data: object, **options: object) -> list[bytes]:
    """The files that featio makes of `data`: none if the format cannot hold it."""
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.suppress(ValueError):
            featio.write(Path(folder, "seed"), data, to=name, **options)
        return [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]


def by_featio() -> Iterator[bytes]:
    arrays = [MATRIX, MATRIX.astype("f8"), MATRIX.reshape(1, 2, 2, 3), BITMAP, BITMAP.astype("i4")]
    arrays.append((BITMAP // 2).astype("i1"))
    records = [featio.read(io.BytesIO(content)) for content in (MPF, GNT, POT)]
    for name in writable_formats():
        files = [file for data in arrays + records for file in written(name, data)]
        files += written(name, MATRIX, labels=["1", "2", "1"])
        files += written(name, MATRIX, compress=True)
        if not files:
            print(f"no seed could be written as {name}", file=sys.stderr)
        yield from files


def by_makers() -> Iterator[bytes]:
    yield from [MPF, GNT, POT, makers.dgrl([("扼a", -1, 2, BITMAP)])]
    # The text target takes its options from the first two bytes.
    yield b"\0\0# 1e-4\n1 2\n3.5 -4e2\n"
    yield b'\0\0Run\nlabel;x\n"a""";1,5\n;\n'
    yield b"\0\0" + b"1,,NA,\r1.#INF,2D1,0x1p1,\r"
    yield b'{"data": [[1, 2.5e1], [null, NaN]], "label": ["a\\n", "\\u00e9"], "b": {"c": true}}'
    yield b'{"id": 7, "x": [[1], [2]], "m": {"y": -1}}\r\n\n{"x": [[3]], "label": "b"}\n'
    yield b'{"columns": ["a", "label"], "index": ["r"], "data": [[18446744073709551615, "p"]]}'
    yield b'[["cat", [%s1]], ["dog", [2]]]' % (b"0.25,\n" * 20)
    yield (
        b"@relation r\n@attribute a numeric\n@attribute 's t' string\n@attribute class {x,'y z'}\n"
        b"@data\n1,'u',x\n{0 2,2 'y z'},{3}\n"
    )


def write_chunked_hdf5(file: io.BytesIO, libver: str) -> None:
    with h5py.File(file, "w", libver=libver) as root:
        root.create_dataset("a/data", data=MATRIX, chunks=(2, 2), compression="gzip", shuffle=True)


def by_peers() -> Iterator[bytes]:
    sparse = scipy.sparse.csc_matrix(np.eye(3))
    nested = {"data": MATRIX, "more": {"bytes": BITMAP, "names": ["a", "b"], "sparse": sparse}}
    yield saved(np.save, np.asfortranarray(MATRIX, ">f8"))
    yield saved(scipy.io.savemat, {"data": MATRIX}, format="4")
    yield saved(scipy.io.mmwrite, sparse)
    yield saved(lambda file: joblib.dump(nested, file))
    yield from (saved(write_chunked_hdf5, libver) for libver in ("earliest", "latest"))
    for data in {"data": MATRIX}, {"data": sparse}, nested:
        yield from (saved(scipy.io.savemat, data, do_compression=flag) for flag in (False, True))
        yield from (pickle.dumps(data, protocol) for protocol in (0, 2, 4, 5))
    alike = {"data": MATRIX, "b": MATRIX + 1, "c": MATRIX[0] + 2}
    yield from (pickle.dumps(alike, protocol) for protocol in (4, 5))


def write_zip(file: io.BytesIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.mpf", MPF)


def write_tar(file: io.BytesIO) -> None:
    member = tarfile.TarInfo("a/1.mpf")
    member.size = len(MPF)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(MPF))


def archives() -> Iterator[bytes]:
    tar = saved(write_tar)
    yield from [saved(write_zip), tar]
    for module in gzip, bz2, lzma, zstandard:
        yield from [module.compress(MPF), module.compress(tar)]


def samples() -> Iterator[bytes]:
    for path in sorted(SAMPLES.glob("*/**/*")):
        if path.is_file() and path.stat().st_size <= LARGEST:
            yield path.read_bytes()


def main() -> None:
    warnings.simplefilter("ignore", featio.FeatioWarning)
    shutil.rmtree(SEEDS, ignore_errors=True)
    for source in by_featio, by_makers, by_peers, archives, samples:
        for content in source():
            digest = hashlib.sha256(content).hexdigest()[:16]
            makers.save(SEEDS / f"{source.__name__}-{digest}", content)
    print(f"{len(os.listdir(SEEDS))} seeds")


if __name__ == "__main__":
    main()
