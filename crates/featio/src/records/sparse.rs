//! Where the values of sparse records stand.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};

/// For sparse records, whose values are only those that are stored: the column of each. This is
/// SciPy's CSR layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Positions {
    /// Where each record starts among the values, and where the last one ends.
    pub(crate) starts: Vec<usize>,
    /// Each value's column. They ascend within a record.
    pub(crate) columns: Vec<i64>,
}

impl Default for Positions {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new() }
    }
}

impl Positions {
    /// From the two lists of SciPy's CSR layout, which it calls `indptr` and `indices`.
    pub fn new(starts: Vec<usize>, columns: Vec<i64>) -> Result<Self> {
        let is_whole = starts.first() == Some(&0) && starts.last() == Some(&columns.len());
        if !(is_whole && starts.is_sorted()) {
            return Err(Error::option("the starts of the sparse records do not fit their values"));
        }
        Ok(Self { starts, columns })
    }

    /// Where each record starts among the values, and where the last one ends.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// Each value's column. They ascend within a record.
    pub fn columns(&self) -> &[i64] {
        &self.columns
    }

    /// The [starts](Self::starts) and the [columns](Self::columns), without a copy.
    pub fn into_parts(self) -> (Vec<usize>, Vec<i64>) {
        (self.starts, self.columns)
    }

    /// Adds a record that has values in these columns.
    pub(crate) fn push(&mut self, columns: impl IntoIterator<Item = i64>) {
        self.columns.extend(columns);
        self.starts.push(self.columns.len());
    }

    /// The values of some records.
    pub(crate) fn values_of(&self, records: Range<usize>) -> Range<usize> {
        self.starts[records.start]..self.starts[records.end]
    }

    pub(crate) fn of_record(&self, record: usize) -> &[i64] {
        &self.columns[self.values_of(record..record + 1)]
    }

    /// The row and the column of each value, with the rows counted from `first`.
    pub(crate) fn cells(&self, first: usize) -> impl Iterator<Item = [usize; 2]> {
        let of_record = move |record| {
            self.of_record(record).iter().map(move |&at| [first + record, at as usize])
        };
        (0..self.starts.len() - 1).flat_map(of_record)
    }

    pub(crate) fn take(&self, records: impl Iterator<Item = usize>) -> Self {
        let mut taken = Self::default();
        records.for_each(|record| taken.push(self.of_record(record).iter().copied()));
        taken
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let before = self.columns.len();
        self.starts.extend(other.starts[1..].iter().map(|start| before + start));
        self.columns.extend(&other.columns);
    }
}
