"""Numeric text as people save it, and as featio writes it."""

import csv
import io
import itertools
from pathlib import Path

import featio
import numpy as np
import pandas
import pytest
from conftest import run
from makers import random, same, save
from sklearn.datasets import load_svmlight_file

TABLE = np.array([[1.5, -2.25, 300.0], [0.125, 5.0, -6.5], [7.0, 8.75, 0.0]])


def read(text, name="a.txt", **options):
    return featio.read(save(name, text), **options)


@pytest.mark.parametrize("separator", [" ", "   ", "\t", ",", ", ", ";", " ; ", ",\t"])
@pytest.mark.parametrize("spelling", ["{}", "{:.4f}", "{:+.6E}", "{:12.5f}", "D", "comma", '"{}"'])
def test_a_table_saved_another_way_is_the_same_array(separator, spelling):
    def spell(value):
        if spelling == "D":
            return f"{value:.5E}".replace("E", "D")
        if spelling == "comma":
            return ('"{}"' if "," in separator else "{}").format(str(value).replace(".", ","))
        return spelling.format(value)

    titles = ["", "Results of the run\n\n", "# made by hand\n% twice\n"]
    headers = ["", separator.join("xyz") + "\n"]
    encodings = ["utf-8", "utf-8-sig", "utf-16"]
    ways = itertools.product(titles, headers, ["\n", "\r\n", "\r"], ["", separator], encodings)
    for title, header, end, closing, encoding in ways:
        rows = "\n".join(separator.join(map(spell, row)) + closing for row in TABLE.tolist())
        text = (title + header + rows).replace("\n", end)
        assert read(text.encode(encoding)).data.tolist() == TABLE.tolist(), repr(text)


@pytest.mark.parametrize(
    "text, options, values",
    [
        ("1|2\n3|4\n", {"delimiter": "|"}, [[1, 2], [3, 4]]),
        ("1,5\n2,5\n", {"decimal_comma": True}, [[1.5], [2.5]]),
        ("1,5 2,5\n3 4\n", {}, [[1.5, 2.5], [3, 4]]),
        ("1,250\t3\n", {"decimal_comma": True}, [[1.25, 3]]),
        ("1;\n2;\n", {}, [[1], [2]]),
        ("1 2\t3\n4\t5 6\n", {}, [[1, 2, 3], [4, 5, 6]]),
        ("1\t\t3", {"shape": -1}, [1, 3]),
        ("1,2,3,\n4,5\n", {"shape": -1}, [1, 2, 3, 4, 5]),
        ("x y\n1 2\n3\n", {"shape": -1}, [1, 2, 3]),
        ("Run 4\n1 2 3\n", {"skip_rows": 1}, [[1, 2, 3]]),
        ("400,500\n1,2\n", {"header": True}, [[1, 2]]),
        ("0,1\n1,2\n", {"no_header": True}, [[0, 1], [1, 2]]),
        ("a,b,c\n1,x y,3\n", {"columns": ["C", 0]}, [[3, 1]]),
        ("1 2 3 4\n5 6 7 8\n", {"columns": "1:3,-1"}, [[2, 3, 4], [6, 7, 8]]),
        ("1,2 # note, too\n3,4\n,\n", {}, [[1, 2], [3, 4]]),
        ("#TODO check\n1 2\n", {}, [[1, 2]]),
    ],
)
def test_dialects(text, options, values):
    assert read(text, **options).data.tolist() == values


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "empty"),
        ("# only a comment\n", "no rows"),
        ("just words\n", "no rows"),
        ("1|2\n3|4\n", "1\\|2"),
        ("Run 4\n1 2 3\n", "line 1.*\n.*--header or --skip-rows"),
        ("1 2 3\n4,5,6\n", "line"),
        ("1 2\n\n3\n", "line 3: this row has 1 field, but line 1 has 2\n.*--shape -1.*--skip-rows"),
        ("1 2\r3 4\r5 x6\r", 'line 3, column 3: "x6"'),
        ("a,1\nb,2\n", "--label-column or --columns"),
        ("1,234.5\t2\n3\t4\n", "1,234.5"),
        ("1\u00a0234,5\n3,5\n", "line 1.*thousands separator"),
        ("12%\n3\n", "line 1.*another mark"),
        ("**** ****\n3 4\n", "Fortran"),
        ("1;2\n#DIV/0!;4\n", "spreadsheet"),
        ("1;2\n" * 30_000 + "1,5;2\n", "line 30001.*\n.*--decimal-comma"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_cannot_be_read_names_its_cause(text, words):
    with pytest.raises(featio.FormatError, match=words):
        read(text)


@pytest.mark.parametrize(
    "text, words, values",
    [
        ("x,y,z\n1,2,\n4,5,\n", "2 missing values", [[1, 2, np.nan], [4, 5, np.nan]]),
        ("1,2,\n4,5,6\n", "line 1.*1 missing value", [[1, 2, np.nan], [4, 5, 6]]),
        ("x\n1,\n2,3\n", "1 missing value", [[1, np.nan], [2, 3]]),
        ("1 n/a\n#N/A 4\n", "2 missing values", [[1, np.nan], [np.nan, 4]]),
        ("1,2\n,\n3,4\n", "line 2: 1 row of bare separators", [[1, 2], [3, 4]]),
        ("0,1,2\n5,6,7\n", "--header", [[0, 1, 2], [5, 6, 7]]),
        ("1e-400 1\n", "underflowed", [[0, 1]]),
        ("9007199254740993\n", "rounded", [[9007199254740992]]),
    ],
)
def test_doubtful_input_is_read_with_a_warning(text, words, values):
    with pytest.warns(featio.FeatioWarning, match=words):
        same(read(text).data, np.array(values, float))


@pytest.mark.parametrize(
    "text, options, labels",
    [
        ('# 1 2\n" 1 2\n, 1 2\n% 1 2\n# a b c\n', {"label_column": 0}, ["#", '"', ",", "%"]),
        ('"x" "y"\n"1" 1 2\n"2" 1 2\n', {}, ["1", "2"]),
        ("x;kind;y\n1;big, old cat;2\n", {"label_column": "kind"}, ["big, old cat"]),
        ("1,2,-1\n1,2,+1\n", {"label_column": -1}, ["-1", "+1"]),
        ('label,x,y\n"5;6",1,2\n"7\t8",1,2\n', {}, ["5;6", "7\t8"]),
        ("x,label,y\n1,cat,2\n", {}, ["cat"]),
        ("Label\tx\ty\nNA\t1\t2\n", {}, ["NA"]),
    ],
)
def test_label_columns(text, options, labels):
    records = read(text, **options)
    assert (records.labels, records.data.tolist()) == (labels, [[1, 2]] * len(labels))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_fault_far_down_has_the_files_line_number(end, threads):
    lines = ["title", "# comment", *["1.5 2.5 3.5", ""] * 90_000, "1 2 bad"]
    with pytest.raises(featio.FormatError) as raised:
        read(end.join(lines), threads=threads)
    assert (raised.value.line, raised.value.column) == (len(lines), 5)


@pytest.mark.parametrize("separator", [" ", ","])
def test_one_long_line_as_a_list_or_a_row(separator):
    values = random(400_000)
    text = separator.join(map(str, values))
    same(read(text, dtype="f32", shape=-1).data, values)
    same(read(text, dtype="f32").data, values[None])
    with pytest.raises(featio.FormatError) as raised:
        read(text + separator + "x", shape=-1)
    assert (raised.value.line, raised.value.column) == (1, len(text) + 2)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8", "i8"])
@pytest.mark.parametrize("name, delimiter", [("a.txt", None), ("a.csv", ","), ("a.tsv", "\t")])
@pytest.mark.parametrize("shape", [(9_000, 9), (2, 70_000)])
def test_written_text_reads_back_exactly(dtype, name, delimiter, shape):
    array = random(shape, dtype)
    featio.write(name, array)
    same(np.loadtxt(name, dtype, delimiter=delimiter), array)
    same(featio.read(name, dtype=np.dtype(dtype)).data, array)


def test_decimals_are_printfs():
    array = random((500, 4)) * 1000
    featio.write("a.txt", array, decimals=3)
    np.savetxt("b.txt", array, "%.3f")
    assert Path("a.txt").read_text() == Path("b.txt").read_text()


def test_a_list_keeps_its_layout_and_epsilon():
    save("gold.dat", "# 1.0E-4\n2.5 -0.125\nNaN -Infinity \n")
    out = run("convert", "gold.dat", "--shape", "-1", "--dtype", "f32", "-o", "-").out
    assert out == "# 0.0001\n2.5 -0.125 NaN -Infinity \n"


@pytest.mark.parametrize("name, delimiter", [("a.csv", ","), ("a.tsv", "\t")])
def test_labels_stay_text_in_a_spreadsheet_and_read_back(name, delimiter):
    labels = [*"=+-@#%\"',; 扼", "=1+1", "'=x", "", "NA", "1", "-1", "a\tb", "1 2", "label"]
    array = random((len(labels), 2))
    for first in range(len(labels)):
        turned = labels[first:] + labels[:first]
        featio.write(name, array, labels=turned, force=True)
        back = featio.read(name, dtype="f32")
        assert back.labels == turned
        same(back.data, array)
    with open(name, encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file, delimiter=delimiter)]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-1"]


