"""Reading libsvm's sparse text, against scikit-learn."""

import gzip
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import same, save
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.standard_normal((900, 1200)) * (RANDOM.random((900, 1200)) < 0.05)
TARGETS = RANDOM.integers(-1, 3, 900)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("options", [{}, {"query_id": TARGETS + 5, "comment": "seen 9999:1"}])
def test_rows_are_scikit_learn_s(zero_based, options):
    dump_svmlight_file(MATRIX, TARGETS, "train", zero_based=zero_based, **options)
    expected = load_svmlight_file("train")[0].toarray()
    save("a.txt.gz", gzip.compress(Path("train").read_bytes().replace(b"\n", b" \r\n")))
    save("tabs.dat", Path("train").read_bytes().replace(b" ", b"\t"))
    for name in "train", "a.txt.gz", "tabs.dat":
        records = featio.read(name)
        same(records.data, expected)
        assert list(records.labels) == [str(target) for target in TARGETS]
        assert records.meta == [{"first_index": int(not zero_based)}]
    same(featio.read("train", rows="880:890").data, expected[880:890])


def test_scikit_learn_reads_a_copy_as_it_reads_the_original():
    dump_svmlight_file(MATRIX, TARGETS, "a.svm")
    featio.convert("a.svm", "b.svm")
    matrix, targets = load_svmlight_file("b.svm")
    same(matrix.toarray(), load_svmlight_file("a.svm")[0].toarray())
    same(targets, TARGETS.astype("f8"))
