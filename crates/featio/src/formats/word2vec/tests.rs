use std::io::Cursor;

use crate::format::testing::*;
use crate::{Column, Input, ReadOptions, WriteOptions};

/// An entry of a binary file, whose 40 values all have zero bytes, as no text does.
fn binary_entry(word: &[u8]) -> Vec<u8> {
    [word, b" ", &bytes_of(&[1.5f32; 40]), b"\n"].concat()
}

#[test]
fn words_may_hold_spaces_and_repeat() {
    let words = [". . .", "at a@b.c", ". . ."];
    let values = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    for top in ["", "3 2\r\n", "\u{feff}3 2\n"] {
        let text = format!("{top}. . . 1 2 \r\nat a@b.c 3 4\r\n. . .\t5\t6\r\n\r\n");
        let options = ReadOptions::new().format(top.is_empty().then(|| "word2vec".to_owned()));
        let records = read_with("a.vec", text.as_bytes(), &options);
        assert_eq!(labels(&records), words);
        assert_values(&records, &[3, 2], &values);
    }
    assert_eq!(labels(&read("b.vec", &write("b.vec", &[3, 2], &values, &words))), words);
    let error = try_write("b.w2v", &[3, 2], &values, &words, &WriteOptions::new()).unwrap_err();
    assert!(error.message().contains("is no word"));
}

#[test]
fn a_word_that_ends_in_a_whole_number_must_be_asked_for() {
    let text = b"2 2\na 1 2\nroute 66 3 4\n";
    assert_refused(
        "a",
        text,
        &ReadOptions::new(),
        &["line 3", "\"route 66\"", "--from word2vec-phrases"],
    );
    let records = read_with("a", text, &ReadOptions::new().format("word2vec-phrases"));
    assert_eq!(labels(&records), ["a", "route 66"]);
}

#[test]
fn the_counts_alone_are_no_record() {
    for name in ["a.w2v", "a.vec"] {
        assert_eq!(read(name, b"0 3\n").shape(), [0, 3]);
        assert_refused(name, b"5 3\n", &ReadOptions::new(), &["promises 5 words"]);
    }
}

#[test]
fn words_that_are_not_utf8_stay_apart() {
    let binary =
        [b"2 40\n".to_vec(), binary_entry(b"\xb6\xfe"), binary_entry(b"\xc8\xfd")].concat();
    for file in [&binary[..], b"2 2\n\xb6\xfe 1 2\n\xc8\xfd 3 4\n"] {
        let records = read("a.bin", file);
        assert_eq!(labels(&records), ["\\xb6\\xfe", "\\xc8\\xfd"]);
        assert!(warnings(&records).contains("--encoding"));
        let records = read_with("a.bin", file, &ReadOptions::new().encoding("gbk"));
        assert_eq!(labels(&records), ["二", "三"]);
    }
}

#[test]
fn a_word_that_is_cut_inside_a_character_keeps_its_record() {
    let records = read("a.bin", &[b"1 40\n".to_vec(), binary_entry(b"caf\xc3")].concat());
    assert_eq!(labels(&records), ["caf\\xc3"]);
    assert!(warnings(&records).contains("UTF-8"));
}

#[test]
fn the_count_is_checked_even_for_the_shape() {
    for entry in [binary_entry(b"a"), format!("a{}\n", " 1.5".repeat(40)).into_bytes()] {
        for (count, says) in [(4, "cut short"), (2, "too long")] {
            let file = [format!("{count} 40\n").into_bytes(), entry.repeat(3)].concat();
            let says = format!("{says}: the first line promises {count} words, and the file has 3");
            assert_refused("a", &file, &ReadOptions::new(), &[&says]);
            let input = Input::from_reader("a", Cursor::new(file));
            assert_eq!(ReadOptions::new().info([input], false).unwrap_err().message(), says);
        }
    }
}

#[test]
fn damage_is_refused_with_its_cause() {
    let cut = [b"2 40\n", &binary_entry(b"a")[..162], b"b \0"].concat();
    let cases: [(&[u8], &str); 7] = [
        (b"2 3\na 1 2\nb 3 4\n", "line 2: \"a\" has 2 values, and the first line promises 3"),
        (b"2 2\na 1 2 3\nb 4 5 6\n", "line 2: \"a\" has 3 values"),
        (b"2 2\na 1 2\nb 0.5 4 5\n", "line 3: \"b\" has 3 values"),
        (b"2 2\na 1 2\nb\n", "line 3: \"b\" has 0 values"),
        (b"2 2\na 1 2\nb 3 x\n", "line 3, column 5: \"x\" is not a number"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        (&cut, "record 1 (byte 167): cut short"),
    ];
    for (file, says) in cases {
        assert_refused("a.bin", file, &ReadOptions::new(), &[says]);
    }
}

#[test]
fn records_without_labels_are_no_words() {
    let error = try_write("a.w2v", &[1, 2], &[1f32, 2.0], &[], &WriteOptions::new()).unwrap_err();
    assert!(error.to_string().contains("--label-column"));
}

#[test]
fn a_long_vector_is_printed_as_one_line() {
    let text = write("a.vec", &[2, 33_000], &vec![0.5f32; 66_000], &["a", "b"]);
    let numbers = " 0.5".repeat(33_000);
    assert!(text == format!("2 33000\na{numbers}\nb{numbers}\n").as_bytes());
}

#[test]
fn the_options_for_tables_still_read_a_vec_as_one() {
    let options = ReadOptions::new().skip_rows(1usize).label_column(Column::Index(0));
    let records = read_with("a.vec", b"2 2\na 0.1 2\nb 3 4\n", &options);
    assert_values(&records, &[2, 2], &[0.1, 2.0, 3.0, 4.0]);
}

#[test]
fn numbers_below_two_integers_stay_a_table() {
    let cases: [(&[u8], bool, &str); 7] = [
        (b"2 1\n3 4\n5 6\n", false, "[2.0, 1.0, 3.0, 4.0, 5.0, 6.0]"),
        (b"2 2\n3 4\n5 6\n", false, "[2.0, 2.0, 3.0, 4.0, 5.0, 6.0]"),
        (b"1 2\n# 3 4\n", false, "[1.0, 2.0]"),
        (b"1 2\n3 4 # caf\xe9\n", false, "[1.0, 2.0, 3.0, 4.0]"),
        (b"1\t2\t\n3\t4\t5\n", false, "[1.0, 2.0, NaN, 3.0, 4.0, 5.0]"),
        (b"1 2\n3 4 5\n", true, "[1.0, 2.0, 3.0, 4.0, 5.0]"),
        (b"1 2\n3,5 4 5\n", true, "[1.0, 2.0, 3.5, 4.0, 5.0]"),
    ];
    for (text, is_list, expected) in cases {
        let records =
            read_with("a.vec", text, &ReadOptions::new().shape(is_list.then(|| vec![-1])));
        assert_eq!(format!("{:?}", records.as_slice::<f64>().unwrap()), expected);
    }
}
