//! Sparse matrices, which are held as their entries. Piece by piece they are made dense, or kept sparse.

use std::ops::Range;
use std::sync::Arc;

use super::array::{Array, Storage};
use super::layout::RecordLayout;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::tuple;
use crate::format::{Cutter, Piece, Scan};
use crate::records::{Annotations, Chunk, Data, Exact, Positions, Scalar};
use crate::source::Reader;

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

    /// The entries in the order of their cells, with those of one cell added up.
    pub(super) fn sorted(mut self, transposed: bool) -> Result<SortedEntries> {
        if transposed {
            self.shape.reverse();
            self.cells.iter_mut().for_each(|cell| cell.reverse());
        }
        if self.cells.is_sorted_by(|cell, next| cell < next) {
            return Ok(SortedEntries(Arc::new(self)));
        }
        let mut order = list_for(self.cells.len())?;
        order.extend(0..self.cells.len());
        // A stable sort keeps the order in which the entries of one cell are added. It takes a
        // buffer of half the list.
        require_room(size_of_val(&order[..]) / 2)?;
        order.sort_by_key(|&entry| self.cells[entry]);
        let mut cells = list_for(order.len())?;
        let values =
            with_vec!(&self.values, all => added_up(&self.cells, all, &order, &mut cells)?.into());
        Ok(SortedEntries(Arc::new(Self { shape: self.shape, cells, values })))
    }
}

/// The matrix of all of a file's sparse records.
pub fn of_scan(mut scan: Scan, reader: &mut Reader, options: &ReadOptions) -> Result<Array> {
    let width = scan.schema.sparse_width().unwrap_or(0);
    let mut matrix =
        Sparse { shape: [0, width], cells: Vec::new(), values: Values::new(scan.schema.dtype) };
    let mut budget = MemoryBudget::new(options.limits);
    while let Some(piece) = (scan.cutter)(reader)? {
        options.report(0, 0)?;
        let chunk = piece.run()?;
        budget.charge(chunk.value_count() * size_of::<[usize; 3]>())?;
        chunk.append_to(&mut matrix.values)?;
        matrix
            .cells
            .extend(chunk.annotations.positions.iter().flat_map(|own| own.cells(matrix.shape[0])));
        matrix.shape[0] += chunk.annotations.len;
    }
    matrix.array()
}

/// Puts each different cell into `distinct`, in this `order`, and gives the sum of its values.
fn added_up<T: Scalar>(
    cells: &[[usize; 2]],
    values: &[T],
    order: &[usize],
    distinct: &mut Vec<[usize; 2]>,
) -> Result<Vec<T>> {
    let mut sums = list_for(order.len())?;
    for run in order.chunk_by(|&a, &b| cells[a] == cells[b]) {
        let cell = cells[run[0]];
        let total = run[1..].iter().try_fold(values[run[0]], |total, &at| sum(total, values[at]));
        sums.push(total.ok_or_else(|| {
            let (cell, dtype) = (tuple(cell), T::DTYPE);
            Error::corrupt(format!("the entries at {cell} add up to more than {dtype} holds"))
        })?);
        distinct.push(cell);
    }
    Ok(sums)
}

/// Adds the way out to an error about the size that a sparse matrix would have if it were dense.
pub fn too_large_to_be_dense(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Limit if !error.hint().is_some_and(|hint| hint.contains("--sparse")) => {
            error.with_first_hint("keep the matrix sparse with --sparse")
        }
        _ => error,
    }
}

/// A matrix whose cells ascend.
#[derive(Clone)]
pub struct SortedEntries(Arc<Sparse>);

impl SortedEntries {
    fn entries_of(&self, rows: &Range<usize>) -> Range<usize> {
        let first_of = |row: usize| self.0.cells.partition_point(|cell| cell[0] < row);
        first_of(rows.start)..first_of(rows.end)
    }

    pub(super) fn dense(self) -> Array {
        let (dtype, shape) = (self.0.values.dtype(), self.0.shape);
        Array::by_rows(dtype, &shape, 1, move |rows| {
            let mut dense = Values::zeros(dtype, rows.len().saturating_mul(shape[1]))?;
            let (from, to, size) = (self.0.values.as_bytes(), dense.as_bytes_mut(), dtype.size());
            for entry in self.entries_of(&rows) {
                let [row, column] = self.0.cells[entry];
                let at = (row - rows.start) * shape[1] + column;
                to[at * size..][..size].copy_from_slice(&from[entry * size..][..size]);
            }
            Ok(dense)
        })
    }

    /// The stored values of some rows, and where they stand.
    pub fn rows(&self, rows: Range<usize>) -> Result<(Values, Positions)> {
        let entries = self.entries_of(&rows);
        require_room(8 * (rows.len() + entries.len()))?;
        let mut rest = &self.0.cells[entries.clone()];
        let mut positions = Positions::default();
        for row in rows {
            let own = rest.split_off(..rest.iter().take_while(|cell| cell[0] == row).count());
            positions.push(own.unwrap_or_default().iter().map(|cell| cell[1] as i64));
        }
        let (dtype, bytes) = (self.0.values.dtype(), self.0.values.as_bytes());
        let bytes = &bytes[entries.start * dtype.size()..entries.end * dtype.size()];
        Ok((Values::from_bytes(dtype, bytes)?, positions))
    }

    /// Cuts the matrix into the sparse records of `layout`, about `usual` bytes at a time.
    pub(super) fn cutter(self, layout: RecordLayout, usual: usize) -> Cutter {
        const FOR_AN_ENTRY: usize = 16;
        let layout = Arc::new(layout);
        let most = (usual / FOR_AN_ENTRY).max(1);
        let mut done = 0;
        Box::new(move |_| {
            let first = self.entries_of(&(done..done)).start;
            let filled = self.0.cells.get(first + most).map_or(usize::MAX, |cell| cell[0]);
            let rows = done..filled.clamp(done + 1, done + most).min(layout.annotations.len);
            done = rows.end;
            let weight = FOR_AN_ENTRY * (rows.len() + self.entries_of(&rows).len());
            let (entries, layout) = (self.clone(), layout.clone());
            Ok((!rows.is_empty()).then(|| {
                Piece::computed(rows.len(), weight, move || {
                    let (values, positions) = entries.rows(rows.clone())?;
                    let annotations = Annotations {
                        positions: Some(positions),
                        ..layout.annotations.slice(rows)
                    };
                    Ok(Chunk::new(layout.schema.clone(), Data::Owned(values), annotations))
                })
            }))
        })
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
