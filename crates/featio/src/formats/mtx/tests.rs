use std::io::Cursor;

use crate::format::testing::*;
use crate::{Dtype, ErrorKind, Input, Limits, ReadOptions, Rows, WriteOptions};

fn file(rest: &str) -> Vec<u8> {
    format!("%%MatrixMarket matrix {rest}").into_bytes()
}

#[test]
fn large_integers_keep_their_digits_in_an_integer_type() {
    let file = file("coordinate integer general\n1 2 1\n1 2 1152921504606846977\n");
    let records = read_with("a.mtx", &file, &ReadOptions::new().dtype(Dtype::I64));
    assert_values(&records, &[1, 2], &[0, (1i64 << 60) + 1]);
    assert_refused("a.mtx", &file, &ReadOptions::new(), &["line 3, column 5", "--dtype i64"]);
}

#[test]
fn a_bad_matrix_is_refused_with_its_cause() {
    for (text, says) in [
        ("coordinate real general\n2 2 2\n1 1 5\n", "has 1 value, and the sizes promise 2"),
        ("coordinate real general\n2 2 1\n1 1 5\n2 2 6\n", "line 4, column 5: too many"),
        ("coordinate real general\n2 2 1\n1 3 5\n", "is not a column from 1 to 2"),
        ("coordinate real general\n2 2 1\n0 1 5\n", "is not a row from 1 to 2"),
        ("coordinate real general\n2 2 1\n1 1\n", "row column value"),
        ("coordinate real symmetric\n2 3 0\n", "cannot have the shape (2, 3)"),
        ("coordinate complex general\n1 1 1\n1 1 1 2\n", "complex"),
        ("array real general\n1 2\n1\nx\n", "line 4, column 1: \"x\" is not a number"),
        ("coordinate real general\n9000000 9000000 1\n1 1 5\n", "648000000000000 bytes"),
        ("coordinate real general\n1 1152921504606846976 0\n", "record limit"),
        ("coordinate real general\n1152921504606846976 1 0\n", "expansion limit"),
        ("array real general\n1152921504606846976 0\n", "records that hold nothing"),
    ] {
        assert_refused("a.mtx", &file(text), &ReadOptions::new(), &[says]);
    }
}

#[test]
fn a_vast_matrix_shows_its_shape_and_gives_its_first_rows() {
    let file = file("coordinate real general\n90000000000 2 1\n1 2 5\n");
    let input = Input::from_reader("a.mtx", Cursor::new(file.clone()));
    assert_eq!(
        ReadOptions::new().info([input], false).unwrap().kinds[0].shape,
        [90_000_000_000, 2]
    );
    let first = ReadOptions::new().rows(Rows::new(0, Some(1)).unwrap());
    assert_values(&read_with("a.mtx", &file, &first), &[1, 2], &[0.0, 5.0]);
}

#[test]
fn the_entries_count_against_the_memory_limit() {
    let file = file(&format!("coordinate pattern general\n1 1 1000\n{}", "1 1\n".repeat(1000)));
    let options = ReadOptions::new().limits(Limits { memory: Some(10_000), ..Limits::default() });
    assert_eq!(
        assert_refused("a.mtx", &file, &options, &["memory limit"]).kind(),
        ErrorKind::Limit
    );
}

#[test]
fn a_damaged_banner_does_not_make_the_triplets_data() {
    let text = "%%MatrixMarket\u{a0}matrix coordinate real general\n2 2 1\n1 1 5\n";
    assert_refused(
        "a.mtx",
        text.as_bytes(),
        &ReadOptions::new(),
        &["the banner has \"coordinate\""],
    );
}

