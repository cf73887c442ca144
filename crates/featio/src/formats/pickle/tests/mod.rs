//! Byte literals are what Python's `pickle` writes for the value in the comment, without frames.

mod several;
mod torch;

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::format::testing::*;
use crate::{ErrorKind, Limits, ReadOptions};

fn key(key: &str) -> ReadOptions {
    ReadOptions::new().key(key)
}

/// A low limit keeps small the files that go over it.
fn low_expansion() -> Limits {
    Limits { expansion: 1000, ..Limits::default() }
}

fn names(pickle: &[u8]) -> Vec<String> {
    arrays("a.pkl", pickle).into_iter().map(|array| array.name).collect()
}

fn protocol_2(parts: &[&[u8]]) -> Vec<u8> {
    [b"\x80\x02", &parts.concat()[..], b"."].concat()
}

/// `seed` within `times` lists, each of which holds the one before it twice.
fn doubled(seed: &[u8], times: usize) -> Vec<u8> {
    protocol_2(&[seed, &b"2\x86".repeat(times)])
}

/// A list that holds one item `count` times.
fn repeated(item: &[u8], count: usize) -> Vec<u8> {
    [b"(", item, &b"2".repeat(count - 1), b"l"].concat()
}

/// A NumPy array of bytes, whose `shape` is the instructions of a tuple.
fn ndarray(shape: &[u8], values: &[u8]) -> Vec<u8> {
    let start = b"cnumpy.core.numeric\n_frombuffer\n(T";
    let len = (values.len() as u32).to_le_bytes();
    [start, &len[..], values, b"cnumpy\ndtype\nU\x02u1\x85R", shape, b"U\x01CtR"].concat()
}

#[test]
fn keys_that_are_spelt_alike_stay_apart() {
    // {1: [5], "1": [6]}
    let records = read_with("a.pkl", b"\x80\x02}(K\x01]K\x05aU\x011]K\x06au.", &key("*"));
    assert_values(&records, &[2, 1], &[5i64, 6]);
    assert_eq!(records.columns().sources(), ["1", "1#1"]);
}

#[test]
fn lists_that_no_type_holds_are_refused() {
    for (items, cause) in [
        ("L9007199254740993L\nF0.5\n", "no one type"),
        ("I-1\nL18446744073709551615L\n", "no one type"),
        ("I1\nL1180591620717411303424L\n", "no array of numbers"),
        ("I1\nVa\n", "mixed"),
        ("I1\nN", "mixed"),
    ] {
        assert_refused("a.pkl", format!("(Vx\n({items}ld.").as_bytes(), &key("x"), &[cause]);
    }
}

#[test]
fn keys_and_labels_of_bytes_follow_the_encoding() {
    // {"啊": [1, 2], "阿": ["啊", "阿"]} in GBK, as Python 2 writes it.
    let pickle =
        b"\x80\x02}(U\x02\xb0\xa1](K\x01K\x02eU\x02\xb0\xa2](U\x02\xb0\xa1U\x02\xb0\xa2eu.";
    let escaped = read_with("a.pkl", pickle, &key("\\xb0\\xa1").label_key("\\xb0\\xa2"));
    assert_eq!(labels(&escaped), ["\\xb0\\xa1", "\\xb0\\xa2"]);
    assert!(warnings(&escaped).contains("--encoding"));
    let decoded = read_with("a.pkl", pickle, &key("啊").label_key("阿").encoding("gbk"));
    assert_eq!((labels(&decoded), warnings(&decoded)), (vec!["啊".into(), "阿".into()], "".into()));
}

#[test]
fn text_is_not_decoded_again_by_the_encoding() {
    let pickle = "\u{7d}(X\x03\0\0\0啊]K\x01aV\\u963f\n]K\x02au".as_bytes();
    let records = read_with("a.pkl", &protocol_2(&[pickle]), &key("*").encoding("gbk"));
    assert_eq!(records.columns().sources(), ["啊", "阿"]);
}

#[test]
fn surrogates_in_keys_are_the_bytes_that_python_could_not_decode() {
    // {"\udcb0": [1], "\udce9": [2], "\ud800": [3]}
    let binary = b"\x80\x04}(\x8c\x03\xed\xb2\xb0]K\x01a\x8c\x03\xed\xb3\xa9]K\x02a\
        \x8c\x03\xed\xa0\x80]K\x03au.";
    let text = b"(V\\udcb0\n(I1\nlV\\udce9\n(I2\nlV\\ud800\n(I3\nld.";
    for pickle in [&binary[..], text] {
        assert_eq!(names(pickle), ["\\xb0", "\\xe9", "\\xed\\xa0\\x80"]);
    }
}

#[test]
fn deep_nesting_is_not_followed() {
    let deep = protocol_2(&[&b"]".repeat(50_000), &b"a".repeat(49_999)]);
    assert_refused("a.pkl", &deep, &ReadOptions::new(), &["over 100 levels deep"]);
}

