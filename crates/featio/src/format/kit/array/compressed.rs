//! Sparse matrices that are stored column by column, as MATLAB and SciPy do it.

use super::Array;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::format::kit::sparse::{Sparse, list_for};
use crate::records::{Tally, cast};

/// Values that were stored in another type than their own.
pub fn converted(values: Values, dtype: Dtype) -> Result<Values> {
    if values.dtype() == dtype {
        return Ok(values);
    }
    require_room(values.len().saturating_mul(dtype.size()))?;
    cast(&values, dtype, &mut Tally::default(), |index| index as u64)
}

/// Positions, which may be stored in any type.
pub fn indices(values: Values) -> Result<Vec<u64>> {
    match converted(values, Dtype::U64) {
        Ok(wide) => Ok(wide.into_vec().expect("that type was asked for")),
        Err(error) if error.stops_the_run() => Err(error),
        Err(_) => Err(Error::corrupt("the sparse matrix has an index that is no position")),
    }
}

/// The matrix whose column `c` has the entries `starts[c]..starts[c + 1]` of `rows` and `values`.
/// Entries after the last column's are spare room.
pub fn by_columns(
    shape: [usize; 2],
    starts: Values,
    rows: Values,
    values: &Values,
    limits: &Limits,
) -> Result<Array> {
    limits.check_memory(40 * rows.len() as u64)?;
    let starts = indices(starts)?;
    let count = starts.last().map_or(0, |&last| last as usize);
    let are_sound =
        starts.len().checked_sub(1) == Some(shape[1]) && starts[0] == 0 && starts.is_sorted();
    if !are_sound || count > rows.len().min(values.len()) {
        return Err(Error::corrupt("the sparse matrix's offsets do not fit its shape and entries"));
    }
    let first = |all: &Values| {
        Values::from_bytes(all.dtype(), &all.as_bytes()[..count * all.dtype().size()])
    };
    let rows = indices(first(&rows)?)?;
    let mut cells = list_for(count)?;
    for (column, ends) in starts.windows(2).enumerate() {
        let own = &rows[ends[0] as usize..ends[1] as usize];
        cells.extend(own.iter().map(|&row| [row as usize, column]));
    }
    Sparse { shape, cells, values: first(values)? }.array()
}
