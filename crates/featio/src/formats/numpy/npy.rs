//! NumPy's `.npy`.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0 | 6 | `\x93NUMPY` |
//! | 6 | 2 | version |
//! | 8 | 2, or 4 from version 2 | length of the text |
//! | | | a Python dict of `descr`, `fortran_order` and `shape`, then the values |

use std::fs::File;
use std::io::{Seek, Write};

use crate::format::kit::fields::set_aside;
use std::ops::Range;

use super::description::{Description, ValueType};
use super::literal::Literal;
use super::structured::Structure;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::values::Dtype;
use crate::base::wording::tuple;
use crate::format::kit::array::Array;
use crate::format::*;
use crate::records::{Annotations, RecordsView, product};
use crate::source::Reader;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// About the most that a byte of the header takes once it is parsed.
const PARSED_BYTE: usize = 48;

/// Whether a file that starts so is an `.npy` of Python objects, whose header a pickle follows.
pub fn holds_objects(head: &[u8]) -> bool {
    let start = &head[..head.len().min(64)];
    head.starts_with(MAGIC) && memchr::memmem::find(start, b"{'descr': '|O").is_some()
}

/// What an `.npy` file starts with.
pub struct NpyHeader {
    /// For a structured array, its values are the structures as raw bytes.
    pub description: Description,
    pub structure: Option<Structure>,
    pub is_fortran: bool,
    /// The bytes of the header itself.
    pub len: u64,
}

/// Where the text starts and ends, given the first 12 bytes.
fn text_range(start: &[u8]) -> Range<u64> {
    match start[6] {
        1 => 10..10 + u64::from(le::<u16>(start, 8)),
        _ => 12..12 + u64::from(le::<u32>(start, 8)),
    }
}

impl NpyHeader {
    /// `header` is all of it.
    fn parse(header: &[u8]) -> Option<Self> {
        let text = header.get(text_range(header.get(..12)?).start as usize..)?;
        let dict = match header[6..8] {
            [1 | 2, 0] if !text.is_ascii() => {
                Literal::parse(&String::from_iter(text.iter().copied().map(char::from)))
            }
            [1..=3, 0] => Literal::parse(str::from_utf8(text).ok()?),
            _ => None,
        }?;
        let &Literal::Bool(is_fortran) = dict.get("fortran_order")? else { return None };
        let (value_type, structure) = match dict.get("descr")? {
            Literal::Text(text) => (ValueType::parse(text)?, None),
            fields => {
                let structure = Structure::parse(fields)?;
                (
                    ValueType { kind: 'V', size: structure.size, is_big_endian: false },
                    Some(structure),
                )
            }
        };
        let description = Description::new(value_type, dict.get("shape")?.sizes()?, is_fortran);
        Some(Self { description, structure, is_fortran, len: header.len() as u64 })
    }

    pub fn read(reader: &mut Reader, limits: &Limits) -> Result<Self> {
        let offset = reader.position();
        let start = header_bytes(reader, 12, limits)?;
        if !start.starts_with(MAGIC) {
            return Err(Error::corrupt("not a NumPy array: it does not start with \\x93NUMPY")
                .at(Place::byte(offset)));
        }
        let text = text_range(start);
        let bytes = header_bytes(reader, text.end, limits)?;
        limits.check_room(bytes.len().saturating_mul(PARSED_BYTE))?;
        let header = Self::parse(bytes).ok_or_else(|| {
            Error::corrupt("the header is damaged: it is no dict of descr, fortran_order and shape")
                .at(Place::byte(offset + text.start))
        })?;
        limits.check_rank(header.description.shape.len())?;
        reader.take(text.end as usize)?;
        Ok(header)
    }

    /// The bytes of the values.
    pub fn value_bytes(&self) -> u64 {
        let Description { shape, value_type, .. } = &self.description;
        product(shape).saturating_mul(value_type.bytes()) as u64
    }
}

impl Description {
    /// Reads the header of an `.npy` file.
    pub fn read(reader: &mut Reader, limits: &Limits) -> Result<Self> {
        Ok(NpyHeader::read(reader, limits)?.description)
    }
}

/// Whether a file that starts so is an `.npy` whose type is a list of fields.
pub fn is_structured(head: &[u8]) -> bool {
    let start = &head[..head.len().min(64)];
    head.starts_with(MAGIC) && memchr::memmem::find(start, b"{'descr': [").is_some()
}

/// Whether another array follows the first, as far as the probe shows.
fn has_several(probe: &Probe) -> Option<bool> {
    let header = probe.head.get(..text_range(probe.head.get(..12)?).end as usize)?;
    let header = NpyHeader::parse(header)?;
    let end = header.len.saturating_add(header.value_bytes());
    match probe.head.get(end as usize..).and_then(|rest| rest.get(..MAGIC.len())) {
        Some(next) => Some(next == MAGIC),
        None => Some(probe.size? > end && !probe.is_whole()),
    }
}

/// Which of the formats of `.npy` files suits a file.
#[derive(PartialEq)]
pub enum Layout {
    OneArray,
    Table,
    SeveralArrays,
}

pub fn layout(probe: &Probe) -> Option<Layout> {
    if !probe.head.starts_with(MAGIC) || holds_objects(probe.head) {
        None
    } else if is_structured(probe.head) {
        Some(Layout::Table)
    } else if has_several(probe) == Some(true) {
        Some(Layout::SeveralArrays)
    } else {
        Some(Layout::OneArray)
    }
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Array> {
    let is_bare = !MAGIC.starts_with(reader.peek(MAGIC.len())?);
    let header =
        NpyHeader::read(reader, &context.options.limits).map_err(|error| {
            match is_bare {
        true => error.with_hint(
            "np.memmap and tofile leave bare values: name their type, as in [--from raw-f32], and \
             give their --shape",
        ),
        false => error,
    }
        })?;
    if header.structure.is_some() {
        return Err(
            Error::unsupported("it is a structured array").with_hint("use [--from npy-table]")
        );
    }
    let end = header.value_bytes() as usize;
    if !reader.is_stream()
        && reader.size() > Some(header.len.saturating_add(end as u64))
        && reader.peek_at(end, MAGIC.len())? == MAGIC
    {
        return Err(Error::corrupt("another array follows the first")
            .at(Place::byte(header.len + end as u64))
            .with_hint("[--from npy-arrays] reads them all"));
    }
    header.description.array(std::mem::take(reader))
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
        let end = self.file.stream_position()?;
        set_aside(&self.file, end, batch.bytes.len());
        Ok(self.file.write_all(batch.bytes)?)
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        self.shape[0] = all.len;
        patch(&mut self.file, 0, &header(self.dtype, &self.shape))
    }
}
