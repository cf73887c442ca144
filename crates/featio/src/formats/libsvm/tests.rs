use std::io::Cursor;

use crate::format::testing::*;
use crate::{Column, Dtype, Input, ReadOptions, Records, SmallArray, WriteOptions};

#[test]
fn a_target_is_one_label_however_it_is_spelt() {
    let records = read("a", b"+1 2:1\n1.0\n+1,3.0 1:5 # 7:7\n 2:4\n");
    assert_eq!(labels(&records), ["1", "1", "1,3", ""]);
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
        ("1 2000000000:1", "line 51: the largest index makes the dense rows too long"),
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
    for top in ["", "Run 16:9\n", "# 1 2:3\n"] {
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

fn copy_of(records: &Records) -> String {
    let folder = tempfile::tempdir().unwrap();
    crate::write(folder.path().join("b.svm"), records.view(), &WriteOptions::new()).unwrap();
    std::fs::read_to_string(folder.path().join("b.svm")).unwrap()
}

#[test]
fn the_files_of_one_call_share_their_first_index_and_width() {
    let files = [("test.svm", "1 1:5\n"), ("train.svm", "0 0:1 2:3\n")];
    let records = ReadOptions::new()
        .read(files.map(|(name, text)| Input::from_reader(name, text.as_bytes())));
    assert_values(&records.unwrap(), &[2, 3], &[0.0, 5.0, 0.0, 1.0, 0.0, 3.0]);
}

#[test]
fn the_query_is_a_field_and_is_written_back() {
    let numbers = SmallArray::list(vec![7i64, -2]);
    let words = SmallArray::Strings(vec!["7".into(), "q9".into()]);
    for (text, field) in
        [("2 qid:7 1:5\n1 qid:-2 1:6\n", numbers), ("2 qid:7 1:5\n1 qid:q9 1:6\n", words)]
    {
        for is_sparse in [false, true] {
            let options = ReadOptions::new().dtype(Dtype::I32).sparse(is_sparse);
            let records = read_with("a.svm", text.as_bytes(), &options);
            assert_eq!(records.columns().field("qid"), Some(&field));
            assert_eq!(copy_of(&records), text);
        }
    }
}

#[test]
fn sparse_records_may_be_of_any_width() {
    let text = b"1,2 7:1 3:2\n 5:0\n3 1:4 9000000000000:5\n";
    assert_refused("a.svm", text, &ReadOptions::new(), &["--sparse"]);
    let records = read_with("a.svm", text, &ReadOptions::new().dtype(Dtype::I32).sparse(true));
    assert_values(&records, &[3, 9_000_000_000_000], &[2, 1, 4, 5]);
    let positions = records.columns().positions().unwrap();
    assert_eq!(positions.starts(), [0, 2, 2, 4]);
    assert_eq!(positions.columns(), [2, 6, 0, 8_999_999_999_999]);
    let copy = "1,2 3:2 7:1 9000000000000:0\n 9000000000000:0\n3 1:4 9000000000000:5\n";
    assert_eq!(copy_of(&records), copy);
}

#[test]
fn a_first_line_of_counts_gives_the_width_and_is_checked() {
    let records = read("a.txt", b"2 4 9\n0,2 1:5\n 2:6\n");
    assert_values(&records, &[2, 4], &[0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 6.0, 0.0]);
    assert_eq!(labels(&records), ["0,2", ""]);
    assert_values(&read("a.txt", b"1 2 9\n3 2:5\n"), &[1, 2], &[0.0, 5.0]);
    for (text, says) in [
        ("3 4 9\n1 1:5\n", "cut short: the first line promises 3 records"),
        ("1 4 9\n1 0:1 4:5\n", "line 2: index 4 is beyond"),
        ("2 4 9\n1 1:5\n1 2:x\n", "line 3, column 5"),
    ] {
        assert_refused("a.txt", text.as_bytes(), &ReadOptions::new(), &[says]);
    }
}
