//! Lines that are longer than a piece.

use super::*;
use crate::formats::text::long_row::LEAST;

#[test]
fn one_long_line_is_a_list_or_a_row() {
    let values: Vec<_> = numbers(20_000).into_iter().map(|value| value as f32).collect();
    for separator in [" ", ","] {
        let text = joined(&values, separator);
        let list = in_small_pieces(flat().dtype(Dtype::F32));
        assert_values(&read(&text, &list), &[20_000], &values);
        assert_values(&read(&text, &plain().dtype(Dtype::F32)), &[1, 20_000], &values);
        let place = refused(format!("{text}{separator}x"), &list, "\"x\"").place();
        assert_eq!((place.line, place.column), (Some(1), Some(text.len() as u64 + 2)));
    }
}

/// The numbers in a row that is too long to be held as text. Each has 18 digits.
const WIDTH: usize = LEAST / 12;

#[test]
fn very_long_rows_are_read_in_parts_from_files_and_streams() {
    let values: Vec<_> = (0..2 * WIDTH as i64).map(|index| 10i64.pow(17) + 7 * index).collect();
    let rows: Vec<_> = values.chunks(WIDTH).map(|row| joined(row, " ")).collect();
    let options = plain().dtype(Dtype::I64);
    for separator in [" ", ",", "\t"] {
        let [first, second] = [0, 1].map(|row| rows[row].replace(' ', separator));
        for closing in ["", separator] {
            let text = format!("title\n# note\n{first}{closing}\r\n{second}{closing}\r\n");
            assert_values(&read(&text, &options), &[2, WIDTH], &values);
            let streamed = testing::read_with("a.txt", text.as_bytes(), &options);
            assert_values(&streamed, &[2, WIDTH], &values);
            refused(text + "1\n", &options, "line 5: this row has 1 field, but line 3");
        }
    }
}

#[test]
fn a_very_long_row_may_lack_its_last_value() {
    let row = "1234567890.1234567,".repeat(WIDTH);
    let records = read_warned(format!("{row}\n{row}5\n"), &plain(), "line 1.*1 missing value");
    assert_eq!(records.shape(), [2, WIDTH + 1]);
    assert_eq!([WIDTH, 2 * WIDTH + 1].map(|last| records.values().text(last)), ["NaN", "5.0"]);
}

#[test]
fn a_very_long_row_obeys_the_record_limit() {
    let row = "1234567890.1234567,".repeat(WIDTH);
    let limits = Limits { record: row.len() as u64 - 1, ..Limits::default() };
    refused(row, &plain().limits(limits), "record limit");
}
