"""Text in which data looks like a title, or something else looks like data."""

import gzip
import io
import json
import re
import shlex
import warnings

import featio
import numpy as np
import pandas
import pytest
from conftest import SAMPLES, run
from makers import random, same, save

NAN = np.nan
NO_LABEL = "\ufffd"


def read(text, name="a.txt", **options):
    return featio.read(save(name, text), **options)


def expect(records, values):
    same(records.data, np.array(values, records.data.dtype))


def short(value):
    return repr(value)[:30]


def lookalikes():
    path = SAMPLES / "lookalikes.json"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip("the real sample files are absent"))]
    return [pytest.param(case, id=case["name"]) for case in json.loads(path.read_text())]


@pytest.mark.parametrize("case", lookalikes())
def test_reported_problem(case):
    save(case["file"], case["text"])
    command = ["convert", case["file"], *shlex.split(case.get("options", "")), "-o", "out.npz"]
    said = run(*command, status=int("error" in case)).err
    assert all(word in said for word in case.get("error", case.get("says", []))), said
    if "error" not in case:
        assert ("warning" in said) == case.get("warns", "says" in case), said
    if "values" in case:
        out = featio.read("out.npz")
        expect(out, np.array(case["values"], object))
        assert "labels" not in case or out.labels == case["labels"]


@pytest.mark.parametrize("gap", ["?", "null", "NULL", "None", "none", "-", "\u2013", "<NA>"])
@pytest.mark.parametrize("separator", [" ", ",", ";", "\t"])
@pytest.mark.parametrize(
    "text, options, labels",
    [
        ("G G\n1 2\n", {}, None),
        ("x y\nG G\n1 2\n", {}, None),
        ("a G G\nb 1 2\n", {"label_column": 0}, ["a", "b"]),
        ("G G a\n1 2 b\n", {"label_column": -1}, ["a", "b"]),
        ("x y label\nG G a\n1 2 b\n", {}, ["a", "b"]),
        ("id x y\na G G\nb 1 2\n", {"columns": "x,y"}, None),
        ("a G G\nb 1 2\n", {"columns": "1:"}, None),
    ],
)
def test_a_first_row_of_gaps_is_a_row(gap, separator, text, options, labels):
    with pytest.warns(featio.FeatioWarning, match="2 missing values"):
        records = read(text.replace(" ", separator).replace("G", gap), **options)
    expect(records, [[NAN, NAN], [1, 2]])
    assert records.labels == labels


@pytest.mark.parametrize(
    "text, options, values",
    [
        ("Results - none failed\n1 2\n", {}, [[1, 2]]),
        ("true,pred\n1,2\n", {}, [[1, 2]]),
        ("id,true\n7,2\n", {"columns": 1}, [[2]]),
        ("2024-01-15 12:30:00\n1 2 3\n", {}, [[1, 2, 3]]),
        ("x y\n--- ---\n1 2\n", {}, [[1, 2]]),
        ("[Data]\n1 2\n", {}, [[1, 2]]),
        ("range = [0, 1]\n1 2\n", {}, [[1, 2]]),
        ("@version 50122\n@TYPE xy\n1 2\n", {}, [[1, 2]]),
        ("@a,1,2\n@b,3,4\n", {"label_column": 0}, [[1, 2], [3, 4]]),
        ("@a 1 2\nb 3 4\n", {"label_column": 0}, [[1, 2], [3, 4]]),
        ("id,x\n#1,5\n#2,6\n", {"columns": "x"}, [[5], [6]]),
        ("a,5\n#2,6\n%,7\n", {"columns": 1}, [[5], [6], [7]]),
        ("1,5\n#2,6\n", {"columns": 1}, [[5]]),
        ("a 5\n# 6\nb 7\n", {"columns": 1}, [[5], [7]]),
        ("label,a\n#,1\n", {}, [[1]]),
        ("1, 2, (a)\n", {"label_column": 2}, [[1, 2]]),
        ("label,None\ncat,1\n", {"label_column": 0}, [[1]]),
        ("True,False\n0,1\n", {}, [[1, 0], [0, 1]]),
        ("my data\n1 5 7\n2 6 8\n", {"shape": -1}, [1, 5, 7, 2, 6, 8]),
        ("# x y\n# ---\n1 2\n", {"header": True}, [[1, 2]]),
        ("1,2,,\n3,4,,\n", {"shape": -1}, [1, 2, 3, 4]),
        ("{1u, 0x1FUL, 20L, 07}", {"shape": -1}, [1, 31, 20, 7]),
        ("(1.0, 2.0, 3.0)\n(4, 5, 6)", {}, [[1, 2, 3], [4, 5, 6]]),
        ("TRUE false\nFalse true\n", {"dtype": "u8"}, [[1, 0], [0, 1]]),
        ("x,label\nTrue,cat\nFalse,dog\n", {}, [[1], [0]]),
        ("cat,True\ndog,False\n", {"label_column": 0}, [[1], [0]]),
        ("-0x10,0XfF\n", {}, [[-16, 255]]),
        ("0xFFFFFFFFFFFFFFFF\n", {"dtype": "u64"}, [[2**64 - 1]]),
        ("\u22121e\u22122;\u20133\n", {}, [[-0.01, -3]]),
        ("\u22121,5;2\n1,25;3\n", {}, [[-1.5, 2], [1.25, 3]]),
        ("1 2\x1a", {}, [[1, 2]]),
        ("1,2\r\n\x1a\x1a\r\n", {"shape": -1}, [1, 2]),
        ("Probe\0\0\0\0\0\0\0\0\n1 2\n", {}, [[1, 2]]),
        ("1;2;;;\n3;4;;;\n;;;;\n", {}, [[1, 2], [3, 4]]),
        ("a\tb\t\t\n1\t2\t\t\n3\t4\n", {}, [[1, 2], [3, 4]]),
        (",,a,b\n,,1,2\n", {}, [[1, 2]]),
        ("1 2\n3 4\nmean 2 3\n\n \nEND\n\n", {"skip_footer": 2}, [[1, 2], [3, 4]]),
        ("1 2\r3 4\rEND", {"skip_footer": 1, "shape": -1}, [1, 2, 3, 4]),
        ("-999;1,5\n-9,99e2;2\n", {"missing": -999}, [[NAN, 1.5], [NAN, 2]]),
        ("n.d.,N.D.\n.,2\n", {"missing": ["n.d.", "."]}, [[NAN, NAN], [NAN, 2]]),
        ("2048 2049\n", {"missing": 2049, "dtype": "f16"}, [[2048, NAN]]),
    ],
    ids=short,
)
def test_read_without_a_warning(text, options, values):
    expect(read(text, **options), values)


