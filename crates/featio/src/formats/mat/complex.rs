//! Complex matrices, which are stored as all real parts and then all imaginary ones.

use std::io;

use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::Array;
use crate::format::kit::strided::{Encoding, Strided};
use crate::records::product;
use crate::source::{ByteRanges, Region};

/// The real or the imaginary parts, which may each be stored in a narrower type.
pub struct Plane {
    pub encoding: Encoding,
    pub bytes: Region,
}

/// The two planes as the bytes of complex values, so that any of them can be read in place.
struct Interleaved {
    planes: [Plane; 2],
    dtype: Dtype,
    count: usize,
}

/// The type of one part of a value of `dtype`.
fn part_type(dtype: Dtype) -> Dtype {
    if dtype == Dtype::C64 { Dtype::F32 } else { Dtype::F64 }
}

/// The complex values that have these parts.
pub fn joined(real: &Values, imaginary: &Values, dtype: Dtype) -> Result<Values> {
    if real.len() != imaginary.len() {
        return Err(Error::corrupt(
            "a matrix has more real or more imaginary parts than the other",
        ));
    }
    let size = dtype.size() / 2;
    let mut values = Values::zeros(dtype, real.len())?;
    let parts = real.as_bytes().chunks_exact(size).zip(imaginary.as_bytes().chunks_exact(size));
    for (value, (real, imaginary)) in values.as_bytes_mut().chunks_exact_mut(2 * size).zip(parts) {
        value[..size].copy_from_slice(real);
        value[size..].copy_from_slice(imaginary);
    }
    Ok(values)
}

impl Interleaved {
    fn values(&self, first: u64, count: u64) -> Result<Values> {
        let [real, imaginary] = self.planes.each_ref().map(|Plane { encoding, bytes }| {
            let size = encoding.size() as u64;
            let stored = bytes.slice(first * size, count * size).read()?;
            encoding.delivered_as(part_type(self.dtype)).values(&stored)
        });
        joined(&real?, &imaginary?, self.dtype)
    }
}

impl ByteRanges for Interleaved {
    fn size(&self) -> u64 {
        (self.count * self.dtype.size()) as u64
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let size = self.dtype.size() as u64;
        let (first, end) = (offset / size, (offset + into.len() as u64).div_ceil(size));
        let values = self.values(first, end - first).map_err(io::Error::other)?;
        into.copy_from_slice(&values.as_bytes()[(offset % size) as usize..][..into.len()]);
        Ok(())
    }
}

/// The matrix of two planes, whose sizes have been checked against `shape`.
pub fn array(planes: [Plane; 2], dtype: Dtype, shape: &[usize]) -> Result<Array> {
    let values = Region::of_ranges(Box::new(Interleaved { planes, dtype, count: product(shape) }));
    Strided::fortran_order(dtype.into(), shape).array(values.into())
}
