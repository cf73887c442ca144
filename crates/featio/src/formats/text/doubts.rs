//! Tables that can be read in more than one way, which are refused with the option for each.

use super::explain::not_a_value;
use super::fields::Field;
use super::head::Line;
use super::header::{Body, SAMPLE, count_fields, is_index_name, is_prose, is_rule};
use super::sniff::{count_up, is_directive};
use super::table::Table;
use super::tokens::*;
use crate::base::error::{Error, Result, Warning};
use crate::base::wording::{counted, quoted};

impl<'a> Table<'_, 'a> {
    pub fn refuse_doubts(&self) -> Result<()> {
        self.refuse_numeric_titles()?;
        let doubts = [
            Self::units,
            Self::numeric_names,
            Self::row_for_names,
            Self::halves,
            Self::printed_frame,
            Self::row_numbers,
        ];
        doubts.into_iter().find_map(|doubt| doubt(self)).map_or(Ok(()), Err)
    }

    /// Whether each value of a line starts like a number, or is missing.
    fn looks_numeric(&self, line: Line<'a>) -> bool {
        let fields = self.body.splitter.split(line.text).enumerate();
        let mut values =
            fields.filter(|(index, _)| self.roles.is_value(*index)).map(|(_, f)| f.text);
        !is_directive(line.text)
            && values.clone().any(starts_like_number)
            && values.all(|value| starts_like_number(value) || is_missing(value))
    }

    /// A line of digits and marks is no title, unless it is a date or a time.
    fn refuse_numeric_titles(&self) -> Result<()> {
        for &title in self.titles.iter().filter(|title| self.looks_numeric(**title)) {
            let is_mangled = |(_, field): &(usize, Field)| {
                !field.text.iter().any(u8::is_ascii_alphabetic)
                    && starts_like_number(field.text)
                    && !is_date_or_time(field.text)
            };
            if let Some((_, field)) = self.values_in(title).find(is_mangled) {
                let place = self.body.head.field_place(&title, &field);
                return Err(not_a_value(field.text).at(place));
            }
        }
        Ok(())
    }

    pub fn passed_titles(&self) -> Option<Warning> {
        let head = self.body.head;
        if let Some(line) = self.line_of_units() {
            let message = format!("left out the row of units {}", quoted(line.text));
            return Some(Warning::new("row-of-units", message).at(head.place(line)));
        }
        let first = self.titles.first()?;
        let titles = counted(self.titles.len(), "title line");
        let note = format!("passed over {titles}: {}", quoted(first.text));
        Some(Warning::note("title-lines", note).at(head.place(first)))
    }

    /// A line of words between the header and the rows, which stands where data should.
    fn line_of_units(&self) -> Option<&Line<'a>> {
        let header = self.header.as_ref()?.line;
        self.titles.iter().find(|title| {
            title.start > header.start
                && count_fields(self.body.splitter, title.text).0 >= self.fields
                && !is_rule(title.text)
                && !is_directive(title.text)
        })
    }

    fn units(&self) -> Option<Error> {
        let head = self.body.head;
        let line = self.line_of_units().filter(|_| head.options.header.is_none())?;
        let cause = format!("{} below the header may be units, names or a row", quoted(line.text));
        let hint = phrase!(
            "use --header to pass over it as a row of units, [--skip-rows {}] if it has the names, \
             or --missing for words that stand for missing values",
            head.number(line) - 1
        );
        Some(Error::ambiguous(cause).at(head.place(line)).with_hint(hint))
    }

    /// `12kg,13kg` may be names or values with their unit, and `n.a.,n.a.` missing values.
    fn numeric_names(&self) -> Option<Error> {
        let Body { head, splitter, .. } = self.body;
        let line = self.header.as_ref()?.line;
        let is_guess = head.options.header.is_none()
            && !self.body.is_quoted(&line)
            && !splitter.split(line.text).any(|own| is_surely_value(own.text) && own.text != b"Na");
        let has_heading = self.names.iter().enumerate().any(|(at, name)| {
            is_index_name(name.as_bytes(), at) || name.eq_ignore_ascii_case("label")
        });
        let names: Vec<_> = self.values_in(line).map(|(_, field)| field.text).collect();
        let is_name = |name: &&[u8]| {
            name.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
                || is_date_or_time(name)
        };
        let is_odd = (!names.iter().any(is_name) && !is_rule(line.text))
            || (names.len() > 1 && names.iter().all(|name| *name == names[0]))
            || names.iter().all(|name| is_boolean(name))
            || are_measures(&names);
        (is_guess && !has_heading && is_odd && !names.is_empty()).then(|| {
            Error::ambiguous(format!("{} may name the columns or be a row", quoted(line.text)))
                .at(head.place(&line))
                .with_hint(match names.iter().all(|name| is_boolean(name)) {
                    true => "use --header for the first, or --no-header for the second",
                    false => {
                        "use --header for the first; for the second, name words that stand \
                              for missing values with --missing, and save numbers without a unit"
                    }
                })
        })
    }

    /// The header that was asked for may be a comment whose names do not fit the columns.
    fn row_for_names(&self) -> Option<Error> {
        let Body { head, splitter, .. } = self.body;
        let line = self.header.as_ref().filter(|_| head.options.header == Some(true))?.line;
        let comment = self.body.comment_above(&line)?;
        let mut fields = splitter.split(line.text);
        let is_row = !count_up(fields.clone(), 0) && fields.all(|field| is_any_number(field.text));
        is_row.then(|| {
            let cause = format!(
                "the header may be the numbers {}, or {}, which has no name for each column",
                quoted(line.text),
                quoted(comment.text)
            );
            let hint = phrase!(
                "add [--skip-rows {}] for the first, or use --no-header for the second",
                head.number(&line) - 1
            );
            Error::ambiguous(cause).at(head.place(&line)).with_hint(hint)
        })
    }

    /// The title just above the rows.
    fn last_title(&self) -> Option<&Line<'a>> {
        let is_next = |title: &&Line| title.next_index == self.body.first.index;
        self.titles.last().filter(is_next).filter(|title| !is_directive(title.text))
    }

    /// Pairs of whole numbers may be the halves of numbers with a decimal comma.
    fn halves(&self) -> Option<Error> {
        let Body { head, splitter, first, .. } = self.body;
        let is_guess = splitter.separator == Some(b',') && head.options.delimiter.is_none();
        if !is_guess || !self.names.is_empty() || !self.fields.is_multiple_of(2) {
            return None;
        }
        let mut odd_row = None;
        for row in head.whole_rows(first, splitter).take(8 * SAMPLE) {
            let mut fields = row.text.trim_ascii().split(|&byte| byte == b',');
            while let Some(whole) = fields.next() {
                let whole = whole.trim_ascii_start();
                let fraction = fields.next()?;
                let digits = fraction_digits(fraction)?;
                if !is_digits(without_sign(whole)) || has_leading_zero(whole) {
                    return None;
                }
                // In a wider table, `2020,01,15,07` is more often a date.
                let is_odd = self.fields == 2 && (has_leading_zero(digits) || digits != fraction);
                odd_row = odd_row.or((is_odd || whole == b"-0").then_some(row));
            }
        }
        let is_short = |title: &Line| 2 * count_fields(splitter, title.text).0 == self.fields;
        let row = odd_row.or(self.last_title().is_some_and(is_short).then_some(first))?;
        let cause = format!(
            "the commas in {} may separate numbers, be decimal commas or mark thousands",
            quoted(row.text)
        );
        let hint = match self.fields {
            2 => "use [--delimiter ,] for the first, or --decimal-comma for the second",
            _ => "use [--delimiter ,] for the first; else save the table with semicolons",
        };
        Some(Error::ambiguous(cause).at(head.place(&row)).with_hint(hint))
    }

    fn may_hide_an_index(&self) -> bool {
        let head = self.body.head;
        self.fields > 1 && self.roles.is_value(0) && head.options.columns.is_none() && !head.is_flat
    }

    /// A name with a space in it leaves the header of a printed frame with a wrong number of words.
    fn printed_frame(&self) -> Option<Error> {
        let Body { head, first, .. } = self.body;
        let mut above = self.titles.iter().chain(self.header.as_ref().map(|header| &header.line));
        let line = above
            .find(|line| self.may_hide_an_index() && self.body.is_printed_above_index(line))?;
        let cause = format!(
            "the names in {} do not fit the columns, so column 0 may be the index of a printed frame",
            quoted(line.text.trim_ascii())
        );
        let hint = phrase!(
            "use [--skip-rows {}] [--columns 1:] to leave it out, or [--columns 0:] to keep it",
            head.number(&first) - 1
        );
        Some(Error::ambiguous(cause).at(head.place(line)).with_hint(hint))
    }

    /// Below a line that is one name short, a first column of whole numbers may be the rows' numbers,
    /// as where R has saved some rows of a table.
    fn row_numbers(&self) -> Option<Error> {
        let Body { head, first, .. } = self.body;
        let title =
            self.last_title().filter(|_| self.names.is_empty() && self.may_hide_an_index())?;
        let names = self.body.names_in(title).filter(|names| names.len() + 1 == self.fields)?;
        let is_whole = |index| self.body.column(index).all(|field| is_digits(field.text));
        let is_subset =
            || names.len() > 1 && is_whole(0) && !(1..self.fields.min(SAMPLE)).all(is_whole);
        let are_names = !is_prose(&names) && names[0].starts_with(char::is_alphabetic);
        (are_names && (self.body.counts_rows(0) || is_subset())).then(|| {
            let cause = format!(
                "{} is one name short, so column 0 may hold values or number the rows",
                quoted(title.text)
            );
            Error::ambiguous(cause).at(head.place(&first)).with_hint(
                "use [--columns 0:] for the first, or [--id-key 0] or [--columns 1:] for the second",
            )
        })
    }
}

fn has_leading_zero(digits: &[u8]) -> bool {
    digits.len() > 1 && digits[0] == b'0'
}

/// Whether all tokens are numbers with the same unit, and not large and rising as wavelengths are.
fn are_measures(tokens: &[&[u8]]) -> bool {
    let parts = tokens.iter().map(|token| {
        let end = token.iter().position(|byte| !byte.is_ascii_digit() && !b"+-.,".contains(byte));
        let (number, unit) = token.split_at(end?);
        Some((value_of(number)?, unit))
    });
    let Some(parts) = parts.collect::<Option<Vec<_>>>() else { return false };
    let are_steps = parts.len() > 1 && parts[0].0 >= 100.0 && parts.is_sorted_by(|a, b| a.0 < b.0);
    !are_steps && parts.iter().all(|(_, unit)| *unit == parts[0].1)
}
