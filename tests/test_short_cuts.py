"""Inputs that take a quicker way than the general one give the same records and the same errors."""

import csv
import gzip
import io
import re
import warnings
import zipfile
from random import Random

import featio
import numpy as np
import pytest
from makers import blob, clips, mpf, random, same, save

LABELS = ["cat", "sea lion", 'a "b"', "a,b;c", "7", "NA", "#1", "é", "x" * 1500]


def outcome(path, **options):
    """All that a caller can tell from a reading."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            r = featio.read(path, **options)
        except featio.FormatError as error:
            return str(error)
    labels = None if r.labels is None else list(r.labels)
    return r.data.shape, r.data.tobytes(), labels, [str(warning.message) for warning in said]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("place", [0, 1, 10, 20])
def test_a_long_table_with_labels_in_any_column(place, separator, quoting):
    values, labels = random((3000, 20), "f8"), Random(0).choices(LABELS[:-1], k=3000)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    for row, label in zip(values.tolist(), labels, strict=True):
        writer.writerow([*row[:place], label, *row[place:]])
    path = save("a.csv", text.getvalue())
    for threads in (1, 3):
        r = featio.read(path, label_column=place, header=False, threads=threads)
        same(r.data, values)
        assert list(r.labels) == labels


@pytest.mark.parametrize("word", ["", "NA", "N/A", "#N/A", "na", " "])
def test_missing_values_are_counted_from_the_first(word):
    values = random((4000, 12), "f8")
    holes = np.random.default_rng(0).random(values.shape) < 0.1
    holes[:3000], holes[3000, 2] = False, True
    holes[3000, :2] = False
    rows = [
        [f'"row {index}"'] + [word if hole else repr(v) for v, hole in zip(*row, strict=True)]
        for index, row in enumerate(zip(values.tolist(), holes, strict=True))
    ]
    path = save("a.csv", "".join(",".join(row) + "\r\n" for row in rows))
    column = len(",".join(rows[3000][:3])) + 2 + (word == " ")
    with pytest.warns(featio.FeatioWarning) as said:
        data = featio.read(path, columns=["1:"], header=False).data
    np.testing.assert_array_equal(data, np.where(holes, np.nan, values))
    (message,) = (str(warning.message) for warning in said)
    assert f"{holes.sum()} missing values" in message
    assert re.search(rf"line 3001\b.*column {column}\b", message), message


def test_a_quoted_separator_does_not_make_up_for_a_short_row():
    for rows, options in [
        ('"1","2","3"\n' * 50 + '"1,2","3"\n', {}),
        ("1,a,2,3,4\n" * 50 + '"1,2",a,3,4\n', {"label_column": 1}),
        ("1 a 2 3 4\n" * 50 + '"1 2" a 3 4\n', {"label_column": 1}),
    ]:
        with pytest.raises(featio.FormatError, match="line 51"):
            featio.read(save("a.txt", rows), **options)


def test_rewritten_rows_agree_with_reading_token_by_token():
    """A token limit below 1024 rules out the vector parser."""
    generator, sound = Random(0), 0
    odd = ["", " ", "NA", "#N/A", "1 NA", "NAN", '"1"', '""', '"1,2"', '"', "x", "1e999", "2 # c"]
    for _ in range(1500):
        width, separator = generator.randint(2, 7), generator.choice(",,;\t ")
        label = generator.choice([None, None, 0, width - 1, generator.randrange(width)])
        spelling, closing = generator.choice(["{}", "{}", " {} ", '"{}"']), generator.random() < 0.2
        rows = [
            [spelling.format(generator.randint(-99, 999) / 4) for _ in range(width)]
            for _ in range(30)
        ]
        for row in rows if label is not None else []:
            row[label] = generator.choice(["a", "b", '"a b"', '"a,""b"', "#", "%", "3", ""])
        for _ in range(generator.choice([0, 1, 1, 4])):
            row, choices = generator.choice(rows[2:]), odd[: generator.choice([4, len(odd)])]
            for index in generator.sample(range(width), generator.choice([1, 1, width])):
                row[index] = generator.choice(choices)
        lines = [separator.join(row) + separator * closing for row in rows]
        lines.insert(generator.randint(2, 30), generator.choice(["", " ", "# c", separator * 2]))
        end = generator.choice(["\n", "\r\n", "\r"])
        path = save("a.txt", end.join(lines) + generator.choice(["", end]))
        options = {"label_column": label, "header": False, "delimiter": separator}
        if generator.random() < 0.4:
            columns = generator.sample(range(width), generator.randint(1, width))
            options["columns"] = generator.choice([columns, sorted(columns)])
        expected = outcome(path, limits={"token": 1000}, **options)
        assert outcome(path, **options) == expected, (path.read_bytes(), options)
        sound += not isinstance(expected, str)
    assert sound > 500


def test_a_label_longer_than_a_number_may_be():
    r = featio.read(
        save("a.csv", "".join(f"1,2,{name}\n" for name in LABELS[-2:] * 9)), label_column=2
    )
    assert list(r.labels) == LABELS[-2:] * 9


def described(r):
    columns = r.frames, r.labels, r.sources, r.source_ids
    return (
        r.data.dtype,
        r.data.shape,
        r.data.tobytes(),
        r.meta,
        [np.array(c).tolist() for c in columns],
    )


def zipped(folder, tmp_path):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for file in (tmp_path / folder).rglob("*.*"):
            archive.write(file, file.relative_to(tmp_path / folder))
    return "all.zip"


@pytest.mark.parametrize(
    "options", [{}, {"flatten": True, "label_regex": "^(.)"}, {"dtype": "f8"}, {"threads": 1}]
)
def test_many_alike_clips(options, tmp_path):
    matrix = random((600, 5), "f4")
    clips("in/a/", matrix[:333])
    clips("in/b/", matrix[333:])
    r = featio.read("in", **options)
    assert np.array_equal(r.data.reshape(600, 5), matrix)
    assert r.frames.tolist() == [1 + 16 * n for count in (333, 267) for n in range(count)]
    assert described(r) == described(featio.read(zipped("in", tmp_path), **options))


@pytest.mark.parametrize("spell", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4")])
@pytest.mark.parametrize("shape", [(6,), (1, 6), (3, 2), (70_000,)])
def test_many_alike_arrays(shape, spell, tmp_path):
    arrays = random((20, *shape), "f4")
    (tmp_path / "in").mkdir()
    for index, array in enumerate(arrays):
        np.save(f"in/{index}.npy", spell(array))
    r = featio.read("in")
    same(r.data, np.concatenate(arrays))
    assert described(r) == described(featio.read(zipped("in", tmp_path)))


@pytest.mark.parametrize("index", [0, 1, 299])
def test_one_clip_that_is_not_alike(index):
    matrix, name = random((300, 6), "f4"), f"{1 + 16 * index:06}.fc6-1"
    clips("in/", matrix)
    content = blob(matrix[index][None])
    for other in content[:-1], content + b"\0", b"", blob(matrix[index].reshape(1, 3, 2)):
        save(f"in/{name}", other)
        with pytest.raises(featio.FormatError, match=name):
            featio.read("in")
    save(f"in/{name}", content[:-1])
    with pytest.warns(featio.FeatioWarning, match=name):
        data = featio.read("in", flatten=True, on_error="skip").data
    same(data, np.delete(matrix, index, 0))
    save(f"in/{name}", gzip.compress(content))
    same(featio.read("in", flatten=True).data, matrix)
    save(f"in/{name}", blob(matrix[[index, index]]))
    same(featio.read("in", flatten=True).data, np.insert(matrix, index, matrix[index], 0))


def test_alike_clips_obey_the_memory_limit():
    clips("in/", random((20, 100), "f4"))
    with pytest.raises(featio.FormatError, match="memory"):
        featio.read("in", limits={"memory": 7999})
    assert featio.read("in", limits={"memory": 8000}).data.nbytes == 8000


def test_long_runs_of_pieces_fill_the_result_in_order():
    """Runs begin at 64 MiB. The counts put their ends inside files, and small files among them."""
    counts = [9000, 1, 30_000, 700, 700, 700, 700, 700, 0, 90_000, 2500]
    vectors, labels = random((sum(counts), 512), "u1"), Random(0).choices("扼遏鄂", k=sum(counts))
    for index, end in enumerate(np.cumsum(counts)):
        part = slice(end - counts[index], end)
        save(f"in/{index}.mpf", mpf(labels[part], vectors[part]))
    for threads, dtype in [(1, "u1"), (2, "u1"), (5, "i2")]:
        r = featio.read("in", threads=threads, dtype=dtype)
        same(r.data, vectors.astype(dtype))
        assert list(r.labels) == labels
    with pytest.raises(featio.FormatError, match=r"0\.mpf.*out of range"):
        featio.read("in", dtype="int8")
    with pytest.raises(featio.FormatError, match="memory limit"):
        featio.read("in", dtype="i2", limits={"memory": 100 << 20})
    for other in random((3000, 512), "i2"), random((3000, 500), "u1"):
        save("in/4.mpf", mpf("a" * 3000, other))
        with pytest.raises(featio.FormatError, match=r"4\.mpf: holds"):
            featio.read("in")