def test_column_names_travel_between_pandas_and_featio():
    pandas.DataFrame(TABLE, index=list("abc"), columns=["x", "y, z", "=w"]).to_csv("a.csv")
    featio.convert("a.csv", "b.tsv")
    frame = pandas.read_csv("b.tsv", sep="\t", index_col="label")
    assert (list(frame.index), list(frame.columns)) == (list("abc"), ["x", "y, z", "'=w"])
    assert featio.read("b.tsv").meta == [{"columns": ["x", "y, z", "=w"]}]


@pytest.mark.parametrize(
    "labels, classes, targets",
    [
        (None, None, [0, 0, 0]),
        (["-1", "2.5", "-1"], None, [-1, 2.5, -1]),
        (["c10", "c2", "c10"], None, [1, 0, 1]),
        (["5", "7", "5"], ["7", "6", "5"], [2, 0, 2]),
    ],
)
def test_libsvm_is_read_by_scikit_learn(labels, classes, targets):
    array = np.array([[0, 1.5, 0], [-0.0, 0, 0], [2, 0, 0]])
    featio.write("a.npz", array, labels=labels)
    featio.convert("a.npz", "a.libsvm", classes=classes)
    matrix, found = load_svmlight_file("a.libsvm", zero_based=False)
    assert (matrix.toarray().tolist(), found.tolist()) == (array.tolist(), targets)
    assert Path("a.libsvm").read_text().splitlines()[1].endswith(" 3:0.0")


def test_columns_may_pick_one_that_the_header_leaves_unnamed():
    with pytest.warns(featio.FeatioWarning, match="missing"):
        assert read("x\n1;\n2;3\n", columns=[-1, 0]).meta == [{"columns": ["1", "x"]}]


def test_text_is_rounded_once():
    assert featio.read(io.StringIO("7.038531e-26"), dtype="f32").data.view("u4") == 0x15AE43FD
