//! Decoded records on their way through a plan.

use std::ops::Range;

use bytes::Bytes;

use super::{Annotations, Labels, Positions, Records, Schema, Shape, Table, Tally, cast};
use crate::base::error::Result;
use crate::base::values::{Dtype, Values};

/// A chunk's values. Most binary formats only point at them, so they are copied once, to their
/// final place.
pub enum Data {
    Owned(Values),
    /// Byte ranges of a piece: one for each record, or one for all.
    Spans(Bytes, Vec<Range<usize>>),
    /// This many values, which were put elsewhere or never read.
    Counted(usize),
}

impl Data {
    pub fn all_of(bytes: Bytes) -> Self {
        let whole = 0..bytes.len();
        Self::Spans(bytes, vec![whole])
    }
}

/// The records of one piece.
pub struct Chunk {
    pub schema: Schema,
    pub data: Data,
    pub annotations: Annotations,
    pub tally: Tally,
}

impl Chunk {
    pub fn new(schema: Schema, data: Data, annotations: Annotations) -> Self {
        Self { schema, data, annotations, tally: Tally::default() }
    }

    /// No records, with the columns that the schema calls for.
    pub fn empty(schema: Schema) -> Self {
        let annotations = Annotations {
            labels: schema.labelled.then(|| Labels::from_texts([""; 0])),
            shapes: match schema.shape {
                Shape::Varying(width) => Some(Table { width, cells: Vec::new() }),
                Shape::Fixed(_) | Shape::Sparse(_) => None,
            },
            positions: schema.sparse_width().map(|_| Positions::default()),
            ..Annotations::default()
        };
        Self::new(schema, Data::Spans(Bytes::new(), Vec::new()), annotations)
    }

    /// The values' bytes, in order and of any alignment.
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let (whole, bytes, spans): (_, &[u8], &[Range<usize>]) = match &self.data {
            Data::Owned(values) => (Some(values.as_bytes()), &[], &[]),
            Data::Spans(bytes, spans) => (None, bytes, spans),
            Data::Counted(_) => (None, &[], &[]),
        };
        whole.into_iter().chain(spans.iter().map(move |span| &bytes[span.clone()]))
    }

    pub fn value_count(&self) -> usize {
        match self.data {
            Data::Counted(count) => count,
            _ => self.parts().map(<[u8]>::len).sum::<usize>() / self.schema.dtype.size(),
        }
    }

    pub fn append_to(&self, values: &mut Values) -> Result<()> {
        values.reserve(self.value_count())?;
        self.parts().try_for_each(|part| values.push_bytes(part))
    }

    /// Takes the values out, aligned and end to end.
    pub fn take_values(&mut self) -> Result<Values> {
        let mut values = Values::new(self.schema.dtype);
        match &mut self.data {
            Data::Owned(owned) => std::mem::swap(owned, &mut values),
            _ => self.append_to(&mut values)?,
        }
        self.data = Data::Counted(values.len());
        Ok(values)
    }

    /// `first_record` is the chunk's position in its file, for messages.
    pub fn cast(&mut self, dtype: Dtype, first_record: u64) -> Result<()> {
        if dtype == self.schema.dtype {
            return Ok(());
        }
        let values = self.take_values()?;
        let record_of = |value: usize| {
            let mut end = 0;
            let passes = |&record: &usize| {
                end += self.schema.values_in(&self.annotations, record..record + 1);
                end > value
            };
            first_record + (0..self.annotations.len).find(passes).unwrap_or(0) as u64
        };
        self.data = Data::Owned(cast(&values, dtype, &mut self.tally, record_of)?);
        self.schema.dtype = dtype;
        Ok(())
    }

    pub fn into_records(mut self) -> Result<Records> {
        let values = self.take_values()?;
        Ok(Records::from_parts(self.schema, values, self.annotations))
    }

    /// The bytes that [`record_spans`](Self::record_spans) index.
    pub fn spanned_bytes(&self) -> &[u8] {
        match &self.data {
            Data::Owned(values) => values.as_bytes(),
            Data::Spans(bytes, _) => bytes,
            Data::Counted(_) => &[],
        }
    }

    /// Each record's byte range, within the piece or within the owned values.
    pub fn record_spans(&self) -> Vec<Range<usize>> {
        let mut start = match &self.data {
            Data::Spans(_, spans) if spans.len() == self.annotations.len => return spans.clone(),
            Data::Spans(_, spans) => spans.first().map_or(0, |span| span.start),
            _ => 0,
        };
        let size = self.schema.dtype.size();
        let span = |record| {
            let end = start + self.schema.values_in(&self.annotations, record..record + 1) * size;
            std::mem::replace(&mut start, end)..end
        };
        (0..self.annotations.len).map(span).collect()
    }

    /// Drops all records but these.
    pub fn keep(&mut self, records: &[usize]) -> Result<()> {
        let all = self.record_spans();
        let spans = records.iter().map(|&record| all[record].clone());
        match &mut self.data {
            Data::Spans(_, kept) => *kept = spans.collect(),
            Data::Owned(values) => {
                let mut kept = Values::new(values.dtype());
                for span in spans {
                    kept.push_bytes(&values.as_bytes()[span])?;
                }
                *values = kept;
            }
            Data::Counted(count) => {
                *count = spans.map(|s| s.len() / self.schema.dtype.size()).sum()
            }
        }
        self.annotations = self.annotations.keep(records);
        Ok(())
    }
}
