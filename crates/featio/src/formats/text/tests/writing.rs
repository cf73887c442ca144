//! Text that featio writes. What other programs make of it is tested in Python.

use std::io::Cursor;

use super::*;
use crate::{Input, WriteOptions};

fn converted(text: &'static str, options: &ReadOptions, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (Input::from_reader("in", Cursor::new(text)), folder.path().join(name));
    options.convert([input], &output, &WriteOptions::new()).unwrap();
    std::fs::read_to_string(output).unwrap()
}

#[test]
fn a_list_keeps_its_layout_and_epsilon() {
    let text = "# 1.0E-4\n2.5 -0.125\nNaN -Infinity \n";
    let written = converted(text, &flat().dtype(Dtype::F32), "a.txt");
    assert_eq!(written, "# 0.0001\n2.5 -0.125 NaN -Infinity \n");
}

#[test]
fn the_header_has_the_names_or_else_numbers_beside_labels() {
    for (text, options, written) in [
        ("x y\n1 2\n", plain(), "x,y\n1,2\n"),
        ("x label y\n1 a 2\n", plain(), "label,x,y\na,1,2\n"),
        ("a 1 2\n", labelled("0"), "label,0,1\na,1,2\n"),
        ("1 2\n", plain(), "1,2\n"),
        ("x label id\n1 a =b\n", plain(), "id,label,x\n'=b,a,1\n"),
        ("a 1 2\n", plain().id_key("0"), "id,0,1\na,1,2\n"),
        ("400 410\n1 2\n", plain().header(true), "\"400\",\"410\"\n1,2\n"),
    ] {
        assert_eq!(converted(text, &options.dtype(Dtype::U8), "a.csv"), written);
    }
}

#[test]
fn without_records_a_header_is_written_unless_it_would_be_endless() {
    let columns = crate::Annotations::new(0).with_labels([""; 0]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, width| {
        let records = crate::RecordsView::new::<u8>(&[], &[0, width], &columns).unwrap();
        crate::write(folder.path().join(name), records, &WriteOptions::new())
    };
    write("a.csv", 2).unwrap();
    assert_eq!(std::fs::read(folder.path().join("a.csv")).unwrap(), b"label,0,1\n");
    assert_eq!(write("b.csv", 2_000_000_000).unwrap_err().kind(), crate::ErrorKind::Limit);
}

#[test]
fn labels_that_only_look_missing_read_back() {
    let expected = ["1", "NaN", "NA", "", "null"];
    let written = testing::write("a.csv", &[5, 1], &[1.0; 5], &expected);
    assert_eq!(labels(&read(written, &plain())), expected);
}
