//! Making all values of a file at once, in the very memory that `read` returns.
//!
//! A piece is some rows, which are decoded and then copied. That is a detour for values that can be
//! read straight to their place, and for a file that is stored column by column.

use crate::base::error::Result;
use crate::base::options::ReadOptions;
use crate::base::pages::ask_for_huge_pages;
use crate::base::values::{Dtype, Values};
use crate::format::{Context, Cutter, Piece};
use crate::records::{Chunk, Schema};

/// A file of fewer usual pieces than this gains nothing.
const FEWEST_PIECES: usize = 8;

/// The memory is taken on the word of a header, so the file must be large enough to bear that out.
const MOST_EXPANSION: u64 = 32;

/// Permission to make all values at once.
pub struct AtOnce {
    pub options: ReadOptions,
    dtype: Dtype,
    count: usize,
    /// The size of the file, in which progress is counted.
    size: u64,
}

impl AtOnce {
    /// `None` unless the result will hold these records anyway, and no step will copy them.
    pub fn of(context: &Context, schema: &Schema, records: usize) -> Option<Self> {
        let (options, dtype) = (context.options, schema.dtype);
        let count = schema.width()?.checked_mul(records)?;
        let bytes = count.saturating_mul(dtype.size());
        let is_large = bytes >= FEWEST_PIECES * context.piece;
        let is_credible = bytes as u64 <= context.entry.size.saturating_mul(MOST_EXPANSION);
        let is_cast = options.dtype.is_some_and(|asked| asked != dtype);
        (options.holds_all && is_large && is_credible && !is_cast).then(|| Self {
            options: options.clone(),
            dtype,
            count,
            size: context.entry.size,
        })
    }

    /// Room for all values.
    pub fn zeros(&self) -> Result<Values> {
        self.options.limits.check_memory(self.count.saturating_mul(self.dtype.size()) as u64)?;
        Values::zeros(self.dtype, self.count).inspect(ask_for_huge_pages)
    }

    /// Tells the progress hook that `done` of `all` parts of the work are done.
    pub fn report(&self, done: usize, all: usize) -> Result<()> {
        self.options.report((self.size as f64 * done as f64 / all as f64) as u64, self.size)
    }

    /// A cutter whose one piece has all records. `make` may give up and name another cutter.
    pub fn cutter(
        self,
        make: impl FnOnce(&Self) -> Result<Result<Chunk, Cutter>> + Send + 'static,
    ) -> Cutter {
        let (mut make, mut instead) = (Some(make), None);
        Box::new(move |reader| {
            match make.take().map(|make| make(&self)).transpose()? {
                Some(Ok(chunk)) => return Ok(Some(Piece::ready(chunk))),
                Some(Err(cutter)) => instead = Some(cutter),
                None => {}
            }
            instead.as_mut().map_or(Ok(None), |cutter| cutter(reader))
        })
    }
}