@pytest.mark.parametrize(
    "text, options, labels",
    [
        ("a b\n1 0.5 7\n2 1.5 8\n", {}, ["1", "2"]),
        ("   a  b\n0  0.5  7\n1  1.5  8\n", {}, ["0", "1"]),
        ("a,b\n17,0.5,7\n4,1.5,8\n", {}, ["17", "4"]),
        ('"a" "b"\n17 0.5 7\n4 1.5 8\n', {}, ["17", "4"]),
        ("V1\tV2\nTP53\t0.5\t7\nMYC\t1.5\t8\n", {}, ["TP53", "MYC"]),
        ('"","a","b","label"\n"1",0.5,7,"x"\n"2",1.5,8,"y"\n', {}, ["x", "y"]),
        (",label,a,b\n0,3,0.5,7\n1,4,1.5,8\n", {}, ["3", "4"]),
        (",0,1,label\n0,0.5,7,x\n1,1.5,8,y\n", {}, ["x", "y"]),
        (",a,kind,b\n0,0.5,x,7\n1,1.5,y,8\n", {"label_column": "kind"}, ["x", "y"]),
        ("# a b label\n0.5 7 x\n1.5 8 y\n", {}, ["x", "y"]),
        ("colour,a,b\n#f00,0.5,7\n#0f0,1.5,8\n", {"label_column": "colour"}, ["#f00", "#0f0"]),
        ("0.5,7,'+'\n1.5,8,'-x'\x1a", {"label_column": 2}, ["'+'", "'-x'"]),
    ],
    ids=short,
)
def test_row_names_and_labels_are_no_features(text, options, labels):
    records = read(text, **options)
    assert (records.data.tolist(), records.labels) == ([[0.5, 7], [1.5, 8]], labels)


