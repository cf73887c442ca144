//! NumPy's `.npy`.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 6 | `\x93NUMPY` |
//! | 6 | 2 | version |
//! | 8 | 2, or 4 from version 2 | length of the text |
//! | | | a Python dict of `descr`, `fortran_order` and `shape`, then the values |

use std::fs::File;
use std::io::Write;

use npyz::{DType, Endianness, NpyHeader};

use super::named::{Array, Described};
use super::raw::{self, Order};
use crate::error::{Error, Place, Result};
use crate::formats::contract::*;
use crate::records::{Columns, RecordsView, product};
use crate::source::Reader;
use crate::values::{Dtype, Values};
use crate::wording::tuple;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer header, and one for plain values is far shorter.
const LONGEST_TEXT: usize = 10_000;

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.starts_with(MAGIC))
}

pub struct Description {
    /// NumPy's letter for the kind of value, and the size that follows it.
    kind: (char, usize),
    pub shape: Vec<usize>,
    pub order: Order,
}

fn not_numbers(what: &str) -> Error {
    Error::unsupported(format!("it holds {what}; featio reads arrays of integers and floats"))
        .at(Place::byte(10))
}

impl Description {
    pub fn read(reader: &mut Reader, context: &Context) -> Result<Self> {
        let start = header_bytes(reader, 12, context)?;
        if !start.starts_with(MAGIC) {
            return Err(Error::corrupt("not a NumPy array: it does not start with \\x93NUMPY")
                .at(Place::byte(0)));
        }
        let size = if start[6] == 1 {
            10 + u64::from(le::<u16>(start, 8))
        } else {
            12 + u64::from(le::<u32>(start, 8))
        };
        let bytes = header_bytes(reader, size, context)?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::corrupt(format!(
                "the header is damaged: {}",
                cause.to_string().lines().next().unwrap_or("")
            ))
            .at(Place::byte(10))
        };
        // Nested brackets make the header's parser slow, and only structured types have them.
        let text = bytes.get(10..).unwrap_or_default().trim_ascii_end();
        if text.iter().skip(2).filter(|byte| b"([{".contains(byte)).count() > 2
            || text.len() > LONGEST_TEXT
        {
            return Err(not_numbers("a structured type"));
        }
        let header =
            super::guarded(|| NpyHeader::from_reader(bytes).map_err(|error| damaged(&error)))?;
        reader.take(size as usize)?;
        let DType::Plain(of) = header.dtype() else { return Err(not_numbers("a structured type")) };
        let shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
        context.options.limits.check_rank(shape.len())?;
        let order = Order {
            big_endian: of.endianness() == Endianness::Big,
            fortran: header.order() == npyz::Order::Fortran,
        };
        Ok(Self {
            kind: (of.type_char().to_str().chars().next().unwrap_or('?'), of.size_field() as usize),
            shape,
            order,
        })
    }

    pub fn dtype(&self) -> Result<Dtype> {
        let (kind, size) = self.kind;
        Dtype::of(if kind == 'b' { 'u' } else { kind }, size).ok_or_else(|| {
            not_numbers(match kind {
                'O' => "pickled Python objects",
                'U' | 'S' => "strings",
                'c' => "complex numbers",
                'f' => "extended-precision floats",
                _ => "dates or raw bytes",
            })
        })
    }

    /// Reads the rest of a small array of numbers or strings.
    pub fn load(&self, reader: &mut Reader, context: &Context) -> Result<Option<Array>> {
        let stride = match (self.dtype(), self.kind) {
            _ if self.order.fortran && self.shape.len() > 1 => return Ok(None),
            (Ok(dtype), _) => dtype.size(),
            (_, ('U', characters @ 1..)) => characters.saturating_mul(4),
            _ => return Ok(None),
        };
        let count = product(&self.shape);
        let promised =
            Promised { start: reader.position(), count: count as u64, stride: stride as u64 };
        promised.check_size(reader.size().unwrap_or(0))?;
        context.options.limits.check_memory((count * stride) as u64)?;
        let mut values = Values::from_bytes(
            self.dtype().unwrap_or(Dtype::U32),
            &reader.take(count * stride)?.read()?,
        )?;
        if self.order.big_endian {
            raw::swap_bytes(&mut values);
        }
        let Some(characters) = values.as_slice::<u32>().filter(|_| self.kind.0 == 'U') else {
            return Ok(Some(Array::Numbers(self.shape.clone(), values)));
        };
        let string = |padded: &[u32]| {
            let text: String =
                padded.iter().map(|&c| char::from_u32(c).unwrap_or('\u{fffd}')).collect();
            text.trim_end_matches('\0').to_owned()
        };
        Ok(Some(Array::Strings(characters.chunks_exact(stride / 4).map(string).collect())))
    }
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    let description = Description::read(reader, context)?;
    let array = Described::plain(description.dtype()?, &description.shape, context)?;
    raw::scan(reader, context, array, description.order)
}

/// A header whose length does not depend on the first axis, so that it can be patched.
pub fn header_of(descr: &str, shape: &[usize]) -> Vec<u8> {
    let text =
        format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {}, }}", tuple(shape));
    let digits = shape.first().map_or(0, |size| size.to_string().len());
    let len = (10 + text.len() - digits + 22).next_multiple_of(64) - 10;
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), format!("{text:<0$}\n", len - 1).as_bytes()]
        .concat()
}

pub fn header(dtype: Dtype, shape: &[usize]) -> Vec<u8> {
    let order = if dtype.size() == 1 { '|' } else { '<' };
    header_of(&format!("{order}{}{}", &dtype.name()[..1], dtype.size()), shape)
}

struct NpyEncoder {
    file: File,
    dtype: Dtype,
    shape: Vec<usize>,
}

pub fn begin(mut file: File, start: &Start) -> Begun {
    let (dtype, shape) = (start.schema.dtype, [&[0], start.schema.sizes_for("npy")?].concat());
    file.write_all(&header(dtype, &shape))?;
    Ok(Box::new(NpyEncoder { file, dtype, shape }))
}

impl Encoder for NpyEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.file.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        self.shape[0] = all.len;
        patch(&mut self.file, 0, &header(self.dtype, &self.shape))
    }
}
