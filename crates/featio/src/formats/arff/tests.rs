use crate::format::testing::*;
use crate::{Column, Dtype, ReadOptions, Records, SmallArray};

const MIXED: &str = "@relation 'the weather'\n@attribute name string\n@attribute sky {sun, rain}\n\
                     @attribute heat real\n@attribute wet integer [0, 100]\n\
                     @attribute day date 'yyyy-MM-dd'\n@attribute play {yes, no}\n@data\n\
                     'a, \\'b\\'',rain,1.5,2,2020-01-02,no % late\nc,sun,3,4,?,yes\n";

fn file(attributes: &[&str], rows: &str) -> Vec<u8> {
    let lines: String = attributes.iter().map(|own| format!("@attribute {own}\n")).collect();
    format!("@relation r\n{lines}@data\n{rows}").into_bytes()
}

fn columns(names: &[&str]) -> ReadOptions {
    ReadOptions::new().columns(names.iter().map(|&name| Column::from(name)).collect::<Vec<_>>())
}

fn strings(records: &Records, field: &str) -> Vec<String> {
    let Some(SmallArray::Strings(strings)) = records.columns().field(field) else { panic!() };
    strings.clone()
}

#[test]
fn the_last_nominal_attribute_gives_labels_in_their_declared_order() {
    let records = read("a.arff", MIXED.as_bytes());
    assert_values(&records, &[2, 2], &[1.5, 2.0, 3.0, 4.0]);
    assert_eq!(labels(&records), ["no", "yes"]);
    assert_eq!(records.columns().classes().unwrap(), ["yes", "no"]);
    let warnings = warnings(&records);
    assert!(["name", "sky", "day"].iter().all(|name| warnings.contains(name)), "{warnings}");
}

#[test]
fn a_nominal_attribute_called_class_comes_before_the_last() {
    let bytes = file(&["CLASS{b,a}", "x real", "z {u,v}"], "a,1,u\n");
    assert_eq!(labels(&read("a.arff", &bytes)), ["a"]);
}

#[test]
fn options_name_attributes() {
    let options = columns(&["wet", "heat"]).id_key("name").label_column(Column::from("sky"));
    let options = options.fields(vec!["day".into(), "play".into()]);
    let records = read_with("a.csv", MIXED.as_bytes(), &options);
    assert_values(&records, &[2, 2], &[2.0, 1.5, 4.0, 3.0]);
    assert_eq!(labels(&records), ["rain", "sun"]);
    assert_eq!(records.columns().ids().unwrap(), ["a, 'b'", "c"]);
    assert_eq!(strings(&records, "day"), ["2020-01-02", ""]);
    assert_eq!(strings(&records, "play"), ["no", "yes"]);
    assert_eq!(warnings(&records), "");
}

#[test]
fn what_a_sparse_row_leaves_out_is_zero_or_the_first_class() {
    let bytes =
        file(&["a real", "b {2,0}", "c real", "class {y,n}"], "{}\n{3 n, 1 0, 0 7}\n1,2,3,y");
    let records = read_with("a.arff", &bytes, &columns(&["0:3"]));
    assert_values(&records, &[3, 3], &[0.0, 2.0, 0.0, 7.0, 0.0, 0.0, 1.0, 2.0, 3.0]);
    assert_eq!(labels(&records), ["y", "n", "y"]);
    let sparse = read_with("a.arff", &bytes, &columns(&["0:3"]).sparse(true));
    assert_eq!(sparse.as_slice(), Some(&[2.0, 7.0, 1.0, 2.0, 3.0][..]));
    let positions = sparse.columns().positions.as_ref().unwrap();
    assert_eq!(
        (positions.starts(), positions.columns()),
        (&[0, 1, 2, 5][..], &[1, 0, 0, 1, 2][..])
    );
}

