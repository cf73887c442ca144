//! The columns of some rows, and their conversion to numbers or strings.

use std::ops::Range;
use std::sync::Arc;

use super::cursor::Cursor;
use super::numbers::{Numbers, changed};
use super::profile::{Cell, Profile};
use super::rows::{Rows, Span, Wanted};
use super::source::Source;
use crate::base::error::{Error, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::values::{Dtype, Plain, Values, with_vec};
use crate::records::gb::UNLABELLED;
use crate::records::{SmallArray, Tally, product};

/// The bytes of text that are converted at a time when a whole range of rows is asked for.
const STEP: usize = 256 << 10;
/// The values that a span may give. Rows that lack keys have far more values than bytes.
const MOST_VALUES: usize = 256 << 10;

/// What all rows have under one key. A list of numbers is the only column of its own rows.
pub struct Column {
    pub rows: Arc<Rows>,
    pub node: usize,
    pub profile: Profile,
    pub cell: Cell,
    /// Whether it is a lone value, taken as one row.
    pub is_scalar: bool,
}

impl Column {
    /// The rows in which it is absent or null.
    pub fn gaps(&self) -> usize {
        self.rows.len - self.profile.cells
    }

    /// The most values that a cell may have.
    pub fn width(&self) -> usize {
        self.profile.sizes.iter().fold(1, |width, &(_, most)| width.saturating_mul(most))
    }

    /// The values that are read as NaN.
    pub fn missing(&self) -> usize {
        let filled = if matches!(self.cell, Cell::Fixed(_)) { self.gaps() } else { 0 };
        filled.saturating_mul(self.width()).saturating_add(self.profile.nulls)
    }

    /// The type that holds its numbers.
    pub fn dtype(&self) -> Dtype {
        if self.missing() > 0 { Dtype::F64 } else { self.profile.dtype() }
    }

    /// All of a column of strings, or of numbers that have one shape.
    pub fn load(self: &Arc<Self>, source: &Source) -> Result<SmallArray> {
        let mut conversion = Conversion::new(self);
        let mut tally = Tally::default();
        let rows = 0..self.rows.len;
        let Cell::Fixed(sizes) = &self.cell else {
            let at = conversion.add_texts(self);
            let mut budget = MemoryBudget::new(source.options.limits);
            let mut texts = Vec::new();
            conversion.for_each_span(source, rows, |cells| {
                budget
                    .charge(cells.text.len() + cells.span.rows.len() * 2 * size_of::<String>())?;
                cells.texts(at).map(|more| texts.extend(more))
            })?;
            return Ok(SmallArray::Strings(texts));
        };
        let shape = [&[rows.len()], &sizes[..]].concat();
        source.options.limits.check_room(product(&shape).saturating_mul(8))?;
        let part = conversion.add_numbers(std::slice::from_ref(self), self.dtype());
        Ok(SmallArray::Numbers(shape, conversion.read(source, &part, rows, &mut tally)?))
    }
}

/// One column, or columns of single numbers side by side, and the type to give them.
pub struct Part {
    /// The position of each among a row's cells.
    cells: Vec<usize>,
    /// What the cells of each are.
    cell: Cell,
    pub dtype: Dtype,
}

/// The columns of some rows that are to be read together.
pub struct Conversion {
    pub rows: Arc<Rows>,
    wanted: Wanted,
    /// The values that a row gives, whatever its text has.
    least_width: usize,
}

impl Conversion {
    /// For the rows that `column` belongs to.
    pub fn new(column: &Column) -> Self {
        Self { rows: column.rows.clone(), wanted: Wanted::default(), least_width: 0 }
    }

    pub fn add_numbers(&mut self, columns: &[Arc<Column>], dtype: Dtype) -> Part {
        let cell = columns[0].cell.clone();
        let width = if let Cell::Fixed(sizes) = &cell { product(sizes).max(1) } else { 1 };
        self.least_width = self.least_width.saturating_add(width.saturating_mul(columns.len()));
        Part { cells: columns.iter().map(|own| self.wanted.add(own.node)).collect(), cell, dtype }
    }

    /// Gives the column's position among a row's cells.
    pub fn add_texts(&mut self, column: &Column) -> usize {
        self.least_width = self.least_width.saturating_add(1);
        self.wanted.add(column.node)
    }

    /// The first of `rows`, with about `bytes` bytes of text.
    pub fn span(&self, rows: Range<usize>, bytes: usize) -> Span {
        self.rows.span(rows, bytes, MOST_VALUES / self.least_width)
    }

    /// Finds the cells in the text of a span.
    pub fn cells<'a>(&self, source: &'a Source, span: Span, text: &'a [u8]) -> Result<Cells<'a>> {
        let all = match self.rows.is_flat {
            true => None,
            false => Some(self.rows.cells(text, &span, &self.wanted)?),
        };
        let is_last = span.to.row == self.rows.len;
        Ok(Cells { source, span, text, all, width: self.wanted.len(), is_last })
    }

    fn for_each_span(
        &self,
        source: &Source,
        mut rows: Range<usize>,
        mut each: impl FnMut(Cells) -> Result<()>,
    ) -> Result<()> {
        while !rows.is_empty() {
            let span = self.span(rows.clone(), STEP);
            rows.start = span.rows.end;
            let text = source.bytes.slice(span.from.offset, span.to.offset - span.from.offset);
            let done = text.read().and_then(|text| each(self.cells(source, span, &text)?));
            done.map_err(|error| source.located(error))?;
            if !rows.is_empty() {
                source.options.report(0, 0)?;
            }
        }
        Ok(())
    }

    /// The values of any rows, for a part whose cells have one shape.
    pub fn read(
        &self,
        source: &Source,
        part: &Part,
        rows: Range<usize>,
        tally: &mut Tally,
    ) -> Result<Values> {
        let mut all = Values::new(part.dtype);
        self.for_each_span(source, rows, |cells| {
            let (values, _) = cells.numbers(part, tally)?;
            if all.is_empty() {
                all = values;
                return Ok(());
            }
            all.push_bytes(values.as_bytes())
        })?;
        Ok(all)
    }
}

/// The wanted cells of a span.
pub struct Cells<'a> {
    source: &'a Source,
    pub span: Span,
    text: &'a [u8],
    /// Row by row. The numbers of a flat list are not looked for one by one.
    all: Option<Vec<&'a [u8]>>,
    width: usize,
    is_last: bool,
}

