//! Rows that are rewritten for the vector parser give what reading them token by token does.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

/// The same random choices in every run.
struct Dice(TestRng);

impl Dice {
    fn new() -> Self {
        Self(TestRng::deterministic_rng(RngAlgorithm::XorShift))
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `count` different numbers below `end`.
    fn sample(&mut self, end: usize, count: usize) -> Vec<usize> {
        let mut left: Vec<_> = (0..end).collect();
        (0..count).map(|_| left.swap_remove(self.below(left.len()))).collect()
    }
}

/// Which fields a writer of CSV puts in quotes.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    WhereNeeded,
    Words,
    All,
}

#[test]
fn a_long_table_may_have_its_labels_in_any_column() {
    let (values, mut dice) = (numbers(200 * 20), Dice::new());
    let words = ["cat", "sea lion", "a \"b\"", "a,b;c", "7", "NA", "#1", "é"];
    let expected: Vec<_> = (0..200).map(|_| dice.pick(&words)).collect();
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    for quoting in [Quoting::WhereNeeded, Quoting::Words, Quoting::All] {
        let number = |value: &f64| match quoting {
            Quoting::All => quoted(&value.to_string()),
            _ => value.to_string(),
        };
        let cells: Vec<_> = values.iter().map(number).collect();
        for separator in [",", ";", "\t", " "] {
            for place in [0, 1, 10, 20] {
                let line = |(row, label): (&[String], &&str)| {
                    let is_needed = label.contains(separator) || label.contains('"');
                    let is_bare = quoting == Quoting::WhereNeeded && !is_needed;
                    let label = if is_bare { label.to_string() } else { quoted(label) };
                    [&row[..place], &[label], &row[place..]].concat().join(separator) + "\r\n"
                };
                let text: String = cells.chunks(20).zip(&expected).map(line).collect();
                let options = labelled(&place.to_string()).header(false);
                for options in [options.clone().threads(1), in_small_pieces(options.threads(3))] {
                    let records = read(&text, &options);
                    assert_values(&records, &[200, 20], &values);
                    assert_eq!(labels(&records), expected);
                }
            }
        }
    }
}

#[test]
fn missing_values_are_counted_from_the_first() {
    const FIRST: usize = 300 * 12 + 2;
    let (mut values, mut dice) = (numbers(400 * 12), Dice::new());
    values[FIRST] = f64::NAN;
    values[FIRST..].iter_mut().filter(|_| dice.below(10) == 0).for_each(|value| *value = f64::NAN);
    let holes = values.iter().filter(|value| value.is_nan()).count();
    for word in ["", "NA", "N/A", "#N/A", "na", " "] {
        let line = |(index, row)| format!("\"row {index}\",{}\r\n", joined(row, ","));
        let lines: Vec<_> = values.chunks(12).enumerate().map(line).collect();
        let column = lines[300].find("NaN").unwrap() + 1 + usize::from(word == " ");
        let pattern = format!(r"line 301, column {column}: {holes} missing values");
        let options = in_small_pieces(chosen("1:").header(false));
        let records = read_warned(lines.concat().replace("NaN", word), &options, &pattern);
        assert_eq!((records.shape(), records.warnings().len()), (vec![400, 12], 1));
        assert_eq!(joined(records.as_slice::<f64>().unwrap(), " "), joined(&values, " "));
    }
}

#[test]
fn a_quoted_separator_does_not_make_up_for_a_short_row() {
    for (row, short, options) in [
        ("\"1\",\"2\",\"3\"\n", "\"1,2\",\"3\"\n", plain()),
        ("1,a,2,3,4\n", "\"1,2\",a,3,4\n", labelled("1")),
        ("1 a 2 3 4\n", "\"1 2\" a 3 4\n", labelled("1")),
    ] {
        refused(row.repeat(50) + short, &options, "line 51");
    }
}

#[test]
fn a_label_may_be_longer_than_a_number() {
    let long = "x".repeat(1500);
    let records = read(format!("1,2,é\n1,2,{long}\n").repeat(9), &labelled("2"));
    assert_eq!(labels(&records), ["é", &long].repeat(9));
}

/// A table with a few odd fields and lines, and the options to read it with.
fn odd_table(dice: &mut Dice) -> (String, ReadOptions) {
    const ODD: &[&str] = &[
        "", " ", "NA", "#N/A", "1 NA", "NAN", "\"1\"", "\"\"", "\"1,2\"", "\"", "x", "1e999",
        "2 # c", "#c", "# c", "NA #c", "3F",
    ];
    const LABELS: &[&str] = &["a", "b", "\"a b\"", "\"a,\"\"b\"", "#", "%", "3", ""];
    let (width, separator) = (2 + dice.below(6), dice.pick(&[",", ",", ";", "\t", " "]));
    let anywhere = dice.below(width);
    let label = dice.pick(&[None, None, Some(0), Some(width - 1), Some(anywhere)]);
    let around = dice.pick(&["", "", " ", "\""]);
    let closing = dice.pick(&["", "", "", "", separator]);
    let mut cell = |index| match label == Some(index) {
        true => dice.pick(LABELS).to_owned(),
        false => format!("{around}{:?}{around}", (dice.below(1099) as f64 - 99.0) / 4.0),
    };
    let mut rows: Vec<Vec<_>> = (0..30).map(|_| (0..width).map(&mut cell).collect()).collect();
    for _ in 0..dice.pick(&[0, 1, 1, 4]) {
        let (row, choices) = (2 + dice.below(28), dice.pick(&[&ODD[..4], ODD]));
        let count = dice.pick(&[1, 1, width]);
        for index in dice.sample(width, count) {
            rows[row][index] = dice.pick(choices).into();
        }
    }
    let mut lines: Vec<_> = rows.iter().map(|row| row.join(separator) + closing).collect();
    lines.insert(2 + dice.below(29), dice.pick(&["", " ", "# c", &separator.repeat(2)]).into());
    let end = dice.pick(&["\n", "\r\n", "\r"]);
    let column = |index: usize| Column::Index(index as i64);
    let mut options = plain().label_column(label.map(column)).header(false).delimiter(separator);
    if dice.below(3) == 0 {
        options.id_key = options.label_column.take().and(label).map(|index| index.to_string());
    }
    if dice.below(5) < 2 {
        let count = 1 + dice.below(width);
        let mut columns = dice.sample(width, count);
        if dice.below(2) == 0 {
            columns.sort_unstable();
        }
        options.columns = Some(columns.into_iter().map(column).collect());
    }
    (lines.join(end) + dice.pick(&["", end]), options)
}

#[test]
fn rewritten_rows_agree_with_reading_token_by_token() {
    // A token limit below 1024 rules out the vector parser.
    let no_short_cuts = Limits { token: 1000, ..Limits::default() };
    let (mut dice, mut sound) = (Dice::new(), 0);
    for _ in 0..1500 {
        let (text, options) = odd_table(&mut dice);
        let outcome = |options: &ReadOptions| {
            let read = testing::try_read("a.txt", text.as_bytes(), options);
            read.map_err(|error| error.to_string()).map(|records| {
                let bytes = records.values().as_bytes().to_vec();
                let texts = (records.columns().labels(), ids(&records).to_vec());
                (records.shape(), bytes, texts, warnings(&records))
            })
        };
        let expected = outcome(&options.clone().limits(no_short_cuts));
        assert_eq!(outcome(&options), expected, "{text:?} {options:?}");
        sound += usize::from(expected.is_ok());
    }
    assert!(sound > 500, "{sound}");
}
