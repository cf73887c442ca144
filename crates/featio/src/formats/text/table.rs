//! Settling what each line above the rows is, and what each column holds.

use super::dialect::{Dialect, Landmarks};
use super::encoding::Words;
use super::explain::{misspelling, unclosed_quote};
use super::fields::{Field, Splitter};
use super::first_row;
use super::head::{HEAD, Head, Line, whole_tokens};
use super::header::{Body, Header, count_fields};
use super::labels::{MISSING_AMONG_NUMBERS, MISSING_AMONG_WORDS};
use super::roles::Roles;
use super::sniff::{Reading, count_up, decimal_mark};
use super::tokens::*;
use crate::base::error::{Error, Place, Result};
use crate::base::options::Column;
use crate::base::wording::quoted;

pub struct Table<'h, 'a> {
    pub body: Body<'h, 'a>,
    pub header: Option<Header<'a>>,
    /// The other lines above the rows that are no comments.
    pub titles: Vec<Line<'a>>,
    /// One for each field, or none.
    pub names: Vec<String>,
    /// Fields in a row, without the padding.
    pub fields: usize,
    pub roles: Roles,
    /// How the rows split, now that it is known which columns hold text.
    splitter: Splitter,
}

impl<'h, 'a> Table<'h, 'a> {
    /// `None` for a flat list that is empty.
    pub fn settle(head: &'h Head<'a>, mut reading: Reading<'a>) -> Result<Option<Self>> {
        loop {
            let Some(&first) = reading.rows.first() else {
                return without_rows(head, &reading).map(|()| None);
            };
            let body = Body::new(head, reading.splitter, first);
            body.check_room()?;
            let header = body.header(&reading)?;
            let is_wanted = header.is_none() && head.options.header == Some(true);
            let may_be_first =
                header.is_none() && head.may_have_header() && body.names_in_comment().is_none();
            if (is_wanted && is_header_itself(&body))
                || (may_be_first && first_row::is_header(&body, !reading.titles.is_empty())?)
            {
                reading.header = Some(reading.rows.remove(0));
                continue;
            }
            let table = Self::new(body, header, &reading.titles, None)?;
            match table.row_among_titles() {
                Some(line) if reading.header.is_none() => reading.make_row(line),
                _ => return Ok(Some(table)),
            }
        }
    }

