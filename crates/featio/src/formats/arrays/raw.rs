//! An array's bare values, as npy, npz and safetensors hold them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::named::Described;
use crate::error::{Error, Place, Result};
use crate::formats::contract::*;
use crate::records::{Data, product};
use crate::source::{Reader, Region};
use crate::values::{Dtype, Values, with_type};

/// Every piece of a Fortran-order array gathers from all over the file, so pieces are large.
const FORTRAN_PIECE: usize = 16 << 20;

/// How the values lie.
#[derive(Clone, Copy, Default)]
pub struct Order {
    pub big_endian: bool,
    pub fortran: bool,
}

pub fn swap_bytes(values: &mut Values) {
    with_type!(values.dtype(), T => values.as_bytes_mut().chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse));
}

fn data(bytes: Bytes, dtype: Dtype, order: Order) -> Result<Data> {
    if !order.big_endian {
        return Ok(Data::all_of(bytes));
    }
    let mut values = Values::from_bytes(dtype, &bytes)?;
    swap_bytes(&mut values);
    Ok(Data::Owned(values))
}

/// Reads the rest of `reader` as the values of `array`.
pub fn scan(
    reader: &mut Reader,
    context: &Context,
    array: Described,
    order: Order,
) -> Result<Scan> {
    let (dtype, array) = (array.schema.dtype, Arc::new(array));
    let (shared, count) = (array.clone(), array.columns.len);
    let cutter = match array.schema.width() {
        Some(width) if order.fortran && width > 1 => fortran(reader, shared, order)?,
        Some(width) => {
            let stride = width.saturating_mul(dtype.size()) as u64;
            cut_evenly(reader, context, (count as u64, stride), move |bytes, records| {
                Ok(shared.chunk(records, data(bytes, dtype, order)?))
            })?
        }
        None => {
            let mut pieces = array.pieces(context.piece);
            Box::new(move |reader: &mut Reader| {
                let Some((records, values)) = pieces.next() else {
                    return reader
                        .expect_end(|| "the shapes account for fewer".into())
                        .map(|()| None);
                };
                let (array, bytes) = (shared.clone(), reader.take(values.len() * dtype.size())?);
                if bytes.len() < (values.len() * dtype.size()) as u64 {
                    return Err(Error::corrupt("cut short").at(Place::byte(reader.position())));
                }
                let count = Some(records.len());
                Ok(Some(Piece::new(bytes, count, move |bytes| {
                    Ok(array.chunk(records, data(bytes, dtype, order)?))
                })))
            })
        }
    };
    Ok(array.scan(cutter))
}

fn fortran(reader: &mut Reader, array: Arc<Described>, order: Order) -> Result<Cutter> {
    let (dtype, count) = (array.schema.dtype, array.columns.len);
    let sizes = array.schema.sizes().unwrap_or_default().to_vec();
    let region = reader.rest()?;
    let promised = Promised {
        start: reader.position(),
        count: count as u64,
        stride: (product(&sizes) * dtype.size()) as u64,
    };
    promised.check_size(reader.position() + region.len())?;
    let mut pieces = array.pieces(FORTRAN_PIECE);
    Ok(Box::new(move |_| {
        let Some((records, _)) = pieces.next() else { return Ok(None) };
        let (array, region, sizes) = (array.clone(), region.clone(), sizes.clone());
        let piece = Piece::new(Bytes::new().into(), Some(records.len()), move |_| {
            let mut values: Values = with_type!(dtype, T => gather::<T>(&region, count, &sizes, records.clone())?.into());
            if order.big_endian {
                swap_bytes(&mut values);
            }
            Ok(array.chunk(records, Data::Owned(values)))
        });
        Ok(Some(Piece { weight: FORTRAN_PIECE / 2, ..piece }))
    }))
}

/// Some of the `count` records of a Fortran-order array, in C order. The file has one run of
/// `count` values for each position in a record, and the first axis of the position runs fastest.
fn gather<T: bytemuck::Pod>(
    file: &Region,
    count: usize,
    sizes: &[usize],
    records: Range<usize>,
) -> Result<Vec<T>> {
    let (size, width) = (size_of::<T>(), product(sizes));
    let mut out = vec![T::zeroed(); records.len() * width];
    let in_c_order = |mut run: usize| {
        sizes.iter().fold(0, |at, &axis| {
            let index = run % axis;
            run /= axis;
            at * axis + index
        })
    };
    // Short runs are read many at a time, gaps and all.
    let runs_per_read = ((256 << 10) / (count * size)).max(1);
    for first in (0..width).step_by(runs_per_read) {
        let runs = runs_per_read.min(width - first);
        let (start, len) = (first * count + records.start, (runs - 1) * count + records.len());
        let bytes = file.slice((start * size) as u64, (len * size) as u64).read()?;
        for run in 0..runs {
            let values = bytes[run * count * size..][..records.len() * size].chunks_exact(size);
            let slots = out[in_c_order(first + run)..].iter_mut().step_by(width);
            slots.zip(values).for_each(|(slot, value)| *slot = bytemuck::pod_read_unaligned(value));
        }
    }
    Ok(out)
}
