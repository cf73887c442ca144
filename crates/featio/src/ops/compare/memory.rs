//! Records in memory as the chunks that a file of them would give.

use super::held::Held;
use crate::base::error::{Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::engine::classes::transform_for;
use crate::records::{Chunk, Data, RecordsView, Tally};
use crate::transform::{Reshape, RowRange, Transform};

/// A slice that is copied should stay in a core's own cache while it is compared.
const COPIED_BYTES: usize = 256 << 10;
/// A slice that is compared where it lies should be worth starting threads for.
const LENT_BYTES: usize = 32 << 20;

pub struct Slices<'a> {
    records: RecordsView<'a>,
    options: ReadOptions,
    transform: Transform,
    reshape: Option<Reshape>,
    rows: Option<RowRange>,
    /// The next slice's first record, or `None` after the last.
    next_record: Option<usize>,
    next_byte: usize,
    tally: Tally,
}

impl<'a> Slices<'a> {
    pub fn new(records: RecordsView<'a>, options: &ReadOptions) -> Result<Self> {
        let mut options = options.clone();
        if records.annotations.sources.is_empty() {
            // A bare array has no name to take a label from, so these are for the other side.
            options.label_regex = None;
            options.labels = None;
        }
        let count_values = || {
            let mut unshaped = Self::new(records.clone(), &options.clone().shape(None).rows(None))?;
            let mut values = 0;
            while let Some((_, own)) = unshaped.next()? {
                values += own.len();
            }
            Ok(values)
        };
        let reshape = Reshape::new(&options, count_values)?;
        let transform = transform_for(&options)?;
        let rows = RowRange::new(&options, reshape.as_ref())?;
        Ok(Self {
            records,
            options,
            transform,
            reshape,
            rows,
            next_record: Some(0),
            next_byte: 0,
            tally: Tally::default(),
        })
    }

    /// Whether no option changes, moves or drops any value.
    fn are_as_given(&self) -> bool {
        let ReadOptions { dtype, resize, sparse, .. } = self.options;
        let keeps_type = dtype.is_none_or(|dtype| dtype == self.records.schema.dtype);
        let is_cut = self.reshape.is_some() || self.rows.is_some();
        keeps_type && resize.is_none() && !sparse && !is_cut && self.transform.keeps_all()
    }

    pub fn next(&mut self) -> Result<Option<(Chunk, Held<'a>)>> {
        let Some(first) = self.next_record else {
            return self.reshape.as_ref().map_or(Ok(()), Reshape::finish).map(|()| None);
        };
        self.options.report(self.next_byte as u64, self.records.bytes.len() as u64)?;
        let is_lent = self.are_as_given();
        let (mut chunk, bytes) =
            self.slice_from(first, if is_lent { LENT_BYTES } else { COPIED_BYTES });
        let dtype = chunk.schema.dtype;
        if !is_lent {
            chunk.data = Data::Owned(Values::from_bytes(dtype, bytes)?);
        }
        self.transform.select(&mut chunk)?;
        self.transform.convert(&mut chunk, first as u64)?;
        if let Some(reshape) = &mut self.reshape {
            reshape.apply(&mut chunk)?;
        }
        self.tally.absorb(&chunk.tally, true);
        self.tally.left_out += chunk.tally.left_out;
        if let Some(rows) = &mut self.rows {
            rows.apply(&mut chunk)?;
        }
        let values = if is_lent { Held::Lent(dtype, bytes) } else { Held::out_of(&mut chunk)? };
        Ok(Some((chunk, values)))
    }

    /// About `most` bytes of records from `first` on: a chunk without its values, and those.
    fn slice_from(&mut self, first: usize, most: usize) -> (Chunk, &'a [u8]) {
        let RecordsView { ref schema, bytes, annotations } = self.records;
        let record_bytes = bytes.len() / annotations.len.max(1);
        let end = (first + (most / record_bytes.max(1)).max(1)).min(annotations.len);
        let count = schema.values_in(annotations, first..end);
        let bytes = &bytes[self.next_byte..][..count * schema.dtype.size()];
        self.next_byte += bytes.len();
        self.next_record = (end < annotations.len).then_some(end);
        (Chunk::new(schema.clone(), Data::Counted(count), annotations.slice(first..end)), bytes)
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let tally = std::mem::take(&mut self.tally);
        let shortfall = self.rows.as_ref().and_then(RowRange::shortfall);
        tally.summary().chain(Warning::outside_classes(tally.left_out)).chain(shortfall).collect()
    }
}