    /// `vectors` is the column that has a whole record in each cell, if there is one.
    pub fn new(
        body: Body<'h, 'a>,
        header: Option<Header<'a>>,
        titles: &[Line<'a>],
        vectors: Option<usize>,
    ) -> Result<Self> {
        let options = body.head.options;
        let mut names = match &header {
            Some(header) => header.names.clone(),
            None if options.header == Some(false) || body.head.is_flat => Vec::new(),
            None => body.names_in_comment().unwrap_or_default(),
        };
        let fields = body.used.max(names.len());
        if !names.is_empty() {
            names.extend((names.len()..fields).map(|index| index.to_string()));
        }
        let is_title = |title: &&Line| header.as_ref().is_none_or(|h| h.line.start != title.start);
        let titles = titles.iter().filter(is_title).copied().collect();
        let roles = Roles::find(&body, &names, fields, vectors)?;
        // Between separators, a `#` within a column of text is a part of it.
        let ends_in_strings =
            roles.carried.iter().any(|own| own.column + 1 == fields && !own.is_numeric);
        let is_text = |&index: &usize| {
            !roles.is_value(index)
                && (index + 1 < fields || ends_in_strings || body.holds_words(index))
        };
        let last_text = body.splitter.separator.and_then(|_| (0..fields).rfind(is_text));
        let comments_from = last_text.map_or(0, |last| last + 1).max(body.splitter.comments_from);
        let splitter = Splitter { label: roles.label, comments_from, ..body.splitter };
        Ok(Self { body, header, titles, names, fields, roles, splitter })
    }

    /// The fields of a line that are delivered, with their positions.
    pub fn values_in(&self, line: Line<'a>) -> impl Iterator<Item = (usize, Field<'a>)> + Clone {
        let fields = self.splitter.split(line.text).take(self.fields.min(HEAD)).enumerate();
        fields.filter(|(index, _)| self.roles.is_value(*index))
    }

    /// A line above the first row that is a row too, seeing which columns hold values.
    fn row_among_titles(&self) -> Option<Line<'a>> {
        let options = self.body.head.options;
        let header = self.header.as_ref().map(|header| header.line);
        let is_below_header = |line: &Line| header.is_some_and(|header| line.start > header.start);
        let fits = |line: &Line<'a>| {
            let (count, bare) = count_fields(self.splitter, line.text);
            let mut values = self.values_in(*line);
            (count - bare..=count).contains(&self.fields)
                && (values.clone().any(|(_, field)| !field.is_bare()) || is_below_header(line))
                && values.all(|(_, field)| may_be_value(field.text, options))
        };
        let mut given = options.label_column.iter().chain(options.columns.iter().flatten());
        let needs_names = options.header == Some(true)
            || (self.roles.carried.iter().any(|own| own.field.is_none())
                && options.id_key.is_none())
            || self.names.iter().any(|name| name.eq_ignore_ascii_case("label"))
            || given.any(|column| matches!(column, Column::Name(name) if !name.contains(':')));
        // `id,true` above `7,0.5` is a header, since it has words where the rows have numbers.
        let is_like_rows = |line: &Line| {
            let pairs =
                self.splitter.split(line.text).zip(self.splitter.split(self.body.first.text));
            pairs.into_iter().all(|(own, below)| {
                let is_gap = is_missing(own.text) && own.text != b"Na";
                !is_any_number(below.text) || is_gap || starts_like_number(own.text)
            })
        };
        let below = |title: &Line| header.is_none() || is_below_header(title);
        let header_as_row = header.filter(|line| !needs_names && fits(line) && is_like_rows(line));
        header_as_row.or_else(|| self.titles.iter().copied().filter(below).find(fits))
    }

    /// The names of the values that are delivered.
    pub fn value_names(&self) -> Option<Vec<String>> {
        let name = |index: usize| self.names[index].clone();
        (!self.names.is_empty()).then(|| match &self.roles.kept {
            Some(kept) => kept.iter().copied().map(name).collect(),
            None => {
                (0..self.fields).filter(|&index| self.roles.is_value(index)).map(name).collect()
            }
        })
    }

    /// Warns of names that needed escapes, and fails for names whose bytes were lost.
    pub fn check_names(&self, words: &Words) -> Result<()> {
        let line = match &self.header {
            _ if self.names.is_empty() => None,
            Some(header) => Some(header.line),
            None => self.body.comment_above(&self.body.first),
        };
        let Some(line) = line else { return Ok(()) };
        words.decode(line.text).map(drop).map_err(|error| error.at(self.body.head.place(&line)))
    }

    /// The last line that is no row and no comment.
    pub fn last_above(&self) -> Option<Line<'a>> {
        let header = self.header.as_ref().map(|header| header.line);
        self.titles.iter().copied().chain(header).max_by_key(|line| line.start)
    }

    /// Fails if the last title and the first row are two halves of one row.
    pub fn check_quotes(&self) -> Result<()> {
        let splitter = self.body.splitter;
        let Some(title) = self.last_above() else { return Ok(()) };
        match splitter.stray_quote(title.text) {
            Some((index, field))
                if field.text.starts_with(b"\"")
                    && splitter.stray_quote(self.body.first.text).is_some() =>
            {
                Err(unclosed_quote(index).at(self.body.head.field_place(&title, &field)))
            }
            _ => Ok(()),
        }
    }

    fn missing_labels(&self) -> &'static [&'static str] {
        let Some(label) = self.roles.label else { return &[] };
        let is_missing = |field: &Field| is_one_of(field.text, MISSING_AMONG_NUMBERS);
        let mut present = self.body.column(label).filter(|field| !is_missing(field)).peekable();
        if present.peek().is_some() && present.all(|field| is_any_number(field.text)) {
            MISSING_AMONG_NUMBERS
        } else if self.names.is_empty() {
            &[]
        } else {
            MISSING_AMONG_WORDS
        }
    }

    pub fn decimal_mark(&self) -> Result<u8> {
        let Body { head, first, splitter, .. } = self.body;
        let inner_comma = if splitter.separator == Some(b',') { b'"' } else { b',' };
        if head.options.decimal_comma {
            return Ok(b',');
        } else if memchr::memchr(inner_comma, &head.text[first.start..]).is_none() {
            return Ok(b'.');
        }
        let fields = head.rows(first, splitter).flat_map(|row| {
            let fields = self.splitter.split(row.text).take(HEAD).enumerate();
            let values = fields.filter(|(index, _)| self.roles.is_value(*index));
            values.map(move |(_, field)| (head.number(&row), field))
        });
        decimal_mark(fields)
    }

    pub fn describe(&self, dialect: &mut Dialect) {
        let Body { head, first, count, ends_bare, .. } = self.body;
        let is_list = head.is_flat && self.roles.are_all_values();
        dialect.splitter = self.splitter;
        dialect.padding = count.saturating_sub(self.fields).max(usize::from(is_list && ends_bare));
        dialect.fields = (!is_list).then_some(self.fields);
        let Roles { label, kept, carried, .. } = &self.roles;
        dialect.columns = kept.as_ref().map(|kept| kept.iter().map(|&at| at as i64).collect());
        dialect.carried.clone_from(carried);
        dialect.missing_labels = self.missing_labels();
        dialect.refuses_codes = head.options.shape.is_none();
        dialect.starts_with_text =
            *label == Some(0) || (!self.roles.is_value(0) && self.body.holds_words(0));
        let rows = &head.text[first.start..];
        dialect.landmarks = Landmarks {
            first_offset: head.offset + first.start as u64,
            first_line: head.number(&first),
            rows: rows.get(..HEAD).map_or(rows, whole_tokens).to_vec(),
            names: self.names.clone(),
            ..Landmarks::default()
        };
    }
}

