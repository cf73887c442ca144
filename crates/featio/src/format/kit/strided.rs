//! The one decoder of arrays whose values lie at even distances: in either byte order, and in C
//! order, Fortran order or any view of a larger array.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::array::{Array, Rows, Storage};
use super::fixed::Promised;
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values, with_type};
use crate::format::Piece;
use crate::records::{Data, Tally, cast, product};
use crate::source::{Reader, Region};

/// Unless rows lie end to end, every piece gathers from all over the file, so pieces are large.
const GATHERED_PIECE: usize = 16 << 20;
/// Reading this many bytes costs about as much as reading one.
const CHEAP_READ: usize = 16 << 10;

/// How one value is stored, and the type that it is delivered in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    stored: Dtype,
    delivered: Dtype,
    is_big_endian: bool,
    /// Whether the stored 16 bits are the upper half of an f32.
    is_bfloat: bool,
}

impl From<Dtype> for Encoding {
    fn from(dtype: Dtype) -> Self {
        Self { stored: dtype, delivered: dtype, is_big_endian: false, is_bfloat: false }
    }
}

impl Encoding {
    pub const BFLOAT16: Self =
        Self { stored: Dtype::U16, delivered: Dtype::F32, is_big_endian: false, is_bfloat: true };

    #[must_use]
    pub fn big_endian_if(self, is_big_endian: bool) -> Self {
        Self { is_big_endian: is_big_endian && self.size() > 1, ..self }
    }

    /// For values that are stored in a narrower type than their own.
    #[must_use]
    #[allow(dead_code)]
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
        self.convert(Values::from_bytes(self.stored, &bytes)?).map(Data::Owned)
    }

    fn convert(self, mut values: Values) -> Result<Values> {
        if self.is_big_endian {
            swap_bytes(&mut values);
        }
        if let Some(halves) = values.as_slice::<u16>().filter(|_| self.is_bfloat) {
            let widen = |&half: &u16| f32::from_bits(u32::from(half) << 16);
            values = halves.iter().map(widen).collect::<Vec<_>>().into();
        }
        if values.dtype() == self.delivered {
            return Ok(values);
        }
        cast(&values, self.delivered, &mut Tally::default(), |index| index as u64)
    }
}

pub fn swap_bytes(values: &mut Values) {
    with_type!(values.dtype(), T => {
        values.as_bytes_mut().chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse)
    });
}

/// One axis of an array.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    /// The distance between neighbours in the file, counted in values.
    stride: usize,
}

/// Where each value of an array lies.
#[derive(Clone)]
pub struct Strided {
    encoding: Encoding,
    axes: Vec<Axis>,
}

/// The strides of an array whose last axis runs fastest.
fn c_strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| product(&shape[axis + 1..])).collect()
}

impl Strided {
    /// `strides` count values, and may be 0.
    pub fn view(encoding: Encoding, shape: &[usize], strides: &[usize]) -> Self {
        let axis = |(&size, &stride)| Axis { size, stride };
        let mut axes: Vec<Axis> = shape.iter().zip(strides).map(axis).collect();
        if axes.is_empty() {
            axes.push(Axis { size: 1, stride: 1 });
        }
        Self { encoding, axes }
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
            self.axes.reverse();
        }
        self
    }

    fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.size).collect()
    }

    /// The bytes from the first value to the end of the last.
    pub fn span(&self) -> u64 {
        span(&self.axes).saturating_mul(self.encoding.size()) as u64
    }

    /// Whether the values lie end to end in C order, so that they can be read front to back.
    fn is_c_order(&self) -> bool {
        let fits = |(axis, stride): (&Axis, usize)| axis.size == 1 || axis.stride == stride;
        self.span() == 0 || self.axes.iter().zip(c_strides(&self.shape())).all(fits)
    }

    /// The stored values as records, for the message about a file of another size.
    fn promised(&self, start: u64) -> Promised {
        let shape = self.shape();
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
        Ok(Array::new(self.encoding.delivered, &self.shape(), Storage::Strided(self, reader)))
    }

    pub(super) fn rows(self, mut reader: Reader) -> Result<Box<dyn Rows>> {
        let promised = self.promised(reader.position());
        if self.is_c_order() {
            return Ok(Box::new(InOrder { encoding: self.encoding, promised, reader }));
        }
        let region = reader.rest()?;
        promised.check_size(promised.start + region.len())?;
        Ok(Box::new(Gathered { strided: Arc::new(self), region }))
    }
}

