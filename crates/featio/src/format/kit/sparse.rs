//! Sparse matrices, which are held as their entries and made dense piece by piece.

use std::ops::Range;
use std::sync::Arc;

use super::array::{Array, RowCutter, Storage};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values, with_type};
use crate::base::wording::tuple;
use crate::format::Piece;
use crate::records::{Data, Exact, Scalar};

/// The entries of a matrix, in any order. Those of one cell add up.
pub struct Sparse {
    pub shape: [usize; 2],
    /// Each entry's row and column, from 0.
    pub cells: Vec<[usize; 2]>,
    /// Each entry's value.
    pub values: Values,
}

/// An empty list with room for `count` items, such as the cells of a matrix.
pub fn list_for<T>(count: usize) -> Result<Vec<T>> {
    require_room(count.saturating_mul(size_of::<T>()))?;
    Ok(Vec::with_capacity(count))
}

impl Sparse {
    /// The matrix, if every entry lies within it.
    pub fn array(self) -> Result<Array> {
        let [rows, columns] = self.shape;
        if self.cells.len() != self.values.len() {
            return Err(Error::corrupt(format!(
                "the sparse matrix has {} positions for {} values",
                self.cells.len(),
                self.values.len()
            )));
        }
        if let Some(cell) = self.cells.iter().find(|cell| cell[0] >= rows || cell[1] >= columns) {
            return Err(Error::corrupt(format!(
                "the sparse matrix of shape {} has an entry at {}, counting from 0",
                tuple(self.shape),
                tuple(cell)
            )));
        }
        Ok(Array::new(self.values.dtype(), &[rows, columns], Storage::Sparse(self)))
    }

    pub(super) fn rows(mut self, transposed: bool) -> Result<Box<dyn RowCutter>> {
        if transposed {
            self.shape.reverse();
            self.cells.iter_mut().for_each(|cell| cell.reverse());
        }
        let mut by_row = list_for(self.cells.len())?;
        by_row.extend(0..self.cells.len());
        if !self.cells.is_sorted_by_key(|cell| cell[0]) {
            // A stable sort keeps the order in which the entries of one cell are added. It takes a
            // buffer of half the list.
            require_room(size_of_val(&by_row[..]) / 2)?;
            by_row.sort_by_key(|&entry| self.cells[entry][0]);
        }
        Ok(Box::new(Arc::new(SortedEntries { matrix: self, by_row })))
    }
}

struct SortedEntries {
    matrix: Sparse,
    by_row: Vec<usize>,
}

impl SortedEntries {
    fn dense<T: Scalar>(&self, rows: Range<usize>) -> Result<Values> {
        let Sparse { shape: [_, width], cells, values } = &self.matrix;
        let values = values.as_slice::<T>().expect("the caller names the values' type");
        let first_of = |row: usize| self.by_row.partition_point(|&entry| cells[entry][0] < row);
        let zeros = Values::zeros(T::DTYPE, rows.len() * width)?;
        let mut dense: Vec<T> = zeros.into_vec().expect("that type was asked for");
        for &entry in &self.by_row[first_of(rows.start)..first_of(rows.end)] {
            let [row, column] = cells[entry];
            let slot = &mut dense[(row - rows.start) * width + column];
            *slot = sum(*slot, values[entry]).ok_or_else(|| {
                let cell = tuple([row, column]);
                Error::corrupt(format!(
                    "the entries at {cell} add up to more than {} holds",
                    T::DTYPE
                ))
            })?;
        }
        Ok(dense.into())
    }
}

fn sum<T: Scalar>(a: T, b: T) -> Option<T> {
    let exact = match (a.exact(), b.exact()) {
        // Truth values add up as SciPy adds them: any true one makes the cell true.
        (Exact::Int(a), Exact::Int(b)) if T::DTYPE == Dtype::Bool => Exact::Int(a | b),
        (Exact::Int(a), Exact::Int(b)) => Exact::Int(a + b),
        (Exact::Float(a), Exact::Float(b)) => Exact::Float(a + b),
        (a, b) => Exact::Complex(a.parts().0 + b.parts().0, a.parts().1 + b.parts().1),
    };
    let (sum, is_faithful) = T::nearest(exact);
    is_faithful.then_some(sum)
}

impl RowCutter for Arc<SortedEntries> {
    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let entries = self.clone();
        let dtype = self.matrix.values.dtype();
        let bytes = rows.len() * self.matrix.shape[1] * dtype.size();
        Ok(Piece::computed(rows.len(), bytes, move || {
            with_type!(dtype, T => entries.dense::<T>(rows)).map(Data::Owned)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(cells: &[[usize; 2]], values: &[u8], transposed: bool) -> Result<Values> {
        let matrix = Sparse { shape: [2, 3], cells: cells.into(), values: values.to_vec().into() };
        matrix.array()?.transposed_if(transposed).load(&Default::default())
    }

    #[test]
    fn entries_come_in_any_order_and_those_of_one_cell_add_up() {
        let cells = [[1, 2], [0, 1], [1, 2]];
        assert_eq!(dense(&cells, &[1, 2, 4], false).unwrap().as_bytes(), [0, 2, 0, 0, 0, 5]);
        assert_eq!(dense(&cells, &[1, 2, 4], true).unwrap().as_bytes(), [0, 0, 2, 0, 0, 5]);
    }

    #[test]
    fn an_entry_outside_the_matrix_or_a_sum_outside_the_type_is_refused() {
        assert!(dense(&[[2, 0]], &[1], false).unwrap_err().message().contains("(2, 0)"));
        assert!(dense(&[[0, 0]; 2], &[200, 100], false).unwrap_err().message().contains("add up"));
    }
}
