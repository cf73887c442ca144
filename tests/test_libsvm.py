"""libsvm's sparse text, against scikit-learn."""

import gzip
from pathlib import Path

import featio
import numpy as np
import pytest
import scipy.sparse
from checks import same, save
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, load_svmlight_files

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


def test_files_that_are_read_together_are_scikit_learn_s():
    dump_svmlight_file(MATRIX, TARGETS, "train.svm")
    dump_svmlight_file(np.eye(3, 5, 1), TARGETS[:3], "test.svm")
    test, _, train, _ = load_svmlight_files(["test.svm", "train.svm"])
    expected = np.vstack([test.toarray(), train.toarray()])
    same(featio.read(["test.svm", "train.svm"]).data, expected)
    same(featio.read(["test.svm", "train.svm"], sparse=True).data.toarray(), expected)


def test_a_wide_ranking_set_stays_sparse_and_keeps_its_queries():
    matrix = scipy.sparse.random_array((3000, 2_000_000), density=1e-5, format="csr", rng=RANDOM)
    queries, targets = np.arange(3000) // 7, np.arange(3000) % 5
    dump_svmlight_file(matrix, targets, "a.svm", query_id=queries, zero_based=False)
    expected = load_svmlight_file("a.svm", zero_based=False)[0]
    with pytest.raises(featio.FormatError, match="sparse=True"):
        featio.read("a.svm")
    featio.convert("a.svm", "b.npz", sparse=True)
    featio.convert("b.npz", "c.svm", sparse=True)
    copy, copied_targets, copied_queries = load_svmlight_file("c.svm", query_id=True)
    for found in scipy.sparse.load_npz("b.npz"), featio.open("a.svm")["data"].sparse(), copy:
        assert (found != expected).nnz == 0
    assert copied_targets.tolist() == targets.tolist()
    assert copied_queries.tolist() == queries.tolist()
