//! The one decoder of arrays whose values lie at even distances: in either byte order, and in C
//! order, Fortran order or any view of a larger array.

mod block;
mod blocked;
mod filling;
mod gather;
mod layer;
mod letters;

use std::cmp::Reverse;
use std::ops::Range;

use bytes::Bytes;

pub use self::block::Block;
#[cfg(feature = "hdf5")]
pub use self::block::grown;
use self::block::{c_strides, in_order};
pub use self::blocked::CHEAP_READ;
pub use self::blocked::{Blocked, Blocks};
use self::gather::{Gathered, Streamed};
pub use self::letters::rows_as_strings;
use super::array::{Array, RowCutter, Storage, converted};
use super::fixed::Promised;
use crate::base::error::Result;
use crate::base::values::{Dtype, Element, Values, with_type};
use crate::format::Piece;
use crate::records::{Data, product};
use crate::source::{Reader, Region};

/// A stream of up to this many usual pieces is rearranged in memory.
const SHORT_STREAM: usize = 30;

/// How one value is stored, and the type that it is delivered in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    stored: Dtype,
    delivered: Dtype,
    is_big_endian: bool,
}

impl From<Dtype> for Encoding {
    fn from(dtype: Dtype) -> Self {
        Self { stored: dtype, delivered: dtype, is_big_endian: false }
    }
}

impl Encoding {
    #[must_use]
    pub fn big_endian_if(self, is_big_endian: bool) -> Self {
        Self { is_big_endian: is_big_endian && self.size() > 1, ..self }
    }

    /// For values that are stored in a narrower type than their own.
    #[must_use]
    pub fn delivered_as(self, delivered: Dtype) -> Self {
        Self { delivered, ..self }
    }

    /// The bytes of a stored value.
    pub fn size(self) -> usize {
        self.stored.size()
    }

    /// Values that need no change stay in the bytes that were read.
    pub fn decode(self, bytes: Bytes) -> Result<Data> {
        if self == self.stored.into() {
            return Ok(Data::all_of(bytes));
        }
        self.values(&bytes).map(Data::Owned)
    }

    pub fn values(self, bytes: &[u8]) -> Result<Values> {
        self.convert(Values::from_bytes(self.stored, bytes)?)
    }

    fn convert(self, mut values: Values) -> Result<Values> {
        if self.is_big_endian {
            swap_bytes(&mut values);
        }
        converted(values, self.delivered)
    }
}

pub fn swap_bytes(values: &mut Values) {
    with_type!(values.dtype(), T => {
        // The two parts of a complex number keep their places.
        let size = if T::DTYPE.is_complex() { size_of::<T>() / 2 } else { size_of::<T>() };
        values.as_bytes_mut().chunks_exact_mut(size).for_each(<[u8]>::reverse)
    });
}

/// Where each value of an array lies.
#[derive(Clone)]
pub struct Strided {
    encoding: Encoding,
    shape: Vec<usize>,
    /// For each axis, the distance between neighbours in the file, counted in values.
    strides: Vec<usize>,
    /// Whether `shape` only makes a list of the one value of an array without axes.
    is_scalar: bool,
}

impl Strided {
    /// `strides` count values, and may be 0.
    pub fn view(encoding: Encoding, shape: &[usize], strides: &[usize]) -> Self {
        if shape.is_empty() {
            return Self { is_scalar: true, ..Self::view(encoding, &[1], &[1]) };
        }
        Self { encoding, shape: shape.to_vec(), strides: strides.to_vec(), is_scalar: false }
    }

    pub fn c_order(encoding: Encoding, shape: &[usize]) -> Self {
        Self::view(encoding, shape, &c_strides(shape))
    }

    pub fn fortran_order(encoding: Encoding, shape: &[usize]) -> Self {
        let reversed: Vec<usize> = shape.iter().rev().copied().collect();
        Self::c_order(encoding, &reversed).reversed_if(true)
    }

    #[must_use]
    pub fn reversed_if(mut self, wanted: bool) -> Self {
        if wanted {
            self.shape.reverse();
            self.strides.reverse();
        }
        self
    }