@pytest.mark.parametrize(
    "text, words, values",
    [
        (",Unnamed: 0,a\n0,0,5\n1,1,6\n", "Unnamed: 0", [[5], [6]]),
        ("Unnamed: 0.1,Unnamed: 0,0\n0,0,5\n1,1,6\n", "Unnamed: 0", [[5], [6]]),
        ("index,a\n0,5\n1,6\n", "number the rows", [[0, 5], [1, 6]]),
        ("Sensor log\n1 5 7\n2 6 8\n", "number the rows", [[1, 5, 7], [2, 6, 8]]),
        ("Länge (mm)\n1,5\n-2,75\n", "--decimal-comma", [[1, 5], [-2, 75]]),
        ("3,5\n-0,25\n", "line 2.*--decimal-comma", [[3, 5], [-0.0, 25]]),
        ("1,000\n2,500\n", "thousands", [[1, 0], [2, 500]]),
        ("well,v\n1E5,1\n", "1E5.*code", [[1e5, 1]]),
        ("1 2\n3 12D3\n", "line 2.*12D3.*--label-column 1", [[1, 2], [3, 12000]]),
        ("x\n1,5E-3\n2,75E-2\n", "--decimal-comma", [[1, 0.005], [2, 0.75]]),
        ("x y\n9 0.5 1\n4 0.7 2\n", "number the rows", [[9, 0.5, 1], [4, 0.7, 2]]),
        ("True,False\n10,20\n", "looks like data", [[10, 20]]),
        ("[Data]\n1 0.5\n2 0.7\n", "number the rows", [[1, 0.5], [2, 0.7]]),
        ("results\n1,0.5\n2,0.7\n", "number the rows", [[1, 0.5], [2, 0.7]]),
        (".,.\n1,2\n", "looks like data", [[1, 2]]),
        ("n.a. n.a.\n1 2\n", "looks like data", [[1, 2]]),
        ("a,b\n--,--\n1,2\n", "--missing", [[1, 2]]),
        ('a,"b\nc"\n1,2\n', "line break", [[1, 2]]),
        ("12kg 13kg\n1 2\n", "12kg.*looks like data", [[1, 2]]),
        ("time,length\ns,m\n1,2\n", "line 2.*row of units", [[1, 2]]),
    ],
    ids=short,
)
def test_read_with_a_warning(text, words, values):
    said = run("convert", save("a.csv", text), "-o", "out.npz").err
    assert re.search(f"warning.*{words}", said), said
    expect(featio.read("out.npz"), values)


