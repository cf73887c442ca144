//! `--sparse` for records that are stored with their zeros.

use crate::base::error::{Error, Result};
use crate::base::values::with_vec;
use crate::records::{Chunk, Data, Positions, Scalar, Shape};

fn without_zeros<T: Scalar>(values: &[T], records: usize, positions: &mut Positions) -> Vec<T> {
    let width = values.len() / records.max(1);
    let is_stored = |value: &T| *value != T::default();
    for record in 0..records {
        let columns = (0..).zip(&values[record * width..][..width]);
        positions.push(columns.filter(|(_, value)| is_stored(value)).map(|(column, _)| column));
    }
    values.iter().copied().filter(is_stored).collect()
}

/// `stated` is the width that the records must have.
pub fn make_sparse(chunk: &mut Chunk, stated: Option<usize>) -> Result<()> {
    if let Some(stated) =
        stated.filter(|&own| Some(own) != chunk.schema.sparse_width().or(chunk.schema.width()))
    {
        let cause =
            phrase!("--shape cannot give {} the width {} beside --sparse", chunk.schema, stated);
        return Err(Error::unsupported(cause));
    }
    let width = match (&chunk.schema.shape, chunk.schema.sizes()) {
        (Shape::Sparse(_), _) => return Ok(()),
        (_, Some(&[width])) => width,
        (_, sizes) => {
            let error =
                Error::unsupported(phrase!("--sparse needs a matrix, not {}", chunk.schema));
            return Err(if sizes.is_some() {
                error.with_hint("make each a vector with --flatten")
            } else {
                error
            });
        }
    };
    let mut positions = Positions::default();
    let records = chunk.annotations.len;
    let stored =
        with_vec!(chunk.take_values()?, all => without_zeros(&all, records, &mut positions).into());
    chunk.data = Data::Owned(stored);
    chunk.annotations.positions = Some(positions);
    chunk.schema.shape = Shape::Sparse(width);
    Ok(())
}
