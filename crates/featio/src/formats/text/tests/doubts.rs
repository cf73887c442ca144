//! Text that is read with a warning, and text that is open to two readings.

use super::*;
use crate::ErrorKind;

#[test]
fn missing_and_lost_values_are_counted() {
    for (text, pattern, values) in [
        ("x,y,z\n1,2,\n4,5,\n", "2 missing values", "[[1, 2, NaN], [4, 5, NaN]]"),
        ("1,2,\n4,5,6\n", "line 1.*1 missing value", "[[1, 2, NaN], [4, 5, 6]]"),
        ("x\n1,\n2,3\n", "1 missing value", "[[1, NaN], [2, 3]]"),
        ("1 n/a\n#N/A 4\n", "2 missing values", "[[1, NaN], [NaN, 4]]"),
        ("id,x\na,\nb,2\n", "1 missing value", "[[NaN], [2]]"),
        ("1,2\n,\n3,4\n", "line 2: 1 row of bare separators", "[[1, 2], [3, 4]]"),
        ("1e-400 1\n", "underflowed", "[[0, 1]]"),
    ] {
        assert_eq!(shown(&read_warned(text, &plain(), pattern)), values, "{text:?}");
    }
}

#[test]
fn only_a_type_that_was_asked_for_may_round_an_integer_or_overflow() {
    let as_floats = plain().dtype(Dtype::F64);
    refused("1\n9007199254740993\n", &plain(), "line 2.*9007199254740993.*\n.*--dtype i64");
    assert_eq!(
        shown(&read_warned("9007199254740993", &as_floats, "rounded")),
        "[[9007199254740992]]"
    );
    refused("1e999\n", &plain(), "1e999.*\n.*--dtype");
    assert_eq!(shown(&read_warned("1e999", &as_floats, "overflowed")), "[[Infinity]]");
}

/// Asserts that the text is refused, and that the hint has each option, which gives its values.
#[track_caller]
fn assert_readings(text: &str, readings: &[(&str, ReadOptions, &str)]) {
    let error = refused(text, &plain(), "");
    assert_eq!(error.kind(), ErrorKind::Ambiguous, "{error}");
    for (spelt, options, values) in readings {
        assert!(error.hint().unwrap().contains(spelt), "no {spelt} in: {error}");
        assert_eq!(shown(&read_anyway(text, options)), *values, "{text:?} {spelt}");
    }
}

#[test]
fn a_first_row_that_may_be_names_is_refused() {
    let header = |values| ("--header", plain().header(true), values);
    let row = |values| ("--no-header", plain().header(false), values);
    assert_readings("0,1,2\n5,6,7\n", &[header("[[5, 6, 7]]"), row("[[0, 1, 2], [5, 6, 7]]")]);
    assert_readings("0 1\n0.5 0.25\n", &[header("[[0.5, 0.25]]"), row("[[0, 1], [0.5, 0.25]]")]);
    assert_readings("True,False\n10,20\n", &[header("[[10, 20]]"), row("[[1, 0], [10, 20]]")]);
    assert_readings(
        "410,400,420\n0.5,1,2.5\n3.5,4.5,5\n",
        &[header("[[0.5, 1, 2.5], [3.5, 4.5, 5]]")],
    );
    assert_readings("12kg 13kg\n1 2\n", &[header("[[1, 2]]")]);
    let below_title = plain().skip_rows(2).header(false);
    assert_readings(
        "A run\n\n0,1,2\n5,6,7\n",
        &[
            header("[[5, 6, 7]]"),
            ("--skip-rows 2 --no-header", below_title, "[[0, 1, 2], [5, 6, 7]]"),
        ],
    );
    for gap in [".", "n.a."] {
        let as_gaps = ("--missing", plain().missing(vec![gap.into()]), "[[NaN, NaN], [1, 2]]");
        assert_readings(&format!("{gap},{gap}\n1,2\n"), &[header("[[1, 2]]"), as_gaps]);
    }
}