#[test]
fn a_question_mark_is_missing_unless_it_is_in_quotes() {
    let bytes = file(&["x real", "class {z,'?',a}"], "1,'?'\n2,?\n?,a\n");
    for piece_bytes in [None, Some(1)] {
        let records =
            read_with("a.arff", &bytes, &ReadOptions { piece_bytes, ..Default::default() });
        assert!(records.as_slice::<f64>().unwrap()[2].is_nan());
        assert_eq!(labels(&records), ["?", "\u{fffd}", "a"]);
        assert_eq!(records.columns().classes().unwrap(), ["z", "?", "a", "\u{fffd}"]);
        assert!(warnings(&records).contains("line 7, column 1: 1 missing value"));
    }
    let whole = ReadOptions::new().dtype(Dtype::I32);
    assert_refused("a.arff", &bytes, &whole, &["line 7", "i32 has no NaN"]);
}

#[test]
fn weights_are_a_field_and_never_values() {
    let bytes = file(&["x real", "y real"], "1,2,{0.5}\n3,4\n{1 6}, {3}\n7 8 {2}\n");
    let records = read("a.arff", &bytes);
    assert_values(&records, &[4, 2], &[1.0, 2.0, 3.0, 4.0, 0.0, 6.0, 7.0, 8.0]);
    assert_eq!(warnings(&records).matches("--with weight").count(), 1);
    let records = read_with("a.arff", &bytes, &ReadOptions::new().fields(vec!["weight".into()]));
    let weights = records.columns().field("weight").unwrap().rows_of::<f64>(&[]);
    assert_eq!(weights, Some(&[0.5, 1.0, 3.0, 2.0][..]));
}

#[test]
fn a_comma_within_quotes_or_a_comment_separates_nothing() {
    let attributes = ["id string", "x real", "class {'1,a', a, very low}"];
    let bytes = file(&attributes, "'5,6',1,'1,a'\nb,2,a % 3,a\n50%,3,very low,\n'c,d' 4 a\n");
    let records = read("a.arff", &bytes);
    assert_values(&records, &[4, 1], &[1.0, 2.0, 3.0, 4.0]);
    assert_eq!(labels(&records), ["1,a", "a", "very low", "a"]);
    assert_eq!(records.columns().ids().unwrap(), ["5,6", "b", "50%", "c,d"]);
}

#[test]
fn bad_rows_are_refused_with_their_place() {
    for (row, words) in [
        ("1,a", "2 values, but the header declares 3"),
        ("1,2,a,4", "4 values"),
        ("1,2,{3}", "2 values"),
        ("1,x,a", "column 3: \"x\" is not a number"),
        ("1,2,c", "\"c\" is not among the classes of \"k\": a, b"),
        ("1,2,'a", "no partner"),
        ("{3 1}", "index 3 is beyond"),
        ("{0 1, 0 2}", "index 0 occurs twice"),
        ("{0 1", "closing brace"),
        ("{0, 1 2}", "a value"),
        ("{0 1} 2", "the end of the row"),
    ] {
        let bytes = file(&["x real", "y real", "k {a,b}"], &format!("1,2,a\n{row}\n"));
        assert_refused("a.arff", &bytes, &ReadOptions::new(), &["line 7", words]);
    }
}

#[test]
fn bad_headers_are_refused() {
    for (bytes, words) in [
        (file(&["bag relational", "x real"], ""), "relational ARFF"),
        (file(&["x float"], ""), "line 2"),
        (file(&["x {a,b"], ""), "closes the classes"),
        (file(&[], ""), "no @attribute"),
        (file(&["x {0,1}", "y {0,1}", "z {a,b}"], ""), "--columns 0:2"),
        (b"@relation r\n@attribute x real\n".to_vec(), "no @data"),
    ] {
        assert_refused("a.arff", &bytes, &ReadOptions::new(), &[words]);
    }
}

#[test]
fn a_header_may_be_longer_than_the_probe() {
    let bytes = ["% remark\n".repeat(20_000).into_bytes(), file(&["x real"], "1\nx\n")].concat();
    assert_refused("a.arff", &bytes, &ReadOptions::new(), &["line 20005"]);
}
