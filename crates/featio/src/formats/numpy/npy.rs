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

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::values::Dtype;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::container::Item;
use crate::format::kit::foreign::guarded;
use crate::format::kit::strided::{Encoding, Strided};
use crate::format::*;
use crate::records::{Columns, RecordsView, product};
use crate::source::Reader;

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
    is_big_endian: bool,
    is_fortran: bool,
}

fn not_numbers(what: &str) -> Error {
    Error::unsupported(format!("it holds {what}; featio reads arrays of integers and floats"))
        .at(Place::byte(10))
}

impl Description {
    pub fn read(reader: &mut Reader, limits: &Limits) -> Result<Self> {
        let start = header_bytes(reader, 12, limits)?;
        if !start.starts_with(MAGIC) {
            return Err(Error::corrupt("not a NumPy array: it does not start with \\x93NUMPY")
                .at(Place::byte(0)));
        }
        let size = if start[6] == 1 {
            10 + u64::from(le::<u16>(start, 8))
        } else {
            12 + u64::from(le::<u32>(start, 8))
        };
        let bytes = header_bytes(reader, size, limits)?;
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
        let header = guarded(|| NpyHeader::from_reader(bytes).map_err(|error| damaged(&error)))?;
        reader.take(size as usize)?;
        let DType::Plain(of) = header.dtype() else { return Err(not_numbers("a structured type")) };
        let shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
        limits.check_rank(shape.len())?;
        Ok(Self {
            kind: (of.type_char().to_str().chars().next().unwrap_or('?'), of.size_field() as usize),
            shape,
            is_big_endian: of.endianness() == Endianness::Big,
            is_fortran: header.order() == npyz::Order::Fortran,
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

    /// The rest of `reader` as numbers.
    pub fn array(&self, reader: Reader) -> Result<Array> {
        let encoding = Encoding::from(self.dtype()?).big_endian_if(self.is_big_endian);
        match self.is_fortran {
            true => Strided::fortran_order(encoding, &self.shape).array(reader),
            false => Strided::c_order(encoding, &self.shape).array(reader),
        }
    }

    /// The rest of `reader` as numbers or strings.
    pub fn item(&self, reader: Reader, limits: &Limits) -> Result<Item> {
        let ('U', characters @ 1..) = self.kind else {
            return self.array(reader).map(Item::Numbers);
        };
        let encoding = Encoding::from(Dtype::U32).big_endian_if(self.is_big_endian);
        let shape = [product(&self.shape).saturating_mul(characters)];
        let values = Strided::c_order(encoding, &shape).array(reader)?.load(limits)?;
        let string = |padded: &[u32]| {
            let text: String =
                padded.iter().map(|&c| char::from_u32(c).unwrap_or('\u{fffd}')).collect();
            text.trim_end_matches('\0').to_owned()
        };
        let padded = values.as_slice::<u32>().unwrap_or_default().chunks_exact(characters);
        Ok(Item::Strings(padded.map(string).collect()))
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Array> {
    Description::read(reader, &context.options.limits)?.array(std::mem::take(reader))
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

pub fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let (dtype, shape) = (setup.schema.dtype, [&[0], setup.schema.sizes_for("npy")?].concat());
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
