//! Stopping a small file that stands for endless values, whatever its format.

use super::{Mode, Plan};
use crate::base::error::Result;
use crate::format::{Piece, Scan};

/// What a record is taken to cost even if it has no values.
const EMPTY_RECORD: u64 = 16;
/// Cutting a piece takes about as long as making this many zeros.
const A_CUT: u64 = 1 << 10;

/// A sparse matrix is mostly zeros if it is this many times as large when it is dense.
const MOSTLY_ZEROS: u64 = 100;

/// Holds the values that one file gives to the `expansion` limit.
pub struct Expansion {
    /// The file's size. A stream's may be unknown, and then its values are stored in it one by one.
    stored: Option<u64>,
    given: u64,
}

impl Expansion {
    /// Fails at once if the header promises too much. Looking at the header alone is always allowed.
    pub fn new(plan: &Plan, mode: Mode, scan: &Scan, stored: Option<u64>) -> Result<Self> {
        let expansion = Self { stored, given: 0 };
        let only_counts = mode == Mode::Skim && plan.transform.keeps_all();
        let decodes_all = !only_counts && !plan.options.stops_early;
        if let (Some(count), Some(width), true) = (scan.count, scan.schema.width(), decodes_all) {
            let options = &plan.options;
            let wanted = options.rows.filter(|_| !options.transpose);
            let record = (width as u64).saturating_mul(scan.schema.dtype.size() as u64);
            // Where more than this is decoded after all, the count of the pieces finds that out.
            let records = wanted.map_or(count, |rows| match rows.end() {
                Some(end) => count.min(end - rows.start()),
                None => count.saturating_sub(rows.start()),
            });
            let bytes = records.saturating_mul(record.max(EMPTY_RECORD));
            expansion.check(plan, bytes)?;
            // Nobody wants a disk filled with zeros that no memory could hold.
            if scan.is_stored_sparse && stored.is_some_and(|own| bytes / MOSTLY_ZEROS > own) {
                options
                    .limits
                    .check_memory(bytes)
                    .map_err(|error| error.with_hint("raise [--limit memory=N]"))?;
            }
        }
        Ok(expansion)
    }

    /// Counts a piece that was cut. Even passing over a piece is some work.
    pub fn add_cut(&mut self, plan: &Plan) -> Result<()> {
        self.given = self.given.saturating_add(A_CUT);
        self.check(plan, self.given)
    }

    /// Counts a piece that is decoded, for files whose header does not tell how much they hold.
    pub fn add(&mut self, plan: &Plan, piece: &Piece) -> Result<()> {
        let of_records = (piece.records.unwrap_or(0) as u64).saturating_mul(EMPTY_RECORD);
        self.given = self.given.saturating_add(of_records.max(piece.weight as u64));
        self.check(plan, self.given)
    }

    fn check(&self, plan: &Plan, bytes: u64) -> Result<()> {
        let Some(own) = self.stored else { return Ok(()) };
        let stored = own.saturating_add(plan.selection.listing.neighbours.bytes());
        plan.options.limits.check_expansion(bytes, stored)
    }
}