#[test]
fn a_table_stays_one_under_these_extensions() {
    for name in ["a.mtx", "a.mm"] {
        assert_values(&read(name, b"1 2\n3 4\n"), &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn values_are_written_column_after_column() {
    let expected = file("array integer general\n2 2\n1\n3\n2\n4\n");
    assert_eq!(write("a.mtx", &[2, 2], &[1u8, 2, 3, 4], &[]), expected);
    let empty = file("array integer general\n0 2000000000\n");
    assert_eq!(write::<u8>("a.mtx", &[0, 2_000_000_000], &[], &[]), empty);
}

#[test]
fn integers_beyond_i64_are_written_as_unsigned() {
    let expected = file("array unsigned-integer general\n1 1\n18446744073709551615\n");
    assert_eq!(write("a.mtx", &[1, 1], &[u64::MAX], &[]), expected);
}

#[test]
fn a_symmetric_matrix_is_refused_only_if_it_lists_a_cell_on_both_sides() {
    let mixed = file("coordinate real symmetric\n3 3 2\n1 2 4\n3 1 5\n");
    assert_values(&read("a.mtx", &mixed), &[3, 3], &[0.0, 4.0, 5.0, 4.0, 0.0, 0.0, 5.0, 0.0, 0.0]);
    let both = file("coordinate real symmetric\n2 2 3\n1 1 9\n1 2 4\n2 1 4\n");
    let says = ["both 1 2 and 2 1", "--from mtx-listed", "--from mtx-summed"];
    let error = assert_refused("a.mtx", &both, &ReadOptions::new(), &says);
    assert_eq!(error.kind(), ErrorKind::Ambiguous);
}

#[test]
fn sparse_records_are_written_as_coordinates() {
    let text = file("coordinate integer general\n4 9000000000 3\n2 1 5\n2 9000000000 6\n4 3 -7\n");
    let records = read_with("a.mtx", &text, &ReadOptions::new().dtype(Dtype::I32).sparse(true));
    let folder = tempfile::tempdir().unwrap();
    crate::write(folder.path().join("b.mtx"), records.view(), &WriteOptions::new()).unwrap();
    assert_eq!(std::fs::read(folder.path().join("b.mtx")).unwrap(), text);
}

#[test]
fn an_integer_is_not_rounded_for_the_type_of_the_output() {
    let input =
        Input::from_reader("a.mtx", Cursor::new(file("array integer general\n1 1\n16777217\n")));
    let folder = tempfile::tempdir().unwrap();
    let written =
        ReadOptions::new().convert([input], folder.path().join("b.fvecs"), &WriteOptions::new());
    assert!(written.unwrap_err().to_string().contains("--dtype"));
}

/// The text is read whole by the general way, and in small pieces mostly by the short cut.
fn assert_same_in_pieces(text: &str) {
    let shown = |piece_bytes| {
        let options = ReadOptions { piece_bytes, ..ReadOptions::new() };
        let records = try_read("a.mtx", &file(text), &options).map_err(|error| error.to_string());
        records.map(|own| (own.shape(), own.values().clone()))
    };
    assert_eq!(shown(Some(24)), shown(None), "{text}");
}

#[test]
fn the_short_cut_reads_and_refuses_what_the_general_way_does() {
    let entries = |value: &str| {
        let line = |n: usize| format!("{} {}{value}\n", 30 - n % 7, 1 + n % 20);
        (0..40).map(line).collect::<String>()
    };
    let odd_lines = [
        "25 3 1.5\n",
        " 25\t3   1.5\r\n",
        "00000025 3 1\n",
        "3 25 1\n",
        "25 3\n",
        "25 3 1 2\n",
        "25 3 \r1\n",
        "25.0 3 1\n",
        "31 3 1\n",
        "25 0 1\n",
        "25 3x 1\n",
        "25 3 1e999\n",
        "% note\n",
        "\n",
        "25 3 1\n25 3 1\n",
    ];
    for odd in odd_lines {
        for (kind, value) in
            [("real general", " -2.5"), ("real symmetric", " 7"), ("pattern general", "")]
        {
            let half = entries(value);
            assert_same_in_pieces(&format!("coordinate {kind}\n30 30 81\n{half}{odd}{half}"));
        }
        let half = "0.25\n-3\n".repeat(20);
        assert_same_in_pieces(&format!("array real general\n83 1\n{half}{odd}{half}"));
    }
}