/// The values from the first of a box to its last.
fn span(axes: &[Axis]) -> usize {
    if axes.iter().any(|axis| axis.size == 0) {
        return 0;
    }
    axes.iter()
        .map(|axis| (axis.size - 1).saturating_mul(axis.stride))
        .fold(1, usize::saturating_add)
}

struct InOrder {
    encoding: Encoding,
    promised: Promised,
    reader: Reader,
}

impl Rows for InOrder {
    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let bytes = self.promised.take(&mut self.reader, rows.len() as u64)?;
        let encoding = self.encoding;
        Ok(Piece::new(bytes, Some(rows.len()), move |bytes| encoding.decode(bytes)))
    }

    fn finish(&mut self) -> Result<()> {
        self.promised.expect_end(&mut self.reader)
    }
}

struct Gathered {
    strided: Arc<Strided>,
    region: Region,
}

impl Rows for Gathered {
    fn piece_bytes(&self, usual: usize) -> usize {
        usual.saturating_mul(64).min(GATHERED_PIECE)
    }

    fn take(&mut self, rows: Range<usize>) -> Result<Piece<Data>> {
        let Strided { encoding, mut axes } = Strided::clone(&self.strided);
        let first = rows.start * axes[0].stride;
        axes[0].size = rows.len();
        let shape: Vec<usize> = axes.iter().map(|axis| axis.size).collect();
        let region = self.region.clone();
        Ok(Piece::computed(rows.len(), product(&shape) * encoding.size() / 2, move || {
            let mut values = Values::zeros(encoding.stored, product(&shape))?;
            let gather = Gather { region, size: encoding.size(), out_strides: c_strides(&shape) };
            gather.fill(&mut axes, first, values.as_bytes_mut())?;
            encoding.convert(values).map(Data::Owned)
        }))
    }
}

/// Copies a box of a file's values into C order.
struct Gather {
    region: Region,
    /// The bytes of a value.
    size: usize,
    out_strides: Vec<usize>,
}

impl Gather {
    /// `first` is the index of the box's first value in the file, and `out` starts at its place.
    /// A box whose values lie far apart is halved until reading the gaps costs little.
    fn fill(&self, axes: &mut [Axis], first: usize, out: &mut [u8]) -> Result<()> {
        let wanted = axes.iter().map(|axis| axis.size).product::<usize>() * self.size;
        let spanned = span(axes) * self.size;
        if spanned <= CHEAP_READ || (spanned <= 2 * wanted && spanned <= 1 << 20) {
            let bytes = self.region.slice((first * self.size) as u64, spanned as u64).read()?;
            match self.size {
                1 => copy::<1>(axes, &self.out_strides, &bytes, out),
                2 => copy::<2>(axes, &self.out_strides, &bytes, out),
                4 => copy::<4>(axes, &self.out_strides, &bytes, out),
                8 => copy::<8>(axes, &self.out_strides, &bytes, out),
                other => return Err(Error::unsupported(format!("values of {other} bytes"))),
            }
            return Ok(());
        }
        let widest = (0..axes.len()).max_by_key(|&at| (axes[at].size - 1) * axes[at].stride);
        let widest = widest.expect("an array has an axis");
        let Axis { size, stride } = axes[widest];
        let half = size / 2;
        axes[widest].size = half;
        self.fill(axes, first, out)?;
        axes[widest].size = size - half;
        let skipped = half * self.out_strides[widest] * self.size;
        self.fill(axes, first + half * stride, &mut out[skipped..])?;
        axes[widest].size = size;
        Ok(())
    }
}

/// Copies a box of values of `SIZE` bytes each.
fn copy<const SIZE: usize>(axes: &[Axis], out_strides: &[usize], from: &[u8], out: &mut [u8]) {
    let Axis { size, stride } = axes[0];
    for index in 0..size {
        let from = &from[index * stride * SIZE..];
        let out = &mut out[index * out_strides[0] * SIZE..];
        match axes {
            [_] => out[..SIZE].copy_from_slice(&from[..SIZE]),
            _ => copy::<SIZE>(&axes[1..], &out_strides[1..], from, out),
        }
    }
}
