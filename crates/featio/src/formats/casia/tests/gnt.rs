use super::*;

/// 扼 of 2 rows and 3 columns, and `/` of 2 rows and 1 column.
const TWO_GLYPHS: &[u8] = b"\x10\0\0\0\xb6\xf3\x03\0\x02\0\x01\x02\x03\x04\x05\x06\
                            \x0c\0\0\0/\0\x01\0\x02\0\x07\xff";

#[test]
fn bitmaps_keep_their_shapes_and_are_copied_exactly() {
    let options = ReadOptions { piece_bytes: Some(100), ..ReadOptions::new() };
    for copies in [1, 400] {
        let original = TWO_GLYPHS.repeat(copies);
        let records = read_with("a.gnt", &original, &options);
        assert_eq!(labels(&records), ["扼", "/"].repeat(copies));
        assert_eq!(shapes(&records), [[2, 3], [2, 1]].repeat(copies));
        assert_eq!(records.values().as_bytes(), [1, 2, 3, 4, 5, 6, 7, 255].repeat(copies));
        let npz = converted("a.gnt", &original, "a.npz");
        assert_eq!(converted("a.npz", &npz, "b.gnt"), original);
        let last = format!("record {} ", 2 * copies - 1);
        assert_refused("c.gnt", &original[..original.len() - 1], &options, &[&last, "cut short"]);
    }
}

#[test]
fn a_size_that_the_file_does_not_hold_is_refused_at_once() {
    // 10 + 40,000 × 40,000 bytes.
    let header = b"\x0a\x10\x5e\x5f/\0\x40\x9c\x40\x9c";
    assert_refused("a.gnt", header, &ReadOptions::new(), &["cut short", "1600000010 bytes"]);
}

#[test]
fn formats_of_one_shape_refuse_varying_records() {
    let (records, folder) = (read("a.gnt", TWO_GLYPHS), tempfile::tempdir().unwrap());
    for name in ["a.npy", "a.txt"] {
        let refusal = crate::write(folder.path().join(name), records.view(), &WriteOptions::new());
        assert!(refusal.unwrap_err().to_string().contains("--resize"));
    }
}
