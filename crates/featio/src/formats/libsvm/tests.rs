use std::io::Cursor;

use crate::format::testing::*;
use crate::{Column, Dtype, Input, ReadOptions};

#[test]
fn targets_stay_as_they_are_spelt() {
    let records = read("a", b"+1 2:1\n1.0\n1,3 1:5 # 7:7\n 2:4\n");
    assert_eq!(labels(&records), ["+1", "1.0", "1,3", ""]);
    assert_values(&records, &[4, 2], &[0.0, 1.0, 0.0, 0.0, 5.0, 0.0, 0.0, 4.0]);
}

#[test]
fn targets_that_are_not_utf8_stay_apart() {
    let text = b"\xb6\xfe 1:1 2:1\n\xc8\xfd 1:1 2:1\n";
    let records = read("a.svm", text);
    assert_eq!(labels(&records), ["\\xb6\\xfe", "\\xc8\\xfd"]);
    assert!(warnings(&records).contains("--encoding"));
    assert_eq!(
        labels(&read_with("a.svm", text, &ReadOptions::new().encoding("gbk"))),
        ["二", "三"]
    );
}

#[test]
fn a_test_set_takes_the_width_and_the_first_index_of_its_training_set() {
    let text = b"1 1:5\n0 2:6\n";
    let shaped = |shape: &[i64]| ReadOptions::new().shape(shape.to_vec());
    let wide = read_with("test", text, &shaped(&[-1, 3]));
    assert_values(&wide, &[2, 3], &[5.0, 0.0, 0.0, 0.0, 6.0, 0.0]);
    assert_eq!(read_with("test", text, &shaped(&[-1, 2, 2])).shape(), [2, 2, 2]);
    let shifted = read_with("test", text, &ReadOptions::new().format("libsvm-0"));
    assert_values(&shifted, &[2, 3], &[0.0, 5.0, 0.0, 0.0, 0.0, 6.0]);
    assert_refused("test", text, &shaped(&[-1, 1]), &["line 2: index 2 needs 2 columns"]);
}

#[test]
fn indexes_out_of_order_count_too() {
    assert_values(&read("a", b"1 1:1 3:3 0:9 2:2\n"), &[1, 4], &[9.0, 1.0, 2.0, 3.0]);
}

#[test]
fn values_are_parsed_straight_to_the_type() {
    let records =
        read_with("a", b"1 2:1152921504606846977\n", &ReadOptions::new().dtype(Dtype::I64));
    assert_values(&records, &[1, 2], &[0, (1i64 << 60) + 1]);
}

#[test]
fn a_bad_line_is_refused_with_its_place() {
    let options = ReadOptions { piece_bytes: Some(64), ..ReadOptions::new() };
    for (line, says) in [
        ("1 1:1 2:x", "line 51, column 9: \"x\" is not a number"),
        ("1 1:1 7", "\"7\" is not index:value"),
        ("1 1: 7", "\"\" is not a number"),
        ("1 1:2:3", "\"2:3\" is not a number"),
        ("1 -1:3", "is not index:value"),
        ("1 1.5:3", "is not index:value"),
        ("1 99999999999999999999999:3", "is not index:value"),
        ("1 2:1 2:1", "index 2 occurs twice"),
        ("1 2000000000:1", "line 51: its largest index makes the dense rows too long"),
        ("1 200000000:1", "81600000000 bytes, which is over the expansion limit"),
    ] {
        let text = "1 1:0.5 2:0.5 3:0.5\n".repeat(50) + line;
        assert_refused("a", text.as_bytes(), &options, &[says]);
    }
}

#[test]
fn check_lists_every_bad_line() {
    let input = Input::from_reader("a", Cursor::new("1 1:1\n1 1:x\n1 2:1\n1 y\n"));
    let check = ReadOptions::new().check([input], None).unwrap();
    let errors = check.findings.iter().filter(|finding| finding.severity == "error");
    assert_eq!(Vec::from_iter(errors.map(|finding| finding.place.line)), [Some(2), Some(4)]);
}

#[test]
fn times_of_day_are_no_pairs() {
    let text = b"1 12:30\n2 9:45\n";
    assert_refused("a.txt", text, &ReadOptions::new(), &["12:30"]);
    let first = read_with("a.txt", text, &ReadOptions::new().columns(vec![Column::Index(0)]));
    assert_eq!(first.as_slice(), Some(&[1.0, 2.0][..]));
}

#[test]
fn a_column_below_a_title_stays_one() {
    for top in ["", "12:30\n", "Run 16:9\n", "# 1 2:3\n"] {
        for name in ["a.txt", "a.svm"] {
            let records = read(name, format!("{top}1\n2\n").as_bytes());
            assert_eq!(records.as_slice(), Some(&[1.0, 2.0][..]));
        }
    }
}

#[test]
fn a_long_row_is_printed_as_one_line_with_its_last_index() {
    let mut values = vec![0u8; 2 * 70_000];
    (values[0], values[32_768], values[70_001]) = (1, 2, 3);
    let text = write("a.svm", &[2, 70_000], &values, &["7", "8"]);
    assert_eq!(str::from_utf8(&text), Ok("7 1:1 32769:2 70000:0\n8 2:3 70000:0\n"));
    assert_eq!(write("a.svm", &[1, 70_000], &values[70_000..], &[]), b"0 2:3 70000:0\n");
}
