//! The shape that the rows of a column of numbers have.

use arrow_array::{Array, ArrayRef, new_empty_array};

use super::SHAPE_KEY;
use super::cells::{data, numbers};
use super::column::Column;
use super::file::{Batch, from_record};
use super::lists::{first_lengths, stated_lengths, unnest};
use super::table::Table;
use super::tensor::Tensor;
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::base::wording::tuple;
use crate::format::kit::stored::DATA;
use crate::records::{Data, Tally, product};

#[derive(Clone, Default)]
pub struct Form {
    /// The lengths of the nested lists in each row.
    pub lengths: Vec<usize>,
    /// The shape of a row, which the metadata may state for a flat list.
    pub sizes: Vec<usize>,
    /// The number of levels, if the lists differ in length, so that each row has a shape of its own.
    pub varying_rank: Option<usize>,
    /// A tensor whose values are not stored in C order.
    permuted: Option<Tensor>,
}

/// The lengths of a column's nested lists. Those that the type leaves open show in the first rows.
pub fn lengths_of(table: &Table, column: &Column) -> Result<Vec<usize>> {
    let stated = stated_lengths(column.data_type());
    let checked = |lengths: Vec<usize>| {
        let size = column.dtype().map_or(1, Dtype::size);
        table.limits().check_record(product(&lengths).saturating_mul(size) as u64)?;
        Ok(lengths)
    };
    if let Some(lengths) = stated.iter().copied().collect() {
        return checked(lengths);
    }
    let (Some(&part), Some(root)) = (table.file.outline().parts.first(), column.root()) else {
        return first_lengths(&new_empty_array(column.data_type()));
    };
    from_record(0, || {
        if stated.len() == 1
            && column.as_root().is_some()
            && let Some(length) = table.file.evident_length(part, root)?
        {
            return checked(vec![length]);
        }
        let rows = table.file.first_rows(part, root)?;
        let rows = column.array(&Batch { rows: rows.len(), arrays: [(root, rows)].into() }, 0);
        let lengths = checked(first_lengths(&rows)?)?;
        let looked_at = (table.piece / product(&lengths).max(1)).clamp(1, rows.len());
        unnest(&rows.slice(0, looked_at), &lengths, 0).map(|_| lengths)
    })
}

impl Form {
    pub fn of(table: &Table, column: &Column) -> Result<Self> {
        let lengths = lengths_of(table, column)?;
        let tensor = Tensor::of(&column.field)?;
        let stored = || table.metadata(SHAPE_KEY).filter(|_| column.name == DATA);
        let stated = tensor.as_ref().map(Tensor::sizes).or_else(stored);
        let sizes = stated.unwrap_or_else(|| lengths.clone());
        if product(&sizes) != product(&lengths) && table.rows() > 0 {
            let (found, stated) = (tuple(&lengths), tuple(&sizes));
            let cause = format!("rows of shape {found} cannot have the shape {stated}");
            return Err(Error::corrupt(cause));
        }
        Ok(Self {
            lengths,
            sizes,
            varying_rank: None,
            permuted: tensor.filter(Tensor::is_permuted),
        })
    }

    pub fn varying(column: &Column) -> Self {
        Self { varying_rank: Some(stated_lengths(column.data_type()).len()), ..Self::default() }
    }

    pub fn is_in_c_order(&self) -> bool {
        self.permuted.is_none()
    }

    fn record_of(&self, first: u64) -> impl Fn(usize) -> u64 {
        move |index| first + (index / product(&self.lengths)) as u64
    }

    /// The values of some rows, of which the first is the record `first`.
    pub fn values(
        &self,
        rows: &ArrayRef,
        dtype: Dtype,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Values> {
        let cells = unnest(rows, &self.lengths, first)?;
        let stored = numbers(&cells, dtype, tally, self.record_of(first))?;
        Ok(match &self.permuted {
            Some(tensor) => tensor.reorder(&stored),
            None => stored,
        })
    }

    /// Like [`values`](Self::values), but without a copy if the array's bytes are the result.
    pub fn data(
        &self,
        rows: &ArrayRef,
        dtype: Dtype,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Data> {
        match self.permuted {
            Some(_) => self.values(rows, dtype, first, tally).map(Data::Owned),
            None => data(&unnest(rows, &self.lengths, first)?, dtype, tally, self.record_of(first)),
        }
    }
}
