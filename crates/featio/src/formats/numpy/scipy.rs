//! SciPy's sparse matrices, whose parts have the same names in an npz and in a pickle.
//!
//! | Layout | Where the values of `data` lie |
//! | --- | --- |
//! | `csr` | Row r has those at `indptr[r]..indptr[r + 1]`, in the columns that `indices` has there |
//! | `csc` | The same by column |
//! | `bsr` | As `csr`, over blocks: `data` is (blocks, height, width) |
//! | `coo` | At `row` and `col`, or at `coords`, which has a row for each axis |
//! | `dia` | `data[k, j]` is in column j and row j - `offsets[k]`, if the matrix has that cell |

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, converted};
use crate::format::kit::sparse::{Sparse, list_for};
use crate::records::product;

pub const LAYOUTS: [&str; 5] = ["csr", "csc", "bsr", "coo", "dia"];
pub const PARTS: [&str; 7] = ["data", "indices", "indptr", "row", "col", "coords", "offsets"];

/// Bytes that an entry takes at most while a matrix is put together.
const ENTRY_BYTES: usize = 48;

type Cells = Vec<[usize; 2]>;

fn misfit(name: &str) -> Error {
    Error::corrupt(format!("the sparse matrix has no \"{name}\" that fits it"))
}

/// The values of an array of integers.
pub fn integers(array: Array, limits: &Limits) -> Result<Vec<i64>> {
    let wide = converted(array.load(limits)?, Dtype::I64)?;
    Ok(wide.into_vec().expect("that type was asked for"))
}

/// A matrix that is being put together.
struct Assembly {
    shape: [usize; 2],
    /// Whether it has one axis, so that `shape` is that of a column.
    is_vector: bool,
    parts: HashMap<&'static str, Array>,
    limits: Limits,
}

impl Assembly {
    fn integers(&mut self, name: &str) -> Result<Vec<i64>> {
        integers(self.parts.remove(name).ok_or_else(|| misfit(name))?, &self.limits)
    }

    fn indexes(&mut self, name: &str) -> Result<Vec<usize>> {
        let index = |index| usize::try_from(index).map_err(|_| misfit(name));
        self.integers(name)?.into_iter().map(index).collect()
    }

    /// For each entry, which of `lines` rows or columns it is in, and its index there.
    fn compressed(&mut self, lines: usize) -> Result<Cells> {
        let starts = self.indexes("indptr")?;
        let indexes = self.indexes("indices")?;
        let fits = starts.len().checked_sub(1) == Some(lines) && starts[0] == 0;
        if !fits || !starts.is_sorted() || starts[lines] > indexes.len() {
            return Err(misfit("indptr"));
        }
        let mut cells = list_for(starts[lines])?;
        for (line, ends) in starts.windows(2).enumerate() {
            cells.extend(indexes[ends[0]..ends[1]].iter().map(|&index| [line, index]));
        }
        Ok(cells)
    }

    fn blocks(&mut self, data_shape: &[usize]) -> Result<Cells> {
        let &[count, height @ (1..), width @ (1..)] = data_shape else {
            return Err(misfit("data"));
        };
        let blocks = self.compressed(self.shape[0] / height)?;
        if blocks.len() > count {
            return Err(misfit("data"));
        }
        let cells = |[row, column]: [usize; 2]| {
            let left = column.saturating_mul(width);
            (0..height * width)
                .map(move |at| [row * height + at / width, left.saturating_add(at % width)])
        };
        let mut all = list_for(blocks.len().saturating_mul(height).saturating_mul(width))?;
        all.extend(blocks.into_iter().flat_map(cells));
        Ok(all)
    }

