//! Octave's text files.

use std::io::Cursor;

use super::*;
use crate::Input;

/// `A` is longer than the part of a file that is searched at a time.
fn four_variables() -> String {
    let rows = " 1.000000 2.000000\n".repeat(4000);
    format!(
        "# Created by Octave 8.4.0\n\
         # name: A\n# type: matrix\n# rows: 4000\n# columns: 2\n{rows}\n\n\
         # name: n\n# type: scalar\n5\n\n\
         # name: z\n# type: complex scalar\n(1,2)\n\n\
         # name: cube\n# type: matrix\n# ndims: 3\n 1 1 2\n 7\n 8\n"
    )
}

fn key(name: &str) -> ReadOptions {
    plain().key(name)
}

fn listed(bytes: &[u8], options: &ReadOptions) -> Vec<(String, Option<Vec<usize>>)> {
    let arrays = options.arrays(Input::from_reader("o", Cursor::new(bytes.to_vec()))).unwrap();
    arrays.into_iter().map(|array| (array.name, array.shape)).collect()
}

#[test]
fn the_key_chooses_a_variable() {
    let text = four_variables();
    assert_eq!(read(&text, &key("A")).shape(), [4000, 2]);
    assert_eq!(shown(&read(gzip(&text), &key("n"))), "[[5]]");
    refused(&text, &plain(), "A, n, z, cube");
    refused(&text, &key("B"), "no array \"B\"");
    refused("1 2\n", &key("A"), "key.* does not apply");
}

#[test]
fn other_variables_give_labels_and_fields() {
    let matrix = |name: &str, columns: usize, rows: &str| {
        format!("# name: {name}\n# type: matrix\n# rows: 2\n# columns: {columns}\n{rows}\n\n")
    };
    let text = matrix("X1", 2, " 1 2\n 3 4") + &matrix("X2", 2, " 5 6\n 7 8");
    let text = text + &matrix("y", 1, " 9\n 0");
    for options in [key("X1"), key("X1").transpose(true)] {
        let is_turned = options.transpose;
        let records = read(&text, &options.label_key("y"));
        let expected = if is_turned { "[[1, 3], [2, 4]]" } else { "[[1, 2], [3, 4]]" };
        assert_eq!((&*shown(&records), labels(&records)), (expected, vec!["9".into(), "0".into()]));
    }
    assert_eq!(shown(&read(&text, &key("X*"))), "[[1, 2], [3, 4], [5, 6], [7, 8]]");
}

#[test]
fn a_variable_that_is_no_table_is_refused() {
    refused(four_variables(), &key("z"), "complex");
    refused(four_variables(), &key("cube"), "listed by columns");
}

#[test]
fn a_fault_has_its_line_in_the_whole_file() {
    refused(four_variables().replace("\n5\n", "\nx\n"), &key("n"), "line 4010");
    refused(&four_variables()[..1000], &plain(), "but should have 4000");
}

#[test]
fn variables_are_listed_with_their_shapes() {
    let expected =
        [("A", Some(vec![4000, 2])), ("n", Some(vec![1, 1])), ("z", None), ("cube", None)];
    let expected = expected.map(|(name, shape)| (name.to_owned(), shape));
    assert_eq!(listed(four_variables().as_bytes(), &plain()), expected);
}

#[test]
fn no_size_in_a_header_is_taken_on_trust() {
    let huge = "# rows: 1000000000000\n# columns: 1000000000000\n";
    for (rest, pattern) in [
        (format!("matrix\n{huge} 1 2\n"), "1 row, but should have 1000000000000"),
        ("matrix\n# rows: 1\n# columns: 1000000000000\n 1 2\n".into(), "2 columns, but should"),
        ("matrix\n# ndims: 2\n 1000000 1000000\n 1\n".into(), "not a table"),
        (format!("diagonal matrix\n{huge}1\n"), "not a table"),
        (format!("sparse matrix\n# nnz: 1\n{huge}1 1 5\n"), "not a table"),
        ("double_range\n# base, limit, increment\n1 1e12 1\n".into(), "not a table"),
    ] {
        let text = format!("# name: A\n# type: {rest}");
        refused(&text, &plain(), pattern);
        assert_eq!(listed(text.as_bytes(), &plain()), [("A".into(), None)]);
    }
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let text = b"# name: \xb6\xfe\n# type: scalar\n2\n# name: \xb8\xdf\n# type: scalar\n7\n";
    let names = |bytes: &[u8], options| {
        listed(bytes, &options).into_iter().map(|(name, _)| name).collect::<Vec<_>>()
    };
    assert_eq!(names(text, plain()), ["\\xb6\\xfe", "\\xb8\\xdf"]);
    assert_eq!(shown(&read_warned(text, &key("\\xb8\\xdf"), "--encoding")), "[[7]]");
    assert_eq!(names(text, plain().encoding("gbk")), ["二", "高"]);
    assert_eq!(shown(&read(text, &key("高").encoding("gbk"))), "[[7]]");
    refused(b"# name: \xff\n# type: scalar\n2\n", &plain().encoding("gbk"), "line 1.*not GBK");
    let wide = utf16("# name: 二\n# type: scalar\n2\n", u16::to_le_bytes);
    assert_eq!(names(&wide, plain().encoding("utf-16")), ["二"]);
}
