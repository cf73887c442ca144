use super::samples::{cells, ods, xlsx};
use super::spelling::cell_name;
use crate::format::testing::*;
use crate::{ErrorKind, ReadOptions};

#[test]
fn cells_are_named_as_spreadsheets_name_them() {
    let names = [(0, 0), (9, 25), (0, 26), (0, 701), (0, 702), (1_048_575, 16_383)].map(cell_name);
    assert_eq!(names, ["A1", "Z10", "AA1", "ZZ1", "AAA1", "XFD1048576"]);
}

#[test]
fn a_fault_names_its_cell_in_any_piece() {
    let bytes = xlsx(&cells("C3=id D3=x C4=a,b D4=1 C7=c D7=2 C8=\"d\",e D8=oops"));
    for piece_bytes in [None, Some(1)] {
        let options = ReadOptions { piece_bytes, ..ReadOptions::new() };
        assert_refused("a.xlsx", &bytes, &options, &["line 8", "\"S!D8\"", "\"oops\""]);
    }
}

#[test]
fn a_warning_has_the_row_and_column_of_the_sheet() {
    let bytes = xlsx(&cells("B2=1.5 C2=2.5 B3=3.5 C3=4.5 B6=5.5"));
    for piece_bytes in [None, Some(1)] {
        let records =
            read_with("a.xlsx", &bytes, &ReadOptions { piece_bytes, ..Default::default() });
        let warnings = warnings(&records);
        assert_eq!(records.shape(), [3, 2]);
        assert!(warnings.contains("line 4: 2 "), "{warnings}");
        assert!(warnings.contains("line 6, column 3: 1 missing value"), "{warnings}");
    }
}

#[test]
fn cells_out_of_order_are_refused() {
    for text in ["A2=1 A1=2", "A1=1 A1=2"] {
        assert_refused("a.xlsx", &xlsx(&cells(text)), &ReadOptions::new(), &["\"S!A"]);
    }
}

#[test]
fn a_far_cell_is_a_limit_once_the_rectangle_is_large() {
    let column: String = (2..9000).map(|row| format!(" A{row}=1")).collect();
    let bytes = xlsx(&cells(&format!("XFD1=1{column}")));
    let mut options = ReadOptions::new();
    options.limits.expansion = 1000;
    assert_eq!(assert_refused("a.xlsx", &bytes, &options, &["far from"]).kind(), ErrorKind::Limit);
}

#[test]
fn repeats_count_against_the_limits_only_if_they_are_filled() {
    let long = "x".repeat(30_000);
    for rows in [
        ods(&[(1_000_000, &[(90, "1")])]),
        ods(&[(1, &[(80, ""), (1, "1")]), (1_000_000, &[(9, "")]), (1, &[(1, "1")])]),
        ods(&[(1000, &[(100, &long)])]),
    ] {
        let error = assert_refused("a.ods", &rows, &ReadOptions::new(), &["expansion"]);
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
    let padded = ods(&[(2, &[(2, "1.5"), (16_382, "")]), (1_048_574, &[(16_384, "")])]);
    assert_values(&read("a.ods", &padded), &[2, 2], &[1.5; 4]);
}

#[test]
fn a_member_that_inflates_far_counts_against_the_header_limit() {
    let bytes = xlsx(&(cells("A1=1") + &" ".repeat(2 << 20)));
    let mut options = ReadOptions::new();
    assert_values(&read_with("a.xlsx", &bytes, &options), &[1, 1], &[1.0]);
    options.limits.header = 1 << 20;
    assert_refused("a.xlsx", &bytes, &options, &["inflate", "--limit header="]);
}
