"""Word vectors, against gensim."""

import gzip
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same, save
from gensim.models import KeyedVectors

ODD = ["#", "%", '"', ",", "1990", "nan", "</s>", "naïve", "a\xa0b", "\x85", "\u2028", "label"]
WORDS = ODD + [f"w{at}" for at in range(3000)]
VECTORS = np.random.default_rng(0).standard_normal((len(WORDS), 40), "f4")
# These have the bytes of a space and of a line feed.
VECTORS[0, :2] = np.frombuffer(b"\n \n  \n \n", "f4")

pytestmark = pytest.mark.filterwarnings("error")


def save_with_gensim(name, words=WORDS, **options):
    model = KeyedVectors(VECTORS.shape[1])
    model.add_vectors(words, VECTORS)
    model.save_word2vec_format(name, **options)
    return name


def assert_all(records, words=WORDS):
    same(records.data, VECTORS)
    assert list(records.labels) == words


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("words", [WORDS, [str(at) for at in range(len(WORDS))]])
def test_gensim_s_files_need_no_options(binary, words):
    assert_all(featio.read(save_with_gensim("a.bin", words, binary=binary)), words)
    assert_all(featio.read(save("a.vec.gz", gzip.compress(Path("a.bin").read_bytes()))), words)
    assert list(featio.read("a.bin", rows="2990:2992").labels) == words[2990:2992]


@pytest.mark.parametrize("name, binary", [("b.w2v", True), ("b.vec", False)])
def test_gensim_reads_what_is_written(name, binary):
    featio.convert(save_with_gensim("a.txt"), name)
    model = KeyedVectors.load_word2vec_format(name, binary=binary)
    same(model.vectors, VECTORS)
    assert model.index_to_key == WORDS
    assert_all(featio.read(name))


def test_glove_needs_the_format_which_its_error_names():
    save_with_gensim("glove.txt", WORDS[::-1], write_header=False)
    assert "--from word2vec" in refusal("glove.txt")
    assert_all(featio.read("glove.txt", format="word2vec"), WORDS[::-1])
