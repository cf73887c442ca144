//! Cutting text into pieces: between lines, or in a flat list between any two numbers.

use std::sync::Arc;

use super::decode::{PiecePlace, decode};
use super::dialect::Dialect;
use super::fields::{first_line, is_blank};
use super::tokens::stands_for_value;
use crate::base::error::Result;
use crate::format::kit::lines::{find_line_end, line_end};
use crate::format::{Cutter, Piece};
use crate::source::Reader;

/// A flat list is cut inside a line only if the line goes on for this long.
pub const LONG_LINE: usize = 64 << 10;

/// Where a piece of a flat list ends, and whether that is inside a line.
pub fn list_end(reader: &mut Reader, target: usize, dialect: &Dialect) -> Result<(usize, bool)> {
    if let Some(end) = find_line_end(reader, target, LONG_LINE / 2)? {
        return Ok((end, false));
    }
    let parts =
        |byte: u8| dialect.splitter.separator.map_or(is_blank(byte), |separator| separator == byte);
    // The next piece must not start with what would be a comment at the start of a line, and this
    // one must not end with an empty field, which would pass for a closing separator.
    let is_gap =
        |near: &[u8]| parts(near[1]) && near[2] != b'%' && (is_blank(near[1]) || !parts(near[0]));
    let window = reader.peek_at(target, LONG_LINE / 2)?;
    match window.windows(3).position(is_gap) {
        Some(gap) => Ok((target + gap + 2, true)),
        None => Ok((line_end(reader, target, &dialect.limits)?, false)),
    }
}

/// Whether text is a row, or the start of one, rather than a line within a cell in quotes.
fn is_row(text: &[u8], is_whole: bool, dialect: &Dialect) -> bool {
    const ENOUGH: usize = 8;
    let mut values: Vec<_> = dialect.value_columns().take(ENOUGH).collect();
    let is_wide = values.len() == ENOUGH;
    let mut count = 0;
    for (index, field) in dialect.splitter.split(text).enumerate() {
        if let Some(vectors) = dialect.vectors.as_ref().filter(|_| values.contains(&index)) {
            return vectors.starts(field.text);
        }
        let is_half =
            !field.quoted && (field.text.starts_with(b"\"") || field.text.ends_with(b"\""));
        let is_value = || stands_for_value(field.text) || dialect.markers.contains(field.text);
        if is_half || (values.contains(&index) && !is_value()) {
            return false;
        }
        values.retain(|&column| column != index);
        if is_wide && values.is_empty() {
            return true;
        }
        count += 1;
    }
    is_whole && dialect.fields.is_some_and(|all| (all..=all + dialect.padding).contains(&count))
}

/// Where a piece of a table ends: before the first row from `target` on. Following the quotes from
/// the top would make one thread read the whole file, so a row is told by its looks. If that cuts a
/// cell in two, the first half is refused for its open quote.
fn row_end(reader: &mut Reader, target: usize, dialect: &Dialect) -> Result<usize> {
    let end = line_end(reader, target, &dialect.limits)?;
    for size in [4 << 10, 1 << 20].into_iter().filter(|_| dialect.may_span_lines()) {
        let window = reader.peek_at(end, size)?;
        let mut at = 0;
        while at < window.len() {
            let (len, next) = dialect.first_row(&window[at..]);
            if is_row(&window[at..at + len], next > len, dialect) {
                return Ok(end + at);
            }
            at += first_line(&window[at..]).1;
        }
        if window.len() < size {
            return Ok(end + window.len());
        }
    }
    Ok(end)
}

/// `lines` is the number of lines above the first piece.
pub fn cutter(dialect: Arc<Dialect>, mut lines: u64, target: usize) -> Cutter {
    let mut open_start = false;
    Box::new(move |reader| {
        let offset = reader.position();
        let (end, open_end) = match dialect.fields {
            _ if reader.size().is_some_and(|size| size - offset <= target as u64) => {
                (target + 1, false)
            }
            Some(_) => (row_end(reader, target, &dialect)?, false),
            None => list_end(reader, target, &dialect)?,
        };
        let bytes = reader.take(end)?;
        if bytes.len() == 0 {
            return Ok(None);
        }
        let place = PiecePlace { offset, lines: std::mem::take(&mut lines), open_start, open_end };
        open_start = open_end;
        let dialect = dialect.clone();
        Ok(Some(Piece::new(bytes, None, move |bytes| decode(&bytes, &dialect, place))))
    })
}
