//! Labels.

use super::*;

#[test]
fn the_label_may_be_in_any_column_and_hold_any_text() {
    let cases: &[(&str, ReadOptions, &[&str])] = &[
        ("# 1 2\n\" 1 2\n, 1 2\n% 1 2\n# a b c\n", labelled("0"), &["#", "\"", ",", "%"]),
        ("x,y,label\n1,2,7\n1,2,0\n", plain(), &["7", "0"]),
        ("x;kind;y\n1;big, old cat;2\n", labelled("kind"), &["big, old cat"]),
        ("1,2,-1\n1,2,+1\n", labelled("-1"), &["-1", "1"]),
        (
            "label,x,y\n1.0,1,2\n1.000e+00,1,2\n0.50,1,2\n007,1,2\n",
            plain(),
            &["1", "1", "0.5", "007"],
        ),
        ("x;y;label\n1,0;2;1,0\n1;2;0,5\n", plain(), &["1", "0.5"]),
        ("of 1 2\n1.0 1 2\n1 1 2\n", labelled("0"), &["of", "1.0", "1"]),
        ("label,x,y\n\"5;6\",1,2\n\"7\t8\",1,2\n", plain(), &["5;6", "7\t8"]),
        ("x,label,y\n1,cat,2\n", plain(), &["cat"]),
        ("Label\tx\ty\nNA\t1\t2\n", plain(), &["NA"]),
    ];
    for (text, options, expected) in cases {
        let records = read(text, options);
        assert_eq!(labels(&records), *expected, "{text:?}");
        assert_values(&records, &[expected.len(), 2], &[1.0, 2.0].repeat(expected.len()));
    }
}

#[test]
fn labels_are_no_features() {
    for (text, options, expected) in [
        ("\"\",\"a\",\"b\",\"label\"\n\"1\",0.5,7,\"x\"\n\"2\",1.5,8,\"y\"\n", plain(), ["x", "y"]),
        (",label,a,b\n0,3,0.5,7\n1,4,1.5,8\n", plain(), ["3", "4"]),
        (",a,b,label\n0,0.5,7,3\n1,1.5,8,4\n", plain(), ["3", "4"]),
        (",0,1,label\n0,0.5,7,x\n1,1.5,8,y\n", plain(), ["x", "y"]),
        (",a,kind,b\n0,0.5,x,7\n1,1.5,y,8\n", labelled("kind"), ["x", "y"]),
        ("# a b label\n0.5 7 x\n1.5 8 y\n", plain(), ["x", "y"]),
        ("colour,a,b\n#f00,0.5,7\n#0f0,1.5,8\n", labelled("colour"), ["#f00", "#0f0"]),
        ("0.5,7,'+'\n1.5,8,'-x'\x1a", labelled("2"), ["'+'", "'-x'"]),
    ] {
        let records = read(text, &options);
        assert_eq!(shown(&records), "[[0.5, 7], [1.5, 8]]", "{text:?}");
        assert_eq!(labels(&records), expected, "{text:?}");
    }
}

#[test]
fn a_missing_label_is_no_class_of_that_name() {
    const NONE: &str = "\u{fffd}";
    for (text, pattern, expected) in [
        ("label,x\n1,5\nNaN,5\nNA,5\n,5\n", "line 3.* 3 missing lab", ["1", NONE, NONE, NONE]),
        ("x,label\n5,cat\n5,\n5,NaN\n5,NA\n", "line 3.* 2 missing lab", ["cat", NONE, NONE, "NA"]),
    ] {
        assert_eq!(labels(&read_warned(text, &plain(), pattern)), expected);
    }
}

#[test]
fn among_words_without_a_header_nan_is_a_word() {
    assert_eq!(labels(&read("of 1\nNaN 2\n", &labelled("0"))), ["of", "NaN"]);
}
