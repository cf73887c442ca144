//! Labels that are numbers. They are kept as text like any other, spelt in one way.

use std::borrow::Cow;

use super::{Annotations, Coding, Exact, Scalar, SmallArray, Tally, cast, gb, product};
use crate::base::error::{Error, Result};
use crate::base::values::{Values, with_vec};

/// Numbers as labels. A whole number is spelt without a point whatever its type, so that classes
/// agree between files. NaN stands for a missing label.
pub fn label_texts(values: &Values) -> Vec<String> {
    let text = |index: usize| match with_vec!(values, vec => vec[index].exact()) {
        Exact::Float(float) if float.is_nan() => gb::UNLABELLED.to_owned(),
        Exact::Float(float) if float.fract() == 0.0 && float.abs() < 1e18 => {
            (float as i64).to_string()
        }
        _ => values.text(index),
    };
    (0..values.len()).map(text).collect()
}

/// One label for each row of an array of `shape`, given a text for each value. The texts of a row
/// are joined by commas.
pub fn joined_by_row(texts: Vec<String>, shape: &[usize]) -> Vec<String> {
    match product(&shape[1..]) {
        0 => vec![gb::UNLABELLED.into(); shape[0]],
        1 => texts,
        width => texts.chunks(width).map(|row| row.join(",")).collect(),
    }
}

/// Whether a text is a number as programs print one. `007` and `2E10` are codes instead, whose
/// spelling matters.
fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "+"));
    let is_code = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
        || !(digits.contains('.') || exponent.starts_with(['+', '-']));
    digits.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && !is_code
        && text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// The one spelling of a label from a text file: `+1`, `1.0` and `1.000e+00` are all `1`.
pub fn canonical_label(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, b'+' | b'-' | b'.')) || !is_number(text) {
        return text.into();
    }
    // Whole numbers keep every digit, even those that a float would round.
    let whole = text.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    match whole.map_or(text, |(whole, _)| whole).parse::<i128>() {
        Ok(whole) => whole.to_string().into(),
        Err(_) => {
            label_texts(&vec![text.parse::<f64>().unwrap_or_default()].into()).remove(0).into()
        }
    }
}

/// The numbers that texts spell, in the first of i64, u64 and f64 that holds them all.
fn numbers(texts: &[&str]) -> Option<Values> {
    fn all<T: std::str::FromStr + Scalar>(texts: &[&str]) -> Option<Values> {
        texts.iter().map(|text| text.parse().ok()).collect::<Option<Vec<T>>>().map(Values::from)
    }
    let is_missing = |text: &str| text == gb::UNLABELLED;
    if !texts.iter().all(|text| is_number(text) || is_missing(text))
        || texts.iter().all(|text| is_missing(text))
    {
        return None;
    }
    let spelt: Vec<_> =
        texts.iter().map(|&text| if is_missing(text) { "NaN" } else { text }).collect();
    all::<i64>(&spelt).or_else(|| all::<u64>(&spelt)).or_else(|| all::<f64>(&spelt))
}

impl Annotations {
    /// Gives each record a number, or a row of them, as its label.
    pub fn with_targets(self, targets: &SmallArray) -> Result<Self> {
        match targets {
            SmallArray::Numbers(shape, values) if targets.is_whole() => {
                let labelled = self.with_labels(joined_by_row(label_texts(values), shape))?;
                Ok(Self { target_type: Some(values.dtype()), ..labelled })
            }
            _ => Err(Error::option("targets are a number, or a row of them, for each record")),
        }
    }

    /// The labels as numbers, if they all are: one for each record, or a row of several. They have
    /// the type that they were stored in, or else i64 or f64. A missing one is NaN.
    pub fn targets(&self) -> Option<SmallArray> {
        let labels = self.labels.as_ref().filter(|own| matches!(own.coding, Coding::Table(_)))?;
        let mut distinct = Vec::new();
        let rows = labels.map(|label| {
            distinct.push(label.to_owned());
            distinct.len() - 1
        });
        let width = distinct.first()?.split(',').count();
        let is_even = distinct.iter().all(|label| label.split(',').count() == width);
        let texts: Vec<_> = distinct.iter().flat_map(|label| label.split(',')).collect();
        let values = numbers(&texts).filter(|_| is_even)?;
        let as_stored = |dtype| cast(&values, dtype, &mut Tally::default(), |_| 0).ok();
        let values = self.target_type.and_then(as_stored).unwrap_or(values);
        let shape = if width == 1 { vec![distinct.len()] } else { vec![distinct.len(), width] };
        Some(SmallArray::Numbers(shape, values).take(rows.into_iter()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_one_spelling() {
        for text in ["1", "+1", "1.", "1.0", "1.000000000000000000e+00", "10e-1"] {
            assert_eq!(canonical_label(text), "1");
        }
        assert_eq!(canonical_label("-0.50"), "-0.5");
        assert_eq!(canonical_label("9007199254740993.0"), "9007199254740993");
    }

    #[test]
    fn codes_and_words_keep_their_spelling() {
        for text in ["007", "01.0", "2E10", "1.2.3", "+", "-inf", "a-1", ""] {
            assert_eq!(canonical_label(text), text);
        }
    }

    fn targets_of(labels: &[&str]) -> Option<SmallArray> {
        Annotations::new(labels.len()).with_labels(labels).unwrap().targets()
    }

    #[test]
    fn targets_are_the_numbers_that_labels_spell() {
        assert_eq!(targets_of(&["4", "0", "4"]), Some(SmallArray::list(vec![4i64, 0, 4])));
        assert_eq!(targets_of(&["0.5", "-2"]), Some(SmallArray::list(vec![0.5, -2.0])));
        assert_eq!(targets_of(&["1", "dog"]), None);
        assert_eq!(targets_of(&["001", "002"]), None);
    }

    #[test]
    fn targets_come_back_in_their_type_and_shape() {
        let stored = SmallArray::Numbers(vec![2, 2], vec![0.1f32, 2.0, -1e-20, 0.1].into());
        assert_eq!(Annotations::new(2).with_targets(&stored).unwrap().targets(), Some(stored));
    }
}
