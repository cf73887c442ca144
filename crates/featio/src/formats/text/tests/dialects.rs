//! Separators, decimal marks, line ends and comments.

use super::*;
use crate::Literal;

const TABLE: [[f64; 3]; 3] = [[1.5, -2.25, 300.0], [0.125, 5.0, -6.5], [7.0, 8.75, 0.0]];

/// Reads [`TABLE`] with these spellings of its numbers, and all that may stand around them.
fn assert_table_reads(spell: impl Fn(f64, &str) -> String) {
    for separator in [" ", "   ", "\t", ",", ", ", ";", " ; ", ",\t"] {
        for closing in ["", separator] {
            let row = |row: [f64; 3]| row.map(|value| spell(value, separator)).join(separator);
            let rows = TABLE.map(|values| row(values) + closing).join("\n");
            for title in ["", "Results of the run\n\n", "# made by hand\n% twice\n"] {
                for header in [String::new(), ["x", "y", "z"].join(separator) + "\n"] {
                    assert_reads_however_it_is_stored(&format!("{title}{header}{rows}"));
                }
            }
        }
    }
}

fn assert_reads_however_it_is_stored(text: &str) {
    for end in ["\n", "\r\n", "\r"] {
        let text = text.replace('\n', end);
        let marked = format!("\u{feff}{text}");
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16(&marked, u16::to_le_bytes)] {
            let records = testing::read("a.txt", bytes);
            let found = (records.shape(), records.as_slice::<f64>());
            assert_eq!(found, (vec![3, 3], Some(TABLE.as_flattened())), "{text:?}");
            assert!(records.warnings().iter().all(|warning| warning.note), "{text:?}");
        }
    }
}

/// As C's `%E` prints it, with two digits in the exponent.
fn scientific(value: f64, decimals: usize, letter: char) -> String {
    let short = format!("{value:.decimals$E}");
    let (digits, exponent) = short.split_once('E').unwrap();
    format!("{digits}{letter}{:+03}", exponent.parse::<i32>().unwrap())
}

#[test]
fn a_table_of_plain_numbers_reads_however_it_was_saved() {
    assert_table_reads(|value, _| format!("{value:?}"));
    assert_table_reads(|value, _| format!("{value:.4}"));
}

#[test]
fn a_table_with_exponents_reads_however_it_was_saved() {
    let sign = |value: f64| if value < 0.0 { "" } else { "+" };
    assert_table_reads(|value, _| format!("{}{}", sign(value), scientific(value, 6, 'E')));
    assert_table_reads(|value, _| scientific(value, 5, 'D'));
}

#[test]
fn a_table_of_padded_or_quoted_numbers_reads_however_it_was_saved() {
    assert_table_reads(|value, _| format!("{value:12.5}"));
    assert_table_reads(|value, _| format!("\"{value:?}\""));
}

#[test]
fn a_table_with_decimal_commas_reads_however_it_was_saved() {
    assert_table_reads(|value, separator| {
        let quote = if separator.contains(',') { "\"" } else { "" };
        format!("{quote}{value:?}{quote}").replace('.', ",")
    });
}