#[test]
fn a_first_row_that_leaves_no_doubt_is_read() {
    for (text, expected, values) in [
        ("0,1,2\n0.5,1.5,2\n", &["0", "1", "2"][..], "[[0.5, 1.5, 2]]"),
        ("0 1 2\n0.5 1.5 2.5\n", &["0", "1", "2"], "[[0.5, 1.5, 2.5]]"),
        ("0,1,y\n5,6,7\n", &["0", "1", "y"], "[[5, 6, 7]]"),
        ("\"400\",\"410\"\n5,6\n", &["400", "410"], "[[5, 6]]"),
        (",400,410\n0,5,6\n1,7,8\n", &["400", "410"], "[[5, 6], [7, 8]]"),
        ("400nm,410nm\n5,6\n", &["400nm", "410nm"], "[[5, 6]]"),
        ("a,,c\n5,6,7\n", &["a", "1", "c"], "[[5, 6, 7]]"),
        ("Probe\0 log\n5 6\n", &[], "[[5, 6]]"),
        ("a,b,\n1,5,7\n2,6,8\n", &["a", "b", "2"], "[[1, 5, 7], [2, 6, 8]]"),
        ("Na,K\n5,6\n", &["Na", "K"], "[[5, 6]]"),
        ("Na\n5\n", &["Na"], "[[5]]"),
        ("EU,NA,JP\n5,6,7\n", &["EU", "NA", "JP"], "[[5, 6, 7]]"),
        ("ch #1,# of runs\n5,6\n", &["ch #1", "# of runs"], "[[5, 6]]"),
        ("x,y,z\n0,1,2\n0.5,1.5,2.5\n", &["x", "y", "z"], "[[0, 1, 2], [0.5, 1.5, 2.5]]"),
        ("# x y z\n0 1 2\n0.5 1.5 2.5\n", &["x", "y", "z"], "[[0, 1, 2], [0.5, 1.5, 2.5]]"),
        ("0,1,2\n3,4,5\n", &[], "[[0, 1, 2], [3, 4, 5]]"),
        ("0,1\n0,2\n", &[], "[[0, 1], [0, 2]]"),
        ("0\n0.1\n", &[], "[[0], [0.1]]"),
        ("1,2,3\n4.5,5.5,6.5\n", &[], "[[1, 2, 3], [4.5, 5.5, 6.5]]"),
        ("2020,01,15,07\n", &[], "[[2020, 1, 15, 7]]"),
        ("Sensor log\n1 5 7\n2 6 8\n", &[], "[[1, 5, 7], [2, 6, 8]]"),
        ("[Data]\n1 0.5\n2 0.7\n", &[], "[[1, 0.5], [2, 0.7]]"),
        ("x,y\n1E5,2\n", &["x", "y"], "[[100000, 2]]"),
    ] {
        let records = read(text, &plain());
        assert_eq!(shown(&records), values, "{text:?}");
        assert_eq!(names(&records), expected, "{text:?}");
    }
}

#[test]
fn pandas_header_is_found_above_rows_that_are_longer_than_the_head() {
    let values = numbers(2 * 5000);
    let header = joined(&Vec::from_iter(0..5000), ",");
    let text =
        format!("{header}\n{}\n{}\n", joined(&values[..5000], ","), joined(&values[5000..], ","));
    assert_values(&read(text, &plain()), &[2, 5000], &values);
}

#[test]
fn a_line_of_words_below_the_header_is_refused() {
    let text = "time,length\ns,m\n1,2\n";
    assert_readings(text, &[("--skip-rows 1", plain().skip_rows(1), "[[1, 2]]")]);
    assert_eq!(
        names(&read_warned(text, &plain().header(true), "line 2.*units")),
        ["time", "length"]
    );
    let as_gaps = plain().missing(vec!["--".into()]);
    assert_readings("a,b\n--,--\n1,2\n", &[("--missing", as_gaps, "[[NaN, NaN], [1, 2]]")]);
}

#[test]
fn halves_of_a_decimal_comma_are_refused() {
    for (text, pairs, fractions) in [
        ("Länge (mm)\n1,5\n-2,75\n", "[[1, 5], [-2, 75]]", "[[1.5], [-2.75]]"),
        ("3,5\n-0,25\n", "[[3, 5], [-0, 25]]", "[[3.5], [-0.25]]"),
        ("1,000\n2,500\n", "[[1, 0], [2, 500]]", "[[1], [2.5]]"),
        ("x\n1,5E-3\n", "[[1, 0.005]]", "[[0.0015]]"),
    ] {
        let as_pairs = ("--delimiter ,", plain().delimiter(","), pairs);
        assert_readings(
            text,
            &[as_pairs, ("--decimal-comma", plain().decimal_comma(true), fractions)],
        );
    }
}

#[test]
fn a_first_column_that_may_number_the_rows_is_refused() {
    let all = |values| ("--columns 0:", chosen("0:"), values);
    let as_ids = ("--id-key 0", plain().id_key("0"), "[[0.5, 1], [0.7, 2]]");
    assert_readings("x y\n9 0.5 1\n4 0.7 2\n", &[all("[[9, 0.5, 1], [4, 0.7, 2]]"), as_ids]);
    for header in ["   a len  b len", "     a b      c"] {
        let text = format!("{header}\n0    0.5    1.5\n1    2.5    3.5\n");
        let rest =
            ("--skip-rows 1 --columns 1:", chosen("1:").skip_rows(1), "[[0.5, 1.5], [2.5, 3.5]]");
        assert_readings(&text, &[all("[[0, 0.5, 1.5], [1, 2.5, 3.5]]"), rest]);
    }
}

#[test]
fn a_code_is_refused_anywhere_in_a_table() {
    let as_numbers = ("--shape -1,2", plain().shape(vec![-1, 2]), "[[1, 2], [3, 12000]]");
    assert_readings("1 2\n3 12D3\n", &[("--columns 0", chosen("0"), "[[1], [3]]"), as_numbers]);
    for code in ["2019D2", "3F", "2310009E13"] {
        for (header, start) in [("x,y", ""), ("label,x,y", "a,"), ("id,kind,x,y", "a,b,")] {
            let text =
                format!("{header}\n{}{start}{code},1\n", format!("{start}2018,2.5\n").repeat(9000));
            refused(&text, &plain(), &format!("line 9002.*{code}"));
            assert_eq!(read(&text, &chosen("y")).len(), 9001);
        }
    }
}

#[test]
fn numbers_below_a_comment_that_names_too_much_are_not_simply_the_header() {
    let text = "# time (s) length (m)\n1 2\n3 4\n";
    refused(text, &plain().header(true), "--skip-rows 1");
    assert_eq!(shown(&read(text, &plain().header(true).skip_rows(1))), "[[3, 4]]");
}
