//! A list of arrays as one array, as NumPy would stack them.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::strided::Strided;
use crate::records::product;
use crate::source::Spool;

fn unlike(cause: String) -> Error {
    Error::unsupported(cause).with_hint("add /* to the key, to take each item as a source")
}

/// The items that `open` gives by their index, which fill `outer` in C order, if they are arrays of
/// one type and shape. Only one is open at a time. The file has `stored` bytes.
pub fn stacked(
    open: impl Fn(usize) -> Result<Item> + Send + 'static,
    outer: &[usize],
    stored: u64,
    options: Arc<ReadOptions>,
) -> Result<Array> {
    let count = product(outer);
    if count == 0 {
        return Err(Error::unsupported("the list is empty"));
    }
    let limits = options.limits;
    let array = move |index| {
        options.report(0, 0)?;
        match open(index)? {
            Item::Numbers(array) => Ok(array),
            _ => Err(unlike(format!("item {index} of the list is no array of numbers"))),
        }
    };
    let first = array(0)?;
    let dtype = first.dtype;
    for index in 1..count {
        let other = array(index)?;
        if other.dtype != dtype || other.shape != first.shape {
            return Err(unlike(format!(
                "the list has arrays of {dtype} {} and of {} {}",
                tuple(&first.shape),
                other.dtype,
                tuple(&other.shape)
            )));
        }
    }
    let shape = [outer, &first.shape[..]].concat();
    let strided = Strided::c_order(dtype.into(), &shape);
    let item_bytes = product(&first.shape).saturating_mul(dtype.size()) as u64;
    Ok(Array::deferred(dtype, &shape, move || {
        // The list may hold one array many times, and all is stacked before any row is given.
        limits.check_expansion(strided.span(), stored)?;
        limits.check_record(item_bytes)?;
        let mut spool = BufWriter::with_capacity(1 << 20, Spool::new()?);
        for index in 0..count {
            array(index)?.for_each_part(|part| Ok(spool.write_all(part)?))?;
        }
        let spool = spool.into_inner().map_err(|error| error.into_error())?;
        strided.array(spool.into_region().into())
    }))
}
