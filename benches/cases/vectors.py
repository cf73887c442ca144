"""The formats of speech, retrieval and classic machine learning, 100 MB of each."""

from pathlib import Path
from typing import Any

import featio
import inputs
import numpy as np

from . import Case, Row, equal_to


@inputs.kept("sparse.libsvm")
def libsvm_file(path: Path) -> None:
    random = inputs.rng()
    shape = (80_000, 300)
    values = random.standard_normal(shape).round(6) * (random.random(shape) < 0.315)
    with path.open("w") as file:
        for row in values:
            pairs = (f"{index + 1}:{row[index]:.6g}" for index in np.flatnonzero(row))
            print(random.choice(["+1", "-1"]), *pairs, file=file)


def words(count: int) -> list[str]:
    return [f"word{at:x}" for at in range(count)]


@inputs.kept("words.vec")
def text_words(path: Path) -> None:
    values = inputs.rng().standard_normal((35_000, 300))
    with path.open("w") as file:
        print(*values.shape, file=file)
        for word, row in zip(words(len(values)), values.tolist(), strict=True):
            print(word, *(f"{value:f}" for value in row), "", file=file)


@inputs.kept("words.bin")
def binary_words(path: Path) -> None:
    values = inputs.rng().standard_normal((83_000, 300), "f4")
    with path.open("wb") as file:
        file.write(b"%d %d\n" % values.shape)
        for word, row in zip(words(len(values)), values, strict=True):
            file.write(f"{word} ".encode() + row.tobytes() + b"\n")


def save_utterances(path: Path, count: int, **options: Any) -> None:
    """Each has 2 to 8 seconds of 40 filter banks."""
    import kaldiio

    random = inputs.rng()
    lengths = enumerate(random.integers(200, 800, count))
    table = {f"utt{at:05}": random.standard_normal((rows, 40), "f4") for at, rows in lengths}
    kaldiio.save_ark(str(path), table, **options)


@inputs.kept("plain.ark")
def plain_archive(path: Path) -> None:
    save_utterances(path, 1250)


@inputs.kept("compressed.ark")
def compressed_archive(path: Path) -> None:
    save_utterances(path, 4950, compression_method=2)


@inputs.kept("base.fvecs")
def fvecs_file(path: Path) -> None:
    table = inputs.rng().standard_normal((194_000, 129), "f4")
    table.view("i4")[:, 0] = 128
    table.tofile(path)


def libsvm() -> Case:
    from sklearn.datasets import load_svmlight_file

    path = libsvm_file()

    def ours(**options: Any) -> tuple[np.ndarray, np.ndarray]:
        records = featio.read(path, **options)
        return records.data, records.label_ids

    # The peer is spared making its matrix dense.
    return Case(
        path.stat().st_size,
        ours,
        {"load_svmlight_file": lambda: load_svmlight_file(path)},
        lambda result: equal_to(lambda: load_svmlight_file(path)[0].toarray())(result[0]),
        vectorised=True,
    )


def word2vec(binary: bool) -> Case:
    from gensim.models import KeyedVectors

    path = binary_words() if binary else text_words()

    def peer() -> Any:
        return KeyedVectors.load_word2vec_format(str(path), binary=binary)

    def ours(**options: Any) -> tuple[np.ndarray, np.ndarray]:
        records = featio.read(path, **options)
        return records.data, records.labels

    def agree(result: tuple[np.ndarray, np.ndarray]) -> None:
        model = peer()
        np.testing.assert_array_equal(result[0], model.vectors, strict=True)
        assert list(result[1]) == model.index_to_key

    return Case(path.stat().st_size, ours, {"gensim": peer}, agree, vectorised=not binary)


def kaldi(compressed: bool) -> Case:
    import kaldiio

    path = compressed_archive() if compressed else plain_archive()

    def peer() -> np.ndarray:
        return np.concatenate([matrix for _, matrix in kaldiio.load_ark(str(path))])

    # kaldiio rounds compressed values in another order than Kaldi.
    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, **options).data,
        {"kaldiio and concatenate": peer},
        lambda ours: np.testing.assert_allclose(ours, peer(), 0, 2e-6 if compressed else 0),
        others={"kaldiio alone": lambda: dict(kaldiio.load_ark(str(path)))},
    )


def fvecs() -> Case:
    path = fvecs_file()

    def peer() -> np.ndarray:
        return np.fromfile(path, "f4").reshape(-1, 129)[:, 1:].copy()

    return Case(
        path.stat().st_size,
        lambda **options: featio.read(path, **options).data,
        {"np.fromfile and copy": peer},
        equal_to(peer),
    )


ROWS = [
    Row("libsvm", "libsvm, a third of 300 columns filled", 8, libsvm),
    Row("word2vec-text", "35,000 word vectors as text", 30, lambda: word2vec(False)),
    Row("word2vec-binary", "83,000 binary word vectors", 5, lambda: word2vec(True), charted=True),
    Row("kaldi", "1,250 utterances in a Kaldi archive", 2, lambda: kaldi(False), charted=True),
    Row("kaldi-compressed", "4,950 compressed utterances", 5, lambda: kaldi(True)),
    Row("fvecs", "194,000 fvecs vectors", 1.2, fvecs, charted=True),
]
