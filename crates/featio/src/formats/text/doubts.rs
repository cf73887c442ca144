//! What the user should hear about a table that can be read in more than one way.

use super::explain::not_a_value;
use super::fields::Field;
use super::head::Line;
use super::header::{Body, SAMPLE, count_fields, is_prose, is_rule};
use super::sniff::{count_up, is_directive};
use super::table::Table;
use super::tokens::*;
use crate::base::error::{Result, Warning};
use crate::base::wording::{counted, quoted};

impl<'a> Table<'_, 'a> {
    pub fn doubts(&self) -> Result<Vec<Warning>> {
        self.refuse_numeric_titles()?;
        let doubts = [
            self.broken_names().or_else(|| self.units()).or_else(|| self.passed_titles()),
            self.numeric_names(),
            self.row_for_names(),
            self.halves().or_else(|| self.row_numbers()),
            self.counted_names(),
            self.index_columns(),
            self.codes(),
        ];
        Ok(doubts.into_iter().flatten().collect())
    }

    /// Whether each value of a line starts like a number, or is missing.
    fn looks_numeric(&self, line: Line<'a>) -> bool {
        let fields = self.body.splitter.split(line.text).enumerate();
        let mut values = fields.filter(|(index, _)| self.is_value(*index)).map(|(_, f)| f.text);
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

    fn passed_titles(&self) -> Option<Warning> {
        let first = self.titles.first()?;
        let titles = counted(self.titles.len(), "title line");
        let note = Warning::note("other", format!("passed over {titles}: {}", quoted(first.text)));
        Some(note.at(self.body.head.place(first)))
    }

    /// `400nm,410nm` may be names or values with their unit, and `n.a.,n.a.` missing values.
    fn numeric_names(&self) -> Option<Warning> {
        let line = self.header.as_ref()?.line;
        let is_guess = self.body.head.options.header.is_none()
            && !self.body.splitter.split(line.text).any(|field| is_surely_value(field.text));
        let has_letters = self.names.iter().any(|name| name.contains(char::is_alphabetic));
        let are_alike =
            self.names.len() > 1 && self.names.iter().all(|name| *name == self.names[0]);
        let is_odd = (!has_letters && !is_rule(line.text))
            || are_alike
            || self.names.iter().all(|name| is_boolean(name.as_bytes()))
            || self.looks_numeric(line);
        (is_guess && is_odd).then(|| {
            let doubt = phrase!(
                "{} was read as the columns' names, although it looks like data; \
                 say which it is with --header or --no-header",
                quoted(line.text)
            );
            Warning::new("other", doubt).at(self.body.head.place(&line))
        })
    }

    /// The header that was asked for may be a comment whose names do not fit the columns.
    fn row_for_names(&self) -> Option<Warning> {
        let Body { head, splitter, .. } = self.body;
        let line = self.header.as_ref().filter(|_| head.options.header == Some(true))?.line;
        let comment = self.body.comment_above(&line)?;
        let mut fields = splitter.split(line.text);
        let is_row = !count_up(fields.clone(), 0) && fields.all(|field| is_any_number(field.text));
        is_row.then(|| {
            let doubt = phrase!(
                "--header made names of the numbers {}, since {} has no name for each column",
                quoted(line.text),
                quoted(comment.text)
            );
            Warning::new("other", doubt).at(head.place(&line))
        })
    }

    /// A name in quotes that runs over two lines leaves half a header on each.
    fn broken_names(&self) -> Option<Warning> {
        let above = self.titles.iter().chain(self.header.as_ref().map(|header| &header.line));
        let broken = above.filter(|line| self.body.splitter.stray_quote(line.text).is_some());
        broken.clone().nth(1)?;
        let doubt = "the header has a line break within quotes, so its names are not whole; \
                     --skip-rows passes over it";
        Some(
            Warning::new("other", doubt)
                .at(self.body.head.place(broken.min_by_key(|line| line.start)?)),
        )
    }

    /// A line of words between the header and the rows stands where data should.
    fn units(&self) -> Option<Warning> {
        let header = self.header.as_ref()?.line;
        let is_units = |title: &&Line| {
            title.start > header.start
                && count_fields(self.body.splitter, title.text).0 >= self.fields
                && !is_rule(title.text)
                && !is_directive(title.text)
        };
        let line = self.titles.iter().find(is_units)?;
        let doubt = phrase!(
            "{} below the header has no plain numbers, and was passed over as a row of units; \
             --skip-rows confirms that. If its words stand for missing values, name them with --missing",
            quoted(line.text)
        );
        Some(Warning::new("other", doubt).at(self.body.head.place(line)))
    }

    /// Pairs of whole numbers may be the halves of numbers with a decimal comma.
    fn halves(&self) -> Option<Warning> {
        let Body { head, splitter, first, .. } = self.body;
        let is_guess = splitter.separator == Some(b',') && head.options.delimiter.is_none();
        if !is_guess || !self.names.is_empty() || !self.fields.is_multiple_of(2) {
            return None;
        }
        let mut odd_row = None;
        for row in head.whole_rows(first).take(8 * SAMPLE) {
            let mut fields = row.text.trim_ascii().split(|&byte| byte == b',');
            while let Some(whole) = fields.next() {
                let whole = whole.trim_ascii_start();
                let fraction = fields.next()?;
                let digits = fraction_digits(fraction)?;
                if !is_digits(without_sign(whole)) || has_leading_zero(whole) {
                    return None;
                }
                let is_odd = has_leading_zero(digits) || whole == b"-0" || digits != fraction;
                odd_row = odd_row.or(is_odd.then_some(row));
            }
        }
        let is_short = |title: &Line| {
            2 * count_fields(splitter, title.text).0 == self.fields && !is_directive(title.text)
        };
        let row = odd_row.or(self.titles.last().is_some_and(is_short).then_some(first))?;
        let doubt = phrase!(
            "the commas in {} were read as separators, but may be decimal commas or mark thousands; \
             say which with --decimal-comma or [--delimiter ,]",
            quoted(row.text)
        );
        Some(Warning::new("other", doubt).at(head.place(&row)))
    }

    /// A column that counts the rows may be no feature, although nothing proves it.
    fn row_numbers(&self) -> Option<Warning> {
        let Body { head, splitter, first, .. } = self.body;
        let is_short = |title: &Line| {
            title.index + 1 == first.index
                && count_fields(splitter, title.text).0 + 1 == self.fields
                && !is_directive(title.text)
        };
        let is_suspect = match self.names.first() {
            Some(name) => ["index", "level_0"].contains(&name.as_str()) && self.body.counts_rows(0),
            None => self.titles.last().is_some_and(|title| {
                is_short(title) && (self.body.counts_rows(0) || self.may_be_subset(title))
            }),
        };
        let is_guess = self.is_value(0) && head.options.columns.is_none() && !head.is_flat;
        (is_suspect && is_guess).then(|| {
            let doubt = "column 0 may only number the rows, but was read as values; \
                         use [--columns 1:] to leave it out, or [--columns 0:] to keep it";
            Warning::new("other", doubt).at(head.place(&first))
        })
    }

    /// Whether names stand above fractions and a first column of whole numbers, as where R has
    /// saved some rows of a table with their old numbers.
    fn may_be_subset(&self, title: &Line) -> bool {
        let is_whole = |index| self.body.column(index).all(|field| is_digits(field.text));
        self.body.names_in(title).is_some_and(|names| names.len() > 1 && !is_prose(&names))
            && is_whole(0)
            && !(1..self.fields.min(SAMPLE)).all(is_whole)
    }

    /// pandas names columns 0, 1, 2 and so on.
    fn counted_names(&self) -> Option<Warning> {
        let Body { head, splitter, first, .. } = self.body;
        let is_guess = self.names.is_empty() && head.options.header.is_none() && !head.is_flat;
        let counts = count_up(splitter.split(first.text).take(self.fields), 0);
        (is_guess && splitter.separator.is_some() && self.fields > 1 && counts).then(|| {
            let doubt = "the first row counts 0, 1, … and was read as data; \
                         use --header if it names the columns, or --no-header";
            Warning::new("other", doubt).at(head.place(&first))
        })
    }

    fn index_columns(&self) -> Option<Warning> {
        let head = self.body.head;
        let header = self.header.as_ref().filter(|_| head.options.columns.is_none())?;
        let is_label = |index: &usize| Some(*index) == self.label;
        let is_chosen = |index: &usize| is_label(index) && head.options.label_column.is_some();
        let mut indexes = self.indexes.iter().filter(|index| !is_chosen(index));
        let warning = match indexes.clone().find(|&&index| !self.names[index].is_empty()) {
            Some(&index) => Warning::new(
                "other",
                phrase!(
                    "the column {} is an index that pandas saved, so it is not among the values; \
                 choose them with --columns",
                    quoted(self.names[index].as_bytes())
                ),
            ),
            None => {
                let index = indexes.find(|index| header.is_short || !is_label(index))?;
                Warning::note(
                    "other",
                    format!("column {index} has no name, so it was taken for row names"),
                )
            }
        };
        Some(warning.at(head.place(&header.line)))
    }

    /// `2019D2` is a number to Fortran, and `3F` to Java, but neither would print it so.
    fn codes(&self) -> Option<Warning> {
        let Body { head, first, .. } = self.body;
        let text = &head.text[first.start..];
        let letters = memchr::memchr3_iter(b'D', b'E', b'F', text);
        let mut letters = letters.chain(memchr::memchr2_iter(b'd', b'f', text));
        let follows_whole_number = |at: usize| {
            let digits = text[..at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            digits > 0 && !text[..at - digits].ends_with(b".")
        };
        if !letters.any(follows_whole_number) {
            return None;
        }
        let is_named = !self.names.is_empty();
        head.whole_rows(first).find_map(|row| {
            let (index, field) = self.values_in(row).find(|(_, f)| is_code(f.text, is_named))?;
            let doubt = phrase!(
                "{} was read as a number, but may be a code; \
                 if so, use [--label-column {}] or --columns",
                quoted(field.text),
                index
            );
            Some(Warning::new("other", doubt).at(head.field_place(&row, &field)))
        })
    }
}

fn has_leading_zero(digits: &[u8]) -> bool {
    digits.len() > 1 && digits[0] == b'0'
}

/// Whether a token is digits, a letter and perhaps more digits, and yet a number. `1E5` and `1f`
/// are usual enough in programs, so they count only in a table whose columns have names.
fn is_code(token: &[u8], is_named: bool) -> bool {
    let digits = token.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_odd = match &token[digits..] {
        [b'D' | b'F'] => true,
        [b'd' | b'f'] => is_named,
        [b'D' | b'd', rest @ ..] => is_digits(rest),
        [b'E', rest @ ..] => is_digits(rest) && (is_named || digits > 1),
        _ => false,
    };
    is_odd && is_number(token, b'.')
}

/// Such as `2024-01-15`, `15.1.2024`, `2024-01` or `12:30`.
fn is_date_or_time(token: &[u8]) -> bool {
    let count = |mark: u8| token.iter().filter(|&&byte| byte == mark).count();
    let parts = token.split(|byte| !byte.is_ascii_digit());
    let has_year = parts.clone().any(|part| part.len() == 4);
    let is_short = parts.into_iter().all(|part| part.len() <= 4);
    let marks = [b'-', b'/', b'.'].map(count);
    let is_date =
        marks.iter().filter(|&&count| count > 0).count() == 1 && (marks.contains(&2) || has_year);
    count(b':') > 0 || (is_short && is_date)
}
