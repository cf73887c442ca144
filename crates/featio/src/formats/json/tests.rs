use std::fs;

use crate::format::testing::*;
use crate::{Dtype, ErrorKind, ReadOptions, Records, SmallArray};

fn plain() -> ReadOptions {
    ReadOptions::new()
}

fn key(key: &str) -> ReadOptions {
    plain().key(key)
}

/// Reads in pieces of the usual size and of one row, which must agree.
#[track_caller]
fn read_as(name: &str, text: &str, options: ReadOptions) -> Records {
    let records = read_with(name, text.as_bytes(), &options);
    let tiny = read_with(name, text.as_bytes(), &ReadOptions { piece_bytes: Some(1), ..options });
    let summary = |own: &Records| {
        let known = own.columns();
        let ids = known.ids().map(<[_]>::to_vec);
        (own.shape(), own.values().as_bytes().to_vec(), known.labels(), ids, warnings(own))
    };
    assert_eq!(summary(&records), summary(&tiny));
    records
}

#[track_caller]
fn document(text: &str) -> Records {
    read_as("a.json", text, plain())
}

#[track_caller]
fn lines(text: &str) -> Records {
    read_as("a.jsonl", text, plain())
}

fn shown(records: &Records) -> String {
    let values = records.values();
    Vec::from_iter((0..values.len()).map(|at| values.text(at))).join(" ")
}

fn ids(records: &Records) -> String {
    records.columns().ids().unwrap_or_default().join(" ")
}

#[test]
fn nested_objects_give_names_and_nested_lists_give_shapes() {
    let text =
        br#"{"a": {"b": [[1, 2, 3]], "c\u00e9": [0.5]}, "n": 7, "s": ["x", "y"], "e": [[], []]}"#;
    let found =
        arrays("a.json", text).into_iter().map(|own| (own.name, own.dtype, own.shape.unwrap()));
    let expected = [
        ("a/b", Some(Dtype::I64), vec![1, 3]),
        ("a/c\u{e9}", Some(Dtype::F64), vec![1]),
        ("n", Some(Dtype::I64), vec![]),
        ("s", None, vec![2]),
        ("e", Some(Dtype::F64), vec![2, 0]),
    ];
    assert_eq!(
        Vec::from_iter(found),
        expected.map(|(name, dtype, shape)| (name.into(), dtype, shape))
    );
    assert_values(&document("[[[1], [2]], [[3], [4]]]"), &[2, 2, 1], &[1i64, 2, 3, 4]);
    assert_values(&document("[1, 2, 3]"), &[3], &[1i64, 2, 3]);
    assert_eq!(document("[]").shape(), [0]);
    assert_eq!(document("[[], []]").shape(), [2, 0]);
}