/// Where a header was asked for and no title is one: whether the first row is, or a comment.
fn is_header_itself(body: &Body) -> bool {
    let fields = body.splitter.split(body.first.text);
    let is_word = |field: Field| !may_be_value(field.text, body.head.options);
    let second = body.head.whole_rows(body.first, body.splitter).nth(1);
    let below = second.into_iter().flat_map(|row| body.splitter.split(row.text));
    let has_name = fields.clone().zip(below).any(|(own, below)| is_word(own) && !is_word(below));
    has_name || count_up(fields, 0) || body.names_in_comment().is_none()
}

/// A list may be empty, but a table may not.
fn without_rows(head: &Head, reading: &Reading) -> Result<()> {
    let Some(first) = reading.titles.first().or(reading.header.as_ref()) else {
        return match head.text {
            _ if head.is_flat => Ok(()),
            [] if head.lines_above == 0 && head.options.skip_footer == 0 => {
                Err(Error::corrupt("the file is empty")
                    .at(Place::line(1))
                    .with_hint("use [--shape -1] to read it as an empty list"))
            }
            _ => {
                Err(Error::corrupt("it has no rows of numbers")
                    .at(Place::line(head.lines_above + 1)))
            }
        };
    };
    let misspelt = reading.titles.iter().take(8).find_map(|title| {
        let mut tokens = Splitter::new(None, None).split(title.text);
        let parts = |token: Field| {
            let mut parts =
                std::iter::once(token.text).chain(token.text.split(|b| b",;".contains(b)));
            Some(parts.find_map(misspelling)?.error.at(head.field_place(title, &token)))
        };
        tokens.find_map(|token| parts(token).filter(|_| starts_like_number(token.text)))
    });
    Err(misspelt.unwrap_or_else(|| {
        Error::corrupt(format!(
            "it has no rows of numbers, only text such as {}",
            quoted(first.text)
        ))
        .at(head.place(first))
        .with_hint("if an unusual character separates the numbers, name it with --delimiter")
    }))
}
