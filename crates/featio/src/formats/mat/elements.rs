//! The elements of which files of versions 5 to 7 consist.
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 4 | the type |
//! | 4 | the length of the payload |
//! | | the payload, padded to a multiple of 8 bytes unless it is compressed |
//!
//! A small element has its length in the upper half of the type, and its payload in the next 4 bytes.

use std::io::Read;

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Values};
use crate::format::kit::strided::Encoding;
use crate::format::le;
use crate::source::{Reader, Region};

pub const I32: u32 = 5;
pub const MATRIX: u32 = 14;
pub const COMPRESSED: u32 = 15;
pub const UTF8: u32 = 16;
pub const UTF16: u32 = 17;
pub const UTF32: u32 = 18;

/// For each type of number, the type of an element that holds it and the class of a matrix of it.
pub const NUMBERS: [(Dtype, u32, u8); 10] = [
    (Dtype::I8, 1, 8),
    (Dtype::U8, 2, 9),
    (Dtype::I16, 3, 10),
    (Dtype::U16, 4, 11),
    (Dtype::I32, 5, 12),
    (Dtype::U32, 6, 13),
    (Dtype::F32, 7, 7),
    (Dtype::F64, 9, 6),
    (Dtype::I64, 12, 14),
    (Dtype::U64, 13, 15),
];

/// Small elements follow each other, so a look at a file takes in several.
const LOOK_AHEAD: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub fn word(self, bytes: &[u8], offset: usize) -> u32 {
        let word: u32 = le(bytes, offset);
        if self == Self::Big { word.swap_bytes() } else { word }
    }

    pub fn encoding(self, dtype: Dtype) -> Encoding {
        Encoding::from(dtype).big_endian_if(self == Self::Big)
    }
}

#[derive(Clone, Copy)]
pub struct Tag {
    pub kind: u32,
    /// The bytes of the payload.
    pub len: usize,
    padding: usize,
}

impl Tag {
    /// The type of the numbers in the payload.
    pub fn dtype(self) -> Result<Dtype> {
        match self.kind {
            UTF8 => Ok(Dtype::U8),
            UTF16 => Ok(Dtype::U16),
            UTF32 => Ok(Dtype::U32),
            kind => {
                NUMBERS.iter().find(|(_, own, _)| *own == kind).map(|row| row.0).ok_or_else(|| {
                    Error::corrupt(format!("an element of type {kind} stands where numbers should"))
                })
            }
        }
    }
}

/// A cursor over a run of elements.
pub struct Elements {
    pub reader: Reader,
    pub order: ByteOrder,
    pub limits: Limits,
}

impl Elements {
    pub fn tag(&mut self) -> Result<Tag> {
        if self.reader.peek(8)?.len() < 8 {
            return Err(Error::corrupt("cut short where an element should start"));
        }
        let bytes = self.reader.peek(8)?;
        let first = self.order.word(bytes, 0);
        let second = self.order.word(bytes, 4) as usize;
        let tag = match first as usize >> 16 {
            0 if first == COMPRESSED => Tag { kind: first, len: second, padding: 0 },
            0 => Tag { kind: first, len: second, padding: second.wrapping_neg() % 8 },
            len @ 1..=4 => Tag { kind: first & 0xffff, len, padding: 4 - len },
            len => return Err(Error::corrupt(format!("a small element claims {len} bytes"))),
        };
        self.reader.take(if first >> 16 == 0 { 8 } else { 4 })?;
        Ok(tag)
    }

    /// Whether an element of this type comes next.
    pub fn is_next(&mut self, kind: u32) -> Result<bool> {
        let bytes = self.reader.peek(4)?;
        Ok(bytes.len() == 4 && self.order.word(bytes, 0) & 0xffff == kind)
    }

    /// Moves past the payload of the tag that was just read. That of a file is read later.
    pub fn payload(&mut self, tag: Tag) -> Result<Region> {
        let payload = self.reader.take(tag.len)?;
        if payload.len() < tag.len as u64 {
            return Err(cut_short(tag.len, payload.len()));
        }
        self.reader.take(tag.padding)?;
        Ok(payload)
    }

    /// Reads ahead, so that the next few small elements cost one call to the system.
    pub fn look_ahead(&mut self) -> Result<()> {
        self.reader.peek(LOOK_AHEAD).map(drop)
    }

    /// The payload of the next element, which describes a matrix.
    pub fn field(&mut self) -> Result<Vec<u8>> {
        let tag = self.tag()?;
        self.limits.check_header(tag.len as u64)?;
        require_room(4 * tag.len)?;
        let bytes = self.reader.peek(tag.len)?.to_vec();
        self.payload(tag).map(|_| bytes)
    }

    /// The next element as words of 32 bits.
    pub fn words(&mut self) -> Result<Vec<u32>> {
        let bytes = self.field()?;
        Ok(bytes.chunks_exact(4).map(|word| self.order.word(word, 0)).collect())
    }

    /// The payload of the tag that was just read, as numbers that are stored as `dtype`.
    pub fn numbers(&mut self, tag: Tag, dtype: Dtype) -> Result<Values> {
        self.limits.check_memory(8 * tag.len as u64)?;
        let bytes = self.payload(tag)?.read()?;
        if bytes.len() % dtype.size() != 0 {
            return Err(Error::corrupt(format!("{} bytes are no list of {dtype}", bytes.len())));
        }
        self.order.encoding(dtype).values(&bytes)
    }

    /// Fails if more than padding is left. It also makes a zlib stream verify its checksum.
    pub fn finish(mut self) -> Result<()> {
        if self.reader.at_end()? { Ok(()) } else { expect_padding(self.reader.into_stream()) }
    }
}

/// Reads a stream to its end, and fails unless it has only the zeros with which writers pad.
pub fn expect_padding(mut rest: impl Read) -> Result<()> {
    let mut block = [0; 512];
    loop {
        match rest.read(&mut block)? {
            0 => return Ok(()),
            count if block[..count].iter().all(|&byte| byte == 0) => {}
            _ => return Err(Error::corrupt("more bytes follow the end of the matrix")),
        }
    }
}

pub fn cut_short(needed: usize, present: u64) -> Error {
    Error::corrupt(format!("cut short: an element needs {needed} bytes, and {present} are left"))
}
