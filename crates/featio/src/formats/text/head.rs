//! The first bytes of a file, from which its dialect is decided.

use super::fields::{Field, first_line, is_blank, is_comment_line, without_end_mark};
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
    /// Whether its line end is in the head.
    pub is_ended: bool,
}

/// The lines of `head` that are not blank.
pub fn lines(head: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    lines_from(head, 0, 0)
}

/// Those from the offset `start` on, which has `index` line ends before it.
fn lines_from(
    head: &[u8],
    mut start: usize,
    mut index: u64,
) -> impl Iterator<Item = Line<'_>> + Clone {
    let all = std::iter::from_fn(move || {
        let rest = Some(&head[start..]).filter(|rest| !rest.is_empty())?;
        let (len, next) = first_line(rest);
        let text = without_end_mark(&rest[..len]);
        let line = Line { text, start, next: start + next, index, is_ended: next > len };
        start = line.next;
        index += 1;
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
    pub options: &'a ReadOptions,
}

impl<'a> Head<'a> {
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
    pub fn rows(&self, first: Line<'a>) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let below = lines_from(self.text, first.next, first.index + 1);
        std::iter::once(first).chain(below.filter(|line| !is_comment_line(line.text)))
    }

    /// Those of [`Self::rows`] that are not cut.
    pub fn whole_rows(&self, first: Line<'a>) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let is_complete = self.is_complete;
        self.rows(first).filter(move |line| is_complete || line.is_ended)
    }
}
