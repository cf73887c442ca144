//! Regrouping chunks into batches of another size.

use crate::base::error::Result;
use crate::base::values::Values;
use crate::records::{Annotations, Chunk, Records, RecordsView, Schema};

/// Records that have arrived and not yet left.
pub struct RecordQueue {
    schema: Schema,
    values: Values,
    annotations: Annotations,
    /// The records at the front that have left, and their values.
    gone_records: usize,
    gone_values: usize,
}

impl RecordQueue {
    pub fn new(schema: &Schema) -> Self {
        Self {
            schema: schema.clone(),
            values: Values::new(schema.dtype),
            annotations: Annotations::default(),
            gone_records: 0,
            gone_values: 0,
        }
    }

    /// Makes room for about this many values, so that they are not moved as more arrive.
    pub fn with_room(mut self, values: usize) -> Self {
        if self.values.reserve(values).is_ok() {
            crate::base::pages::ask_for_huge_pages(&self.values);
        }
        self
    }

    pub fn len(&self) -> usize {
        self.annotations.len - self.gone_records
    }

    pub fn bytes(&self) -> usize {
        (self.values.len() - self.gone_values) * self.schema.dtype.size()
    }

    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        if self.gone_records > 0 {
            self.annotations = match self.len() {
                0 => Annotations::default(),
                _ => self.annotations.slice(self.gone_records..self.annotations.len),
            };
            self.gone_records = 0;
            self.values.remove_front(std::mem::take(&mut self.gone_values));
        }
        self.annotations.try_append(&chunk.annotations)?;
        chunk.append_to(&mut self.values)
    }

    /// Lends the first `count` records to `user`, and then drops them.
    pub fn lend<T>(&mut self, count: usize, user: impl FnOnce(RecordsView) -> T) -> T {
        let records = self.gone_records..self.gone_records + count;
        let first_value = self.gone_values;
        self.gone_records = records.end;
        self.gone_values += self.schema.values_in(&self.annotations, records.clone());
        let size = self.schema.dtype.size();
        let bytes = &self.values.as_bytes()[first_value * size..self.gone_values * size];
        let annotations = self.annotations.slice(records);
        user(RecordsView { schema: self.schema.clone(), bytes, annotations: &annotations })
    }

    /// All records of a queue from which none has left.
    pub fn into_records(self) -> Records {
        Records::from_parts(self.schema, self.values, self.annotations)
    }

    pub fn take(&mut self, count: usize) -> Result<Records> {
        self.lend(count, |view| {
            let values = Values::from_bytes(view.schema.dtype, view.bytes)?;
            Ok(Records::from_parts(view.schema, values, view.annotations.clone()))
        })
    }
}
