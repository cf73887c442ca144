//! One piece of text into values.

use super::cut::LONG_LINE;
use super::dialect::Dialect;
use super::faults::Faults;
use super::fields::{Field, count_line_ends, is_blank, is_comment, is_comment_line};
use super::rows::RowParser;
use super::short_cuts::ShortCuts;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::records::Chunk;

/// Where a piece lies in its file.
#[derive(Clone, Copy, Default)]
pub struct PiecePlace {
    pub offset: u64,
    /// Lines above it that no other piece counts.
    pub lines: u64,
    /// Whether it starts inside a line.
    pub open_start: bool,
    /// Whether it ends inside a line.
    pub open_end: bool,
}

/// Fails unless there is memory to decode a piece that a long line has made much larger than usual.
fn require_room_to_decode(text: &[u8], dialect: &Dialect) -> Result<()> {
    const LARGE: usize = 1 << 20;
    // Lists double when they are full. The short cuts copy the text and list the fields.
    let chosen = if dialect.columns.is_some() { size_of::<Field>() + 32 } else { 0 };
    let for_a_field = 2 * (dialect.dtype.size() + chosen) + 16;
    let needed = |fields: usize| fields.saturating_mul(for_a_field).saturating_add(2 * text.len());
    // The fields are counted only if there is no room for one at every byte.
    if text.len() < LARGE || require_room(needed(text.len())).is_ok() {
        return Ok(());
    }
    let separator = dialect.splitter.separator;
    let ends_field = |pair: &&[u8]| match separator {
        _ if matches!(pair[1], b'\n' | b'\r' | b'#') => true,
        Some(separator) => pair[1] == separator,
        None => is_blank(pair[1]) && !is_blank(pair[0]),
    };
    require_room(needed(text.windows(2).filter(ends_field).count() + 1))
}

pub fn decode(text: &[u8], dialect: &Dialect, place: PiecePlace) -> Result<Chunk> {
    require_room_to_decode(text, dialect)?;
    let mut rows = RowParser::new(dialect, text.len(), place);
    let mut short_cuts = ShortCuts::new(dialect);
    let mut faults = Faults::default();
    let mut at = 0;
    // After lines that the vector parser refused at once, it is asked less and less often.
    let mut pause = 0;
    while at < text.len() {
        if let Some(short_cuts) = short_cuts.as_mut().filter(|_| !rows.has_met_code) {
            let taken = short_cuts.read(&mut rows, &text[at..], place.offset + at as u64)?;
            pause = if taken == 0 { (pause * 2 + 1).min(64) } else { 1 };
            at += taken;
        }
        for _ in 0..pause.max(1) {
            if at < text.len() {
                at += read_line(&mut rows, &mut faults, text, at, place)?;
            }
        }
    }
    if place.open_end {
        let last_line = memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1);
        rows.tally.open_line = (text.len() - last_line) as u64;
    }
    faults.list_in(&mut rows.tally);
    rows.finish()
}

/// Reads the line that starts `at` this offset token by token. Returns its length with its end.
fn read_line(
    rows: &mut RowParser,
    faults: &mut Faults,
    text: &[u8],
    at: usize,
    place: PiecePlace,
) -> Result<usize> {
    let (len, next) = rows.dialect.first_row(&text[at..]);
    let line = &text[at..at + len];
    let values = rows.values.len();
    let labels = rows.label_keys.len();
    let count = rows.count;
    rows.offset = place.offset + at as u64;
    let mut read = rows.line(line, place.open_start && at == 0);
    if place.open_end && len == next && (is_comment_line(line) || ends_in_comment(line)) {
        let cause = format!("a comment in a flat list may be at most {} bytes long", LONG_LINE / 2);
        read = read.and(Err(Error::limit(cause).at(rows.place(None)).into()));
    }
    if let Err(fault) = read {
        if !rows.dialect.lenient || fault.error.stops_the_run() {
            return Err(fault.error);
        }
        rows.values.truncate(values);
        rows.label_keys.truncate(labels);
        rows.cells.iter_mut().for_each(|cells| cells.truncate(count));
        faults.add(fault);
    }
    rows.tally.lines += count_line_ends(&text[at..at + next]);
    Ok(next)
}

fn ends_in_comment(line: &[u8]) -> bool {
    let starts_token = |at: usize| at == 0 || !matches!(line[at - 1], b'.' | b'#');
    memchr::memchr_iter(b'#', line).any(|at| starts_token(at) && is_comment(&line[at..]))
}
