//! Data that looks like a title, and titles that look like data.

use serde_json::json;

use super::*;

#[test]
fn a_first_row_of_gaps_is_a_row() {
    for (pattern, options, has_labels) in [
        ("G G\n1 2\n", plain(), false),
        ("x y\nG G\n1 2\n", plain(), false),
        ("a G G\nb 1 2\n", labelled("0"), true),
        ("G G a\n1 2 b\n", labelled("-1"), true),
        ("x y label\nG G a\n1 2 b\n", plain(), true),
        ("id x y\na G G\nb 1 2\n", chosen("x,y"), false),
        ("a G G\nb 1 2\n", chosen("1:"), false),
    ] {
        for gap in ["?", "null", "NULL", "None", "none", "-", "\u{2013}", "<NA>"] {
            for separator in [" ", ",", ";", "\t"] {
                let text = pattern.replace(' ', separator).replace('G', gap);
                let records = read_anyway(&text, &options);
                let is_counted = warnings(&records).contains("2 missing values");
                assert!(is_counted && shown(&records) == "[[NaN, NaN], [1, 2]]", "{text:?}");
                let expected = has_labels.then(|| vec!["a".into(), "b".into()]);
                assert_eq!(records.columns().labels(), expected, "{text:?}");
            }
        }
    }
}

#[test]
fn lookalikes_that_leave_no_doubt_are_read_without_a_warning() {
    for (text, options, values) in [
        ("Results - none failed\n1 2\n", plain(), "[[1, 2]]"),
        ("true,pred\n1,2\n", plain(), "[[1, 2]]"),
        ("id,true\n7,2\n", chosen("1"), "[[2]]"),
        ("2024-01-15 12:30:00\n1 2 3\n", plain(), "[[1, 2, 3]]"),
        ("x y\n--- ---\n1 2\n", plain(), "[[1, 2]]"),
        ("[Data]\n1 2\n", plain(), "[[1, 2]]"),
        ("range = [0, 1]\n1 2\n", plain(), "[[1, 2]]"),
        ("@version 50122\n@TYPE xy\n1 2\n", plain(), "[[1, 2]]"),
        ("@a,1,2\n@b,3,4\n", labelled("0"), "[[1, 2], [3, 4]]"),
        ("@a 1 2\nb 3 4\n", labelled("0"), "[[1, 2], [3, 4]]"),
        ("id,x\n#1,5\n#2,6\n", chosen("x"), "[[5], [6]]"),
        ("a,5\n#2,6\n%,7\n", chosen("1"), "[[5], [6], [7]]"),
        ("1,5\n#2,6\n", chosen("1"), "[[5]]"),
        ("a 5\n# 6\nb 7\n", chosen("1"), "[[5], [7]]"),
        ("label,a\n#,1\n", plain(), "[[1]]"),
        ("1, 2, (a)\n", labelled("2"), "[[1, 2]]"),
        ("label,None\ncat,1\n", labelled("0"), "[[1]]"),
        ("True,False\n0,1\n", plain(), "[[1, 0], [0, 1]]"),
        ("my data\n1 5 7\n2 6 8\n", flat(), "[1, 5, 7, 2, 6, 8]"),
        ("# x y\n# ---\n1 2\n", plain().header(true), "[[1, 2]]"),
        ("1,2,,\n3,4,,\n", flat(), "[1, 2, 3, 4]"),
        ("{1u, 0x1FUL, 20L, 07}", flat(), "[1, 31, 20, 7]"),
        ("(1.0, 2.0, 3.0)\n(4, 5, 6)", plain(), "[[1, 2, 3], [4, 5, 6]]"),
        ("TRUE false\nFalse true\n", plain().dtype(Dtype::U8), "[[1, 0], [0, 1]]"),
        ("x,label\nTrue,cat\nFalse,dog\n", plain(), "[[1], [0]]"),
        ("cat,True\ndog,False\n", labelled("0"), "[[1], [0]]"),
        ("-0x10,0XfF\n", plain(), "[[-16, 255]]"),
        ("0xFFFFFFFFFFFFFFFF\n", plain().dtype(Dtype::U64), "[[18446744073709551615]]"),
        ("\u{2212}1e\u{2212}2;\u{2013}3\n", plain(), "[[-0.01, -3]]"),
        ("\u{2212}1,5;2\n1,25;3\n", plain(), "[[-1.5, 2], [1.25, 3]]"),
        ("1 2\x1a", plain(), "[[1, 2]]"),
        ("1,2\r\n\x1a\x1a\r\n", flat(), "[1, 2]"),
        ("Probe\0\0\0\0\0\0\0\0\n1 2\n", plain(), "[[1, 2]]"),
        ("1;2;;;\n3;4;;;\n;;;;\n", plain(), "[[1, 2], [3, 4]]"),
        ("a\tb\t\t\n1\t2\t\t\n3\t4\n", plain(), "[[1, 2], [3, 4]]"),
        (",,a,b\n,,1,2\n", plain(), "[[1, 2]]"),
        ("1 2\n3 4\nmean 2 3\n\n \nEND\n\n", plain().skip_footer(2), "[[1, 2], [3, 4]]"),
        ("1 2\r3 4\rEND", plain().skip_footer(1).shape(vec![-1]), "[1, 2, 3, 4]"),
        ("-999;1,5\n-9,99e2;2\n", plain().missing(vec!["-999".into()]), "[[NaN, 1.5], [NaN, 2]]"),
        (
            "n.d.,N.D.\n.,2\n",
            plain().missing(vec!["n.d.".into(), ".".into()]),
            "[[NaN, NaN], [NaN, 2]]",
        ),
        ("2048 2049\n", plain().missing(vec!["2049".into()]).dtype(Dtype::F16), "[[2048, NaN]]"),
    ] {
        assert_eq!(shown(&read(text, &options)), values, "{text:?}");
    }
}

#[test]
fn a_remark_names_no_columns() {
    for comment in ["# Sensor log", "# run 3", "# columns: two", "# a b c"] {
        let records = read(format!("{comment}\n1 2\n"), &plain());
        assert_eq!(json!(records.columns().meta()), json!([{}]), "{comment}");
    }
}

#[test]
fn a_column_that_the_header_leaves_unnamed_may_be_chosen() {
    let records = read_warned("x\n1;\n2;3\n", &chosen("-1,0"), "missing");
    assert_eq!(json!(records.columns().meta()), json!([{ "columns": ["1", "x"] }]));
}

#[test]
fn an_epsilon_of_one_is_mentioned() {
    let records = read("# 1.0\n2 3\n", &plain());
    assert_eq!(json!(records.columns().meta()), json!([{ "unused_epsilon": 1.0 }]));
    assert!(warnings(&records).contains("epsilon"));
}