impl<'a> Cells<'a> {
    fn by_row(&self) -> impl Iterator<Item = (usize, &[&'a [u8]])> {
        self.span.rows.clone().zip(self.all.as_deref().unwrap_or_default().chunks(self.width))
    }

    fn reader(&self) -> Numbers<'a> {
        Numbers::new(self.text, self.span.from.offset, self.source.options.allows_losses())
    }

    /// The cells at this position of each row. A missing one is U+FFFD, as a missing label is.
    pub fn texts(&self, at: usize) -> Result<Vec<String>> {
        let located = |cell, error: Error| error.at(Place::byte(self.reader().offset_of(cell)));
        let text = |(_, row): (usize, &[&'a [u8]])| match row[at] {
            [] => Ok(UNLABELLED.into()),
            cell => self.source.text_of(cell).map_err(|error| located(cell, error)),
        };
        self.by_row().map(text).collect()
    }

    /// The values of a part, and the shapes of its rows if they vary.
    pub fn numbers(&self, part: &Part, tally: &mut Tally) -> Result<(Values, Vec<i64>)> {
        let mut values = Values::new(part.dtype.as_plain().unwrap_or(Dtype::F64));
        let shapes = match &part.cell {
            Cell::Varying(rank) => self.shapes(part.cells[0], *rank)?,
            _ => Vec::new(),
        };
        let rows = self.span.rows.len();
        let counts: Vec<usize> = match &part.cell {
            _ if self.all.is_none() => vec![self.span.to.row - self.span.from.row],
            Cell::Varying(rank) => shapes.chunks(*rank).map(product).collect(),
            Cell::Fixed(sizes) => vec![product(sizes); rows],
            Cell::Text | Cell::Unreadable(_) => unreachable!("only numbers make a part"),
        };
        values.reserve(counts.iter().sum::<usize>() * part.cells.len())?;
        let mut reader = self.reader();
        with_vec!(plain &mut values, out => match self.all {
            Some(_) => self.convert(part, &counts, &mut reader, out),
            None => self.convert_flat(counts[0], &mut reader, out),
        })?;
        tally.absorb(&reader.tally, true);
        if values.dtype() != part.dtype {
            values = Values::from_bytes(part.dtype, values.as_bytes())?;
        }
        Ok((values, shapes.into_iter().map(|size| size as i64).collect()))
    }

    /// The sizes of each cell's axes. Those of a missing cell, and those below an empty list, are 0.
    fn shapes(&self, at: usize, rank: usize) -> Result<Vec<usize>> {
        let (mut all, mut shape, mut profile) = (Vec::new(), Vec::new(), Profile::default());
        for (_, row) in self.by_row() {
            shape.clear();
            if !row[at].is_empty() {
                profile.add(&mut Cursor::new(row[at], 0), &mut shape).map_err(|_| changed())?;
            }
            shape.resize(rank, 0);
            all.extend_from_slice(&shape);
        }
        Ok(all)
    }

    /// `counts` has the number of values in the cells of each row.
    fn convert<T: Plain>(
        &self,
        part: &Part,
        counts: &[usize],
        reader: &mut Numbers,
        out: &mut Vec<T>,
    ) -> Result<()> {
        for ((row, cells), &count) in self.by_row().zip(counts).filter(|(_, count)| **count > 0) {
            reader.row = row;
            for &at in &part.cells {
                match cells[at] {
                    [] => out.resize(out.len() + count, reader.missing(count)?),
                    [b'[', list @ .., b']'] => reader.list(list, count, false, out)?,
                    token if count == 1 => out.push(reader.one(token)?),
                    _ => return Err(changed()),
                }
            }
        }
        Ok(())
    }

    /// Converts all `count` numbers between the span's marks, and keeps those of its rows.
    fn convert_flat<T: Plain>(
        &self,
        count: usize,
        reader: &mut Numbers,
        out: &mut Vec<T>,
    ) -> Result<()> {
        let Span { rows, from, .. } = &self.span;
        // Every mark but the last stands after a comma.
        let list = &self.text[..self.text.len().saturating_sub(usize::from(!self.is_last))];
        reader.row = from.row;
        reader.list(list, count, true, out)?;
        out.truncate(rows.end - from.row);
        out.drain(..rows.start - from.row);
        Ok(())
    }
}
