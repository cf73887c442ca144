//! Several pickles in one file. `\x94` remembers a value, and `h` refers to one by its number.

use super::*;

/// A list of strings and references in protocol 4. A digit is a reference.
fn list(items: &[&str]) -> Vec<u8> {
    let spell = |item: &&str| match item.parse::<u8>() {
        Ok(number) => vec![b'h', number],
        Err(_) => [&[0x8c, item.len() as u8], item.as_bytes(), b"\x94"].concat(),
    };
    [&b"\x80\x04]\x94("[..], &Vec::from_iter(items.iter().flat_map(spell)), b"e."].concat()
}

/// Four zeros, in a tuple that is not remembered.
const ZEROS: &[u8] = b"\x80\x04(K\0K\0K\0K\0t.";

/// The labels that the last of the pickles gives.
fn last_labels(pickles: &[&[u8]]) -> Vec<String> {
    let options = key("0").label_key(pickles.len().to_string());
    labels(&read_with("a.pkl", &[ZEROS, &pickles.concat()].concat(), &options))
}

#[test]
fn pickles_in_a_row_count_as_a_list() {
    let file = b"\x80\x04]\x94K\x01a.\x80\x02}U\x01x]K\x02as.";
    let records = read_with("a.pkl", file, &key("*"));
    assert_values(&records, &[2, 1], &[1i64, 2]);
    assert_eq!(records.columns().sources(), ["0", "1/x"]);
    assert_refused("a.pkl", &file[..file.len() - 1], &key("0"), &["cut short"]);
}

#[test]
fn a_reference_beyond_a_pickles_own_entries_shows_one_pickler() {
    let found = last_labels(&[&list(&["cat", "dog"]), &list(&["2", "ox", "4", "1"])]);
    assert_eq!(found, ["dog", "ox", "ox", "cat"]);
}

#[test]
fn labels_that_are_spelt_again_show_separate_dumps() {
    let found = last_labels(&[&list(&["cat", "dog", "1"]), &list(&["dog", "cat", "1", "2"])]);
    assert_eq!(found, ["dog", "cat", "dog", "cat"]);
}

#[test]
fn a_row_among_the_labels_shows_separate_dumps() {
    let rows = b"\x80\x04]\x94(]\x94K\x01a]\x94K\x02ae.";
    assert_eq!(last_labels(&[rows, &list(&["a", "b", "1", "2"])]), ["a", "b", "a", "b"]);
}

#[test]
fn the_name_of_a_class_among_the_labels_shows_separate_dumps() {
    let class = b"\x80\x04\x8c\x01m\x94\x8c\x01C\x94\x93\x94.";
    assert_eq!(last_labels(&[class, &list(&["a", "1", "1", "1"])]), ["a"; 4]);
}

#[test]
fn an_object_within_itself_shows_separate_dumps() {
    // {"n": 5}, and then {"a": "cat", "b": "cat"}
    let file = b"\x80\x04}\x94\x8c\x01n\x94K\x05s.\
        \x80\x04}\x94(\x8c\x01a\x94\x8c\x03cat\x94\x8c\x01b\x94h\x02u.";
    assert_eq!(labels(&read_with("a.pkl", file, &key("0/n").label_key("1/b"))), ["cat"]);
}

#[test]
fn keys_that_are_spelt_again_show_separate_dumps() {
    // {"x": (0, 0), "y": [label, label]}
    let batch = |label: &[u8]| {
        let start = b"\x80\x04}\x94(\x8c\x01x\x94K\0K\0\x86\x94\x8c\x01y\x94]\x94(\x8c\x01";
        [start, label, b"\x94h\x05eu."].concat()
    };
    let file = [batch(b"a"), batch(b"b")].concat();
    assert_eq!(
        ["0", "1"].map(|at| labels(&read_with(
            "a.pkl",
            &file,
            &key(&format!("{at}/x")).label_key(format!("{at}/y"))
        ))),
        [["a", "a"], ["b", "b"]]
    );
}

#[test]
fn a_second_pickler_counts_from_its_own_first_dump() {
    let class = |label: &str| {
        [b"\x80\x04\x8c\x01", label.as_bytes(), b"\x94\x8c\x01m\x94\x8c\x01C\x94\x93\x94\x86\x94."]
            .concat()
    };
    let four = b"\x80\x04(h\0h\0h\0h\0t.";
    assert_eq!(last_labels(&[&class("a"), four, &class("b"), four]), ["b"; 4]);
}

#[test]
fn two_readings_that_nothing_tells_apart_are_refused() {
    // The last two labels are "a" and "b" for separate dumps, and "cat" and "dog" for one Pickler.
    let file = [list(&["cat", "dog"]), list(&["a", "b", "1", "2"])].concat();
    assert_refused("a.pkl", &file, &key("1"), &["one Pickler", "byte 19"]);
}
