//! A list of arrays as one array, as NumPy would stack them.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::options::ReadOptions;
use crate::base::values::Values;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::records::product;

fn unlike(cause: String) -> Error {
    Error::unsupported(cause).with_hint("add /* to the key, to take each item as a source")
}

/// The items that `open` gives by their index, which fill `outer` in C order, if they are arrays of
/// one type and shape. Only one is open at a time. The file has `stored` bytes.
pub fn stacked(
    open: impl Fn(usize) -> Result<Item> + Send + Sync + 'static,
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
        if other.dtype != dtype || other.stored_shape() != first.stored_shape() {
            return Err(unlike(format!(
                "the list has arrays of {dtype} {} and of {} {}",
                tuple(&first.shape),
                other.dtype,
                tuple(&other.shape)
            )));
        }
    }
    let shape = [outer, first.stored_shape()].concat();
    let item_bytes = product(&first.shape).saturating_mul(dtype.size());
    let items_in_a_row = product(&outer[1..]);
    let read = move |rows: Range<usize>| {
        let items = rows.start * items_in_a_row..rows.end * items_in_a_row;
        let mut values = Values::new(dtype);
        values.reserve(items.len().saturating_mul(item_bytes / dtype.size()))?;
        for index in items {
            array(index)?.for_each_part(|part| values.push_bytes(part))?;
        }
        Ok(values)
    };
    Ok(Array::deferred(dtype, &shape.clone(), move || {
        // The list may hold one array many times.
        limits.check_expansion(count.saturating_mul(item_bytes) as u64, stored)?;
        limits.check_record(item_bytes as u64)?;
        Ok(Array::by_rows(dtype, &shape, 1, read))
    }))
}
