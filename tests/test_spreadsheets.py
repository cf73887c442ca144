"""Workbooks: xlsx from openpyxl and pandas, and xls and xlsb from their specifications."""

import base64
import datetime
import re
import struct
import zipfile
from pathlib import Path

import featio
import numpy as np
import openpyxl
import pandas as pd
import pytest
from checks import refusal, same, save
from conftest import run

RANDOM = np.random.default_rng(0)
TABLE = [["x", "y"], [1.5, 2], [3.5, 4]]
VALUES = np.array(TABLE[1:], float)

pytestmark = pytest.mark.filterwarnings("error")


def book(name="a.xlsx", **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(name)
    return name


@pytest.mark.parametrize("name", ["a.xlsx", "a.XLSM", "a.xls", "a.zip", "a"])
def test_the_only_filled_sheet_needs_no_key_under_any_name(name):
    same(featio.read(book(name, S=TABLE)).data, VALUES)


def test_numbers_are_exact():
    values = RANDOM.standard_normal((9000, 8)) * 10.0 ** RANDOM.integers(-300, 300, (9000, 8))
    values[0] = [2.0**53 + 2, 1e22, 5e-324, 0.1, -1e15, 2.0**63, 0, 1e16]
    # openpyxl writes only 16 digits, so what it reads back is the judge.
    stored = openpyxl.load_workbook(book(S=values.tolist()), read_only=True)["S"].values
    same(featio.read("a.xlsx").data, np.array([[float(own) for own in row] for row in stored]))


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("columns", [None, ["a", "b", "c"]])
def test_a_frame_of_pandas(index, columns):
    frame = pd.DataFrame(RANDOM.integers(99, size=(5, 3)) + 0.5, list("vwxyz"), columns)
    frame.iloc[1, 1] = -np.inf
    frame.to_excel("a.xlsx", index=index)
    records = featio.read("a.xlsx")
    same(records.data, frame.to_numpy())
    assert records.ids == (list("vwxyz") if index else None)


def test_a_merged_title_above_a_table_that_starts_further_in():
    workbook = openpyxl.Workbook()
    workbook.active["C2"] = "Results, second run"
    workbook.active.merge_cells("C2:D2")
    for row, cells in enumerate(TABLE, 4):
        for column, value in enumerate(cells, 3):
            workbook.active.cell(row, column, value)
    workbook.active["H30"].number_format = "0.00"
    workbook.save("a.xlsx")
    same(featio.read("a.xlsx").data, VALUES)
    same(featio.read("a.xlsx", columns=["y"]).data, VALUES[:, 1:])
    same(featio.read("a.xlsx", skip_rows=4, skip_footer=1).data, VALUES[:1])


def test_words_stay_as_they_are():
    words = ["#1", "% a", 'a "b", c', "'=x", "-x", " a ", "007", "扼", "[1]", "a;b\tc"]
    book(S=[["name", "kind", "x\ny"], *([word, word, at + 0.5] for at, word in enumerate(words))])
    records = featio.read("a.xlsx", id_key="name", label_column="kind", columns=["x y"])
    assert records.ids == records.labels == words
    same(records.data[:, 0], np.arange(len(words)) + 0.5)


def test_a_short_header_stands_above_its_own_columns():
    rows = [[1, 0.5, 0.7], [2, 0.25, 0.8], [3, 0.1, 0.2]]
    book(S=[["a", "b"], *rows])
    assert featio.read("a.xlsx").data.tolist() == rows


def test_a_vector_in_each_cell():
    book(S=[["id", "embedding"], ["u", "[1.5, 2]"], ["v", "[3.5\n 4.]"]])
    records = featio.read("a.xlsx")
    same(records.data, VALUES)
    assert records.ids == ["u", "v"]
    book(S=[["id", "x"], *(["u", base64.b64encode(row.tobytes()).decode()] for row in VALUES)])
    same(featio.read("a.xlsx", bytes_as="f64").data, VALUES)


def test_dates_and_times_are_words():
    times = {
        "2024-01-15": datetime.date(2024, 1, 15),
        "2024-02-29 12:30:05": datetime.datetime(2024, 2, 29, 12, 30, 5),
        "00:00:01.313": datetime.time(0, 0, 1, 313000),
        "49:00:00": datetime.timedelta(hours=49),
    }
    book(S=[["when", "x", "on"], *([time, 0.5, True] for time in times.values())])
    with pytest.warns(UserWarning, match='left out.*"when"'):
        assert featio.read("a.xlsx").data.tolist() == [[0.5, 1.0]] * 4
    assert list(featio.read("a.xlsx", fields=["when"]).fields["when"]) == list(times)
    assert '"S!B4"' in refusal(book(S=[*TABLE, [5, datetime.date(2024, 1, 15)]]))


def test_errors_in_cells():
    with pytest.warns(UserWarning, match="line 4, column 1: 1 missing value"):
        assert np.isnan(featio.read(book(S=[*TABLE, ["#N/A", 6]])).data[2, 0])
    error = refusal(book(S=[*TABLE, ["#DIV/0!", 6]]))
    assert '"S!A4"' in error and "--missing" in error
    run("convert", "a.xlsx", "--missing", "#DIV/0!", "-o", "out.npy")
    same(np.load("out.npy")[2], np.array([np.nan, 6]))


@pytest.mark.parametrize(
    "options", [[], ["--label-column", "z"], ["--id-key", "z"], ["--with", "z"]]
)
def test_a_formula_without_a_result_is_refused_if_it_is_used(options):
    book(S=[["x", "y", "z"], [1.5, 2, "=A2+B2"], [3.5, 4, "=A3+B3"]])
    assert re.search('"S!C2".*formula', refusal("a.xlsx", *options))
    same(featio.read("a.xlsx", columns=["x", "y"]).data, VALUES)


def test_sheets_are_names():
    book(one=TABLE, two=[["x", "y"], [5.5, 6]], notes=[["measured by hand"]])
    with pytest.raises(featio.FormatError, match="one, two, notes"):
        featio.read("a.xlsx")
    run("convert", "a.xlsx", "-o", "out.npz")
    assert list(np.load("out.npz")) == ["one", "two"]
    assert featio.read("a.xlsx", key="two").data.tolist() == [[5.5, 6]]
    with featio.open("a.xlsx") as opened:
        assert list(opened) == ["one", "two", "notes"]
        same(opened["one"][[1, 0]], VALUES[::-1])
    with pytest.warns(UserWarning, match='left out.*"notes"'):
        same(featio.read(book(one=TABLE, notes=[["measured by hand"]])).data, VALUES)


def test_a_pattern_joins_sheets_with_their_labels():
    book(s1=[["x", "kind"], [1.5, "a"]], s2=[["kind", "x"], ["b", 2.5], ["a", 3.5]])
    records = featio.read("a.xlsx", key="s*", label_column="kind")
    assert (records.data.tolist(), records.labels) == ([[1.5], [2.5], [3.5]], ["a", "b", "a"])
    assert (records.sources, records.source_ids.tolist()) == (["1", "2"], [0, 1, 1])
    book(s1=TABLE, s2=[["y", "x"], [6, 5.5]])
    assert "different names" in refusal("a.xlsx", "--key", "*")
    assert featio.read("a.xlsx", key="*", columns=["x", "y"]).data[2].tolist() == [5.5, 6]


def test_a_workbook_gives_way_to_other_data_in_a_folder():
    Path("set").mkdir()
    book("set/a.xlsx", S=TABLE)
    save("set/~$a.xlsx", b"\x05owner" + b" " * 159)
    same(featio.read("set").data, VALUES)
    np.save("set/b.npy", np.eye(3))
    assert "a.xlsx" in run("convert", "set", "-o", "out.npy").err
    same(np.load("out.npy"), np.eye(3))


def test_text_that_is_called_xls_is_text():
    save("a.xls", "gene\tx\ty\ng1\t1.5\t2\ng2\t3.5\t4\n")
    with pytest.warns(UserWarning, match="gene"):
        same(featio.read("a.xls").data, VALUES)


def xls(cells):
    """A compound file whose one stream has a sheet of BIFF8 numbers."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def entry(name, kind, child, start, size):
        name = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, start, size)

    def begin(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    stream = begin(5) + record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"S") + record(10)
    stream += begin(16)
    for (row, column), value in cells.items():
        stream += record(0x203, struct.pack("<HHHd", row, column, 0, value))
    stream = (stream + record(10)).ljust(4096, b"\0")
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chains = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    directory += struct.pack("<68x3i48x", -1, -1, -1) * 2
    return header.ljust(512, b"\xff") + chains.ljust(512, b"\xff") + directory + stream


@pytest.mark.parametrize("name", ["a.xls", "a"])
def test_xls(name):
    save(name, xls({(row + 2, column + 1): own for (row, column), own in np.ndenumerate(VALUES)}))
    same(featio.read(name).data, VALUES)


def test_an_xls_file_with_cells_far_apart_stays_within_the_limits():
    assert "expansion" in refusal(save("a.xls", xls({(0, 0): 1, (65535, 1000): 2})))
    save("a.xls", xls({(0, 0): 1, (65535, 200): 2}))
    assert "memory" in refusal("a.xls", "--limit", "memory=100000000")


def test_xlsb():
    def record(kind, data=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(data)])
            + data
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, bytes(16)) + record(145)
    for row, cells in enumerate(VALUES):
        sheet += record(0, struct.pack("<I13x", row))
        sheet += b"".join(
            record(5, struct.pack("<IId", at, 0, own)) for at, own in enumerate(cells)
        )
    listed = record(156, struct.pack("<II", 0, 1) + text("r") + text("S"))
    with zipfile.ZipFile("a.xlsb", "w") as archive:
        archive.writestr("xl/workbook.bin", record(131) + listed + record(144) + record(132))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            '<Relationships><Relationship Id="r" Target="worksheets/sheet1.bin" Type="http://schemas'
            '.openxmlformats.org/officeDocument/2006/relationships/worksheet"/></Relationships>',
        )
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
    same(featio.read("a.xlsb").data, VALUES)


def test_annotations_of_heartbeats(samples):
    path = samples / "strangers" / "labels.xlsx"
    with pytest.warns(UserWarning):
        records = featio.read(path, label_column="#")
    frame = pd.read_excel(path)
    same(records.data, frame.drop(columns=["Time", "#"]).to_numpy(float))
    assert records.labels == list(frame["#"])
