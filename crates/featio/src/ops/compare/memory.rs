//! Records in memory as the chunks that a file of them would give.

use crate::base::error::{Result, Warning};
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::engine::classes::transform_for;
use crate::records::{Chunk, Data, RecordsView, Tally};
use crate::transform::{Reshape, RowRange, Transform};

/// A slice should stay in a core's own cache while it is compared.
const SLICE_BYTES: usize = 256 << 10;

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
            while let Some(chunk) = unshaped.next()? {
                values += chunk.value_count();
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

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        let Some(first) = self.next_record else {
            return self.reshape.as_ref().map_or(Ok(()), Reshape::finish).map(|()| None);
        };
        self.options.report(self.next_byte as u64, self.records.bytes.len() as u64)?;
        let mut chunk = self.copy_from(first)?;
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
        Ok(Some(chunk))
    }

    fn copy_from(&mut self, first: usize) -> Result<Chunk> {
        let RecordsView { schema, bytes, annotations } = &self.records;
        let record_bytes = bytes.len() / annotations.len.max(1);
        let count = (SLICE_BYTES / record_bytes.max(1)).max(1);
        let end = (first + count).min(annotations.len);
        let len = schema.values_in(annotations, first..end) * schema.dtype.size();
        let values = Values::from_bytes(schema.dtype, &bytes[self.next_byte..][..len])?;
        self.next_byte += len;
        self.next_record = (end < annotations.len).then_some(end);
        Ok(Chunk::new(schema.clone(), Data::Owned(values), annotations.slice(first..end)))
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let tally = std::mem::take(&mut self.tally);
        let shortfall = self.rows.as_ref().and_then(RowRange::shortfall);
        tally.summary().chain(Warning::outside_classes(tally.left_out)).chain(shortfall).collect()
    }
}