#[test]
fn shared_lists_give_their_values_each_time() {
    let records = read("a.pkl", &doubled(b"K\x01K\x02\x86", 2));
    assert_values(&records, &[2, 2, 2], &[1i64, 2, 1, 2, 1, 2, 1, 2]);
    assert!(read("a.pkl", &doubled(b"]", 30)).values().is_empty());
}

#[test]
fn shared_lists_may_not_stand_for_endless_values() {
    let pickle = doubled(b"K\x01\x85", 28);
    assert_refused("a.pkl", &pickle, &ReadOptions::new(), &["expansion limit"]);
    assert_refused("a.pkl", &doubled(b"K\x01\x85", 30), &ReadOptions::new(), &["limit"]);
    assert_eq!(names(&pickle), ["data"]);
}

#[test]
fn shared_parts_may_not_have_endless_names() {
    let options = ReadOptions::new().limits(Limits { header: 1 << 16, ..Limits::default() });
    let pickle = doubled(&ndarray(b"K\x01\x85", &[7]), 30);
    assert_refused("a.pkl", &pickle, &options, &["header limit"]);
}

#[test]
fn a_shared_list_of_strings_is_not_opened_endlessly() {
    let pickle = doubled(&repeated(b"U\x01a", 4000), 12);
    assert_refused("a.pkl", &pickle, &key("*"), &["expansion limit"]);
}

#[test]
fn labels_may_not_repeat_a_long_string_endlessly() {
    let long = [&b"T\x60\xea\0\0"[..], &[b'a'; 60_000]].concat();
    let pickle = protocol_2(&[b"]K\x01a", &repeated(&long, 30_000), b"\x86"]);
    assert_refused(
        "a.pkl",
        &pickle,
        &key("0").label_key("1").limits(low_expansion()),
        &["expansion limit"],
    );
}

#[test]
fn a_list_that_repeats_one_array_is_stacked_within_the_limit() {
    let pickle = protocol_2(&[&repeated(&ndarray(b"K\x02\x85", &[7, 8]), 3)]);
    assert_values(&read_with("a.pkl", &pickle, &key("data")), &[3, 2], &[7u8, 8, 7, 8, 7, 8]);
    let pickle = protocol_2(&[&repeated(&ndarray(b"M\x60\xea\x85", &[0; 60_000]), 20_000)]);
    let first_row = key("data").rows("0:1".parse::<crate::Rows>().unwrap());
    assert_refused("a.pkl", &pickle, &first_row.limits(low_expansion()), &["expansion limit"]);
}

#[test]
fn arrays_of_endless_empty_rows_are_stacked_at_once() {
    let empty = ndarray(b"L1152921504606846976L\nK\0\x86", &[]);
    let records = read_with("a.pkl", &protocol_2(&[&repeated(&empty, 2)]), &key("data"));
    assert_eq!(records.shape(), [2, 1 << 60, 0]);
}

#[test]
fn the_structure_counts_against_the_memory_limit() {
    let options = ReadOptions::new().limits(Limits { memory: Some(100_000), ..Limits::default() });
    let pickle = protocol_2(&[b"(", &b"]".repeat(5000), b"l"]);
    assert_refused("a.pkl", &pickle, &options, &["memory limit"]);
}

#[test]
fn naming_stops_when_the_caller_asks() {
    let calls = AtomicUsize::new(0);
    let options = key("x").on_progress(move |_, _| calls.fetch_add(1, Ordering::Relaxed) < 100);
    let error = try_read("a.pkl", &doubled(b"}", 30), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

#[test]
fn text_that_starts_like_a_pickle_stays_text() {
    for text in ["c1,c2\n1,2\n", "class\n0\n1\n", "c\n1\n2\n", "cost\n1\n20.5\n", "cost\n1\n2200"] {
        assert_eq!(read("table", text.as_bytes()).values().len(), 2, "{text}");
    }
}

#[test]
fn a_list_of_words_that_start_like_a_pickle_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.npy"), write("a.npy", &[2], &[1u8, 2], &[])).unwrap();
    std::fs::write(folder.path().join("labels.txt"), "cat\n".repeat(1000)).unwrap();
    assert_values(&ReadOptions::new().read([folder.path()]).unwrap(), &[2], &[1u8, 2]);
}

#[test]
fn old_joblib_is_refused_by_name() {
    let file = b"ZF0x5a             \x78\x9c\0\x01";
    assert_refused("a.z", file, &ReadOptions::new(), &["joblib before 0.10"]);
}

#[test]
fn nothing_may_follow_an_npy_of_objects() {
    let header = b"\x93NUMPY\x01\0\x36\0{'descr': '|O', 'fortran_order': False, 'shape': (),}\n";
    let file = [&header[..], b"\x80\x02]K\x01a."].concat();
    assert_values(&read("a.npy", &file), &[1], &[1i64]);
    for more in [&file[..], b"\x80\x02]K\x02a."] {
        let words = ["too many", "byte 71"];
        assert_refused("a.npy", &[&file, more].concat(), &ReadOptions::new(), &words);
    }
}
