//! Writing one [matrix](super::matrix) element, whose size must be known before its values.

use std::io::Write;

use super::elements::{I32, MATRIX, NUMBERS, UTF16, UTF32};
use super::matrix::{CELL, CHAR, COMPLEX, LOGICAL, SPARSE, STRUCT};
use crate::base::error::{Error, Result};
use crate::base::memory::{no_memory, require_room};
use crate::base::options::ReadOptions;
use crate::base::values::{Dtype, Values};
use crate::format::kit::array::{Array, cached, region_of};
use crate::format::kit::strided::Strided;
use crate::records::{Event, Tally, cast, product};

const I8: u32 = 1;
const U32: u32 = 6;

/// A size as a field of the file. MATLAB takes them all as signed.
pub fn size_field(size: usize) -> Result<[u8; 4]> {
    let too_large = |_| {
        Error::unsupported("mat holds less than 2 GiB and 2^31 rows in a variable")
            .with_hint("write h5, which MATLAB opens with h5read")
    };
    i32::try_from(size).map(i32::to_le_bytes).map_err(too_large)
}

pub fn tag(kind: u32, len: usize) -> Result<Vec<u8>> {
    Ok([kind.to_le_bytes(), size_field(len)?].concat())
}

fn padding(len: usize) -> &'static [u8] {
    &[0; 7][..len.wrapping_neg() % 8]
}

fn element(kind: u32, payload: &[u8]) -> Result<Vec<u8>> {
    Ok([&tag(kind, payload.len())?, payload, padding(payload.len())].concat())
}

/// The type in which values are stored, or each part of complex ones. MATLAB has no 16-bit floats.
fn stored_as(dtype: Dtype) -> Dtype {
    match dtype {
        Dtype::Bool => Dtype::U8,
        Dtype::C64 => Dtype::F32,
        Dtype::C128 => Dtype::F64,
        other => other,
    }
}

/// The type of an element of such values, and the flags of their matrix, which include its class.
pub fn codes(dtype: Dtype) -> Result<(u32, u32)> {
    let found = NUMBERS.into_iter().find(|(own, ..)| *own == stored_as(dtype));
    let (_, kind, class) = found.ok_or_else(|| {
        Error::unsupported(format!("mat cannot hold {dtype}")).with_hint("cast with [--dtype f32]")
    })?;
    let logical = if dtype == Dtype::Bool { LOGICAL } else { 0 };
    let complex = if dtype.is_complex() { COMPLEX } else { 0 };
    Ok((kind, u32::from(class) | logical | complex))
}

/// The bytes of the elements that hold `count` values.
fn bytes_of_values(dtype: Dtype, count: usize) -> Result<usize> {
    let len = count.saturating_mul(stored_as(dtype).size());
    size_field(len)?;
    Ok((8 + len.next_multiple_of(8)) * if dtype.is_complex() { 2 } else { 1 })
}

/// Writes the values of `array` in C order. Imaginary parts wait in a cache until the real ones are out.
fn write_values(array: Array, out: &mut dyn Write, progress: &ReadOptions) -> Result<()> {
    let dtype = array.dtype;
    let size = stored_as(dtype).size();
    let len = product(&array.shape) * size;
    let tag = tag(codes(dtype)?.0, len)?;
    out.write_all(&tag)?;
    let imaginary = cached(|keep| {
        array.for_each_part(|part| {
            progress.report(0, 0)?;
            let every_other = |first: usize| {
                Vec::from_iter(part.chunks_exact(size).skip(first).step_by(2).flatten().copied())
            };
            match dtype {
                Dtype::Bool => {
                    out.write_all(&Vec::from_iter(part.iter().map(|&own| own.min(1))))?
                }
                Dtype::C64 | Dtype::C128 => {
                    out.write_all(&every_other(0))?;
                    keep(&every_other(1))?;
                }
                _ => out.write_all(part)?,
            }
            Ok(())
        })
    })?;
    if dtype.is_complex() {
        out.write_all(&[padding(len), &tag].concat())?;
        std::io::copy(&mut imaginary.reader(), out)?;
    }
    Ok(out.write_all(padding(len))?)
}

/// Values in the only types that MATLAB's sparse matrices have.
fn as_sparse_values(values: Values) -> Result<Values> {
    let dtype = match values.dtype() {
        Dtype::Bool => return Ok(values),
        Dtype::C64 | Dtype::C128 => Dtype::C128,
        _ => Dtype::F64,
    };
    require_room(values.len() * dtype.size())?;
    let mut tally = Tally::default();
    let wide = cast(&values, dtype, &mut tally, |index| index as u64)?;
    if tally.events.iter().any(|(event, ..)| matches!(event, Event::Lost(_))) {
        let cause = "mat holds a sparse matrix as f64, which would round a whole number";
        return Err(Error::unsupported(cause).with_hint("write npz, or cast with [--dtype f64]"));
    }
    Ok(wide)
}

/// A matrix that is ready to be written, under any name.
pub struct NewMatrix {
    /// The flags, and the word after them.
    flags: [u32; 2],
    shape: Vec<usize>,
    /// The elements after the name that are in memory.
    start: Vec<u8>,
    /// What follows them: values in the order of the file, or the matrices of a cell or struct.
    values: Option<Array>,
    members: Vec<NewMatrix>,
    /// The bytes of all elements after the name.
    len: usize,
}

