//! The first bytes of a file, from which its dialect is decided.

use super::fields::{
    Field, Splitter, count_line_ends, is_blank, is_comment_line, without_end_mark,
};
use crate::base::error::Place;
use crate::base::options::ReadOptions;

/// The bytes that the dialect is decided from, unless the first row lies further down.
pub const HEAD: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// Its offset in the head.
    pub start: usize,
    /// The next line's.
    pub next: usize,
    /// Line ends before it in the head.
    pub index: u64,
    /// Line ends before the next line. A row may have some within quotes.
    pub next_index: u64,
    /// Whether its line end is in the head.
    pub is_ended: bool,
}

/// The lines of `head` that are not blank.
pub fn lines(head: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    rows(head, Splitter::new(None, None))
}

/// The same, where a line goes on to the end of a field that `splitter` finds in quotes.
pub fn rows(head: &[u8], splitter: Splitter) -> impl Iterator<Item = Line<'_>> + Clone {
    rows_from(head, splitter, 0, 0)
}

/// Those from the offset `start` on, which has `index` line ends before it.
fn rows_from(
    head: &[u8],
    splitter: Splitter,
    mut start: usize,
    mut index: u64,
) -> impl Iterator<Item = Line<'_>> + Clone {
    let all = std::iter::from_fn(move || {
        let rest = Some(&head[start..]).filter(|rest| !rest.is_empty())?;
        let (len, next) = splitter.first_row(rest);
        let text = without_end_mark(&rest[..len]);
        let has_quotes = splitter.separator.is_some() && memchr::memchr(b'"', text).is_some();
        let next_index = index + 1 + if has_quotes { count_line_ends(text) } else { 0 };
        let line =
            Line { text, start, next: start + next, index, next_index, is_ended: next > len };
        start = line.next;
        index = next_index;
        Some(line)
    });
    all.filter(|line| !line.text.iter().copied().all(is_blank))
}

/// The bytes up to their last whole token. A cut token could pass for a word, and a cut CRLF for
/// two line ends.
pub fn whole_tokens(bytes: &[u8]) -> &[u8] {
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let ends_token = |byte: &u8| matches!(byte, b'\n' | b'\r' | b',' | b';') || is_blank(*byte);
    &bytes[..bytes.iter().rposition(ends_token).map_or(0, |at| at + 1)]
}

pub struct Head<'a> {
    pub text: &'a [u8],
    /// Whether the file ends with it.
    pub is_complete: bool,
    /// Where it starts in the file.
    pub offset: u64,
    pub lines_above: u64,
    /// Whether the file is read as one list, whatever its lines.
    pub is_flat: bool,
    /// Whether the file's name says that it is a separated table, even if it has one column.
    pub is_in_csv: bool,
    pub options: &'a ReadOptions,
}

impl<'a> Head<'a> {
    /// Whether a first row of numbers can be taken for the header without an option. It cannot in
    /// one long list.
    pub fn may_have_header(&self) -> bool {
        let has_rows = self.options.shape.as_ref().is_some_and(|shape| shape.len() > 1);
        self.options.header.is_none() && (!self.is_flat || has_rows)
    }

    /// A line's number in the file.
    pub fn number(&self, line: &Line) -> u64 {
        self.lines_above + line.index + 1
    }

    pub fn place(&self, line: &Line) -> Place {
        Place::line(self.number(line))
    }

    pub fn field_place(&self, line: &Line, field: &Field) -> Place {
        Place { column: Some(field.start as u64 + 1), ..self.place(line) }
    }

    /// `first` and the lines below it that are no comments. The last may be cut.
    pub fn rows(
        &self,
        first: Line<'a>,
        splitter: Splitter,
    ) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let below = rows_from(self.text, splitter, first.next, first.next_index);
        std::iter::once(first).chain(below.filter(|line| !is_comment_line(line.text)))
    }

    /// Those of [`Self::rows`] that are not cut.
    pub fn whole_rows(
        &self,
        first: Line<'a>,
        splitter: Splitter,
    ) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let is_complete = self.is_complete;
        self.rows(first, splitter).filter(move |line| is_complete || line.is_ended)
    }
}
