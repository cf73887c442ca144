//! A first row of numbers that names the columns, or may do so.

use std::collections::HashSet;

use super::fields::Field;
use super::header::{Body, SAMPLE, is_index_name};
use super::sniff::count_up;
use super::tokens::*;
use crate::base::error::{Error, Result};
use crate::base::wording::quoted;

/// The columns that are looked at.
const MOST_COLUMNS: usize = 64;
/// The numbers below the first row that are looked at.
const MOST_BELOW: usize = 256;

struct FirstRow<'b, 'h, 'a> {
    body: &'b Body<'h, 'a>,
    fields: Vec<Field<'a>>,
    /// Those of its fields that are neither words nor empty.
    numbers: Vec<Field<'a>>,
}

fn is_name_or_empty(field: &Field) -> bool {
    field.text.is_empty() || is_word(field.text)
}

impl<'a> FirstRow<'_, '_, 'a> {
    /// The rows below, each of whose fields comes with the one above it in the first row.
    fn rows_below(&self) -> impl Iterator<Item = impl Iterator<Item = (Field<'a>, Field<'a>)>> {
        let Body { head, splitter, first, .. } = *self.body;
        let rows = head.rows(first, splitter).skip(1).take(SAMPLE);
        rows.map(move |row| self.fields.iter().copied().zip(splitter.split(row.text)))
    }

    fn second_row(&self) -> impl Iterator<Item = (Field<'a>, Field<'a>)> {
        self.rows_below().take(1).flatten()
    }

    /// The finite numbers that stand below numbers.
    fn numbers_below(&self) -> impl Iterator<Item = &'a [u8]> {
        let below = self.rows_below().flatten().filter(|(own, _)| !is_name_or_empty(own));
        let is_finite = |token: &&[u8]| value_of(token).is_some_and(f64::is_finite);
        below.map(|(_, below)| below.text).filter(is_finite).take(MOST_BELOW)
    }

    /// The share of those that are not spelt as whole numbers.
    fn fractions_below(&self) -> f64 {
        let add = |(fractions, all): (u32, u32), token: &[u8]| {
            (fractions + u32::from(!is_digits(without_sign(token))), all + 1)
        };
        let (fractions, all) = self.numbers_below().fold((0, 0), add);
        f64::from(fractions) / f64::from(all.max(1))
    }

    fn is_separated(&self) -> bool {
        self.body.splitter.separator.is_some()
    }

    /// Whether its numbers are 0, 1, 2 and so on, as pandas names columns.
    fn counts(&self) -> bool {
        count_up(self.numbers.iter().copied(), 0)
    }

    /// R, Python's `csv` and featio put names in quotes, and no numbers.
    fn is_quoted_alone(&self) -> bool {
        self.fields.iter().all(|field| field.quoted && !field.text.contains(&b','))
            && self.second_row().any(|(_, below)| !below.quoted && is_any_number(below.text))
    }

    /// Whether it starts as a header does whose first column has the ids.
    fn heads_an_index(&self) -> bool {
        let Some(corner) = self.fields.first() else { return false };
        let holds_ids = || {
            let mut below = self.body.column(0).skip(1).peekable();
            below.peek().is_some_and(|field| is_word(field.text))
                || (below.clone().nth(1).is_some() && count_up(below, 0))
        };
        self.is_separated()
            && is_index_name(corner.text, 0)
            && self.body.splitter.label != Some(0)
            && self.fields[1..].iter().all(|field| !field.is_bare())
            && (!corner.text.is_empty() || holds_ids())
    }

    fn is_pandas_header(&self) -> bool {
        let width = self.numbers.len();
        let is_name = |own: Field| !may_be_value(own.text, self.body.head.options);
        let has_name =
            || self.second_row().any(|(own, below)| is_name(own) && is_any_number(below.text));
        // `0 1` also starts a table of the cosine.
        let is_wide = width > 2 || (self.is_separated() && self.fields.len() == width);
        width > 1 && self.counts() && (has_name() || (is_wide && self.fractions_below() >= 0.5))
    }

    /// For a row that counts, but is not surely a header.
    fn may_be_pandas_header(&self, is_in_csv: bool) -> bool {
        let width = self.numbers.len();
        let second = || self.second_row().filter(|(own, _)| !is_name_or_empty(own));
        let goes_on = |start| count_up(second().map(|(_, below)| below), start);
        let are_large = || self.numbers_below().all(|token| token.len() > 1);
        match width {
            _ if second().next().is_none() => false,
            1 => is_in_csv && self.fields.len() == 1 && self.fractions_below() >= 0.5,
            2 => self.fractions_below() >= 0.5 || (self.is_separated() && are_large()),
            _ => self.is_separated() && !goes_on(width) && !goes_on(1),
        }
    }

    /// Whether its numbers are unlike those below, as sensors' ids, years and wavelengths are.
    fn stands_out(&self) -> bool {
        let values =
            self.numbers.iter().map(|field| value_of(field.text).filter(|own| own.is_finite()));
        let Some(values) = values.collect::<Option<Vec<_>>>() else { return false };
        let width = values.len();
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        let mut seen = HashSet::new();
        let are_ids = self.numbers.iter().all(|own| is_digits(own.text) && seen.insert(own.text));
        let are_steps = width > 2 && least >= 100.0 && values.is_sorted_by(|a, b| a < b);
        if width < 2 || !(are_ids || are_steps) {
            return false;
        }
        let rows = self.rows_below().take(8).count();
        let is_small = |token| value_of(token).is_some_and(|value| 10.0 * value.abs() < least);
        let is_far_above =
            least >= 100.0 && width + rows >= 5 && self.numbers_below().all(is_small);
        match (is_far_above, rows) {
            (true, 8) => self.numbers_below().next().is_some(),
            (true, _) => self.fractions_below() >= 0.5,
            (false, 8) => are_ids && width > 2 && self.fractions_below() >= 0.9,
            (false, _) => false,
        }
    }
}

/// Whether the first row is the header, in a table that has no other. It is an error if that is
/// open. `has_titles` says that lines above it were passed over.
pub fn is_header(body: &Body, has_titles: bool) -> Result<bool> {
    let Body { head, splitter, first, used, .. } = *body;
    let fields: Vec<_> = splitter.split(first.text).take(used.min(MOST_COLUMNS)).collect();
    let numbers = fields.iter().copied().filter(|field| !is_name_or_empty(field)).collect();
    let row = FirstRow { body, fields, numbers };
    if row.is_quoted_alone() || row.heads_an_index() || row.is_pandas_header() {
        return Ok(true);
    }
    let is_open =
        if row.counts() { row.may_be_pandas_header(head.is_in_csv) } else { row.stands_out() };
    if !is_open || head.is_flat {
        return Ok(false);
    }
    let as_data = match has_titles {
        true => phrase!("[--skip-rows {}] --no-header", head.number(&first) - 1),
        false => "--no-header".into(),
    };
    Err(Error::ambiguous(format!("{} may name the columns or be a row", quoted(first.text)))
        .at(head.place(&first))
        .with_hint(
            phrase!("use --header for the first, or ").then(as_data).then(" for the second"),
        ))
}
