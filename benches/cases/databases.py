"""LMDB and TFRecord."""

import struct
from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to

COUNT = 50_000


def caffe_database(path: Path, shape: tuple[int, int, int]) -> None:
    """Commits every 1,000 datums, as Caffe's `convert_imageset` does."""
    import lmdb
    from messages import Datum

    sizes = dict(zip(["channels", "height", "width"], shape, strict=True))
    images = inputs.rng().integers(0, 256, (COUNT, *shape), "u1")
    with lmdb.open(str(path), map_size=1 << 30, sync=False) as environment:
        for start in range(0, COUNT, 1000):
            with environment.begin(write=True) as transaction:
                for n in range(start, start + 1000):
                    datum = Datum(**sizes, data=images[n].tobytes(), label=n % 10)
                    transaction.put(b"%08d" % n, datum.SerializeToString())


@inputs.kept("colour.lmdb")
def colour(path: Path) -> None:
    caffe_database(path, (3, 32, 32))


@inputs.kept("grey.lmdb")
def grey(path: Path) -> None:
    caffe_database(path, (1, 28, 28))


def datums(path: Path) -> Case:
    import lmdb
    from messages import Datum

    def loop() -> np.ndarray:
        images = []
        labels = []
        datum = Datum()
        with lmdb.open(str(path), readonly=True, lock=False) as database, database.begin() as own:
            for _, value in own.cursor():
                datum.ParseFromString(value)
                shape = datum.channels, datum.height, datum.width
                images.append(np.frombuffer(datum.data, "u1").reshape(shape))
                labels.append(datum.label)
        return np.array(images)

    return Case(
        loop().nbytes,
        lambda **options: featio.read(path, **options).data,
        {"a loop over lmdb and protobuf": loop},
        equal_to(loop),
    )


@inputs.kept("vectors.tfrecord")
def vectors(path: Path) -> None:
    from messages import Example, framed

    with open(path, "wb") as file:
        for row in inputs.rng().standard_normal((20_000, 1024), "f4"):
            entry = {"key": "mean_rgb", "value": {"float_list": {"value": row.tolist()}}}
            file.write(framed(Example(features={"feature": [entry]}).SerializeToString()))


def examples() -> Case:
    from messages import Example, checksum

    def loop() -> np.ndarray:
        rows = []
        with open(vectors(), "rb") as file:
            while prefix := file.read(12):
                payload = file.read(struct.unpack_from("<Q", prefix)[0])
                assert checksum(payload) == file.read(4)
                values = Example.FromString(payload).features.feature[0].value.float_list.value
                rows.append(np.array(values, "f4"))
        return np.array(rows)

    return Case(
        20_000 * 4096,
        lambda **options: featio.read(vectors(), **options).data,
        {"a loop over crc32c and protobuf": loop},
        equal_to(loop),
    )


ROWS = [
    Row("lmdb", "an LMDB of 50,000 Datums of 3×32×32", 5, lambda: datums(colour()), charted=True),
    Row("lmdb-grey", "the same of 1×28×28", 5, lambda: datums(grey())),
    Row("tfrecord", "a TFRecord of 20,000 vectors", None, examples),
]
