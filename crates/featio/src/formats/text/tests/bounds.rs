//! What grows with a file is held to a limit, and can be interrupted.

use super::*;
use crate::ErrorKind;

fn with_memory(bytes: u64) -> ReadOptions {
    plain().limits(Limits { memory: Some(bytes), ..Limits::default() })
}

fn with_header(bytes: u64) -> ReadOptions {
    plain().limits(Limits { header: bytes, ..Limits::default() })
}

#[test]
fn titles_count_against_the_memory_limit() {
    refused("title\n".repeat(1000) + "1 2\n", &with_memory(50_000), "memory limit");
}

#[test]
fn the_names_of_very_many_columns_count_against_the_memory_limit() {
    let text = format!("{}\n{}\n", "a,".repeat(30_000), "1,".repeat(30_000));
    refused(text, &with_memory(1 << 20), "memory limit");
}

#[test]
fn different_labels_count_against_the_memory_limit() {
    let rows = |label: fn(usize) -> usize| -> String {
        (0..1000).map(|row| format!("a{},1\n", label(row))).collect()
    };
    let options = with_memory(20_000).label_column(Column::Index(0));
    assert_eq!(read(rows(|row| row % 2), &options).len(), 1000);
    refused(rows(|row| row), &options, "memory limit");
}

#[test]
fn octaves_variables_count_against_the_header_limit() {
    refused("# name: a\n# type: scalar\n1\n".repeat(200), &with_header(1000), "header limit");
}

#[test]
fn the_first_row_is_sought_no_further_than_the_header_limit() {
    let text = |bytes: usize| format!("#{}\n", " ".repeat(998)).repeat(bytes / 1000) + "1 2\n";
    assert_eq!(shown(&read(text(100_000), &with_header(100_000))), "[[1, 2]]");
    refused(text(200_000), &with_header(100_000), "header limit");
}

#[test]
fn one_column_with_cr_line_ends_needs_no_long_head() {
    assert_eq!(read("1.5\r".repeat(20_000), &with_header(1000)).shape(), [20_000, 1]);
}

/// These would take minutes if each column or title led to a search through the others.
#[test]
fn many_unnamed_columns_and_many_titles_are_each_looked_at_once() {
    let empty = ",".repeat(30_000);
    let records = read(format!("{empty}a\n{empty}1\n"), &plain().delimiter(","));
    assert_eq!(shown(&records), "[[1]]");
    let list = read_anyway(format!("1{empty}\n{empty}2{empty}\n"), &flat().delimiter(","));
    assert_eq!(list.shape(), [30_002]);
    let titles = ",,a\n".repeat(15_000);
    assert_eq!(read_anyway(titles + "1,2,3\n", &plain()).shape(), [1, 3]);
}

#[test]
fn long_work_above_the_first_piece_can_be_interrupted() {
    // Each of these ends in an error of its own, unless it is stopped before that.
    for (text, options) in [
        ("#\n".repeat(70_000), plain()),
        ("a\nb\n".into(), plain().skip_rows(5)),
        ("a\nb\n".into(), plain().skip_footer(1)),
        ("# name: a\n# type: cell\n".into(), plain()),
        (format!("[{}", "1.0000000, ".repeat(7000)), plain()),
    ] {
        let stopping = options.format("txt").on_progress(|_, _| false);
        let error = testing::try_read("a.txt", text.as_bytes(), &stopping).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Interrupted, "{error}");
    }
}
