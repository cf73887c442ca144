//! A sheet as CSV, in which line N is row N, and every filled row has the same columns.

use std::io::{self, BufReader, BufWriter, Read, Write};

use super::book::{Book, Position};
use super::bounds::check_expansion;
use super::spelling::{cell_name, is_empty, is_numeric, push_cell, uncalculated};
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::source::{Region, Spool};

/// The text of a larger sheet is kept in a temporary file.
const MOST_IN_MEMORY: usize = 1 << 20;
/// The rows and columns of the largest sheet that any program makes.
const LARGEST: Position = (1 << 24, 1 << 15);
/// An empty row within the table is a separator and a line end, of which the text reader warns.
const EMPTY_ROW: u64 = 2;

/// A row that is not empty.
struct Row {
    index: u32,
    /// Its first and its last filled column.
    first: u32,
    last: u32,
    /// The offset and the length of its text.
    start: u64,
    len: u64,
}

pub struct Sheet {
    pub name: String,
    pub text: Region,
    pub separator: u8,
    /// Whether any cell is numeric, as none is in a sheet of notes.
    pub has_numbers: bool,
    /// Whether it has a formula without a result.
    pub has_uncalculated: bool,
    rows: Vec<Row>,
    /// The first column that has a filled cell, with which the lines start.
    left: u32,
}

fn spool() -> BufWriter<Spool> {
    BufWriter::with_capacity(64 << 10, Spool::in_memory_up_to(MOST_IN_MEMORY))
}

fn spooled(spool: BufWriter<Spool>) -> Result<Region> {
    Ok(spool.into_inner().map_err(|error| error.into_error())?.into_region())
}

impl Sheet {
    /// `stored` is the size of the workbook's file.
    pub fn spell(book: &mut Book, name: &str, stored: u64, options: &ReadOptions) -> Result<Self> {
        let mut sheet = Self {
            name: name.into(),
            text: bytes::Bytes::new().into(),
            separator: if options.decimal_comma { b';' } else { b',' },
            has_numbers: false,
            has_uncalculated: false,
            rows: Vec::new(),
            left: u32::MAX,
        };
        // Only the last cell shows how wide the rows are, so they are padded in a second pass.
        let mut unpadded = spool();
        let mut budget = MemoryBudget::new(options.limits);
        let (mut right, mut bytes, mut visited) = (0, 0, 0u32);
        let mut cell = String::new();
        book.visit(name, &mut |at @ (index, column), value| {
            visited = visited.wrapping_add(1);
            if visited % (1 << 14) == 0 {
                options.report(0, 0)?;
            }
            let value = value.as_ref();
            if is_empty(value) {
                return Ok(true);
            }
            let here = |error: Error| error.within(&format!("{name}!{}", cell_name(at)));
            let previous = sheet.rows.last().map(|row| (row.index, row.last));
            if previous >= Some(at) || index >= LARGEST.0 || column >= LARGEST.1 {
                return Err(here(Error::corrupt("the cell is out of order, or beyond any sheet")));
            } else if previous.is_none_or(|(above, _)| above < index) {
                budget.charge(2 * size_of::<Row>())?;
                sheet.rows.push(Row { index, first: column, last: column, start: 0, len: 0 });
            }
            sheet.left = sheet.left.min(column);
            right = right.max(column);
            sheet.has_numbers = sheet.has_numbers || is_numeric(value);
            sheet.has_uncalculated |= value.is_none();
            let cells = sheet.rows.len() as u64 * u64::from(right - sheet.left + 1);
            let row = sheet.rows.last_mut().expect("the cell's row was added");
            cell.clear();
            cell.extend((row.last..column).map(|_| char::from(sheet.separator)));
            push_cell(at, value, options.decimal_comma, &mut cell);
            row.last = column;
            row.len += cell.len() as u64;
            bytes += cell.len() as u64;
            let stands_for = bytes.max(cells * size_of::<f64>() as u64);
            check_expansion(stands_for, stored, &options.limits).map_err(here)?;
            unpadded.write_all(cell.as_bytes())?;
            Ok(true)
        })?;
        sheet.pad(&spooled(unpadded)?, right, options)?;
        Ok(sheet)
    }

    /// Makes the text of the rows' own texts, which lie end to end in `unpadded`.
    fn pad(&mut self, unpadded: &Region, right: u32, options: &ReadOptions) -> Result<()> {
        let mut rows = BufReader::with_capacity(64 << 10, unpadded.reader());
        let mut text = spool();
        let separators = vec![self.separator; LARGEST.1 as usize];
        let mut next = self.rows.first().map_or(0, |row| row.index);
        let mut offset = io::copy(&mut io::repeat(b'\n').take(next.into()), &mut text)?;
        let mut line = Vec::new();
        for row in &mut self.rows {
            options.report(0, 0)?;
            (next..row.index).try_for_each(|_| text.write_all(&[self.separator, b'\n']))?;
            row.start = offset + u64::from(row.index - next) * EMPTY_ROW;
            options.limits.check_record(row.len)?;
            options.limits.check_room(2 * row.len as usize)?;
            line.clear();
            line.extend(&separators[..(row.first - self.left) as usize]);
            rows.by_ref().take(row.len).read_to_end(&mut line)?;
            line.extend(&separators[..(right - row.last) as usize]);
            line.push(b'\n');
            text.write_all(&line)?;
            row.len = line.len() as u64;
            (next, offset) = (row.index + 1, row.start + row.len);
        }
        self.text = spooled(text)?;
        Ok(())
    }

    /// The row of a place in the text, and its column if the place has one. A line within a piece
    /// is counted from the piece's start, so the byte comes first.
    fn position(&self, place: Place) -> Option<(u32, Option<u32>)> {
        let row = match (place.byte, place.line) {
            (Some(byte), _) => {
                let row = self.rows.get(self.rows.partition_point(|r| r.start + r.len <= byte))?;
                if byte < row.start {
                    let above = (row.start - byte).div_ceil(EMPTY_ROW) as u32;
                    return Some((row.index.saturating_sub(above), None));
                }
                row
            }
            (None, line) => {
                let index = u32::try_from(line?.checked_sub(1)?).ok()?;
                let found = self.rows.binary_search_by_key(&index, |row| row.index);
                let Ok(found) = found else { return Some((index, None)) };
                &self.rows[found]
            }
        };
        let column = place.column.and_then(|column| {
            let before = self.text.slice(row.start, column.saturating_sub(1)).read().ok()?;
            let outside_quotes = before.split(|&byte| byte == b'"').step_by(2).flatten();
            Some(self.left + outside_quotes.filter(|&&byte| byte == self.separator).count() as u32)
        });
        Some((row.index, column))
    }

    /// A place in the text as a row and a column of the sheet, both from 1.
    pub fn place(&self, place: Place) -> Place {
        self.position(place).map_or_else(Place::default, |(row, column)| Place {
            column: column.map(|own| u64::from(own) + 1),
            ..Place::line(u64::from(row) + 1)
        })
    }

    pub fn located_warning(&self, warning: Warning) -> Warning {
        let place = self.place(warning.place);
        warning.at(place)
    }

    /// An error about the text as one about the sheet, which names its cell as in `Sheet1!B3`.
    pub fn located(&self, error: Error) -> Error {
        let Some((row, column)) = self.position(error.place()) else {
            return error.within(&self.name).at(Place::default());
        };
        let named = uncalculated(error.message(), &self.name).unwrap_or_else(|| match column {
            Some(column) => error.within(&format!("{}!{}", self.name, cell_name((row, column)))),
            None => error.within(&self.name),
        });
        named.at(Place::line(u64::from(row) + 1))
    }
}