    /// The bytes from the first value to the end of the last.
    pub fn span(&self) -> u64 {
        span(&self.shape, &self.strides).saturating_mul(self.encoding.size()) as u64
    }

    /// Whether the values lie end to end in C order, so that they can be read front to back.
    fn is_c_order(&self) -> bool {
        let dense = c_strides(&self.shape);
        let fits = |axis: usize| self.shape[axis] == 1 || self.strides[axis] == dense[axis];
        self.span() == 0 || (0..dense.len()).all(fits)
    }

    /// The stored values as records, for the message about a file of another size.
    fn promised(&self, start: u64) -> Promised {
        let shape = &self.shape;
        let row_bytes = product(&shape[1..]).saturating_mul(self.encoding.size()) as u64;
        let as_rows = Promised { start, count: shape[0] as u64, stride: row_bytes };
        if as_rows.count.saturating_mul(row_bytes) == self.span() {
            return as_rows;
        }
        Promised { start, count: 1, stride: self.span() }
    }

    /// The array whose [`span`](Self::span) is exactly the rest of `reader`.
    pub fn array(self, reader: Reader) -> Result<Array> {
        if let Some(size) = reader.size() {
            self.promised(reader.position()).check_size(size)?;
        }
        let shape = if self.is_scalar { Vec::new() } else { self.shape.clone() };
        Ok(Array::new(self.encoding.delivered, &shape, Storage::Strided(self.into(), reader)))
    }

    /// The same values with the axes sorted so that the last runs fastest, and where each axis went.
    fn as_stored(&self) -> (Self, Vec<usize>) {
        let mut sorted: Vec<usize> = (0..self.shape.len()).collect();
        // Rows that all repeat one row stay first, so that a few can be read without the others.
        let moved = usize::from(self.strides[0] == 0);
        sorted[moved..].sort_by_key(|&axis| Reverse(self.strides[axis]));
        let mut places: Vec<usize> = (0..sorted.len()).collect();
        places.sort_by_key(|&place| sorted[place]);
        let shape = in_order(&self.shape, &sorted);
        (Self::view(self.encoding, &shape, &in_order(&self.strides, &sorted)), places)
    }

    /// The values in `region`, whose size has been checked.
    pub(super) fn at(&self, region: Region) -> Blocked {
        let (strided, order) = self.as_stored();
        let shape = strided.shape.clone();
        Blocked::new(Gathered { strided, region }, self.encoding.delivered, &shape).in_order(order)
    }

    pub(super) fn rows(self, mut reader: Reader, usual: usize) -> Result<Box<dyn RowCutter>> {
        let promised = self.promised(reader.position());
        if self.is_c_order() {
            return Ok(Box::new(InOrder { encoding: self.encoding, promised, reader }));
        }
        let (strided, order) = self.as_stored();
        let is_long = self.span() > (SHORT_STREAM * usual) as u64;
        if reader.is_stream() && is_long && strided.is_c_order() {
            let shape = strided.shape.clone();
            let stream = Streamed::new(strided, promised, reader.into_stream());
            return Ok(Blocked::new(stream, self.encoding.delivered, &shape)
                .in_order(order)
                .rows(usual));
        }
        let region = reader.rest()?;
        promised.check_size(promised.start + region.len())?;
        Ok(self.at(region).rows(usual))
    }
}

/// The values from the first of a box to its last.
fn span(shape: &[usize], strides: &[usize]) -> usize {
    if shape.contains(&0) {
        return 0;
    }
    let reach = |(&size, &stride): (&usize, &usize)| (size - 1).saturating_mul(stride);
    shape.iter().zip(strides).map(reach).fold(1, usize::saturating_add)
}

struct InOrder {
    encoding: Encoding,
    promised: Promised,
    reader: Reader,
}

impl RowCutter for InOrder {
    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let bytes = self.promised.take(&mut self.reader, rows.len() as u64)?;
        let encoding = self.encoding;
        Ok(Piece::new(bytes, Some(rows.len()), move |bytes| encoding.decode(bytes)))
    }

    fn finish(&mut self) -> Result<()> {
        self.promised.expect_end(&mut self.reader)
    }
}

#[cfg(test)]
mod tests;
