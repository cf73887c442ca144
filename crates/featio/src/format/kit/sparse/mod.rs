//! Sparse matrices, which are held as their entries. Piece by piece they are made dense, or kept sparse.

mod sorted;

pub use self::sorted::SortedEntries;
use super::array::{Array, Storage};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::options::ReadOptions;
use crate::base::pages::ask_for_huge_pages_of;
use crate::base::values::Values;
use crate::base::wording::tuple;
use crate::format::Scan;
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
    let list = Vec::with_capacity(count);
    ask_for_huge_pages_of(&list);
    Ok(list)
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
        SortedEntries::of(self)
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

/// Adds the way out to an error about the size that a sparse matrix would have if it were dense.
pub fn too_large_to_be_dense(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Limit if !error.hint().is_some_and(|hint| hint.contains("--sparse")) => {
            error.with_first_hint("keep the matrix sparse with --sparse")
        }
        _ => error,
    }
}
