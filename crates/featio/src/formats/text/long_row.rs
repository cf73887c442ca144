//! A first row so long that it is read as a flat list is: in pieces, and never held as text.
//!
//! Its width is known only when all of it is read, so this happens while the file is scanned.

use super::cut::{self, list_end};
use super::decode::{PiecePlace, decode};
use super::dialect::Dialect;
use super::fields::{first_line, is_blank};
use super::head::HEAD;
use super::top::Top;
use crate::base::error::Result;
use crate::base::parallel::ordered;
use crate::base::values::Values;
use crate::format::kit::lines::{check_line, line_end};
use crate::format::{Context, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Tally};
use crate::source::{Reader, Region};

/// The bytes from which a row counts as long.
pub const LEAST: usize = 2 << 20;

/// The row, as far as it is read.
struct Row {
    values: Values,
    tally: Tally,
}

impl Row {
    fn add(&mut self, part: Result<Chunk>) -> Result<()> {
        let part = part.map_err(|error| self.tally.located(error))?;
        self.tally.absorb(&part.tally, true);
        part.append_to(&mut self.values)
    }
}

/// Cuts the first line into parts.
struct Parts<'a> {
    reader: &'a mut Reader,
    dialect: &'a Dialect,
    context: &'a Context<'a>,
    /// Where the line starts in the file.
    start: u64,
    is_over: bool,
    /// Whether the last part so far ends with a separator.
    is_closed: bool,
}

fn is_closed(text: &[u8], dialect: &Dialect) -> bool {
    let separator = dialect.splitter.separator;
    let is_mark =
        |byte: &&u8| Some(**byte) == separator || !(is_blank(**byte) || b"\r\n".contains(byte));
    separator.is_some() && text.iter().rfind(is_mark).copied() == separator
}

impl Parts<'_> {
    fn cut(&mut self) -> Result<(Region, PiecePlace)> {
        let offset = self.reader.position();
        let (end, open_end) = list_end(self.reader, self.context.piece, self.dialect)?;
        let text = self.reader.peek(end)?;
        let (len, next) = first_line(text);
        let open_end = open_end && len == next;
        if len > 0 {
            self.is_closed = is_closed(&text[..len], self.dialect);
        }
        self.is_over = !open_end;
        check_line(offset - self.start + next as u64, self.start, &self.dialect.limits)?;
        self.context.options.report(offset, self.reader.size().unwrap_or(0))?;
        let place = PiecePlace { offset, lines: 0, open_start: offset > self.start, open_end };
        Ok((self.reader.take(next)?, place))
    }
}

impl Iterator for Parts<'_> {
    type Item = Result<(Region, PiecePlace)>;

    fn next(&mut self) -> Option<Self::Item> {
        let part = (!self.is_over).then(|| self.cut())?;
        self.is_over |= part.is_err();
        Some(part)
    }
}

/// Whether another long row follows that does not end with a separator.
fn next_row_is_open(reader: &mut Reader, dialect: &Dialect) -> Result<bool> {
    let end = line_end(reader, 0, &dialect.limits)?;
    Ok(end > HEAD && !is_closed(reader.peek_at(end - HEAD, HEAD)?, dialect))
}

/// The reader is at the start of the row, and the dialect that of a flat list.
pub fn scan(mut top: Top, reader: &mut Reader, context: &Context) -> Result<Scan> {
    // Without one of its parts the row has no width, so even `check` cannot go on.
    top.dialect.lenient = false;
    let dialect = &top.dialect;
    let tally = Tally { lines: top.lines, ..Tally::default() };
    let mut row = Row { values: Values::new(dialect.dtype), tally };
    let start = reader.position();
    let mut parts = Parts { reader, dialect, context, start, is_over: false, is_closed: false };
    let work = |_, part: Result<(Region, PiecePlace)>| {
        let (bytes, place) = part?;
        decode(&bytes.read()?, dialect, place)
    };
    ordered(context.options.threads, &mut parts, |_| context.piece, work, |part| row.add(part))?;
    let mut is_closed = parts.is_closed;
    if is_closed && next_row_is_open(reader, dialect)? {
        // The separator stands before a missing value, which belongs to the line above.
        is_closed = false;
        row.tally.lines -= 1;
        row.add(decode(b"NA\n", dialect, PiecePlace { offset: start, ..PiecePlace::default() }))?;
    }
    reader.forget();
    top.dialect.lenient = context.lenient;
    top.dialect.padding = is_closed.into();
    top.dialect.fields = Some(row.values.len());
    let schema = top.dialect.schema();
    let chunk = Chunk::new(schema.clone(), Data::Owned(row.values), Annotations::new(1));
    let mut first = Some(Chunk { tally: row.tally, ..chunk });
    Ok(top.into_scan(schema, |dialect, _| {
        let mut others = cut::cutter(dialect, 0, context.piece);
        Box::new(move |reader| match first.take() {
            Some(chunk) => Ok(Some(Piece::ready(chunk))),
            None => others(reader),
        })
    }))
}
