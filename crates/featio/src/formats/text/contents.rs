//! Whether the columns of a table hold words or numbers, as far as its top shows.

use super::codes::is_code;
use super::fields::Splitter;
use super::tokens::{Markers, is_any_number, is_digits, is_word};

#[derive(Clone, Copy, Default)]
pub struct Contents {
    pub has_words: bool,
    pub has_numbers: bool,
    /// Whether it has a token that a float would spoil, such as `007` or `2019D2`.
    pub has_codes: bool,
}

impl Contents {
    pub fn is_only_words(&self) -> bool {
        self.has_words && !self.has_numbers
    }

    /// A missing value, a boolean and `NaN` suit a column of either kind.
    fn note(&mut self, token: &[u8]) {
        if is_code(token, true) {
            self.has_codes = true;
        } else if is_any_number(token) {
            self.has_numbers |= token.iter().any(u8::is_ascii_digit);
            self.has_codes |=
                is_digits(token) && matches!((token[0], token.len()), (b'0', 2..) | (_, 16..));
        } else {
            self.has_words = self.has_words || is_word(token);
        }
    }
}

/// The contents of these `columns`, which are in rising order.
pub fn survey<'a>(
    rows: impl Iterator<Item = &'a [u8]>,
    splitter: Splitter,
    columns: &[usize],
    markers: &Markers,
) -> Vec<Contents> {
    let mut found = vec![Contents::default(); columns.len()];
    for (number, row) in rows.take_while(|_| !columns.is_empty()).enumerate() {
        // The top of the file may end within a cell of several lines, which are no rows.
        if number > 0 && splitter.separator.and(splitter.stray_quote(row)).is_some() {
            break;
        }
        let mut fields = splitter.split(row).enumerate();
        for (contents, column) in found.iter_mut().zip(columns) {
            let Some((_, field)) = fields.find(|(index, _)| index == column) else { break };
            if !markers.contains(field.text) {
                contents.note(field.text.trim_ascii());
            }
        }
    }
    found
}