    fn coordinates(&mut self, count: usize) -> Result<Cells> {
        let mut all = Vec::new();
        for name in ["coords", "row", "col"] {
            if self.parts.contains_key(name) {
                let indexes = self.indexes(name)?;
                require_room((all.len() + indexes.len()) * size_of::<usize>())?;
                all.reserve_exact(indexes.len());
                all.extend(indexes);
            }
        }
        require_room(count * size_of::<[usize; 2]>())?;
        match all.split_at_checked(count) {
            Some((rows, [])) if self.is_vector => Ok(rows.iter().map(|&row| [row, 0]).collect()),
            Some((rows, columns)) if columns.len() == count => {
                Ok(rows.iter().zip(columns).map(|(&row, &column)| [row, column]).collect())
            }
            _ => Err(misfit("row")),
        }
    }

    /// The cells and values of the diagonals, without the ends that lie outside the matrix.
    fn diagonals(&mut self, data_shape: &[usize], data: &Values) -> Result<(Cells, Values)> {
        let offsets = self.integers("offsets")?;
        let &[count, len] = data_shape else { return Err(misfit("data")) };
        if offsets.len() != count {
            return Err(misfit("offsets"));
        }
        let size = data.dtype().size();
        let mut cells = list_for(count * len.min(self.shape[1]))?;
        let mut values = Values::new(data.dtype());
        for (diagonal, offset) in offsets.into_iter().enumerate() {
            for column in 0..len.min(self.shape[1]) {
                let row = usize::try_from(column as i128 - i128::from(offset));
                if let Some(row) = row.ok().filter(|&row| row < self.shape[0]) {
                    cells.push([row, column]);
                    values
                        .push_bytes(&data.as_bytes()[(diagonal * len + column) * size..][..size])?;
                }
            }
        }
        Ok((cells, values))
    }

    fn entries(&mut self, layout: &str, data: Array) -> Result<(Cells, Values)> {
        let data_shape = data.shape.clone();
        self.limits.check_memory(product(&data_shape).saturating_mul(ENTRY_BYTES) as u64)?;
        let values = data.load(&self.limits)?;
        let swapped = |cells: Cells| cells.into_iter().map(|[line, index]| [index, line]).collect();
        let cells: Cells = match layout {
            "csr" if self.is_vector => swapped(self.compressed(1)?),
            "csr" => self.compressed(self.shape[0])?,
            "csc" => swapped(self.compressed(self.shape[1])?),
            "bsr" => self.blocks(&data_shape)?,
            "coo" => self.coordinates(values.len())?,
            _ => return self.diagonals(&data_shape, &values),
        };
        // A compressed layout may have room for more entries than it uses.
        match values.as_bytes().get(..cells.len() * values.dtype().size()) {
            Some(_) if cells.len() == values.len() => Ok((cells, values)),
            Some(used) => Ok((cells, Values::from_bytes(values.dtype(), used)?)),
            None => Err(misfit("data")),
        }
    }

    fn finish(mut self, layout: &str, data: Array) -> Result<Array> {
        let (cells, values) = self.entries(layout, data)?;
        let mut array = Sparse { shape: self.shape, cells, values }.array()?;
        array.shape.truncate(if self.is_vector { 1 } else { 2 });
        Ok(array)
    }
}

/// The matrix of one of the [`LAYOUTS`]. Its parts are read only when its values are.
pub fn matrix(
    layout: &str,
    shape: Vec<usize>,
    mut parts: HashMap<&'static str, Array>,
    limits: &Limits,
) -> Result<Array> {
    let data = parts.remove("data").ok_or_else(|| misfit("data"))?;
    let dtype = data.dtype;
    let as_matrix = match shape[..] {
        [len] => [len, 1],
        [rows, columns] => [rows, columns],
        _ => {
            return Err(Error::unsupported(format!(
                "it is a sparse array of {} axes",
                shape.len()
            )));
        }
    };
    let assembly =
        Assembly { shape: as_matrix, is_vector: shape.len() == 1, parts, limits: *limits };
    let layout = layout.to_owned();
    let assemble = move || assembly.finish(&layout, data);
    let mut array = Array::deferred(dtype, &shape, assemble);
    // Sparse records are the rows of a matrix, so a vector is always made dense.
    array.is_sparse = shape.len() == 2;
    Ok(array)
}
