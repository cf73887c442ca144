//! The entries of a sparse matrix in the order of their cells, from which any rows can be had.

use std::ops::Range;
use std::sync::Arc;

use super::{Sparse, list_for};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::pages::prefetch;
use crate::base::values::{Dtype, Values, with_vec};
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::layout::RecordLayout;
use crate::format::{Cutter, Piece};
use crate::records::{Annotations, Chunk, Data, Exact, Positions, Scalar};

/// The rows that have a place in a list of starts.
enum Listed {
    All(usize),
    /// Those that have entries, in order. A header may claim far more rows than there are entries.
    Filled(Vec<usize>),
}

impl Listed {
    fn of(matrix: &Sparse) -> Result<Self> {
        if matrix.shape[0] <= 2 * matrix.cells.len() {
            return Ok(Self::All(matrix.shape[0]));
        }
        let mut rows = list_for(matrix.cells.len())?;
        rows.extend(matrix.cells.iter().map(|cell| cell[0]));
        rows.sort_unstable();
        rows.dedup();
        Ok(Self::Filled(rows))
    }

    fn len(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Filled(rows) => rows.len(),
        }
    }

    /// The number of listed rows before this one.
    #[inline]
    fn place_of(&self, row: usize) -> usize {
        match self {
            Self::All(_) => row,
            Self::Filled(rows) => rows.partition_point(|&own| own < row),
        }
    }

    fn row_at(&self, place: usize) -> usize {
        match self {
            Self::All(_) => place,
            Self::Filled(rows) => rows[place],
        }
    }
}

struct Compressed {
    shape: [usize; 2],
    listed: Listed,
    /// Those of the listed rows.
    positions: Positions,
    values: Values,
}

/// Clones share their entries.
#[derive(Clone)]
pub struct SortedEntries(Arc<Compressed>);

fn filled_with<T: Clone>(item: T, count: usize) -> Result<Vec<T>> {
    let mut list = list_for(count)?;
    list.resize(count, item);
    Ok(list)
}

