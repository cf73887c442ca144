"""Word vectors, against gensim."""

import gzip
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same, save
from conftest import run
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


@pytest.mark.parametrize("top", ["", "3 2\r\n", "\ufeff3 2\n"])
def test_words_may_hold_spaces_and_repeat(top):
    save("a.vec", top + ". . . 1 2 \r\nat a@b.c 3 4\r\n. . .\t5\t6\r\n\r\n")
    records = featio.read("a.vec", format=None if top else "word2vec")
    assert list(records.labels) == [". . .", "at a@b.c", ". . ."]
    same(records.data, np.float32([[1, 2], [3, 4], [5, 6]]))
    featio.convert("a.vec", "b.vec", format="word2vec")
    assert list(featio.read("b.vec").labels) == list(records.labels)
    assert "is no word" in run("convert", "b.vec", "-o", "b.w2v", status=1).err


def test_a_word_that_ends_in_a_whole_number_is_doubted():
    with pytest.warns(featio.FeatioWarning, match="line 3.*route 66"):
        assert featio.read(save("a", "2 2\na 1 2\nroute 66 3 4\n")).labels[1] == "route 66"


def test_a_word_that_is_cut_inside_a_character_keeps_its_record():
    with pytest.warns(featio.FeatioWarning, match="UTF-8"):
        records = featio.read(save("a.bin", b"1 40\ncaf\xc3 " + VECTORS[1].tobytes() + b"\n"))
    assert list(records.labels) == ["caf\ufffd"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("count, says", [(3013, "cut short"), (3011, "too long")])
def test_the_count_is_checked(binary, count, says):
    content = Path(save_with_gensim("a", binary=binary)).read_bytes()
    save("b", content.replace(b"3012", b"%d" % count, 1))
    assert f"{says}: the first line promises {count} words, and the file has 3012" in refusal("b")
    run("info", "b", status=1)


@pytest.mark.parametrize(
    "text, says",
    [
        ("2 3\na 1 2\nb 3 4\n", 'line 2: "a" has 2 values, and the first line promises 3'),
        ("2 2\na 1 2 3\nb 4 5 6\n", 'line 2: "a" has 3 values'),
        ("2 2\na 1 2\nb 0.5 4 5\n", 'line 3: "b" has 3 values'),
        ("2 2\na 1 2\nb\n", 'line 3: "b" has 0 values'),
        ("2 2\na 1 2\nb 3 x\n", 'line 3, column 5: "x" is not a number'),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        (b"2 40\na " + VECTORS[1].tobytes() + b"b \0", "record 1 (byte 167): cut short"),
    ],
)
def test_damage_is_refused_with_its_cause(text, says):
    assert says in refusal(save("a.bin", text))


def test_records_without_labels_are_no_words():
    np.save("a.npy", VECTORS)
    assert "--label-column" in run("convert", "a.npy", "-o", "a.w2v", status=1).err


def test_the_options_for_tables_still_read_a_vec_as_one():
    records = featio.read(save("a.vec", "2 2\na 0.1 2\nb 3 4\n"), skip_rows=1, label_column=0)
    same(records.data, np.float64([[0.1, 2], [3, 4]]))


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("2 1\n3 4\n5 6\n", [], [2, 1, 3, 4, 5, 6]),
        ("2 2\n3 4\n5 6\n", [], [2, 2, 3, 4, 5, 6]),
        ("1 2\n# 3 4\n", [], [1, 2]),
        (b"1 2\n3 4 # caf\xe9\n", [], [1, 2, 3, 4]),
        ("1\t2\t\n3\t4\t5\n", [], [1, 2, np.nan, 3, 4, 5]),
        ("1 2\n3 4 5\n", ["--shape", "-1"], [1, 2, 3, 4, 5]),
        ("1 2\n3,5 4 5\n", ["--shape", "-1"], [1, 2, 3.5, 4, 5]),
    ],
)
def test_numbers_below_two_integers_stay_a_table(text, options, expected):
    run("convert", save("a.vec", text), *options, "-o", "a.npy")
    same(np.load("a.npy").ravel(), np.float64(expected))
