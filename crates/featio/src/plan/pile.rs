//! Regrouping chunks into batches of another size.

use crate::error::Result;
use crate::records::{Chunk, Columns, Records, RecordsView, Schema};
use crate::values::Values;

/// Records that have arrived and not yet left.
pub struct Pile {
    schema: Schema,
    values: Values,
    columns: Columns,
    /// The records and values at the front that have left.
    gone: (usize, usize),
}

impl Pile {
    pub fn new(schema: &Schema) -> Self {
        let (values, columns) = (Values::new(schema.dtype), Columns::default());
        Self { schema: schema.clone(), values, columns, gone: (0, 0) }
    }

    /// Makes room for about this many values, so that they are not moved as more arrive.
    pub fn with_room(mut self, values: usize) -> Self {
        if self.values.reserve(values).is_ok() {
            super::arena::ask_for_huge_pages(&self.values);
        }
        self
    }

    pub fn len(&self) -> usize {
        self.columns.len - self.gone.0
    }

    pub fn bytes(&self) -> usize {
        (self.values.len() - self.gone.1) * self.schema.dtype.size()
    }

    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        if self.gone.0 > 0 {
            self.columns = match self.len() {
                0 => Columns::default(),
                _ => self.columns.slice(self.gone.0..self.columns.len),
            };
            self.values.remove_front(std::mem::take(&mut self.gone).1);
        }
        self.columns.append(&chunk.columns);
        chunk.append_to(&mut self.values)
    }

    /// Lends the first `count` records to `user`, and then drops them.
    pub fn lend<T>(&mut self, count: usize, user: impl FnOnce(RecordsView) -> T) -> T {
        let records = self.gone.0..self.gone.0 + count;
        let values =
            self.gone.1..self.gone.1 + self.schema.values_in(&self.columns, records.clone());
        self.gone = (records.end, values.end);
        let (size, columns) = (self.schema.dtype.size(), self.columns.slice(records));
        let bytes = &self.values.as_bytes()[values.start * size..values.end * size];
        user(RecordsView { schema: self.schema.clone(), bytes, columns: &columns })
    }

    /// All records of a pile from which none has left.
    pub fn into_records(self) -> Records {
        Records::from_parts(self.schema, self.values, self.columns)
    }

    pub fn take(&mut self, count: usize) -> Result<Records> {
        self.lend(count, |view| {
            let values = Values::from_bytes(view.schema.dtype, view.bytes)?;
            Ok(Records::from_parts(view.schema, values, view.columns.clone()))
        })
    }
}
