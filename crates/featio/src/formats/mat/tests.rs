use super::samples::{compressed, element, file, matrix, words};
use crate::format::testing::*;
use crate::{ErrorKind, ReadOptions, WriteOptions};

fn key(key: &str) -> ReadOptions {
    ReadOptions::new().key(key)
}

/// A column of u8.
fn column(name: &str, values: &[u8]) -> Vec<u8> {
    matrix(name, 9, &[values.len() as u32, 1], &[element(2, values)])
}

/// A column of doubles in version 4, which are stored as u8.
fn old_column(name: &[u8], values: &[u8]) -> Vec<u8> {
    [&words(&[1050, values.len() as u32, 1, 0, name.len() as u32 + 1]), name, b"\0", values]
        .concat()
}

fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = memchr::memmem::find(&bytes, old).unwrap();
    bytes[start..start + old.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_repeated_name_means_the_last_variable_and_the_others_are_numbered() {
    let tagged = file(&[column("x", &[1]), column("x", &[2]), column("x", &[3])].concat());
    let old = [1, 2, 3].map(|value| old_column(b"x", &[value])).concat();
    for file in [tagged, old] {
        let last = read("a.mat", &file);
        assert_eq!(last.values().text(0).parse(), Ok(3.0));
        assert!(warnings(&last).contains("x#1, x#2"), "{}", warnings(&last));
        assert_eq!(read_with("a.mat", &file, &key("x#2")).values().text(0).parse(), Ok(2.0));
    }
}

#[test]
fn a_second_file_is_refused_at_its_place() {
    let one = write("a.mat", &[1], &[7u8], &[]);
    let words = ["another MAT file", &format!("byte {}", one.len())];
    assert_refused("a.mat", &one.repeat(2), &ReadOptions::new(), &words);
}

#[test]
fn only_zeros_may_follow_the_zlib_stream_of_a_variable() {
    let with = |more: &[u8]| {
        let stream = [&compressed(&column("x", &[7]))[8..], more].concat();
        file(&[words(&[15, stream.len() as u32]), stream].concat())
    };
    assert_values(&read("a.mat", &with(&[0; 3])), &[1, 1], &[7u8]);
    let second = &compressed(&column("y", &[8]))[8..];
    assert_refused("a.mat", &with(second), &ReadOptions::new(), &["more bytes follow"]);
}

#[test]
fn a_matrix_may_not_hold_more_than_its_shape_says() {
    let two = [column("", &[1]), column("", &[2])];
    for variable in [
        compressed(&[column("x", &[1]), column("y", &[2])].concat()),
        matrix("x", 9, &[1, 1], &[element(2, &[1]), element(2, &[2])]),
        matrix("x", 1, &[1, 1], &two),
        matrix("x", 2, &[1, 1], &[element(5, &words(&[2])), element(1, b"a\0"), two.concat()]),
    ] {
        assert_refused("a.mat", &file(&variable), &ReadOptions::new(), &["more bytes follow"]);
    }
}

#[test]
fn damage_in_compressed_values_is_an_error() {
    let values = Vec::from_iter((0..4000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8));
    let whole = file(&compressed(&column("x", &values)));
    for at in [whole.len() / 2, whole.len() - 1] {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        assert_refused("a.mat", &changed, &ReadOptions::new(), &["a.mat"]);
    }
    assert_refused("a.mat", &whole[..whole.len() - 9], &ReadOptions::new(), &["cut short"]);
}

#[test]
fn names_of_variables_and_fields_follow_the_encoding() {
    let fields = [element(5, &words(&[3])), element(1, b"\xb0\xa1\0\xb0\xa2\0")];
    let body = [fields.concat(), column("", &[1]), column("", &[2])];
    let tagged = replaced(file(&matrix("@@", 2, &[1, 1], &body)), b"@@", b"\xb6\xfe");
    let escaped = read_with("a.mat", &tagged, &key("*"));
    assert_eq!(escaped.columns().sources(), ["\\xb6\\xfe/\\xb0\\xa1", "\\xb6\\xfe/\\xb0\\xa2"]);
    assert!(warnings(&escaped).contains("--encoding"));
    assert_values(&read_with("a.mat", &tagged, &key("二/阿").encoding("gbk")), &[1, 1], &[2u8]);
    let old = [old_column(b"\xb0\xa1", &[1]), old_column(b"\xb0\xa2", &[2])].concat();
    assert_values(&read_with("a.mat", &old, &key("阿").encoding("gbk")), &[1, 1], &[2.0]);
}

#[test]
fn octaves_rows_of_letters_count_bytes() {
    let labels_of = |letters: &[u8], options: ReadOptions| {
        let variables = [column("x", &[1, 2]), matrix("y", 4, &[2, 3], &[element(16, letters)])];
        labels(&read_with("a.mat", &file(&variables.concat()), &options.label_key("y")))
    };
    assert_eq!(labels_of(b"\xc3b\xa9cad", key("x")), ["éa", "bcd"]);
    assert_eq!(labels_of(b"\xe9bAcad", key("x")), ["\\xe9Aa", "bcd"]);
    assert_eq!(labels_of(b"\xe9bAcad", key("x").encoding("latin1")), ["éAa", "bcd"]);
}

#[test]
fn octaves_binary_format_is_refused_by_name() {
    let file = [&b"Octave-1-L"[..], &[0; 200]].concat();
    assert_refused("a.mat", &file, &ReadOptions::new(), &["-v7"]);
}

#[test]
fn a_tiny_sparse_matrix_does_not_stand_for_endless_zeros() {
    let entries = [&[0][..], &[0, 1], &[7]].map(|own| element(5, &words(own)));
    let file = file(&[column("x", &[1]), matrix("s", 5, &[1 << 27, 1], &entries)].concat());
    for options in [key("s"), key("s*"), key("x").label_key("s")] {
        assert_refused("a.mat", &file, &options, &["expansion limit"]);
    }
}

#[test]
fn listing_stops_when_the_caller_asks() {
    // Without a stop, the key would be the error.
    let options = key("y").on_progress(|_, _| false);
    for file in [file(&column("x", &[1])), old_column(b"x", &[1])] {
        assert_eq!(try_read("a.mat", &file, &options).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}

#[test]
fn halves_are_refused_with_a_remedy() {
    let error = try_write("a.mat", &[1], &[half::f16::ONE], &[], &WriteOptions::new()).unwrap_err();
    assert!(error.to_string().contains("--dtype f32"), "{error}");
}