#[test]
fn options_and_unusual_layouts_give_the_meant_values() {
    for (text, options, values) in [
        ("1|2\n3|4\n", plain().delimiter("|"), "[[1, 2], [3, 4]]"),
        ("1,5\n2,5\n", plain().decimal_comma(true), "[[1.5], [2.5]]"),
        ("1,5 2,5\n3 4\n", plain(), "[[1.5, 2.5], [3, 4]]"),
        ("1,250\t3\n", plain().decimal_comma(true), "[[1.25, 3]]"),
        ("1;\n2;\n", plain(), "[[1], [2]]"),
        ("1 2\t3\n4\t5 6\n", plain(), "[[1, 2, 3], [4, 5, 6]]"),
        ("1\t\t3", flat(), "[1, 3]"),
        ("1,2,3,\n4,5\n", flat(), "[1, 2, 3, 4, 5]"),
        ("x y\n1 2\n3\n", flat(), "[1, 2, 3]"),
        ("Run 4\n1 2 3\n", plain().skip_rows(1), "[[1, 2, 3]]"),
        ("400,500\n1,2\n", plain().header(true), "[[1, 2]]"),
        ("0,1\n1,2\n", plain().header(false), "[[0, 1], [1, 2]]"),
        ("a,b,c\n1,x y,3\n", chosen("C,0"), "[[3, 1]]"),
        ("1 2 3 4\n5 6 7 8\n", chosen("1:3,-1"), "[[2, 3, 4], [6, 7, 8]]"),
        ("1,2 # note, too\n3,4\n,\n", plain(), "[[1, 2], [3, 4]]"),
        ("#TODO check\n1 2\n", plain(), "[[1, 2]]"),
    ] {
        assert_eq!(shown(&read(text, &options)), values, "{text:?}");
    }
}

#[test]
fn a_number_is_rounded_once() {
    // By way of f64 this would end in FE.
    let records = read("7.038531e-26", &plain().dtype(Dtype::F32));
    assert_values(&records, &[1, 1], &[f32::from_bits(0x15ae_43fd)]);
}

#[test]
fn a_numeric_marker_matches_by_value_in_every_piece() {
    let text = "-999,1\n-999.00001,-9.99e2\n".repeat(200);
    for (dtype, near) in [(Dtype::F32, "-999"), (Dtype::F64, "-999.00001")] {
        let options = in_small_pieces(plain().missing(vec!["-999".into()]).dtype(dtype));
        let records = read(&text, &options);
        let pair = format!("[NaN, 1], [{near}, NaN]");
        assert_eq!(shown(&records), format!("[{}]", vec![pair; 200].join(", ")));
    }
}

#[test]
fn many_rows_may_end_in_a_comment() {
    let values = numbers(3 * 1000);
    for end in ["\n", "\r\n", "\r"] {
        for separator in [" ", ",", "\t"] {
            let own_line = format!("{end}# a line");
            let remarks = [" # 1, 2", "", " #x", &own_line, " # \"a # b"];
            let rows = values.chunks(3).zip(remarks.iter().cycle());
            let lines: Vec<_> = rows.map(|(row, remark)| joined(row, separator) + remark).collect();
            let text = lines.join(end);
            let as_numpy = plain()
                .literal(Literal::new().comments(vec!["#".into()]))
                .delimiter((separator != " ").then(|| separator.to_owned()));
            for options in [plain(), in_small_pieces(plain()), as_numpy] {
                assert_values(&read(&text, &options), &[1000, 3], &values);
            }
            let bad = format!("{text}{end}#VALUE!{separator}1{separator}2{end}1 # c{end}");
            refused(bad, &in_small_pieces(plain()), "line 1201, column 1");
        }
    }
}

#[test]
fn a_footer_is_passed_over_in_a_stream_and_in_shards() {
    let text = "1 2\n".repeat(2000) + "END\n";
    let options = in_small_pieces(plain().skip_footer(1));
    assert_eq!(testing::read_with("a.txt", text.as_bytes(), &options).shape(), [2000, 2]);
    let part = |index| options.clone().skip_footer(2).shard(crate::Shard::new(index, 3).unwrap());
    let counts = [0, 1, 2].map(|index| read(&text, &part(index)).len());
    assert_eq!((counts.iter().sum::<usize>(), counts.contains(&0)), (1999, false));
}

#[test]
fn words_and_settings_in_a_folder_are_no_data() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a.csv", "?,True\n1,False\n"),
        ("b.txt", "[[3, 4]]"),
        ("status.log", "None\n"),
        ("split.json", "[1, 2, 3]"),
        ("notes.md", "-\na\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(shown(&crate::read(folder.path()).unwrap()), "[[NaN, 1], [1, 0], [3, 4]]");
}
