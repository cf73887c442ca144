use super::build::Builder;
use crate::format::testing::*;
use crate::{ReadOptions, WriteOptions};

const PAGE: usize = 4096;
/// A Datum of the shape (1, 2, 2), with four bytes of `data`.
const SQUARE: &[u8] = b"\x08\x01\x10\x02\x18\x02\x22\x04\x01\x02\x03\x04";

fn database(values: &[&[u8]]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut builder = Builder::new(file.reopen().unwrap()).unwrap();
    values.iter().for_each(|value| builder.push(value).unwrap());
    builder.finish().unwrap();
    std::fs::read(file.path()).unwrap()
}

#[test]
fn an_absent_label_is_zero() {
    let records = read("data.mdb", &database(&[SQUARE, &[SQUARE, b"\x28\x04"].concat(), SQUARE]));
    assert_values(&records, &[3, 1, 2, 2], &[1u8, 2, 3, 4].repeat(3));
    assert_eq!(labels(&records), ["0", "4", "0"]);
}

#[test]
fn the_entry_that_cannot_be_read_is_named() {
    let floats = [&SQUARE[..6], &b"\x35\0\0\x80\x3f".repeat(4)].concat();
    let cases: [(&[u8], &[&str]); 5] = [
        (b"a label of an OCR set", &["no Caffe Datum"]),
        (&[SQUARE, b"\x08\x03"].concat(), &["4 values for the shape (3, 2, 2)"]),
        (&[SQUARE, b"\x38\x01"].concat(), &["encoded picture"]),
        (&[SQUARE, b"\x10\x04\x18\x01"].concat(), &["(1, 4, 1)", "(1, 2, 2)"]),
        (&floats, &["f32"]),
    ];
    for (value, words) in cases {
        let words = [&["record 1 ", "\"0000000001\""], words].concat();
        assert_refused(
            "data.mdb",
            &database(&[SQUARE, value, SQUARE]),
            &ReadOptions::new(),
            &words,
        );
    }
}

#[test]
fn zeros_and_abandoned_pages_may_follow_the_last_page() {
    let whole = database(&[SQUARE]);
    let mut abandoned = vec![7; PAGE];
    abandoned[..8].copy_from_slice(&(whole.len() as u64 / PAGE as u64 + 1).to_le_bytes());
    for more in
        [vec![0; 100], vec![0; 3 * PAGE], [vec![0; PAGE], abandoned, vec![7; PAGE]].concat()]
    {
        assert_eq!(read("data.mdb", &[&whole[..], &more].concat()).len(), 1);
    }
}

#[test]
fn nothing_else_may_follow_the_last_page() {
    let whole = database(&[SQUARE]);
    for (zeros, more) in [(0, &whole[..]), (0, b"x"), (PAGE, &whole), (100 * PAGE, b"x")] {
        let place = format!("byte {}", whole.len() + zeros);
        let bytes = [&whole, &vec![0; zeros], more].concat();
        assert_refused("data.mdb", &bytes, &ReadOptions::new(), &[&place, "follows its end"]);
    }
}

#[test]
fn f64_is_not_rounded_unasked() {
    for output in ["a.lmdb", "a.tfrecord"] {
        let folder = tempfile::tempdir().unwrap();
        let annotations = crate::Annotations::new(1);
        let records = crate::RecordsView::new(&[0.1f64], &[1, 1], &annotations).unwrap();
        let error =
            crate::write(folder.path().join(output), records, &WriteOptions::new()).unwrap_err();
        assert!(error.to_string().contains("--dtype f32"), "{error}");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
