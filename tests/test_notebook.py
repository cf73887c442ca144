"""What makes the package pleasant in a notebook: help, HTML forms and progress."""

import base64
import io
import pickle
import pydoc
import re

import featio
import numpy as np
import pytest
import scipy.sparse
from conftest import run
from featio._options import ReadOptions
from makers import save
from PIL import Image
from tqdm import tqdm

HOSTILE = "<script>alert(1)</script>"


def pictures(page):
    found = re.findall(r"base64,([^\"]+)", page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(own)))) for own in found]


def test_a_report_prints_as_the_commands_text():
    save("a.csv", "x,y\n1,2\n3,4\n")
    assert str(featio.info("a.csv")) == run("info", "a.csv").out.rstrip("\n")
    writer = featio.Writer("a.npy")
    writer.add(np.zeros((3, 2), "f4"))
    assert str(writer.close()) == "wrote a.npy: f32 (3, 2)"


def test_help_explains_every_option():
    text = pydoc.render_doc(featio.read, renderer=pydoc.plaintext)
    assert all(re.search(rf"^ +{name} +\w", text, re.M) for name in ReadOptions.__annotations__)
    assert re.search("skip_rows +Pass over this many lines at the top", text)
    assert re.search("compress +Compress npz", featio.convert.__doc__)


@pytest.mark.parametrize(
    "given, meant", [("lable_key", "label_key"), ("skiprows", "skip_rows"), ("with_", "fields")]
)
def test_a_misspelt_option_suggests_the_right_name(given, meant):
    with pytest.raises(featio.OptionError, match=f"did you mean '{meant}'"):
        featio.read("a.csv", **{given: 1})


def test_a_warning_has_its_kind():
    with pytest.warns(featio.FeatioWarning) as caught:
        featio.read(save("a.csv", "1,2\n3,\n"))
    assert [own.message.kind for own in caught] == ["missing-values"]


def test_records_show_escaped_text_and_their_values_as_a_picture():
    data = np.array([[0, 1], [np.nan, 0]])
    records = featio.Records(data, [HOSTILE, "b"], [HOSTILE, "y"], {HOSTILE: [HOSTILE, ""]})
    page = records._repr_html_()
    assert "<script>" not in page and page.count("&lt;script&gt;") == 4
    (picture,) = pictures(page)
    corners = picture[[0, 0, -1], [0, -1, 0]].tolist()
    assert corners == [[245, 246, 248], [25, 60, 120], [205, 0, 0]]


@pytest.mark.parametrize(
    "data",
    [
        np.zeros((0, 3)),
        np.zeros((2, 0)),
        np.arange(3),
        np.ones((2, 9, 9), bool),
        np.ones((2, 2), "c8"),
        np.array([[-1.7e308, 1.7e308]]),
        scipy.sparse.csr_array(np.eye(3)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_records_have_an_html_form(data):
    records = featio.Records(data)
    assert len(pictures(records._repr_html_())) == min(len(records), 1)


def test_a_container_shows_each_array_even_beside_an_unreadable_one():
    content = {HOSTILE: np.zeros((50, 2), "f4"), "b": np.zeros(50, "f4"), "c": [1, "x"]}
    with featio.open(save("a.pkl", pickle.dumps(content))) as container:
        page = container._repr_html_()
    assert "<script>" not in page and "(50, 2)" in page and "mixed values" in page
    assert [(own[0, :, 0] == 25).sum() for own in pictures(page)] == [100, 50]


WORK = {
    "read": lambda **options: featio.read("a.npy", **options),
    "batches": lambda **options: list(featio.batches("a.npy", **options)),
    "convert": lambda **options: featio.convert("a.npy", "b.h5", **options),
    "check": lambda **options: featio.check("a.npy", **options),
    "compare": lambda **options: featio.compare("a.npy", "a.npy", **options),
    "dataset": lambda **options: pickle.dumps(featio.Dataset("a.npy", **options)),
}


@pytest.mark.parametrize("work", WORK)
def test_progress_ends_with_the_size_of_the_input(work):
    np.save("a.npy", np.zeros((1000, 500)))
    calls = []
    WORK[work](progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls) and calls[-1] == (4_000_128, 4_000_128)


@pytest.mark.parametrize("work", [featio.check, lambda a, **rest: featio.compare(a, a, **rest)])
def test_progress_counts_all_arrays_of_a_container(work):
    np.savez("a.npz", a=np.zeros(1000), b=np.zeros(3000))
    calls = []
    work("a.npz", progress=lambda done, total: calls.append((done, total)))
    assert calls[-1][0] == calls[-1][1] >= 32_000


def test_progress_moves_a_tqdm_bar():
    with tqdm(file=io.StringIO()) as bar:
        featio.write("a.npy", np.zeros((1000, 500)), progress=bar)
    assert (bar.n, bar.total) == (4_000_000, 4_000_000)


def test_an_exception_in_progress_stops_the_work():
    class Endless:
        def read(self, size):
            return b"1 2\n" * (size // 4)

    def stop(done, total):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        featio.convert(Endless(), "a.npy", progress=stop)
