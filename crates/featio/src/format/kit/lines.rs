//! Cutting between lines, which end in LF, CR LF or CR.

use crate::base::error::{Place, Result};
use crate::base::limits::Limits;
use crate::source::Reader;

/// The first line's length, and where the next one starts.
pub fn first_line(text: &[u8]) -> (usize, usize) {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(end) => (end, end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 }),
        None => (text.len(), text.len()),
    }
}

/// The offset after the first line end from `from` on, or after the last byte. `None` if neither
/// lies within `most` bytes.
pub fn find_line_end(reader: &mut Reader, from: usize, most: usize) -> Result<Option<usize>> {
    let mut at = from;
    let mut step = 8 << 10;
    while at - from < most {
        // One byte more shows whether a CR has its LF.
        let window = reader.peek_at(at, step + 1)?;
        match first_line(window) {
            (end, next) if end < step || window.len() <= step => return Ok(Some(at + next)),
            _ => at += step,
        }
        step = (step * 2).min(1 << 20);
    }
    Ok(None)
}

/// Like [`find_line_end`], with an error for a line that is over the record limit. To cut a piece
/// of whole lines, take `line_end(reader, context.piece, limits)` bytes.
pub fn line_end(reader: &mut Reader, from: usize, limits: &Limits) -> Result<usize> {
    let most = usize::try_from(limits.record).unwrap_or(usize::MAX);
    let end = find_line_end(reader, from, most)?;
    let len = end.map_or(limits.record.saturating_add(1), |end| (end - from) as u64);
    check_line(len, reader.position(), limits)?;
    Ok(end.unwrap_or(from))
}

/// Fails if a line of `len` bytes, which starts at `offset`, is over the record limit.
pub fn check_line(len: u64, offset: u64, limits: &Limits) -> Result<()> {
    limits.check_record(len).map_err(|error| {
        error
            .at(Place::byte(offset))
            .with_hint("read a long list with [--shape -1], or raise [--limit record=N]")
    })
}
