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

use super::description::{Description, ValueType, not_numbers};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::values::Dtype;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::kit::foreign::guarded;
use crate::format::*;
use crate::records::{Annotations, RecordsView};
use crate::source::Reader;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// Where the text starts in version 1.
const TEXT_START: usize = 10;
/// NumPy itself refuses a longer header, and one for plain values is far shorter.
const LONGEST_TEXT: usize = 10_000;

/// Whether a file that starts so is an `.npy` of Python objects, whose header a pickle follows.
pub fn holds_objects(head: &[u8]) -> bool {
    let start = &head[..head.len().min(64)];
    head.starts_with(MAGIC) && memchr::memmem::find(start, b"{'descr': '|O").is_some()
}

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.starts_with(MAGIC) && !holds_objects(probe.head))
}

fn parse(header: &[u8]) -> Result<Description> {
    // Nested brackets make the header's parser slow, and only structured types have them.
    let text = header.get(TEXT_START..).unwrap_or_default().trim_ascii_end();
    let brackets = text.iter().skip(2).filter(|byte| b"([{".contains(byte)).count();
    if brackets > 2 || text.len() > LONGEST_TEXT {
        return Err(not_numbers("a structured type"));
    }
    // Python 2 ended long integers with an L, as in `(1L, 2L)`.
    let mut header = header.to_vec();
    for at in TEXT_START + 2..header.len() {
        if header[at] == b'L' && header[at - 1].is_ascii_digit() {
            header[at] = b' ';
        }
    }
    let damaged = |error: std::io::Error| {
        let cause = error.to_string();
        Error::corrupt(format!("the header is damaged: {}", cause.lines().next().unwrap_or("")))
    };
    let header = guarded(|| NpyHeader::from_reader(&header[..]).map_err(damaged))?;
    let DType::Plain(of) = header.dtype() else { return Err(not_numbers("a structured type")) };
    let mut value_type = ValueType {
        kind: of.type_char().to_str().chars().next().unwrap_or('?'),
        size: of.size_field() as usize,
        is_big_endian: of.endianness() == Endianness::Big,
    };
    // NumPy gives its own raw bytes no byte order, but it gives one to the bfloat16 of `ml_dtypes`.
    if (value_type.kind, value_type.size, of.endianness()) == ('V', 2, Endianness::Little) {
        value_type = ValueType::BFLOAT16;
    }
    let shape = header.shape().iter().map(|&size| size as usize).collect();
    Ok(Description::new(value_type, shape, header.order() == npyz::Order::Fortran))
}

impl Description {
    /// Reads the header of an `.npy` file.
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
        let description = parse(header_bytes(reader, size, limits)?);
        let description = description.map_err(|error| error.at(Place::byte(TEXT_START as u64)))?;
        limits.check_rank(description.shape.len())?;
        reader.take(size as usize)?;
        Ok(description)
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Array> {
    Description::read(reader, &context.options.limits)?.array(std::mem::take(reader))
}

/// NumPy has every type but bfloat16.
pub fn holds(dtype: Dtype) -> bool {
    dtype != Dtype::BF16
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
    // Each name starts with NumPy's letter for its kind, that of `bool` too.
    header_of(&format!("{order}{}{}", &dtype.name()[..1], dtype.size()), shape)
}

struct NpyEncoder {
    file: File,
    dtype: Dtype,
    shape: Vec<usize>,
}

pub fn begin(mut file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let dtype = setup.schema.dtype;
    let shape = [&[0], setup.schema.sizes_for("npy")?].concat();
    file.write_all(&header(dtype, &shape))?;
    Ok(Box::new(NpyEncoder { file, dtype, shape }))
}

impl Encoder for NpyEncoder {
    fn write(&mut self, batch: &RecordsView) -> Result<()> {
        Ok(self.file.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        self.shape[0] = all.len;
        patch(&mut self.file, 0, &header(self.dtype, &self.shape))
    }
}