#[test]
fn vectors_of_an_object_stack_even_if_one_has_only_whole_numbers() {
    let records = read_as("a.json", r#"{"cat": [0, 1], "dog": [0.5, 2], "size": 2}"#, key("*"));
    assert_values(&records, &[2, 2], &[0.0, 1.0, 0.5, 2.0]);
    assert_eq!(ids(&records), "cat dog");
}

#[test]
fn lines_that_each_have_a_key_of_their_own_are_one_object() {
    let records = read_as("a.jsonl", "{\"cat\": [1, 2]}\n{\"dog\": [3, 4]}\n", key("*"));
    assert_values(&records, &[2, 2], &[1i64, 2, 3, 4]);
    assert_eq!(ids(&records), "cat dog");
}

#[test]
fn integers_keep_every_digit() {
    let signed = document("[9007199254740993, -9223372036854775808]");
    assert_values(&signed, &[2], &[9_007_199_254_740_993, i64::MIN]);
    assert_values(&document("[[18446744073709551615, 0]]"), &[1, 2], &[u64::MAX, 0]);
    assert_eq!(document("[true, false]").dtype(), Dtype::Bool);
    assert_values(&document("[true, 2]"), &[2], &[1i64, 2]);
    let with_ids = lines("{\"id\": 123456789012345678901234567890, \"x\": [1]}");
    assert_eq!(ids(&with_ids), "123456789012345678901234567890");
}

#[test]
fn an_integer_is_rounded_only_on_request() {
    for text in
        ["[9007199254740993, 0.5]", "[9007199254740993, null]", "[18446744073709551615, -1]"]
    {
        assert_refused("a.json", text.as_bytes(), &plain(), &["column 2", "round", "--dtype f64"]);
        assert_eq!(read_as("a.json", text, plain().dtype(Dtype::F64)).len(), 2);
    }
    let row = "{\"a\": 9007199254740993, \"b\": 0.5}";
    assert_refused("a.jsonl", row.as_bytes(), &plain(), &["round"]);
    assert!(warnings(&read_as("a.jsonl", row, plain().dtype(Dtype::F64))).contains("rounded"));
}

#[test]
fn a_narrow_type_rounds_once_and_spares_the_labels() {
    // The number lies just above the midpoint of two f32, and rounds to that midpoint as an f64.
    let (number, expected) = ("1.00000005960464477539062500001", 1.0 + f32::EPSILON);
    let narrow = plain().dtype(Dtype::F32);
    for (name, text) in [
        ("a.json", format!("{{\"data\": [[{number}]], \"label\": [0.123456789012]}}")),
        ("a.jsonl", format!("{{\"x\": [{number}], \"label\": 0.123456789012}}")),
        ("a.jsonl", format!("{{\"x\": {number}, \"label\": 0.123456789012}}")),
    ] {
        let records = read_as(name, &text, narrow.clone());
        assert_values(&records, &[1, 1], &[expected]);
        assert_eq!(labels(&records), ["0.123456789012"]);
    }
    assert_refused("a.json", b"[1e39]", &narrow, &["too large for f32"]);
    assert_refused("a.json", b"[1.5]", &plain().dtype(Dtype::U8), &["u8 cannot hold", "column 2"]);
}

#[test]
fn python_s_words_are_numbers_and_null_is_missing() {
    let records = document("[NaN, Infinity, -Infinity, 1]");
    assert_eq!((&*shown(&records), &*warnings(&records)), ("NaN Infinity -Infinity 1.0", ""));
    let records = document("[[1, null], null]");
    assert_eq!(shown(&records), "1.0 NaN NaN NaN");
    assert!(warnings(&records).contains("3 missing values"));
    let records = lines("{\"a\": 1, \"b\": null, \"label\": 4}\n{\"b\": 2}");
    assert_eq!(
        (&*shown(&records), labels(&records)),
        ("1.0 NaN NaN 2.0", vec!["4".into(), "\u{fffd}".into()])
    );
    assert!(
        ["2 missing values", "1 missing label"].iter().all(|own| warnings(&records).contains(own))
    );
    assert_refused("a.json", b"[1, null]", &plain().dtype(Dtype::I32), &["missing", "record 1"]);
}

#[test]
fn the_last_row_has_a_say_in_type_shape_and_columns() {
    let top = "{\"x\": [1, 2]}\n".repeat(30_000);
    let last = |row: &str| read("a.jsonl", (top.clone() + row).as_bytes());
    assert_eq!(last("{\"x\": [3, 0.5]}").as_slice::<f64>().unwrap().last(), Some(&0.5));
    assert_eq!(last("{\"x\": [3]}").columns().shapes().unwrap().1[29_999..], [2, 1]);
    assert_eq!(labels(&last("{\"x\": [3, 4], \"label\": \"z\"}"))[30_000], "z");
}

#[test]
fn a_table_gives_labels_ids_and_fields_whatever_the_order_of_its_keys() {
    let rows = [
        r#"{"id": "a\"]", "x": [1, 2], "label": "cat", "meta": {"w": 0.5, "tags": ["p]"]}}"#,
        r#"{"meta": {"tags": [], "w": 2}, "label": "d\u00f6g", "x": [3, 4], "id": "b"}"#,
    ];
    let options = plain().fields(vec!["meta/w".to_owned()]);
    for (name, text) in [
        ("a.jsonl", rows.join("\n")),
        ("a.ndjson", format!("\u{feff}\r\n{}\r\n\r\n", rows.join("\r\n \r\n"))),
        ("a.json", rows.join("\n")),
        ("a.json", format!("[\n{}\n]", rows.join(",\n"))),
        ("a.jsonl", format!("[{}]", rows.join(","))),
        ("a.jsonl", rows.join("\n").replace(", ", ",\n  ")),
        ("a.csv", rows.join("\n")),
        ("a", rows.concat()),
    ] {
        let records = read_as(name, &text, options.clone());
        assert_values(&records, &[2, 2], &[1i64, 2, 3, 4]);
        assert_eq!(
            (labels(&records).join(" "), ids(&records)),
            ("cat dög".into(), "a\"] b".into())
        );
        assert_eq!(records.columns().field("w"), Some(&SmallArray::list(vec![0.5, 2.0])));
        assert!(warnings(&records).contains("meta/tags"));
    }
}

#[test]
fn long_lists_read_alike_however_they_are_set_out() {
    let values = Vec::from_iter((0..6000).map(|at| f64::from(at) / 8.0 - 100.0));
    let spelt = Vec::from_iter(values.iter().map(|value| format!("{value:?}")));
    for comma in [",", ", ", ",\r\n\t", "\n,"] {
        assert_values(&document(&format!("[{}]", spelt.join(comma))), &[6000], &values);
        let rows =
            Vec::from_iter(spelt.chunks(1000).map(|row| format!("[ {}\n]", row.join(comma))));
        let text = format!("[[{}], [{}]]", rows[..3].join(comma), rows[3..].join(comma));
        assert_values(&document(&text), &[2, 3, 1000], &values);
    }
}

#[test]
fn rows_of_different_lengths_are_records_of_varying_shape() {
    for records in [document("[[1, 2], [], [3]]"), lines("[1, 2]\n[]\n[3]")] {
        assert_eq!(
            (&*shown(&records), records.columns().shapes()),
            ("1 2 3", Some((1, &[2, 0, 1][..])))
        );
    }
    let records = lines("{\"x\": [[1, 2]]}\n{\"x\": null}\n{\"x\": [[3, 4], [5, 6]]}");
    assert_eq!(records.columns().shapes(), Some((2, &[1, 2, 0, 0, 2, 2][..])));
    assert!(warnings(&records).contains("1 row without a list"));
    let text = r#"{"x": [[1], [2, 3]], "y": ["a", "b"]}"#;
    assert_eq!(labels(&read_as("a.json", text, key("x").label_key("y"))), ["a", "b"]);
    assert_refused(
        "a.json",
        b"[[[1], [2, 3]], [[4]]]",
        &plain(),
        &["different lengths within one row"],
    );
}

#[test]
fn pandas_split_is_a_table_with_its_index_as_ids() {
    let frame = |index: &str| {
        let data = r#"[[1, "p", 0.5], [2, "q", 1.5]]"#;
        document(&format!(
            r#"{{"columns": ["a", "label", "b"], "index": {index}, "data": {data}}}"#
        ))
    };
    let records = frame(r#"["r", "s"]"#);
    assert_values(&records, &[2, 2], &[1.0, 0.5, 2.0, 1.5]);
    assert_eq!(records.columns().names().unwrap(), ["a", "b"]);
    assert_eq!((labels(&records).join(" "), ids(&records)), ("p q".into(), "r s".into()));
    assert_eq!((ids(&frame("[0, 1]")), warnings(&frame("[0, 1]"))), Default::default());
    assert_eq!(ids(&frame("[7, 3]")), "7 3");
}

#[test]
fn lists_of_unlike_items_are_tables_and_a_header_names_their_columns() {
    let pairs = r#"[["cat", [1, 2]], ["dog", [3, 4]]]"#;
    let records = read_as("a.json", pairs, plain().id_key("0"));
    assert_eq!((&*shown(&records), &*ids(&records)), ("1 2 3 4", "cat dog"));
    for text in
        [r#"[["label", "x"], ["a", 1], ["b", 2]]"#, "[\"label\", \"x\"]\n[\"a\", 1]\n[\"b\", 2]"]
    {
        let records = read_as("a.json", text, plain().header(true));
        assert_eq!((&*shown(&records), labels(&records).join(" ")), ("1 2", "a b".into()));
    }
    let with_word = b"[[1, 2],\n [3, \"n/a\"]]";
    assert_refused("a.json", with_word, &plain(), &["line 2, column 6", "strings"]);
}

#[test]
fn the_only_table_among_settings_needs_no_key() {
    let answer = r#"{"model": "m", "data": [{"index": 0, "embedding": [0.5]}], "usage": {"n": 3}}"#;
    assert_values(&document(answer), &[1, 1], &[0.5]);
}

#[test]
fn faults_are_named_with_line_and_column() {
    let long = format!("[{}1 2]", "1, ".repeat(40));
    let broken = format!("[{}1\n2]", "1, ".repeat(40));
    for (text, words) in [
        ("{\"x\": [1]}\n\n{\"x\": [2]", &["line 3, column 10", "cut short"][..]),
        ("{\"x\": [1]}\r\n{\"x\": [2x]}", &["line 2, column 8", "\"2x\" is not a number"]),
        ("{\"x\": [1]}\n{\"x\": \"a}\n{\"x\": [3]}", &["line 2, column 7", "no end"]),
        ("{\"x\": 1}\n{\"x\": 1, \"x\": 2}", &["line 2", "twice"]),
        ("{\n \"x\" [1]}", &["line 2, column 6", "colon"]),
        ("[1, 2,]", &["line 1, column 7", "comma"]),
        ("[[1], [2],]", &["line 1, column 11", "a value"]),
        ("{\"x\": [0.5], \"n\": 1}\n{\"x\": [\"?\"], \"n\": 2}", &["line 2, column 8", "strings"]),
        ("[1] x", &["column 5", "end of the file"]),
        ("{'x': [1]}", &["column 2", "json.dump"]),
        ("{\"\\q\": [1]}", &["column 2", "escape"]),
        (&long, &["column 122", "not a number"]),
        (&broken, &["column 122", "not a number"]),
        (" \n", &["empty"]),
    ] {
        assert_refused("a.json", text.as_bytes(), &plain().format("json"), words);
    }
}

#[test]
fn nesting_and_memory_stay_within_limits() {
    for opening in ["[", "{\"a\":", "[{\"a\":"] {
        let error =
            assert_refused("a.json", opening.repeat(100_000).as_bytes(), &plain(), &["nest"]);
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
    let deep = format!("{}1{}", "[".repeat(40), "]".repeat(40));
    assert_refused("a.json", deep.as_bytes(), &plain(), &["rank limit"]);
    let mut options = plain();
    options.limits.memory = Some(1 << 20);
    let keys = String::from_iter((0..20_000).map(|at| format!("{{\"k{at}\": 1}}\n")));
    assert_refused("a.jsonl", keys.as_bytes(), &options, &["memory limit"]);
    let gaps = format!("{{\"x\": [{}0]}}\n{}", "0,".repeat(50_000), "{}\n".repeat(50_000));
    assert_eq!(assert_refused("a.jsonl", gaps.as_bytes(), &options, &[]).kind(), ErrorKind::Limit);
}

#[test]
fn other_encodings_are_converted() {
    let utf16 = "\u{feff}{\"x\": [1], \"label\": \"啊\"}".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(labels(&read("a.jsonl", &Vec::from_iter(utf16))), ["啊"]);
    let gbk = b"{\"x\": [1], \"label\": \"\xb0\xa1\"}";
    assert_eq!(labels(&read_with("a.jsonl", gbk, &plain().encoding("gbk"))), ["啊"]);
    assert_eq!(labels(&read("a.jsonl", gbk)), ["\\xb0\\xa1"]);
}

#[test]
fn printed_lists_and_failed_downloads_are_not_taken_for_json() {
    assert_values(&read("a.txt", b"[[1, 2], [3, 4]]"), &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    assert!(try_read("a.npy", b"{\"code\": 404}", &plain()).is_err());
}

#[test]
fn json_in_a_folder_is_data_only_if_nothing_better_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let add = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        crate::read(folder.path()).map(|records| shown(&records))
    };
    assert!(add("config.json", "{\"sizes\": [9, 9]}").unwrap_err().message().contains("no data"));
    assert_eq!(add("a.json", "[1, 2]").unwrap(), "1 2");
    assert_eq!(add("b.json", "[3, 4]").unwrap(), "1 2 3 4");
    assert_eq!(add("c.jsonl", "{\"x\": [5, 6]}").unwrap(), "5 6");
    assert_eq!(add("d.csv", "7,8\n").unwrap(), "7.0 8.0");
}
