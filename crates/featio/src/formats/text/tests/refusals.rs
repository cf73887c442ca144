//! Text that cannot be read, and what the error says.

use std::io::Cursor;

use super::*;
use crate::{Check, ErrorKind, Input};

#[test]
fn what_is_no_table_names_its_cause() {
    for (text, pattern) in [
        ("", "empty"),
        ("# only a comment\n", "no rows"),
        ("just words\n", "no rows"),
        ("1|2\n3|4\n", "1\\|2"),
        ("Run 4\n1 2 3\n", "line 1.*\n.*--header or --skip-rows"),
        ("1 2 3\n4,5,6\n", "line"),
        ("1 2\n\n3\n", "line 3: this row has 1 field, but line 1 has 2\n.*--shape -1.*--skip-rows"),
        ("1 2\r3 4\r5 x6\r", "line 3, column 3: \"x6\""),
        ("a,1\nb,2\n", "--label-column or --columns"),
        ("1,234.5\t2\n3\t4\n", "1,234.5"),
        ("1\u{a0}234,5\n3,5\n", "line 1.*thousands separator"),
        ("12%\n3\n", "line 1.*another mark"),
        ("**** ****\n3 4\n", "Fortran"),
        ("1;2\n#DIV/0!;4\n", "spreadsheet"),
    ] {
        assert_eq!(refused(text, &plain(), pattern).kind(), ErrorKind::Corrupt, "{text:?}");
    }
}

#[test]
fn what_only_looks_like_a_number_names_its_cause() {
    for (text, pattern) in [
        ("1+2j 3-1j\n1 2\n", "line 1.*complex"),
        ("1,2\n3,1.5e-3-2i\n", "line 2, column 3.*complex"),
        ("1.0 + 2.0i\n", "complex"),
        ("A =\n  1.0e+03 *\n  1.5  2.5\n", "scale factor"),
        ("{1, 010}", "octal"),
        ("(1,2) (3,4)\n", "complex"),
        ("(1.0,2.0)\n(3.0,4.0)\n", "complex"),
        ("2*1.5, 3*0\n1,2,3,4,5\n", "repeat count"),
        ("1.500-2.250\n1.0 2.0\n", "line 1.*run together"),
        ("1/2\n1 2\n", "line 1.*\"1/2\""),
        ("'1.5','2'\n'3','4'\n", "single quotes"),
        ("1,2\n#####,4\n", "too narrow"),
        ("1 2\n... ...\n3 4\n", "elided"),
        ("t,rate,n\ns,1/s,1\n1,2,3\n", "line 2.*\n.*row of units.*--skip-rows"),
        ("x,kind\n1,cat\n2,3\n", r#"column 1 \("kind"\) holds words.*--label-column"#),
        ("the 0.5 1\nof 2 3\n", "--label-column.*--from word2vec"),
        ("x,label\n1,a\n2,\"cut sho", "line 3.*no partner"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3.*header is repeated"),
        ("length\n2\n1,5\n", "--decimal-comma"),
        ("1,2\n3,4\nTotal,6\n", "--skip-footer"),
    ] {
        assert_eq!(refused(text, &plain(), pattern).kind(), ErrorKind::Corrupt, "{text:?}");
    }
}

#[test]
fn a_decimal_comma_below_the_head_names_its_option() {
    refused("1;2\n".repeat(17_000) + "1,5;2\n", &plain(), "line 17001.*\n.*--decimal-comma");
}

#[test]
fn half_a_quoted_label_is_no_title() {
    refused("\"two\nlines\" 1 2\nb 3 4\n", &labelled("0"), "line 1.*\n.*line break");
}

#[test]
fn a_fault_far_down_has_the_files_line_number() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("title\n# comment\n{}1 2 bad", "1.5 2.5 3.5\n\n".repeat(6000));
        for threads in [1, 3] {
            let options = in_small_pieces(plain().threads(threads));
            let place = refused(text.replace('\n', end), &options, "bad").place();
            assert_eq!((place.line, place.column), (Some(12_003), Some(5)));
        }
    }
}

fn check(text: String) -> Check {
    let input = Input::from_reader("a.csv", Cursor::new(text));
    in_small_pieces(plain()).check([input], None).unwrap()
}

#[test]
fn check_says_a_cause_once() {
    for row in ["1,cat,2\n", "1+2j,3,4\n", "1,2,3*4\n"] {
        for rows in [3, 1000] {
            let report = check(row.repeat(rows));
            assert_eq!((report.errors, report.findings[0].place.line), (1, Some(1)), "{row}");
        }
    }
}

#[test]
fn check_lists_each_slip() {
    let findings = check("1,2\n3,4\n5,x\n6\n7,y\n".into()).findings;
    let lines: Vec<_> = findings.iter().map(|finding| finding.place.line).collect();
    assert_eq!(lines, [Some(3), Some(4), Some(5)]);
}
