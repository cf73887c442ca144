use crate::format::testing::*;
use crate::{ReadOptions, WriteOptions};

#[test]
fn a_colour_float_map_is_turned_and_not_scaled() {
    let stored = [4f32, 5.0, 6.0, 1.0, 2.0, 3.0].map(f32::to_be_bytes);
    let records = read("a.pfm", &[b"PF\n1 2\n2.5\n", stored.as_flattened()].concat());
    assert_values(&records, &[2, 1, 3], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(serde_json::json!(records.columns().meta()), serde_json::json!([{ "scale": 2.5 }]));
}

#[test]
fn plain_pictures_keep_their_values_and_their_largest_value() {
    let records = read("a.ppm", b"P3\r\n# by hand\r\n2 1\r\n1000\r\n1 2 3 # red\r\n4 5 1000\r\n");
    assert_values(&records, &[1, 2, 3], &[1u16, 2, 3, 4, 5, 1000]);
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("b.ppm");
    crate::write(&copy, records.view(), &WriteOptions::new()).unwrap();
    assert!(std::fs::read(copy).unwrap().starts_with(b"P6\n2 1\n1000\n\0\x01"));
}

#[test]
fn a_plain_picture_must_have_the_values_of_its_header() {
    for (text, says) in [
        ("P2\n2 1\n9\n1 10\n", "line 4, column 3"),
        ("P2\n2 2\n9\n1 2 3\n", "has 3 values"),
        ("P2\n2 1\n9\n1 2 3\n", "has 3 values"),
        ("P2\n9000000000 9000000000\n9\n1\n", "has 1 value"),
    ] {
        assert_refused("a.pgm", text.as_bytes(), &ReadOptions::new(), &[says]);
    }
}

#[test]
fn bytes_after_a_picture_are_never_dropped_in_silence() {
    let picture = b"P5\n2 1\n255\n\x80\x81";
    let as_text = "P5\n2 1\n255\n\u{fffd}\u{fffd}";
    assert_refused("a.pgm", as_text.as_bytes(), &ReadOptions::new(), &["saved as text"]);
    assert_refused("a.pgm", &picture[..12], &ReadOptions::new(), &["cut short"]);
    let says = ["byte 13", "several pictures", "--from pnm-series"];
    assert_refused("a.pgm", &picture.repeat(2), &ReadOptions::new(), &says);
}

#[test]
fn the_pictures_of_a_series_keep_their_own_shapes() {
    let file = [&b"Pf 1 2 -1\n"[..], &bytes_of(&[2f32, 1.0]), b"Pf 1 1 1\n\x40\x40\0\0"].concat();
    let records = read_with("a.pfm", &file, &ReadOptions::new().format("pnm-series"));
    assert_eq!(records.columns().shapes(), Some((2, &[2, 1, 1, 1][..])));
    assert_eq!(records.as_slice(), Some(&[1f32, 2.0, 3.0][..]));
}

#[test]
fn a_table_whose_title_is_a_magic_word_stays_a_table() {
    let cases: [(&str, &[f64]); 4] = [
        ("P2\n1\n2\n3\n1\n2\n", &[1.0, 2.0, 3.0, 1.0, 2.0]),
        ("P2\n1 3\n5 1\n2 3\n", &[1.0, 3.0, 5.0, 1.0, 2.0, 3.0]),
        ("P5\n1\n2\n3\n4\n", &[1.0, 2.0, 3.0, 4.0]),
        ("Pf\n1\n1\n3\n0.5\n", &[1.0, 1.0, 3.0, 0.5]),
    ];
    for (text, expected) in cases {
        assert_eq!(read("a.txt", text.as_bytes()).as_slice(), Some(expected));
    }
}

#[test]
fn a_table_stays_one_under_these_extensions() {
    for name in ["a.pgm", "a.pfm"] {
        assert_values(&read(name, b"1 2\n3 4\n"), &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    }
}
