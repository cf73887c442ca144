"""`featio.loadtxt` against `numpy.loadtxt`."""

import bz2
import gzip
import io
import random
import warnings

import featio
import numpy as np
import pytest
from makers import same, save


@pytest.fixture
def without_numpy(monkeypatch):
    """NumPy's function, after making sure that featio cannot hand the work to it."""
    original = np.loadtxt

    def refuse(*arguments, **keywords):
        original(*arguments, **keywords)
        raise AssertionError("featio left this to NumPy")

    monkeypatch.setattr(np, "loadtxt", refuse)
    return original


def generate(pick):
    delimiter = pick.choice([None, None, ",", ";", "\t", " ", "|"])
    comments = pick.choice(["#", "#", "%", "//", ["#", "!"], None])
    quotechar = pick.choice([None, '"']) if comments in ("#", "%", None) else None
    dtype = pick.choice([float, float, int, "f4", "u2", ">i4"])
    mark = comments[-1] if isinstance(comments, list) else comments
    width, lines = pick.randint(1, 4), []
    for _ in range(pick.randint(0, 6)):
        whole = np.dtype(dtype).kind != "f"
        pool = ["0", "7", "+12", "300"] if whole else ["1.5", "-2e3", ".25", "nan", "-inf", "4"]
        cells = pick.choices(
            pool + ["x", ""] * (pick.random() < 0.05), k=width + (pick.random() < 0.03)
        )
        cells = [f'"{cell}"' if quotechar and pick.random() < 0.3 else cell for cell in cells]
        lines.append((delimiter or pick.choice([" ", "  ", "\t"])).join(cells))
        if mark and pick.random() < 0.2:
            lines[-1] += f"{mark} 1 note"
        if pick.random() < 0.2:
            lines.append(pick.choice(["" if delimiter else " ", f"{mark} remark" if mark else ""]))
    options = {
        "dtype": dtype,
        "comments": comments,
        "delimiter": delimiter,
        "quotechar": quotechar,
        "skiprows": pick.choice([0, 0, 1, 2]),
        "usecols": pick.choice([None, None, 0, -1, (0, width - 1), [width - 1, 0, 0], [width]]),
        "unpack": pick.random() < 0.3,
        "ndmin": pick.randint(0, 2),
        "max_rows": pick.choice([None, None, 1, 3]),
    }
    return lines, options


@pytest.mark.parametrize("seed", range(8))
def test_generated_files_give_numpys_arrays_or_both_refuse(seed, without_numpy):
    pick = random.Random(seed)
    warnings.simplefilter("ignore")
    for _ in range(250):
        lines, options = generate(pick)
        path = save("a.txt", pick.choice(["\n", "\r\n"]).join(lines) + pick.choice(["", "\n"]))
        source = pick.choice([path, str(path), lines])
        try:
            expected = without_numpy(source, **options)
        except ValueError:
            with pytest.raises(ValueError):
                featio.loadtxt(source, **options)

        else:
            actual = featio.loadtxt(source, **options)
            np.testing.assert_array_equal(actual, expected, f"{lines} {options}", strict=True)


def test_every_kind_of_source(without_numpy):
    text, expected = "# é\n1 2\n3 4\n", np.array([[1.0, 2], [3, 4]])
    save("a.txt.gz", gzip.compress(text.encode()))
    save("a.txt.bz2", bz2.compress(text.encode()))
    lines = (line.encode() for line in text.splitlines())
    for source in ["a.txt.gz", "a.txt.bz2", io.StringIO(text), io.BytesIO(text.encode()), lines]:
        same(featio.loadtxt(source), expected)
    same(featio.loadtxt(save("b.txt", text.encode("utf-16-le")), encoding="utf-16-le"), expected)


def test_max_rows_leaves_an_open_file_at_the_next_row(without_numpy):
    file = io.StringIO("1 2\n\n3 4\n5\n")
    assert featio.loadtxt(file, max_rows=2).tolist() == [[1, 2], [3, 4]]
    assert featio.loadtxt(file) == 5


def test_nothing_is_guessed():
    for text in ["1,2\n", "x y\n1 2\n", "1 NA\n"]:
        with pytest.raises(ValueError, match="line 1"):
            featio.loadtxt(io.StringIO(text))
    with pytest.raises(FileNotFoundError):
        featio.loadtxt("absent.txt")


def test_what_featio_does_not_do_goes_to_numpy():
    assert featio.loadtxt(["1 2"], converters=lambda cell: 2 * float(cell)).tolist() == [2, 4]
    assert featio.loadtxt(["a 2"], dtype="U1,i4").item() == ("a", 2)
    assert featio.loadtxt(["1+2j"], dtype=complex) == 1 + 2j
    assert featio.loadtxt(["1\u20032"]).tolist() == [1, 2]


def test_it_is_right_where_numpy_is_not():
    assert featio.loadtxt(["7.038531e-26"], "f4").view("u4") == 0x15AE43FD
    same(featio.loadtxt(["1.0 -1.#IND 3.0"]), np.array([1, np.nan, 3]))


@pytest.mark.parametrize("after", ["", " # a comment keeps the row from the vector parser"])
def test_a_windows_infinity_is_no_comment_in_any_case(after):
    data = featio.loadtxt(save("a.txt", f"1.#INF -1.#inf 1.#Ind 1.#qnan{after}\n"))
    np.testing.assert_array_equal(data, [np.inf, -np.inf, np.nan, np.nan])
