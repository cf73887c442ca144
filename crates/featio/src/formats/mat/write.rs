//! Writing version 5, with a variable for each [named array](crate::format::kit::layout).
//!
//! The first column cannot be written before the last record is known, so the records wait in a
//! temporary file.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::HEADER;
use super::elements::{COMPRESSED, I32, MATRIX, NUMBERS, UTF16, UTF32};
use super::matrix::{CELL, CHAR};
use crate::base::error::{Error, Result};
use crate::base::memory::no_memory;
use crate::base::options::ReadOptions;
use crate::base::values::Dtype;
use crate::format::kit::array::region_of;
use crate::format::kit::stored::{DATA, arrays_of};
use crate::format::kit::strided::Strided;
use crate::format::*;
use crate::records::SmallArray;
use crate::records::{Annotations, RecordsView, Schema};
use crate::source::{Region, Spool};

const I8: u32 = 1;
const U32: u32 = 6;

/// A size as a field of the file. MATLAB takes them all as signed.
fn size_field(size: usize) -> Result<[u8; 4]> {
    let too_large = |_| {
        Error::unsupported("mat holds less than 2 GiB and 2^31 rows in a variable")
            .with_hint("write h5, which MATLAB opens with h5read")
    };
    i32::try_from(size).map(i32::to_le_bytes).map_err(too_large)
}

fn tag(kind: u32, len: usize) -> Result<Vec<u8>> {
    Ok([kind.to_le_bytes(), size_field(len)?].concat())
}

fn padding(len: usize) -> &'static [u8] {
    &[0; 7][..len.wrapping_neg() % 8]
}

fn element(kind: u32, payload: &[u8]) -> Result<Vec<u8>> {
    Ok([&tag(kind, payload.len())?, payload, padding(payload.len())].concat())
}

/// The start of a matrix element, after which `rest` more bytes belong to it.
fn matrix_start(name: &str, class: u8, shape: &[usize], rest: usize) -> Result<Vec<u8>> {
    let mut sizes = shape.iter().map(|&size| size_field(size)).collect::<Result<Vec<_>>>()?;
    // A list becomes a column.
    sizes.resize(shape.len().max(2), 1i32.to_le_bytes());
    let flags = element(U32, &u64::from(class).to_le_bytes())?;
    let start =
        [flags, element(I32, sizes.as_flattened())?, element(I8, name.as_bytes())?].concat();
    Ok([tag(MATRIX, start.len() + rest)?, start].concat())
}

/// Readers disagree on whether a pair of surrogates is one letter or two, so none is written.
fn string(text: &str) -> Result<Vec<u8>> {
    let count = text.chars().count();
    let letters = if text.encode_utf16().count() == count {
        element(UTF16, bytemuck::cast_slice(&Vec::from_iter(text.encode_utf16())))?
    } else {
        element(UTF32, bytemuck::cast_slice(&Vec::from_iter(text.chars().map(u32::from))))?
    };
    Ok([matrix_start("", CHAR, &[count.min(1), count], letters.len())?, letters].concat())
}

fn write_strings(out: &mut dyn Write, name: &str, strings: &[String]) -> Result<()> {
    let mut cells = Vec::new();
    for text in strings {
        let cell = string(text)?;
        cells.try_reserve(cell.len()).map_err(|_| no_memory(cells.len() + cell.len()))?;
        cells.extend(cell);
    }
    out.write_all(&matrix_start(name, CELL, &[strings.len()], cells.len())?)?;
    Ok(out.write_all(&cells)?)
}

/// The type of an element of such values, and the class of their matrix.
fn codes(dtype: Dtype) -> Result<(u32, u8)> {
    let (_, kind, class) =
        NUMBERS.into_iter().find(|(own, ..)| *own == dtype).ok_or_else(|| {
            Error::unsupported(format!("mat cannot hold {dtype}"))
                .with_hint("cast with [--dtype f32]")
        })?;
    Ok((kind, class))
}

/// Numbers in C order.
struct Numbers {
    dtype: Dtype,
    shape: Vec<usize>,
    values: Region,
}

impl Numbers {
    fn write(self, out: &mut dyn Write, name: &str, progress: &ReadOptions) -> Result<()> {
        let (kind, class) = codes(self.dtype)?;
        let len = self.values.len() as usize;
        out.write_all(&matrix_start(name, class, &self.shape, 8 + len.next_multiple_of(8))?)?;
        out.write_all(&tag(kind, len)?)?;
        let array = Strided::c_order(self.dtype.into(), &self.shape).array(self.values.into())?;
        array.transposed_if(true).for_each_part(|part| {
            progress.report(0, 0)?;
            Ok(out.write_all(part)?)
        })?;
        Ok(out.write_all(padding(len))?)
    }
}

/// Appends the matrix element that `write` gives.
fn variable(
    file: &mut File,
    compress: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if !compress {
        return write(file);
    }
    file.write_all(&tag(COMPRESSED, 0)?)?;
    let start = file.stream_position()?;
    let mut encoder = ZlibEncoder::new(&mut *file, Compression::new(4));
    write(&mut encoder)?;
    let end = encoder.finish()?.stream_position()?;
    patch(file, start - 4, &size_field((end - start) as usize)?)?;
    Ok(file.seek(std::io::SeekFrom::Start(end)).map(drop)?)
}

struct MatEncoder {
    file: File,
    schema: Schema,
    records: BufWriter<Spool>,
    bytes: usize,
    compress: bool,
    progress: ReadOptions,
}

pub fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    codes(setup.schema.dtype)?;
    // The text is followed by the offset of objects' data, of which there is none.
    write!(file, "{:width$}", "MATLAB 5.0 MAT-file, written by featio", width = HEADER - 12)?;
    file.write_all(b"\0\0\0\0\0\0\0\0\0\x01IM")?;
    Ok(Box::new(MatEncoder {
        file,
        schema: setup.schema.clone(),
        records: BufWriter::new(Spool::new()?),
        bytes: 0,
        compress: setup.options.compress,
        progress: setup.progress.clone(),
    }))
}

impl Encoder for MatEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        self.bytes += batch.bytes.len();
        size_field(self.bytes)?;
        Ok(self.records.write_all(batch.bytes)?)
    }

    fn finish(self: Box<Self>, all: &Annotations) -> Result<()> {
        let Self { mut file, schema, records, bytes, compress, progress } = *self;
        let values = records.into_inner().map_err(|error| error.into_error())?.into_region();
        let shape = schema.array_shape(all.len, bytes / schema.dtype.size());
        let data = Numbers { dtype: schema.dtype, shape, values };
        variable(&mut file, compress, |out| data.write(out, DATA, &progress))?;
        for (name, array) in arrays_of(all)? {
            variable(&mut file, compress, |out| match array {
                SmallArray::Strings(strings) => write_strings(out, &name, &strings),
                SmallArray::Numbers(shape, own) => {
                    let numbers = Numbers { dtype: own.dtype(), shape, values: region_of(own) };
                    numbers.write(out, &name, &progress)
                }
            })?;
        }
        Ok(())
    }
}
