//! Datasets whose rows are lists of varying length. The crate gives them only all at once.

use rust_hdf5::DatatypeMessage as Type;

use super::dataset::Dataset;
use super::frame_block::is_pickled;
use super::types::NumberType;
use crate::base::error::Error;
use crate::base::error::Result;
use crate::base::values::Values;
use crate::format::kit::array::{Array, region_of};
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::kit::layout::RecordLayout;
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::le;
use crate::records::{Annotations, Schema, Shape, Table};

/// The values of all rows end to end, and the records that they make. `None` for any other dataset.
pub fn rows(dataset: &Dataset) -> Result<Option<(Array, RecordLayout)>> {
    let (Type::VarLenSequence { base }, &[count]) = (&dataset.datatype, &dataset.shape[..]) else {
        return Ok(None);
    };
    let Some(number) = NumberType::of(base).ok().filter(|own| own.is_plain && !is_pickled(dataset))
    else {
        return Ok(None);
    };
    dataset.charge_reading_whole(64)?;
    // Each value is a u32 length and the place of the numbers, which any number of rows may share.
    let places = dataset.raw_bytes()?;
    let lengths = places
        .chunks_exact(dataset.h5.element_size().max(4))
        .map(|own| i64::from(le::<u32>(own, 0)));
    let shapes = Table { width: 1, cells: lengths.collect::<Vec<_>>() };
    let total = shapes.cells.iter().sum::<i64>() as usize;
    let (dtype, location) = (number.dtype, dataset.location.clone());
    location.limits().check_expansion(
        total.saturating_mul(dtype.size()) as u64,
        location.input.stored_bytes(),
    )?;
    let lengths = shapes.cells.clone();
    let array = Array::deferred(dtype, &[total], move || {
        location.limits().check_room(total.saturating_mul(2 * dtype.size()))?;
        let rows = guarded(|| location.dataset()?.read_vlen_bytes().map_err(foreign))?;
        if !rows.iter().map(Vec::len).eq(lengths.iter().map(|&len| len as usize * dtype.size())) {
            return Err(Error::corrupt("a row is not of its stated length"));
        }
        let mut values = Values::new(dtype);
        rows.into_iter().try_for_each(|row| values.push_bytes(&row))?;
        let encoding = Encoding::from(dtype).big_endian_if(number.is_big_endian);
        Strided::c_order(encoding, &[total]).array(region_of(values).into())
    });
    let mut schema = Schema::fixed(dtype, &[][..]);
    schema.shape = Shape::Varying(1);
    let annotations = Annotations { shapes: Some(shapes), ..Annotations::new(count) };
    Ok(Some((array, RecordLayout { schema, annotations })))
}