impl NewMatrix {
    fn new(flags: [u32; 2], shape: &[usize], start: Vec<u8>) -> Self {
        // A list becomes a column.
        let shape = [shape, &[1, 1][shape.len().min(2)..]].concat();
        Self { flags, shape, len: start.len(), start, values: None, members: Vec::new() }
    }

    fn with_values(self, array: Array) -> Result<Self> {
        let len = self.len + bytes_of_values(array.dtype, product(&array.shape))?;
        Ok(Self { len, values: Some(array), ..self })
    }

    fn with_members(mut self, members: Vec<Self>) -> Result<Self> {
        for member in &members {
            self.len += member.head("")?.len() + member.len;
        }
        Ok(Self { members, ..self })
    }

    pub fn dense(array: Array) -> Result<Self> {
        let added_axes = 2usize.saturating_sub(array.stored_shape().len()) as u32;
        let matrix = Self::new([codes(array.dtype)?.1, added_axes], &array.shape, Vec::new());
        matrix.with_values(array.transposed_if(true))
    }

    /// A matrix that [is sparse](Array::is_sparse). Its entries are held until it is written.
    pub fn sparse(array: Array) -> Result<Self> {
        let shape = [array.shape[0], array.shape[1]];
        shape.iter().try_for_each(|&size| size_field(size).map(drop))?;
        let (values, positions) = array.transposed_if(true).into_sparse()?.rows(0..shape[1])?;
        let values = as_sparse_values(values)?;
        // MATLAB wants room for one entry at least.
        let room = u32::from_le_bytes(size_field(values.len().max(1))?);
        require_room(12 * (values.len() + shape[1]))?;
        let rows = Vec::from_iter(positions.columns().iter().map(|&row| row as i32));
        let starts = Vec::from_iter(positions.starts().iter().map(|&start| start as i32));
        let mut start = element(I32, bytemuck::cast_slice(&rows))?;
        start.extend(element(I32, bytemuck::cast_slice(&starts))?);
        let flags = codes(values.dtype())?.1 & (LOGICAL | COMPLEX) | u32::from(SPARSE);
        Self::new([flags, room], &shape, start).with_values(in_memory(&[values.len()], values)?)
    }

    /// Readers disagree on whether a pair of surrogates is one letter or two, so none is written.
    fn string(text: &str) -> Result<Vec<u8>> {
        let count = text.chars().count();
        let letters = if text.encode_utf16().count() == count {
            element(UTF16, bytemuck::cast_slice(&Vec::from_iter(text.encode_utf16())))?
        } else {
            element(UTF32, bytemuck::cast_slice(&Vec::from_iter(text.chars().map(u32::from))))?
        };
        let matrix = Self::new([CHAR.into(), 0], &[count.min(1), count], letters);
        Ok([matrix.head("")?, matrix.start].concat())
    }

    /// A cell with one string in each position.
    pub fn strings(strings: &[String]) -> Result<Self> {
        let mut cells = Vec::new();
        for text in strings {
            let cell = Self::string(text)?;
            cells.try_reserve(cell.len()).map_err(|_| no_memory(cells.len() + cell.len()))?;
            cells.extend(cell);
        }
        Ok(Self::new([CELL.into(), 0], &[strings.len()], cells))
    }

    pub fn cell(positions: Vec<Self>) -> Result<Self> {
        Self::new([CELL.into(), 0], &[positions.len()], Vec::new()).with_members(positions)
    }

    pub fn structure(fields: Vec<(String, Self)>) -> Result<Self> {
        let (names, members): (Vec<_>, _) = fields.into_iter().unzip();
        let width = names.iter().map(String::len).max().unwrap_or(0) + 1;
        let slots: String = names.iter().map(|name| format!("{name:\0<width$}")).collect();
        // MATLAB takes the width only as a small element.
        let small = [(4 << 16 | I32).to_le_bytes(), size_field(width)?].concat();
        let start = [small, element(I8, slots.as_bytes())?].concat();
        Self::new([STRUCT.into(), 0], &[], start).with_members(members)
    }

    /// The matrix's tag, and its elements up to the name.
    fn head(&self, name: &str) -> Result<Vec<u8>> {
        let sizes = self.shape.iter().map(|&size| size_field(size)).collect::<Result<Vec<_>>>()?;
        let flags = element(U32, bytemuck::cast_slice(&self.flags))?;
        let head =
            [flags, element(I32, sizes.as_flattened())?, element(I8, name.as_bytes())?].concat();
        Ok([tag(MATRIX, head.len() + self.len)?, head].concat())
    }

    pub fn write(self, name: &str, out: &mut dyn Write, progress: &ReadOptions) -> Result<()> {
        out.write_all(&self.head(name)?)?;
        out.write_all(&self.start)?;
        self.values.map_or(Ok(()), |array| write_values(array, out, progress))?;
        self.members.into_iter().try_for_each(|member| member.write("", out, progress))
    }
}

pub fn in_memory(shape: &[usize], values: Values) -> Result<Array> {
    Strided::c_order(values.dtype().into(), shape).array(region_of(values).into())
}
