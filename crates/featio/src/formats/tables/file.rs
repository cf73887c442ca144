//! What reading needs of a Parquet or Arrow file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;

use super::decode::Decoder;
use crate::base::error::{Error, Place, Result, Warning};
use crate::base::values::Dtype;
use crate::format::Piece;
use crate::format::kit::at_once::AtOnce;
use crate::format::kit::foreign::guarded;
use crate::records::Chunk;
use crate::source::Region;

pub type Pieces = Box<dyn Iterator<Item = Piece> + Send>;

/// A row group of Parquet, or a batch of Arrow.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: usize,
    /// The position of its first row in the file.
    pub first: u64,
    pub rows: usize,
}

impl Part {
    /// Its rows, `step` at a time.
    pub fn ranges(self, step: usize) -> impl Iterator<Item = Range<usize>> {
        let range = move |start: usize| start..start.saturating_add(step).min(self.rows);
        (0..self.rows).step_by(step).map(range)
    }

    /// A piece for some of its rows. `decode` gets the position in the file of the first.
    pub fn piece(
        self,
        rows: Range<usize>,
        weight: usize,
        decode: impl FnOnce(u64) -> Result<Chunk> + Send + 'static,
    ) -> Piece {
        let first = self.first + rows.start as u64;
        Piece::computed(rows.len(), weight, move || from_record(first, || decode(first)))
    }
}

/// Runs work on the records from `first` on, which is the place of an error that has no better one.
pub fn from_record<T>(first: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    guarded(work).map_err(|error| match error.place() == Place::default() {
        true => error.at(Place::record(first)),
        false => error,
    })
}

/// What a file's metadata says.
pub struct Outline {
    pub schema: SchemaRef,
    /// The parts that have rows.
    pub parts: Vec<Part>,
    pub rows: u64,
    /// The class list, as JSON.
    pub classes: Option<String>,
    /// Whether it is known that no value is missing.
    pub is_complete: bool,
    pub warnings: Vec<Warning>,
}

impl Outline {
    /// `sizes` has the rows that each part states.
    pub fn new(schema: SchemaRef, sizes: impl Iterator<Item = i64>) -> Result<Self> {
        let mut parts = Vec::new();
        let mut first = 0u64;
        for (index, rows) in sizes.enumerate().filter(|&(_, rows)| rows != 0) {
            let impossible = || Error::corrupt(format!("it states {rows} rows"));
            let rows = usize::try_from(rows).map_err(|_| impossible().at(Place::record(first)))?;
            parts.push(Part { index, first, rows });
            first = first.checked_add(rows as u64).ok_or_else(impossible)?;
        }
        Ok(Self {
            schema,
            parts,
            rows: first,
            classes: None,
            is_complete: false,
            warnings: Vec::new(),
        })
    }
}

/// An open file. A root is the position of a field in its schema.
pub trait TableFile: Send + Sync {
    fn outline(&self) -> &Outline;

    fn stored_bytes(&self) -> u64;

    /// The first rows of a part, as few as is cheap, but at least one.
    fn first_rows(&self, part: Part, root: usize) -> Result<ArrayRef>;

    /// Whether the metadata gives reason to doubt that a part's nested lists all have these lengths.
    fn may_differ(&self, part: Part, root: usize, lengths: &[usize]) -> Result<bool>;

    /// The length of all of a part's lists, if the metadata shows it well enough to spare a read.
    fn evident_length(&self, _part: Part, _root: usize) -> Result<Option<usize>> {
        Ok(None)
    }

    /// The entries of the dictionaries of a root, in the order of the file.
    fn dictionaries(&self, root: usize) -> Result<Vec<ArrayRef>>;

    /// Whether a row can be read without decoding others.
    fn reads_single_rows(&self) -> bool;

    /// Gives rows of a part from `row` on. `width` is the number of values in each, if that is known.
    fn rows_from(
        &self,
        part: Part,
        root: usize,
        row: usize,
        width: Option<usize>,
    ) -> Result<Box<dyn RowSource>>;

    /// All rows of a part, of some roots in the file's order.
    fn whole_batch(&self, part: Part, roots: &[usize]) -> Result<Batch>;

    /// Fills `into` with the values of a root whose rows are all lists of `width` values of `dtype`,
    /// faster than its pieces would. It gives up on anything unusual, and says whether it has not.
    fn fill_with_lists(
        &self,
        _root: usize,
        _form: (Dtype, usize),
        _into: &mut [u8],
        _at_once: &AtOnce,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Cuts a part without decoding any of it.
    fn cut(self: Arc<Self>, part: Part, decoder: &Arc<Decoder>) -> Result<Pieces>;
}

/// The rows of one root in one part.
pub trait RowSource: Send {
    /// Whether it can go on to this row, with no more work than a new source would have.
    fn reaches(&self, row: usize) -> bool;

    /// Some rows, the first of which it reaches.
    fn read(&mut self, rows: Range<usize>) -> Result<ArrayRef>;
}

/// Some rows of some of a file's fields, by their roots.
pub struct Batch {
    pub rows: usize,
    pub arrays: BTreeMap<usize, ArrayRef>,
}

impl Batch {
    pub fn without_arrays(rows: usize) -> Self {
        Self { rows, arrays: BTreeMap::new() }
    }

    /// Adds arrays that were read for `roots`, and must have as many rows as the batch.
    pub fn with(mut self, roots: &[usize], read: &RecordBatch) -> Result<Self> {
        if read.num_rows() != self.rows || read.num_columns() != roots.len() {
            return Err(miscounted());
        }
        self.arrays.extend(roots.iter().copied().zip(read.columns().iter().cloned()));
        Ok(self)
    }
}

/// Fails if `file` is several files end to end. The last one's footer would then be taken for the
/// first one's, and its offsets would leave as many bytes `unclaimed` as the earlier files have.
///
/// Unclaimed bytes alone prove nothing, since writers put indexes of their own before the footer.
/// So this looks for the place where one file's last `magic` meets the next one's first.
pub fn check_is_one_file(file: &Region, magic: &[u8], unclaimed: u64) -> Result<()> {
    const MOST_SEARCHED: u64 = 4 << 20;
    let start = unclaimed.saturating_sub(MOST_SEARCHED);
    let searched = file.slice(start, unclaimed - start + magic.len() as u64).read()?;
    let Some(found) = memchr::memmem::find(&searched, &magic.repeat(2)) else { return Ok(()) };
    Err(Error::corrupt("another file follows the end of this one")
        .at(Place::byte(start + (found + magic.len()) as u64))
        .with_hint("give the files as separate inputs"))
}

pub fn miscounted() -> Error {
    Error::corrupt("damaged: it does not hold the number of rows that its metadata promises")
}