@pytest.mark.parametrize(
    "text, words",
    [
        ("1+2j 3-1j\n1 2\n", "line 1.*complex"),
        ("1,2\n3,1.5e-3-2i\n", "line 2, column 3.*complex"),
        ("1.0 + 2.0i\n", "complex"),
        ("A =\n  1.0e+03 *\n  1.5  2.5\n", "scale factor"),
        ("{1, 010}", "octal"),
        ("(1,2) (3,4)\n", "complex"),
        ("(1.0,2.0)\n(3.0,4.0)\n", "complex"),
        ("2*1.5, 3*0\n1,2,3,4,5\n", "repeat count"),
        ("1.500-2.250\n1.0 2.0\n", "line 1.*run together"),
        ("1/2\n1 2\n", 'line 1.*"1/2"'),
        ("'1.5','2'\n'3','4'\n", "single quotes"),
        ("1,2\n#####,4\n", "too narrow"),
        ("1 2\n... ...\n3 4\n", "elided"),
        ("t,rate,n\ns,1/s,1\n1,2,3\n", "line 2.*\n.*row of units.*--skip-rows"),
        ("x,kind\n1,cat\n2,dog\n", 'column 1, "kind", holds words.*--label-column'),
        ("the 0.5 1\nof 2 3\n", "--label-column.*--from word2vec"),
        ('label,x\n"two\nlines",1\n', "line break"),
        ('x,label\n1,"two\nlines"\n', "line break"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3.*header is repeated"),
        ("length\n2\n1,5\n", "--decimal-comma"),
        ("1,2\n3,4\nTotal,6\n", "--skip-footer"),
    ],
    ids=short,
)
def test_what_cannot_be_read_names_its_cause(text, words):
    said = run("convert", save("a.txt", text), "-o", "a.npy", status=1).err
    assert re.search(words, said), said


def test_a_row_of_numbers_becomes_the_header_with_a_warning_if_a_comment_was_meant():
    with pytest.warns(featio.FeatioWarning, match="made names of the numbers"):
        expect(read("# time (s) length (m)\n1 2\n3 4\n", header=True), [[3, 4]])


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_a_numeric_marker_matches_by_value_in_a_long_file(dtype):
    save("a.csv", "-999,1\n-999.00001,-9.99e2\n" * 20_000)
    said = run("convert", "a.csv", "--missing=-999", "--dtype", dtype, "-o", "a.npy").err
    assert "40,000 values" in said or "40000 values" in said, said
    same(np.load("a.npy"), np.array([[NAN, 1], [-999.00001, NAN]] * 20_000, f"float{dtype[1:]}"))


def test_half_a_quoted_label_is_no_title():
    with pytest.raises(featio.FormatError, match=r"line 1.*line break"):
        read('"two\nlines",1,2\nb,3,4\n', label_column=0)


@pytest.mark.parametrize("row", ["1,cat,2", "1+2j,3,4", "1,2,3*4"])
@pytest.mark.parametrize("rows", [3, 100_000])
def test_check_says_a_cause_once(row, rows):
    report = featio.check(save("a.csv", f"{row}\n" * rows))
    assert (report["errors"], report["findings"][0]["line"]) == (1, 1)


def test_check_lists_each_slip():
    report = featio.check(save("a.csv", "1,2\n3,4\n5,x\n6\n7,y\n"))
    assert [finding["line"] for finding in report["findings"]] == [3, 4, 5]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_names_in_savetxts_comment_choose_columns_and_reach_csv(delimiter):
    np.savetxt("a.txt", [[1, 2, 3]], delimiter=delimiter, header="a run\n" + delimiter.join("xyz"))
    featio.convert("a.txt", "b.csv", columns="z,x")
    assert pandas.read_csv("b.csv").to_dict("list") == {"z": [3], "x": [1]}


@pytest.mark.parametrize("comment", ["# Sensor log", "# run 3", "# columns: two", "# a b c"])
def test_a_remark_names_no_columns(comment):
    assert read(f"{comment}\n1 2\n").meta == [{}]


@pytest.mark.parametrize(
    "text, labels",
    [
        ("label,x\n1,5\nNaN,5\nNA,5\n,5\n", ["1", NO_LABEL, NO_LABEL, NO_LABEL]),
        ("x,label\n5,cat\n5,\n5,NaN\n5,NA\n", ["cat", NO_LABEL, NO_LABEL, "NA"]),
    ],
)
def test_a_missing_label_is_no_class_of_that_name(text, labels):
    with pytest.warns(featio.FeatioWarning, match=f"line 3.* {labels.count(NO_LABEL)} missing lab"):
        assert read(text).labels == labels


def test_labels_that_only_look_missing_read_back():
    labels = ["1", "NaN", "NA", "", "null"]
    featio.write("a.csv", np.ones((5, 1)), labels=labels)
    assert featio.read("a.csv").labels == labels
    assert read("of 1\nNaN 2\n", label_column=0).labels == ["of", "NaN"]


def test_an_epsilon_of_one_is_mentioned():
    assert read("# 1.0\n2 3\n").meta == [{"unused_epsilon": 1}]
    assert "epsilon" in run("convert", "a.txt", "-o", "a.npy").err


OCTAVE = """\
# Created by Octave 8.4.0
# name: A
# type: matrix
# rows: 40000
# columns: 2
{}

# name: n
# type: scalar
5

# name: z
# type: complex scalar
(1,2)

# name: cube
# type: matrix
# ndims: 3
 1 1 2
 7
 8
""".format(" 1 2\n" * 40_000)


def test_octaves_variables_are_kept_apart():
    assert read(OCTAVE, key="A").data.shape == (40_000, 2)
    assert read(gzip.compress(OCTAVE.encode()), key="n").data.tolist() == [[5]]
    for key, words in [(None, "A, n, z, cube"), ("B", "no variable B"), ("z", "complex")]:
        with pytest.raises(featio.FormatError, match=words):
            read(OCTAVE, key=key)
    with pytest.raises(featio.FormatError, match="listed by columns"):
        read(OCTAVE, key="cube")
    with pytest.raises(featio.FormatError, match="line 40010"):
        read(OCTAVE.replace("\n5\n", "\n5 x\n"), key="n")
    with pytest.raises(featio.FormatError, match="but should have 40000"):
        read(OCTAVE[:1000])
    assert [
        (array["name"], array["shape"]) for array in featio.info(save("o", OCTAVE))["arrays"]
    ] == [("A", [40_000, 2]), ("n", [1, 1]), ("z", None), ("cube", None)]
    with pytest.warns(featio.FeatioWarning, match="key.* does not apply"):
        read("1 2\n", key="A")


def test_a_footer_is_passed_over_in_a_stream_and_in_shards():
    text = "1 2\n" * 200_000 + "END\n"
    assert featio.read(io.StringIO(text), skip_footer=1).data.shape == (200_000, 2)
    assert sum(len(read(text, skip_footer=2, shard=(i, 3))) for i in range(3)) == 199_999


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (4, 2, 3), (9_000, 7)])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        lambda array: repr(array.astype("f4")),
        lambda array: repr(list(array)),
        lambda array: str(array.tolist()),
        lambda array: json.dumps(array.tolist(), indent=2),
        lambda array: json.dumps(array.tolist(), separators=",:"),
        lambda array: "int a[][2] = " + str(array.tolist()).translate({91: 123, 93: 125}) + ";",
    ],
)
def test_printed_arrays(shape, spell):
    array = np.random.default_rng(0).integers(-999, 999, shape) / 4
    with np.printoptions(threshold=array.size):
        text = spell(array)
    same(read(text).data, array)
    same(read(text, shape=-1).data, array.ravel())


