//! A list of arrays as one array, as NumPy would stack them.

use std::io::{BufWriter, Write};

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::strided::Strided;
use crate::source::Spool;

fn unlike(cause: String) -> Error {
    Error::unsupported(cause).with_hint("add /* to the key, to take each item as a source")
}

/// The items, which fill `outer` in C order, if they are arrays of one type and shape.
pub fn stacked(items: Vec<Item>, outer: &[usize], limits: Limits) -> Result<Array> {
    let as_array = |(index, item)| match item {
        Item::Numbers(array) => Ok(array),
        _ => Err(unlike(format!("item {index} of the list is no array of numbers"))),
    };
    let arrays = items.into_iter().enumerate().map(as_array).collect::<Result<Vec<Array>>>()?;
    let first = arrays.first().ok_or_else(|| Error::unsupported("the list is empty"))?;
    let dtype = first.dtype;
    if let Some(other) = arrays.iter().find(|own| own.dtype != dtype || own.shape != first.shape) {
        return Err(unlike(format!(
            "the list has arrays of {dtype} {} and of {} {}",
            tuple(&first.shape),
            other.dtype,
            tuple(&other.shape)
        )));
    }
    let shape = [outer, &first.shape[..]].concat();
    let strided = Strided::c_order(dtype.into(), &shape);
    Ok(Array::deferred(dtype, &shape, move || {
        let mut spool = BufWriter::with_capacity(1 << 20, Spool::new()?);
        for array in arrays {
            spool.write_all(array.load(&limits)?.as_bytes())?;
        }
        let spool = spool.into_inner().map_err(|error| error.into_error())?;
        strided.array(spool.into_region().into())
    }))
}
