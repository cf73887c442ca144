//! The records of one video, set aside as they went by in a pass over a container.

use std::io::{BufWriter, Write};
use std::ops::Range;

use crate::base::error::{Error, Result, Warning};
use crate::engine::Plan;
use crate::records::{Annotations, Chunk, Data, Schema};
use crate::source::{Region, Spool};
use crate::transform::{Reshape, RowRange};

/// A video of more bytes than this waits in a temporary file.
const MOST_IN_MEMORY: usize = 24 << 20;
/// Bytes to aim for in a chunk that is handed over.
const CHUNK: u64 = 1 << 20;

/// A video that is still growing.
pub struct Growing {
    schema: Schema,
    annotations: Annotations,
    values: BufWriter<Spool>,
}

impl Growing {
    pub fn new(schema: &Schema) -> Self {
        Self {
            schema: schema.clone(),
            annotations: Annotations::default(),
            values: BufWriter::with_capacity(64 << 10, Spool::in_memory_up_to(MOST_IN_MEMORY)),
        }
    }

    /// Adds the records of `columns`, whose values are the `parts` end to end.
    pub fn push<'a>(
        &mut self,
        schema: &Schema,
        annotations: &Annotations,
        mut parts: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        if self.annotations.is_empty() {
            self.schema = schema.clone();
        } else if self.schema != *schema && !annotations.is_empty() {
            return Err(Error::corrupt(format!("it has both {} and {schema}", self.schema)));
        }
        self.annotations.try_append(annotations)?;
        Ok(parts.try_for_each(|part| self.values.write_all(part))?)
    }

    /// `position` is how far into all files the pass has come.
    pub fn finish(self, position: u64) -> Result<Gathered> {
        let values = self.values.into_inner().map_err(|error| error.into_error())?.into_region();
        Ok(Gathered { schema: self.schema, annotations: self.annotations, values, position })
    }
}

pub struct Gathered {
    schema: Schema,
    annotations: Annotations,
    values: Region,
    position: u64,
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.annotations.len
    }

    pub fn bytes(&self) -> usize {
        self.values.len() as usize
    }

    /// Where each record starts among the values, and where the last one ends.
    fn offsets(&self) -> Vec<u64> {
        let mut offsets = vec![0];
        for record in 0..self.len() {
            let values = self.schema.values_in(&self.annotations, record..record + 1);
            offsets.push(offsets[record] + (values * self.schema.dtype.size()) as u64);
        }
        offsets
    }

    /// The records of each chunk, in the order of their frames. No records make one empty chunk.
    fn chunks(&self, offsets: &[u64]) -> Vec<Range<usize>> {
        let mut order: Vec<_> = (0..self.len()).collect();
        if let Some(frames) = self.annotations.frames() {
            order.sort_by_key(|&record| frames[record]);
        }
        let mut chunks: Vec<Range<usize>> = Vec::new();
        for record in order {
            match chunks.last_mut() {
                Some(last)
                    if last.end == record && offsets[record] - offsets[last.start] < CHUNK =>
                {
                    last.end += 1;
                }
                _ => chunks.push(record..record + 1),
            }
        }
        chunks.extend(chunks.is_empty().then_some(0..0));
        chunks
    }

    /// Like the files of a video, it takes the options `shape` and `rows` by itself.
    pub fn read(
        &self,
        plan: &Plan,
        mut sink: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<Vec<Warning>> {
        let count_values = || Ok(self.bytes() / self.schema.dtype.size());
        let mut reshape = Reshape::new(&plan.options, count_values)?;
        let mut rows = RowRange::new(&plan.options, reshape.as_ref())?;
        let offsets = self.offsets();
        for records in self.chunks(&offsets) {
            let start = offsets[records.start];
            let bytes = self.values.slice(start, offsets[records.end] - start).read()?;
            let annotations = self.annotations.slice(records);
            let mut chunk = Chunk::new(self.schema.clone(), Data::all_of(bytes), annotations);
            if let Some(reshape) = &mut reshape {
                reshape.apply(&mut chunk)?;
            }
            if let Some(rows) = &mut rows {
                rows.apply(&mut chunk)?;
            }
            sink(chunk)?;
            plan.report(self.position)?;
        }
        reshape.map_or(Ok(()), |reshape| reshape.finish())?;
        Ok(rows.and_then(|rows| rows.shortfall()).into_iter().collect())
    }
}
