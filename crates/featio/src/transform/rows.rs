//! `--rows`: a range of the records, as they are after every other step.

use std::ops::Range;

use bytes::Bytes;

use super::Reshape;
use crate::base::error::{Error, Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::base::wording::counted;
use crate::records::{Chunk, Data, Schema};

/// What lies before the range, and need not be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unwanted {
    Nothing,
    Records(u64),
    /// For records that are cut anew from the values.
    Values(u64),
}

impl Unwanted {
    /// Whether the next piece, of `records` records, lies within what is unwanted. The first that
    /// does not, or whose size is unknown, ends it.
    pub fn covers(&mut self, records: Option<usize>, schema: &Schema) -> bool {
        let values =
            records.zip(schema.width()).map(|(records, width)| records.saturating_mul(width));
        let less = |left: u64, size: Option<usize>| left.checked_sub(size? as u64);
        let rest = match *self {
            Self::Nothing => None,
            Self::Records(left) => less(left, records).map(Self::Records),
            Self::Values(left) => less(left, values).map(Self::Values),
        };
        *self = rest.unwrap_or(Self::Nothing);
        rest.is_some()
    }
}

pub struct RowRange {
    wanted: Range<u64>,
    /// The values in a record, if records are cut anew and may therefore reach across chunks.
    new_width: Option<u64>,
    seen_records: u64,
    seen_values: u64,
    saw_any: bool,
}

/// The part of the `len` items from `start` on that is `wanted`, counted from `start`.
fn overlap(wanted: &Range<u64>, start: u64, len: usize) -> Range<usize> {
    let within = |at: u64| at.saturating_sub(start).min(len as u64) as usize;
    within(wanted.start)..within(wanted.end)
}

/// Keeps only a range of a chunk's values.
fn narrow(chunk: &mut Chunk, values: Range<usize>) -> Result<()> {
    let dtype = chunk.schema.dtype;
    let bytes = (values.start * dtype.size()) as u64..(values.end * dtype.size()) as u64;
    match &mut chunk.data {
        _ if values.is_empty() => chunk.data = Data::Spans(Bytes::new(), Vec::new()),
        Data::Counted(count) => *count = values.len(),
        Data::Owned(all) => {
            *all = Values::from_bytes(dtype, &all.as_bytes()[overlap(&bytes, 0, usize::MAX)])?
        }
        Data::Spans(_, spans) => {
            let mut passed = 0;
            spans.retain_mut(|span| {
                let kept = overlap(&bytes, passed, span.len());
                passed += span.len() as u64;
                *span = span.start + kept.start..span.start + kept.end;
                !kept.is_empty()
            });
        }
    }
    Ok(())
}

impl RowRange {
    pub fn new(options: &ReadOptions, reshape: Option<&Reshape>) -> Result<Option<Self>> {
        let Some(rows) = options.rows else { return Ok(None) };
        if options.shard.is_some() {
            return Err(Error::option("--rows and --shard exclude each other"));
        }
        Ok(Some(Self {
            wanted: rows.start()..rows.end().unwrap_or(u64::MAX),
            new_width: reshape.map(|reshape| reshape.width() as u64),
            seen_records: 0,
            seen_values: 0,
            saw_any: false,
        }))
    }

    pub fn unwanted(&self) -> Unwanted {
        match self.new_width {
            _ if self.wanted.start == 0 => Unwanted::Nothing,
            Some(width) => Unwanted::Values(self.wanted.start.saturating_mul(width)),
            None => Unwanted::Records(self.wanted.start),
        }
    }

    /// Narrows the next chunk to what is wanted of it, and says whether anything is.
    pub fn apply(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let records = overlap(&self.wanted, self.seen_records, chunk.annotations.len);
        let values = match self.new_width {
            Some(width) => {
                let wanted =
                    self.wanted.start.saturating_mul(width)..self.wanted.end.saturating_mul(width);
                overlap(&wanted, self.seen_values, chunk.value_count())
            }
            None if records.is_empty() => 0..0,
            None => {
                let start = chunk.schema.values_in(&chunk.annotations, 0..records.start);
                start..start + chunk.schema.values_in(&chunk.annotations, records.clone())
            }
        };
        self.saw_any = true;
        self.seen_records += chunk.annotations.len as u64;
        self.seen_values += chunk.value_count() as u64;
        if records.is_empty() && values.is_empty() {
            // A blank that stood for unread records lacks the columns that its schema calls for.
            *chunk = Chunk::empty(chunk.schema.clone());
            return Ok(false);
        }
        if records.len() < chunk.annotations.len || values.len() < chunk.value_count() {
            narrow(chunk, values)?;
            chunk.annotations = chunk.annotations.slice(records);
        }
        Ok(true)
    }

    /// Whether no later chunk can hold anything that is wanted.
    pub fn is_complete(&self) -> bool {
        self.saw_any && self.seen_records >= self.wanted.end
    }

    /// The warning for a range that reaches past the last record.
    pub fn shortfall(&self) -> Option<Warning> {
        let needed = if self.wanted.end == u64::MAX { self.wanted.start } else { self.wanted.end };
        let seen = counted(self.seen_records, "record");
        (self.seen_records < needed).then(|| {
            Warning::new(
                "rows-past-the-end",
                phrase!("--rows reaches past the end: the input has {}", seen),
            )
        })
    }
}
