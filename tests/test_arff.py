"""ARFF, against scipy.io.arff where it reads the file."""

import gzip
import re
from pathlib import Path

import featio
import numpy as np
import pytest
import scipy.io.arff
import scipy.sparse
from checks import refusal, same, save
from conftest import run

RANDOM = np.random.default_rng(0)
SCIPY_FILES = Path(scipy.io.arff.__file__).parent / "tests" / "data"

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*missing.arff")


def header(*attributes):
    return "@relation r\n" + "".join(f"@attribute {own}\n" for own in attributes) + "@data\n"


def assert_like_scipy(path, **options):
    rows, meta = scipy.io.arff.loadarff(path)
    records = featio.read(path, **options)
    numeric = [name for name in meta.names() if meta[name][0] == "numeric"]
    same(records.data, np.stack([rows[name] for name in numeric], axis=1))
    for name in set(meta.names()) - set(numeric):
        assert records.labels == [label.decode() for label in rows[name]]
        assert records.classes == list(meta[name][1])


@pytest.mark.parametrize(
    "name",
    ["iris", "missing", "test4", "test5", "test6", "quoted_nominal", "quoted_nominal_spaces"],
)
def test_scipys_own_files(name):
    path = SCIPY_FILES / f"{name}.arff"
    if not path.exists():
        pytest.skip("this SciPy comes without its test files")
    assert_like_scipy(path)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_file_of_many_pieces(threads):
    values = RANDOM.standard_normal((20_000, 8)) * 10.0 ** RANDOM.integers(-30, 30, (20_000, 8))
    labels = RANDOM.choice(["no", "maybe", "yes"], len(values))
    lines = [
        ",".join([*map(repr, row), own]) for row, own in zip(values.tolist(), labels, strict=True)
    ]
    top = header(*(f"f{at} REAL" for at in range(8)), "answer {yes,no,maybe,never}")
    save("a.arff", (top + "\n".join(lines) + "\n").replace("\n", "\r\n"))
    assert_like_scipy("a.arff", threads=threads)
    same(featio.read("a.arff", threads=threads).data, values)


def sparse_file(matrix, labels):
    width = matrix.shape[1]
    lines = []
    for row, label in zip(matrix.tolil(), labels, strict=True):
        pairs = [f"{at} {value!r}" for at, value in zip(row.rows[0], row.data[0], strict=True)]
        lines.append("{" + ", ".join(pairs + [f"{width} spam"] * (label == "spam")) + "}\n")
    return header(*(f"w{at} numeric" for at in range(width)), "class {ham,spam}") + "".join(lines)


def test_sparse_rows():
    matrix = scipy.sparse.random(300, 200, 0.01, "csr", random_state=0)
    labels = RANDOM.choice(["ham", "spam"], 300).tolist()
    save("a.arff.gz", gzip.compress(sparse_file(matrix, labels).encode()))
    dense = featio.read("a.arff.gz")
    same(dense.data, matrix.toarray())
    assert dense.labels == labels
    same(featio.read("a.arff.gz", sparse=True).data.toarray(), matrix.toarray())
    with featio.open("a.arff.gz") as opened:
        same(opened["data"].sparse().toarray(), matrix.toarray())


def test_a_sparse_file_is_never_made_dense_under_sparse():
    rows = "".join(f"{{{row} 1.5}}\n" for row in range(100_000))
    save("a.arff", header(*(f"w{at} real" for at in range(100_000))) + rows)
    matrix = featio.read("a.arff", sparse=True).data
    assert matrix.shape == (100_000, 100_000)
    same(matrix.diagonal(), np.full(100_000, 1.5))


def test_a_conversion_carries_words_and_weights_along():
    top = header("name string", "x real", "sky {sun,rain}", "class {b,a}")
    save("a.arff", top + "'u 0',1,rain,a,{2}\nu1,2,sun,b\n")
    assert run("convert", "a.arff", "-o", "out.parquet").err.count("warning") == 0
    back = featio.read("out.parquet")
    assert (back.labels, back.classes) == (["a", "b"], ["b", "a"])
    assert {name: list(own) for name, own in back.fields.items()} == {
        "name": ["u 0", "u1"],
        "sky": ["rain", "sun"],
        "weight": [2.0, 1.0],
    }


def test_the_hint_for_classes_that_are_numbers_gives_them():
    save("a.arff", header("a {0,1}", "b {1,0}", "class {x,y}") + "1,0,x\n{2 y}\n")
    (columns,) = re.findall(r"--columns (\S+)", refusal("a.arff"))
    run("convert", "a.arff", "--columns", columns, "-o", "out.npz")
    back = featio.read("out.npz")
    assert (back.data.tolist(), back.labels) == ([[1, 0], [0, 1]], ["x", "y"])


def test_check_lists_every_bad_row():
    save("a.arff", header("x real", "class {a}") + "1,a\nx,a\n2,b\n3\n4,a\n")
    report = run("check", "a.arff", status=1)
    assert re.findall(r"line (\d+)", report.out + report.err) == ["6", "7", "8"]


def test_iris(samples):
    assert_like_scipy(samples / "strangers" / "iris.arff")