/// Moves each entry to its row, where the entries keep their order.
fn by_rows<T: Scalar>(
    cells: &[[usize; 2]],
    values: Vec<T>,
    listed: &Listed,
) -> Result<(Positions, Vec<T>)> {
    let mut starts = filled_with(0, listed.len() + 1)?;
    let (mut are_in_rows, mut last_row) = (true, 0);
    for &[row, _] in cells {
        starts[listed.place_of(row) + 1] += 1;
        are_in_rows &= std::mem::replace(&mut last_row, row) <= row;
    }
    (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
    if are_in_rows {
        let mut columns = list_for(cells.len())?;
        columns.extend(cells.iter().map(|cell| cell[1] as i64));
        return Ok((Positions { starts, columns }, values));
    }
    let (mut columns, mut moved) =
        (filled_with(0, cells.len())?, filled_with(T::default(), cells.len())?);
    for (entry, (&[row, column], value)) in cells.iter().zip(values).enumerate() {
        // Each entry goes to another part of memory, which is asked for some entries ahead.
        if let (Listed::All(_), Some(&[later, _])) = (listed, cells.get(entry + 24)) {
            prefetch(columns.as_ptr().wrapping_add(starts[later]).cast());
            prefetch(moved.as_ptr().wrapping_add(starts[later]).cast());
        }
        let next = &mut starts[listed.place_of(row)];
        (columns[*next], moved[*next]) = (column as i64, value);
        *next += 1;
    }
    // Each start has moved on to the next one's place.
    starts.rotate_right(1);
    starts[0] = 0;
    Ok((Positions { starts, columns }, moved))
}

/// Sorts each row by its columns, and adds up the entries of one cell in the order that they had.
fn settle<T: Scalar>(
    positions: &mut Positions,
    values: &mut Vec<T>,
    listed: &Listed,
) -> Result<()> {
    let Positions { starts, columns } = positions;
    let (mut start, mut kept) = (0, 0);
    let mut pairs = Vec::new();
    for (place, end) in starts[1..].iter_mut().enumerate() {
        let own = std::mem::replace(&mut start, *end)..*end;
        if kept == own.start && columns[own.clone()].is_sorted_by(|column, next| column < next) {
            kept = own.end;
            continue;
        }
        // A stable sort takes a buffer of half the list.
        require_room(2 * own.len() * size_of::<(i64, T)>())?;
        pairs.clear();
        pairs.extend(own.map(|entry| (columns[entry], values[entry])));
        pairs.sort_by_key(|&(column, _)| column);
        for run in pairs.chunk_by(|one, next| one.0 == next.0) {
            let (column, first) = run[0];
            let total = run[1..].iter().try_fold(first, |total, &(_, value)| sum(total, value));
            let total = total.ok_or_else(|| {
                let (cell, dtype) = (tuple([listed.row_at(place), column as usize]), T::DTYPE);
                Error::corrupt(format!("the entries at {cell} add up to more than {dtype} holds"))
            })?;
            (columns[kept], values[kept]) = (column, total);
            kept += 1;
        }
        *end = kept;
    }
    columns.truncate(kept);
    values.truncate(kept);
    Ok(())
}

impl SortedEntries {
    /// Every entry must lie within the matrix.
    pub(super) fn of(matrix: Sparse) -> Result<Self> {
        let listed = Listed::of(&matrix)?;
        let Sparse { shape, cells, values } = matrix;
        let (positions, values) = with_vec!(values, all => {
            let (mut positions, mut all) = by_rows(&cells, all, &listed)?;
            settle(&mut positions, &mut all, &listed)?;
            (positions, all.into())
        });
        Ok(Self(Arc::new(Compressed { shape, listed, positions, values })))
    }

    fn start_of(&self, row: usize) -> usize {
        self.0.positions.starts[self.0.listed.place_of(row)]
    }

    fn entries_of(&self, rows: &Range<usize>) -> Range<usize> {
        self.start_of(rows.start)..self.start_of(rows.end)
    }

    pub fn dense(self) -> Array {
        let (dtype, shape) = (self.0.values.dtype(), self.0.shape);
        Array::by_rows(dtype, &shape, 1, move |rows| {
            let Compressed { listed, positions, values, .. } = &*self.0;
            let mut dense = Values::zeros(dtype, rows.len().saturating_mul(shape[1]))?;
            let (from, to, size) = (values.as_bytes(), dense.as_bytes_mut(), dtype.size());
            for place in listed.place_of(rows.start)..listed.place_of(rows.end) {
                let first = (listed.row_at(place) - rows.start) * shape[1];
                for entry in positions.values_of(place..place + 1) {
                    let at = first + positions.columns[entry] as usize;
                    to[at * size..][..size].copy_from_slice(&from[entry * size..][..size]);
                }
            }
            Ok(dense)
        })
    }

    /// The stored values of some rows, and where they stand.
    pub fn rows(&self, rows: Range<usize>) -> Result<(Values, Positions)> {
        let entries = self.entries_of(&rows);
        require_room(rows.len().saturating_add(entries.len()).saturating_mul(8))?;
        let positions = Positions {
            starts: (rows.start..=rows.end).map(|row| self.start_of(row) - entries.start).collect(),
            columns: self.0.positions.columns[entries.clone()].to_vec(),
        };
        let (dtype, bytes) = (self.0.values.dtype(), self.0.values.as_bytes());
        let bytes = &bytes[entries.start * dtype.size()..entries.end * dtype.size()];
        Ok((Values::from_bytes(dtype, bytes)?, positions))
    }

    /// The row that has this entry, if there is such an entry.
    fn row_of(&self, entry: usize) -> Option<usize> {
        let Compressed { listed, positions, .. } = &*self.0;
        let place = positions.starts.partition_point(|&start| start <= entry) - 1;
        (place < listed.len()).then(|| listed.row_at(place))
    }

    /// Cuts the matrix into the sparse records of `layout`, about `usual` bytes at a time.
    pub fn cutter(self, layout: RecordLayout, usual: usize) -> Cutter {
        const FOR_AN_ENTRY: usize = 16;
        let layout = Arc::new(layout);
        let most = (usual / FOR_AN_ENTRY).max(1);
        let mut done = 0;
        Box::new(move |_| {
            let filled = self.row_of(self.start_of(done) + most).unwrap_or(usize::MAX);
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
