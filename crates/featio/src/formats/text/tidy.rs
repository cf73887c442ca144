//! Rewriting rows so that the vector parser takes them: without their label, id and fields, their
//! unwanted outer fields and their quotes, and with `nan` for a missing value.
//!
//! A line is rewritten only if the vector parser then reads what the token-by-token way would, or
//! refuses it. That way has the last word on every other line.

use std::ops::Range;

use featio_numbers::LONGEST_TOKEN;
use memchr::{memchr, memmem, memrchr};

use super::comments::before_comment;
use super::dialect::Dialect;
use super::fields::{
    END_MARK, Field, Splitter, first_line, is_blank, is_comment_line, leaves_quote_open,
};
use super::tokens::is_missing;

/// Unwanted columns this near to either end of a row are cut off, since they often hold text.
const OUTER: usize = 8;

/// A line that was rewritten.
pub struct Line<'t> {
    /// Where it starts, and where the next one does.
    pub span: Range<usize>,
    /// Its length without its end.
    pub len: usize,
    pub label: Option<Field<'t>>,
    /// Where its id and fields are in [`Tidier::cells`].
    pub cells: Range<usize>,
    /// The number of missing values, and the offset of the first in the line.
    pub missing: (u64, usize),
}

pub struct Tidier<'t> {
    splitter: Splitter,
    /// The separators after a row's last field.
    padding: usize,
    /// The fields that are copied in one go. Those around them are split off one by one.
    body: Range<usize>,
    /// The fields that a rewritten row has, in rising order.
    copied: Vec<usize>,
    /// Which of them to deliver, if not all in order.
    pub kept: Option<Vec<usize>>,
    fields: usize,
    /// The columns of the ids and fields, in rising order.
    carried: Vec<usize>,
    /// Finds two separators in a row.
    empty: Option<memmem::Finder<'static>>,
    /// Whether to look for missing values and comments, which takes time.
    pub mends: bool,
    /// Whether a missing value may be one of the user's, which are counted apart.
    has_markers: bool,
    pub text: Vec<u8>,
    pub lines: Vec<Line<'t>>,
    pub cells: Vec<Field<'t>>,
}

impl<'t> Tidier<'t> {
    /// `wanted` lists the fields to deliver, if not all but the label and the carried ones.
    pub fn new(dialect: &Dialect, wanted: Option<&[usize]>) -> Option<Self> {
        let fields = dialect.fields?;
        let splitter = dialect.splitter;
        let carried: Vec<_> = dialect.carried.iter().map(|own| own.column).collect();
        let mut sorted = wanted.map(<[usize]>::to_vec);
        sorted.iter_mut().for_each(|sorted| sorted.sort_unstable());
        let is_wanted = |field: &usize| match &sorted {
            Some(sorted) => sorted.binary_search(field).is_ok(),
            None => splitter.label != Some(*field) && carried.binary_search(field).is_err(),
        };
        let outer = (0..OUTER.min(fields)).flat_map(|field| [field, fields - 1 - field]);
        let mut cut: Vec<_> =
            outer.filter(|field| !is_wanted(field)).chain(splitter.label).collect();
        cut.extend(&carried);
        cut.sort_unstable();
        let starts = std::iter::once(0).chain(cut.iter().map(|field| field + 1));
        let gaps = starts.zip(cut.iter().chain([&fields])).map(|(start, &end)| start..end);
        let body = gaps.max_by_key(Range::len)?;
        let copied: Vec<_> = (0..fields).filter(|f| body.contains(f) || is_wanted(f)).collect();
        let position = |field: &usize| copied.partition_point(|other| other < field);
        let kept =
            wanted.filter(|&wanted| wanted != copied).map(|w| w.iter().map(position).collect());
        (!body.is_empty() && dialect.literal.is_none()).then(|| Self {
            splitter,
            padding: splitter.separator.map_or(0, |_| dialect.padding),
            body,
            copied,
            fields,
            kept,
            empty: splitter.separator.map(|byte| memmem::Finder::new(&[byte; 2]).into_owned()),
            // Without a column of text, the vector parser has already refused a line.
            mends: splitter.label.is_none() && carried.is_empty(),
            carried,
            has_markers: dialect.markers.has_words(),
            text: Vec::new(),
            lines: Vec::new(),
            cells: Vec::new(),
        })
    }

    /// The fields of a rewritten row.
    pub fn width(&self) -> usize {
        self.copied.len()
    }

    /// Rewrites the lines from `at` on, until one resists or `bytes` are passed. Tells whether
    /// none resisted.
    pub fn rewrite(&mut self, text: &'t [u8], mut at: usize, bytes: usize) -> bool {
        self.text.clear();
        self.lines.clear();
        self.cells.clear();
        let end = text.len().min(at + bytes);
        while at < end {
            let (len, next) = first_line(&text[at..]);
            let before = self.text.len();
            let cells = self.cells.len()..self.cells.len();
            let mut line = Line { span: at..at + next, len, label: None, cells, missing: (0, 0) };
            if len > 0 && self.row(&text[at..at + len], &mut line).is_none() {
                self.text.truncate(before);
                return false;
            }
            self.text.push(b'\n');
            self.lines.push(line);
            at += next;
        }
        true
    }