@pytest.mark.parametrize(
    "text",
    [
        "[1 2; 3 4]",
        "A = [1, 2;\r\n     3, 4];  % two rows\r\n",
        "A = [\n1 2\n3 4\n];",
        "[1, 2]\n[3, 4]\n",
        "Weights\n[(1, 2), (3, 4)]",
        "tensor([[1., 2.],\n        [3., 4.]], device='cuda:0', grad_fn=<AddBackward0>)",
        "// 2 rows\nfloat a[2][2] =\n{ {1.f, 2.f}, /* 5 */\n  {3.f, 0x4}, // 6\n};",
        "float[][] a = new float[][] {{1f, 2f}, {3f, 4f}};",
    ],
)
def test_a_matrix_in_other_languages(text):
    assert read(text).data.tolist() == [[1, 2], [3, 4]]
    assert read(text, columns=-1).data.tolist() == [[2], [4]]


def test_a_printed_vector_is_one_row_however_it_wraps():
    same(read(str(np.arange(100.0))).data, np.arange(100.0)[None])
    assert read("[]", shape=-1).data.shape == (0,)


@pytest.mark.parametrize(
    "text, words",
    [
        (str(np.zeros(2000)), "elided"),
        (repr(np.zeros((2000, 2))), "line 4.*elided"),
        ("[[1, 2], [3]]", "column 12.*1 item"),
        ("[[1, 2], 3]", "nested"),
        ("[[1, 2], [3, 4]", "cut short"),
        ("[1,, 2]", "out of place"),
        ("[1, 2}", "out of place"),
        ("[1] 5 6 7", "follows the end"),
        ("a = [1 2]\nb = [3 4]", "line 2.*follows the end"),
        ("[(1+2j), (3+0j)]", "complex"),
        ("[" + "[1, 2], " * 100_000 + "[1, x]]", "line 1, column 800006"),
        ("[" + "[1, 2],\n" * 100_000 + "[1]]", "line 100001, column 3"),
    ],
    ids=short,
)
def test_a_printed_array_that_is_not_whole(text, words):
    with pytest.raises(featio.FormatError, match=words):
        read(text)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("closing", [False, True])
@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 1)])
def test_very_long_rows(separator, closing, pack):
    values = np.random.default_rng(0).integers(10**6, 10**7, (2, 450_000))
    lines = [separator.join(map(str, row)) + separator * closing for row in values.tolist()]
    text = "title\n# note\n" + "\r\n".join(lines) + "\r\n"
    same(
        read(pack(text.encode()), "a.gz" if pack is not bytes else "a.txt", dtype="i64").data,
        values,
    )
    with pytest.raises(featio.FormatError, match="line 5: this row has 1 field, but line 3"):
        read(text + "1\n")


def test_a_very_long_row_may_lack_its_last_value_and_obeys_the_limit():
    row = "1234567," * 450_000
    with pytest.warns(featio.FeatioWarning, match="line 1.*1 missing value"):
        same(read(f"{row}\n{row}5\n").data[:, -1], np.array([NAN, 5]))
    with pytest.raises(featio.FormatError, match="record limit"):
        read(row, limits={"record": len(row) - 1})


def test_one_column_with_cr_line_ends_needs_no_long_head():
    assert read("1.5\r" * 100_000, limits={"header": 1000}).data.shape == (100_000, 1)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_many_rows_that_end_in_a_comment(end, separator):
    values = random((20_000, 3), "f8")
    remarks = [" # 1, 2", "", " #x", f"{end}# a line", ' # "a # b']
    lines = [
        separator.join(map(str, row)) + remarks[i % 5] for i, row in enumerate(values.tolist())
    ]
    text = end.join(lines)
    same(read(text).data, values)
    same(featio.loadtxt("a.txt", delimiter=separator.strip(" ") or None), values)
    with pytest.raises(featio.FormatError, match="line 24001, column 1"):
        read(f"{text}{end}#VALUE!{separator}1{separator}2{end}1 # c{end}")


def test_words_and_settings_in_a_folder_are_no_data():
    save("in/a.csv", "?,True\n1,False\n")
    save("in/b.txt", "[[3, 4]]")
    for name, text in [
        ("status.log", "None\n"),
        ("split.json", "[1, 2, 3]"),
        ("notes.md", "-\na\n"),
    ]:
        save(f"in/{name}", text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expect(featio.read("in"), [[NAN, 1], [1, 0], [3, 4]])
