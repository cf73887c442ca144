//! Settling what each line above the rows is, and what each column holds.

use super::dialect::{Dialect, Landmarks};
use super::encoding::Words;
use super::explain::{misspelling, unclosed_quote};
use super::fields::{Field, Splitter};
use super::head::{HEAD, Head, Line};
use super::header::{Body, Header, count_fields, is_index_name};
use super::labels::{MISSING_AMONG_NUMBERS, MISSING_AMONG_WORDS};
use super::sniff::{Reading, count_up, decimal_mark};
use super::tokens::*;
use crate::base::error::{Error, Place, Result};
use crate::base::options::Column;
use crate::base::wording::quoted;
use crate::format::kit::columns::resolve;

/// The columns that are looked at to find the label. Each look splits the first rows anew.
const MOST_CANDIDATES: usize = 64;

pub struct Table<'h, 'a> {
    pub body: Body<'h, 'a>,
    pub header: Option<Header<'a>>,
    /// The other lines above the rows that are no comments.
    pub titles: Vec<Line<'a>>,
    /// One for each field, or none.
    pub names: Vec<String>,
    /// Fields in a row, without the padding.
    pub fields: usize,
    pub label: Option<usize>,
    /// The columns that number or name the rows, in rising order.
    pub indexes: Vec<usize>,
    /// The fields to deliver, if not all but the label.
    pub kept: Option<Vec<usize>>,
    /// The same in rising order, to look one up.
    sorted_kept: Option<Vec<usize>>,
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
            if is_wanted && is_header_itself(&body) {
                reading.header = Some(reading.rows.remove(0));
                continue;
            }
            let table = Self::new(body, header, &reading.titles)?;
            match table.row_among_titles() {
                Some(line) if reading.header.is_none() => reading.make_row(line),
                _ => return Ok(Some(table)),
            }
        }
    }

    fn new(body: Body<'h, 'a>, header: Option<Header<'a>>, titles: &[Line<'a>]) -> Result<Self> {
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
        let unnamed = names.iter().take_while(|name| name.is_empty()).count();
        // A column that the user can name is delivered if asked for.
        let is_index = |&index: &usize| {
            index < unnamed
                || (options.columns.is_none() && is_index_name(names[index].as_bytes(), index))
        };
        let indexes = (0..names.len()).filter(is_index).collect();
        let is_title = |title: &&Line| header.as_ref().is_none_or(|h| h.line.start != title.start);
        let titles = titles.iter().filter(is_title).copied().collect();
        let mut table = Self {
            body,
            header,
            titles,
            names,
            fields,
            label: None,
            indexes,
            kept: None,
            sorted_kept: None,
        };
        table.label = table.find_label()?;
        table.kept = table.find_kept()?;
        table.sorted_kept = table.kept.clone();
        table.sorted_kept.iter_mut().for_each(|kept| kept.sort_unstable());
        Ok(table)
    }

    fn find_label(&self) -> Result<Option<usize>> {
        let options = self.body.head.options;
        if let Some(column) = &options.label_column {
            return Ok(Some(resolve(column, &self.names, self.fields)?[0]));
        }
        let first = if options.columns.is_some() { 0 } else { self.indexes.len() };
        let is_word = |field: Field| !is_any_number(field.text) && !is_unavailable(field.text);
        let is_named_so = |&index: &usize| self.names[index].eq_ignore_ascii_case("label");
        let is_label = |&index: &usize| {
            (index == first && self.header.is_some()) || self.body.column(index).any(is_word)
        };
        let named = (0..self.names.len()).filter(is_named_so).take(MOST_CANDIDATES).find(is_label);
        let is_filled =
            |index: &usize| self.body.column(*index).any(|field| !field.values_need_no_checks());
        let filled = self.indexes.iter().copied().take(MOST_CANDIDATES).find(is_filled);
        Ok(named.or(filled).or(self.indexes.first().copied()))
    }

    fn find_kept(&self) -> Result<Option<Vec<usize>>> {
        let is_no_label = |index: &usize| Some(*index) != self.label;
        let Some(columns) = &self.body.head.options.columns else {
            let values =
                (0..self.fields).filter(|index| self.indexes.binary_search(index).is_err());
            let has_others = self.indexes.iter().any(is_no_label);
            return Ok(has_others.then(|| values.filter(is_no_label).collect()));
        };
        let mut kept = Vec::new();
        for column in columns {
            kept.extend(resolve(column, &self.names, self.fields)?.into_iter().filter(is_no_label));
        }
        Ok((!columns.is_empty()).then_some(kept))
    }

    pub fn is_value(&self, index: usize) -> bool {
        Some(index) != self.label
            && self.sorted_kept.as_ref().is_none_or(|kept| kept.binary_search(&index).is_ok())
    }

    fn splitter(&self) -> Splitter {
        Splitter { label: self.label, ..self.body.splitter }
    }

    /// The fields of a line that are delivered, with their positions.
    pub fn values_in(&self, line: Line<'a>) -> impl Iterator<Item = (usize, Field<'a>)> + Clone {
        let fields = self.splitter().split(line.text).take(self.fields.min(HEAD)).enumerate();
        fields.filter(|(index, _)| self.is_value(*index))
    }

    /// A line above the first row that is a row too, seeing which columns hold values.
    fn row_among_titles(&self) -> Option<Line<'a>> {
        let options = self.body.head.options;
        let fits = |line: &Line<'a>| {
            let (count, bare) = count_fields(self.splitter(), line.text);
            let mut values = self.values_in(*line);
            (count - bare..=count).contains(&self.fields)
                && values.clone().any(|(_, field)| !field.values_need_no_checks())
                && values.all(|(_, field)| may_be_value(field.text, options))
        };
        let mut given = options.label_column.iter().chain(options.columns.iter().flatten());
        let needs_names = options.header == Some(true)
            || (self.label.is_some() && options.label_column.is_none())
            || self.names.iter().any(|name| name.eq_ignore_ascii_case("label"))
            || given.any(|column| matches!(column, Column::Name(name) if !name.contains(':')));
        // `id,true` above `7,0.5` is a header, since it has words where the rows have numbers.
        let is_like_rows = |line: &Line| {
            let pairs =
                self.splitter().split(line.text).zip(self.splitter().split(self.body.first.text));
            pairs.into_iter().all(|(own, below)| {
                !is_any_number(below.text) || is_missing(own.text) || starts_like_number(own.text)
            })
        };
        let header = self.header.as_ref().map(|header| header.line);
        let below = |title: &Line| header.is_none_or(|header| title.start > header.start);
        let header_as_row = header.filter(|line| !needs_names && fits(line) && is_like_rows(line));
        header_as_row.or_else(|| self.titles.iter().copied().filter(below).find(fits))
    }

    /// The names of the values that are delivered.
    pub fn value_names(&self) -> Option<Vec<String>> {
        let name = |index: usize| self.names[index].clone();
        (!self.names.is_empty()).then(|| match &self.kept {
            Some(kept) => kept.iter().copied().map(name).collect(),
            None => (0..self.fields).filter(|&index| self.is_value(index)).map(name).collect(),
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
        let Some(label) = self.label.filter(|label| !self.indexes.contains(label)) else {
            return &[];
        };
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

    fn decimal_mark(&self) -> Result<u8> {
        let Body { head, first, splitter, .. } = self.body;
        let inner_comma = if splitter.separator == Some(b',') { b'"' } else { b',' };
        if head.options.decimal_comma {
            return Ok(b',');
        } else if memchr::memchr(inner_comma, &head.text[first.start..]).is_none() {
            return Ok(b'.');
        }
        let fields = head.rows(first).flat_map(|row| {
            let fields = self.splitter().split(row.text).take(HEAD).enumerate();
            let values = fields.filter(|(index, _)| self.is_value(*index));
            values.map(move |(_, field)| (head.number(&row), field))
        });
        decimal_mark(fields)
    }

    pub fn describe(&self, dialect: &mut Dialect) -> Result<()> {
        let Body { head, first, count, ends_bare, .. } = self.body;
        let is_list = head.is_flat && self.label.is_none();
        dialect.point = self.decimal_mark()?;
        dialect.splitter = self.splitter();
        dialect.padding = (count - self.fields).max(usize::from(is_list && ends_bare));
        dialect.fields = (!is_list).then_some(self.fields);
        dialect.columns = self.kept.as_ref().map(|kept| kept.iter().map(|&at| at as i64).collect());
        dialect.missing_labels = self.missing_labels();
        dialect.starts_with_text =
            self.label == Some(0) || (!self.is_value(0) && self.body.holds_words(0));
        let start_of = |row: Line| row.text[..row.text.len().min(HEAD)].to_vec();
        dialect.landmarks = Landmarks {
            first_offset: head.offset + first.start as u64,
            first_line: head.number(&first),
            rows: head.rows(first).take(2).map(start_of).collect(),
            names: self.names.clone(),
        };
        Ok(())
    }
}

/// Where a header was asked for and no title is one: whether the first row is, or a comment.
fn is_header_itself(body: &Body) -> bool {
    let fields = body.splitter.split(body.first.text);
    let is_word = |field: Field| !may_be_value(field.text, body.head.options);
    let has_name = fields.clone().enumerate().any(|(index, field)| {
        is_word(field) && body.column(index).nth(1).is_some_and(|below| !is_word(below))
    });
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