    fn row(&mut self, mut row: &'t [u8], line: &mut Line<'t>) -> Option<()> {
        if is_comment_line(row) || row.ends_with(&[END_MARK]) {
            return None;
        }
        let splitter = self.splitter;
        let separator = splitter.separator.unwrap_or(b' ');
        for _ in 0..self.padding {
            row = row.strip_suffix(&[separator])?;
        }
        let mut head = splitter.split(row);
        for index in 0..self.body.start {
            if self.outer_field(index, head.next()?, line)? {
                self.text.push(separator);
            }
        }
        let start = row.len() - head.rest().len();
        // Fields after the body may be text, in which `#` begins no comment.
        if self.mends && self.body.end == self.fields && self.padding == 0 {
            row = &row[..start + before_comment(&row[start..], splitter.separator).len()];
        }
        let mut end = row.len();
        for _ in self.body.end..self.fields {
            end = self.before_last_field(&row[..end])?;
        }
        let body = row.get(start..end).filter(|body| !body.iter().all(|&byte| is_blank(byte)))?;
        if splitter.quote == Some(body[0]) {
            self.unquote(body)?;
        } else if self.mends && self.kept.is_none() && !self.has_markers {
            line.missing = self.mend(body, start);
        } else {
            self.text.extend_from_slice(body);
        }
        let mut tail = splitter.split_from(row, end + 1, self.body.end);
        for index in self.body.end..self.fields {
            self.text.push(separator);
            if !self.outer_field(index, tail.next()?, line)? {
                self.text.pop();
            }
        }
        // A row of nothing but separators is no row of missing values.
        (tail.next().is_none() && line.missing.0 < self.body.len() as u64).then_some(())
    }

    /// Notes a label or a carried cell, and copies a value. Tells whether the field is one.
    #[inline(always)]
    fn outer_field(&mut self, index: usize, field: Field<'t>, line: &mut Line<'t>) -> Option<bool> {
        if !field.quoted && leaves_quote_open(field.text) {
            return None;
        }
        while self.carried.get(line.cells.len()) == Some(&index) {
            self.cells.push(field);
            line.cells.end += 1;
        }
        if self.splitter.label == Some(index) {
            // The vector parser is used only if the limit on tokens allows this many bytes.
            line.label = Some(Some(field).filter(|label| label.text.len() <= LONGEST_TOKEN)?);
        }
        if self.copied.len() == self.body.len() || self.copied.binary_search(&index).is_err() {
            return Some(false);
        }
        // Anything but one token could make up for a wrong count elsewhere in the row.
        let splits = |&byte: &u8| is_blank(byte) || Some(byte) == self.splitter.separator;
        (!field.text.is_empty() && !field.text.iter().any(splits)).then(|| {
            self.text.extend_from_slice(field.text);
            true
        })
    }

    /// Where the separator before the last field probably is. After a wrong guess the body is not
    /// all numbers, or the tail has the wrong count.
    fn before_last_field(&self, mut row: &[u8]) -> Option<usize> {
        if self.splitter.separator.is_none() {
            row = &row[..row.iter().rposition(|&byte| !is_blank(byte))? + 1];
        }
        if let Some(quote) = self.splitter.quote.filter(|quote| row.last() == Some(quote)) {
            row = &row[..memrchr(quote, &row[..row.len() - 1])?];
        }
        match self.splitter.separator {
            Some(separator) => memrchr(separator, row),
            None => row.iter().rposition(|&byte| is_blank(byte)),
        }
    }

    /// Copies fields that are all in quotes, with blanks for the quotes.
    fn unquote(&mut self, body: &[u8]) -> Option<()> {
        let quote = body[0];
        let separator = self.splitter.separator?;
        let inner = body.get(1..body.len() - 1).filter(|_| body.ends_with(&[quote]))?;
        // Each separator must stand between two quotes, and no quote elsewhere.
        let near = inner.iter().zip(&body[..inner.len()]).zip(&body[2..]);
        let stray = near.fold(false, |stray, ((&byte, &before), &after)| {
            let bare = (byte == separator) & ((before != quote) | (after != quote));
            stray | bare | ((byte == quote) & ((before == separator) == (after == separator)))
        });
        let unopened = inner.first().into_iter().chain(inner.last()).any(|&byte| byte == separator);
        self.text.extend(inner.iter().map(|&byte| if byte == quote { b' ' } else { byte }));
        (!stray && !unopened && !inner.iter().all(|&byte| is_blank(byte))).then_some(())
    }

    /// Copies fields, with `nan` for the missing ones. Gives their number and where the first is.
    fn mend(&mut self, body: &[u8], start: usize) -> (u64, usize) {
        let separator = self.splitter.separator;
        let ends = |&byte: &u8| is_blank(byte) || Some(byte) == separator;
        let next_empty = |from: usize| {
            let between = self.empty.as_ref()?.find(&body[from..]).map(|at| from + at + 1);
            between
                .or((from < body.len() && body.last().copied() == separator).then_some(body.len()))
        };
        // The usual words for a missing value end in A. The others are read token by token.
        let next_word = |mut from: usize| loop {
            let end = from + memchr(b'A', &body[from..])? + 1;
            let first = body[..end].iter().rev().take(5).position(ends).map_or(0, |len| end - len);
            if body.get(end).is_none_or(ends) && is_missing(&body[first..end]) {
                return Some(first..end);
            }
            from = end;
        };
        let mut empty = if Some(body[0]) == separator { Some(0) } else { next_empty(0) };
        let mut word = next_word(0);
        let mut done = 0;
        let mut missing = (0, 0);
        loop {
            let hole = match (empty, word.clone()) {
                (Some(at), later) if later.as_ref().is_none_or(|later| at < later.start) => {
                    empty = next_empty(at);
                    at..at
                }
                (_, Some(hole)) => {
                    word = next_word(hole.end);
                    hole
                }
                _ => break,
            };
            self.text.extend_from_slice(&body[done..hole.start]);
            self.text.extend_from_slice(b"nan");
            missing = (missing.0 + 1, if missing.0 == 0 { start + hole.start } else { missing.1 });
            done = hole.end;
        }
        self.text.extend_from_slice(&body[done..]);
        missing
    }
}
