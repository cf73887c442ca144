//! Cutting text into pieces: between lines, or in a flat list between any two numbers.

use std::sync::Arc;

use super::decode::{Stretch, decode};
use super::dialect::Dialect;
use super::fields::{first_line, is_blank};
use crate::error::Result;
use crate::formats::contract::{Cutter, Piece};
use crate::limits::Limits;
use crate::source::Reader;

/// A flat list is cut inside a line only if the line goes on for this long.
pub const LONG_LINE: usize = 64 << 10;

/// The offset after the first line end from `from` on, or after the last byte. `None` if neither
/// lies within `most` bytes.
fn find_line_end(reader: &mut Reader, from: usize, most: usize) -> Result<Option<usize>> {
    let (mut at, mut step) = (from, 8 << 10);
    while at - from < most {
        // One byte more shows whether a CR has its LF.
        let window = reader.peek_at(at, step + 1)?;
        match first_line(window) {
            (end, next) if end < step || window.len() <= step => return Ok(Some(at + next)),
            _ => (at, step) = (at + step, (step * 2).min(1 << 20)),
        }
    }
    Ok(None)
}

pub fn line_end(reader: &mut Reader, from: usize, limits: &Limits) -> Result<usize> {
    let most = usize::try_from(limits.record).unwrap_or(usize::MAX);
    let end = find_line_end(reader, from, most)?;
    limits
        .check_record(end.map_or(limits.record.saturating_add(1), |end| (end - from) as u64))
        .map_err(|error| {
            error
                .at(crate::Place::byte(reader.position()))
                .with_hint("read a long list with --shape -1, or raise --limit record=N")
        })?;
    Ok(end.unwrap_or(from))
}

/// Where a piece of a flat list ends, and whether that is inside a line.
fn list_end(reader: &mut Reader, target: usize, dialect: &Dialect) -> Result<(usize, bool)> {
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

/// `lines` is the number of lines above the first piece.
pub fn cutter(dialect: Arc<Dialect>, mut lines: u64, target: usize) -> Cutter {
    Box::new(move |reader| {
        let offset = reader.position();
        let (end, open_end) = match dialect.fields {
            _ if reader.size().is_some_and(|size| size - offset <= target as u64) => {
                (target + 1, false)
            }
            Some(_) => (line_end(reader, target, &dialect.limits)?, false),
            None => list_end(reader, target, &dialect)?,
        };
        let bytes = reader.take(end)?;
        if bytes.len() == 0 {
            return Ok(None);
        }
        let (dialect, stretch) =
            (dialect.clone(), Stretch { offset, lines: std::mem::take(&mut lines), open_end });
        Ok(Some(Piece::new(bytes, None, move |bytes| decode(&bytes, &dialect, stretch))))
    })
}
