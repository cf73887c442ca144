//! The headers of pages, which the crate keeps to itself.
//!
//! A header is a struct in Thrift's compact protocol. A field starts with a byte: the step from the
//! last field's number in the high half, and the type in the low one. A zero byte ends a struct.
//!
//! | Field | Content |
//! | --- | --- |
//! | 1 | the kind of page |
//! | 2, 3 | the bytes of its body, unpacked and as stored |
//! | 4 | the CRC-32 of the stored body, if there is one |
//! | 5, 7 or 8 | by kind, a struct: 1 the number of values, 2 their encoding (4 in the last kind), and more |

use std::io::{self, BufReader, Read, Take};

use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::source::{Region, RegionReader};

pub const DATA_PAGE: i64 = 0;
pub const DICTIONARY_PAGE: i64 = 2;
pub const PLAIN: i64 = 0;
const RLE: i64 = 3;
pub const RLE_DICTIONARY: i64 = 8;

/// Thrift's types.
pub const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I32: u8 = 5;
const STRUCT: u8 = 12;

/// Writers have stated wrong totals for a column, so a page below this size is not held to them.
const PLAUSIBLE_PAGE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PageHeader {
    pub kind: i64,
    pub size: u64,
    pub stored_size: u64,
    pub crc: Option<u32>,
    pub values: u64,
    pub encoding: i64,
    /// In the last kind of page, the bytes of the levels, which come first and are not compressed.
    pub level_bytes: u64,
    /// In the last kind of page, where the flag stands that calls it uncompressed, if it has that.
    /// It is counted back from the end of the input.
    pub plain_flag: Option<u64>,
}

pub fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map(|()| byte[0])
}

pub fn varint(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// Thrift keeps the sign in the lowest bit.
pub fn integer(input: &mut impl Read) -> io::Result<i64> {
    varint(input).map(|folded| (folded >> 1) as i64 ^ -((folded & 1) as i64))
}

impl PageHeader {
    /// The header of a dictionary, or of a data page of the first version, whose sizes fit an i32.
    pub fn encode(&self) -> Vec<u8> {
        let push = |bytes: &mut Vec<u8>, value: i64| {
            bytes.push(1 << 4 | I32);
            push_varint(bytes, (value << 1 ^ value >> 63) as u64);
        };
        let mut bytes = Vec::new();
        push(&mut bytes, self.kind);
        push(&mut bytes, self.size as i64);
        push(&mut bytes, self.stored_size as i64);
        let mut last_field = 3;
        if let Some(crc) = self.crc {
            push(&mut bytes, i64::from(crc as i32));
            last_field = 4;
        }
        let inner_field = if self.kind == DATA_PAGE { 5 } else { 7 };
        bytes.push((inner_field - last_field) << 4 | STRUCT);
        push(&mut bytes, self.values as i64);
        push(&mut bytes, self.encoding);
        if self.kind == DATA_PAGE {
            // The encodings of the definition and repetition levels.
            push(&mut bytes, RLE);
            push(&mut bytes, RLE);
        }
        bytes.extend([0, 0]);
        bytes
    }

    /// Takes in the struct that the fields of `path` lead to.
    fn read(&mut self, input: &mut Take<impl Read>, path: &[i64]) -> io::Result<()> {
        let mut field = 0i64;
        loop {
            let left = input.limit();
            let start = byte(input)?;
            field = match start >> 4 {
                _ if start == 0 => return Ok(()),
                0 => integer(input)?,
                step => field.wrapping_add(step.into()),
            };
            match start & 0x0f {
                // A boolean's value is its type.
                FALSE if path == [8] && field == 7 => self.plain_flag = Some(left),
                TRUE | FALSE => {}
                4..=6 => self.set(path, field, integer(input)?),
                8 => {
                    let len = varint(input)?;
                    io::copy(&mut input.by_ref().take(len), &mut io::sink())?;
                }
                STRUCT if path.len() < 4 => self.read(input, &[path, &[field]].concat())?,
                _ => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    fn set(&mut self, path: &[i64], field: i64, value: i64) {
        match (path, field) {
            ([], 1) => self.kind = value,
            ([], 2) => self.size = value as u64,
            ([], 3) => self.stored_size = value as u64,
            ([], 4) => self.crc = Some(value as u32),
            ([5 | 7 | 8], 1) => self.values = value as u64,
            ([5 | 7], 2) | ([8], 4) => self.encoding = value,
            ([8], 5 | 6) => self.level_bytes = self.level_bytes.saturating_add(value as u64),
            _ => {}
        }
    }
}

#[derive(Clone)]
pub struct Page {
    pub header: PageHeader,
    /// Where in the file its header starts.
    pub start: u64,
    pub body: Region,
    /// Where in the file its flag is, if it is called uncompressed.
    pub plain_flag: Option<u64>,
}

pub fn damaged(byte: u64) -> Error {
    Error::corrupt("damaged: a page does not fit its column").at(Place::byte(byte))
}

/// A reader that takes little more from the file than a header has.
pub fn header_reader(from_header: &Region) -> BufReader<RegionReader> {
    BufReader::with_capacity(256, from_header.reader())
}

fn page_at(file: &Region, start: u64, end: u64) -> Result<(Page, u64)> {
    let mut input: Take<_> = header_reader(&file.slice(start, end - start)).take(end - start);
    let mut header = PageHeader::default();
    header.read(&mut input, &[]).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => damaged(start),
        _ => error.into(),
    })?;
    if header.stored_size > input.limit() {
        return Err(damaged(start));
    }
    let body_start = end - input.limit();
    let body = file.slice(body_start, header.stored_size);
    let plain_flag = header.plain_flag.map(|left| end - left);
    Ok((Page { header, start, body, plain_flag }, body_start + header.stored_size))
}

/// The crate unpacks a Brotli page to its end, whatever size it states, and a few bytes can stand
/// for gigabytes. Any other fault of the page is left for the crate to find.
fn check_brotli_size(page: &Page) -> Result<()> {
    let packed = page.body.slice(page.header.level_bytes, u64::MAX).reader();
    let unpacked = brotli_decompressor::Decompressor::new(packed, 64 << 10);
    match io::copy(&mut unpacked.take(page.header.size.saturating_add(1)), &mut io::sink()) {
        Ok(size) if size > page.header.size => {
            Err(Error::corrupt("damaged: a page is larger than it says")
                .at(Place::byte(page.start)))
        }
        _ => Ok(()),
    }
}

/// The pages of a column within a row group. The sizes that they state are checked here, because
/// the crate allocates on their word.
pub fn checked(file: &Region, chunk: &ColumnChunkMetaData, limits: &Limits) -> Result<Vec<Page>> {
    let first = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
    let end = first.checked_add(chunk.compressed_size() as u64).filter(|&end| end <= file.len());
    let end = end.ok_or_else(|| damaged(first.min(file.len())))?;
    let mut pages = Vec::new();
    let mut position = first;
    let mut values = 0u64;
    let mut most_held = 0;
    let mut budget = MemoryBudget::new(*limits);
    while position < end {
        let (page, next) = page_at(file, position, end)?;
        let PageHeader { kind, size, stored_size, .. } = page.header;
        let is_dictionary = kind == DICTIONARY_PAGE;
        let is_too_large = size > PLAUSIBLE_PAGE.max(chunk.uncompressed_size() as u64);
        if is_too_large || (is_dictionary && page.header.values > size) {
            return Err(damaged(position));
        }
        limits.check_memory(size.max(stored_size))?;
        budget.charge(size_of::<Page>())?;
        if matches!(chunk.compression(), Compression::BROTLI(_)) {
            check_brotli_size(&page)?;
        }
        // An entry of a dictionary takes at most a view's 16 bytes beside the page.
        let entries = if is_dictionary { page.header.values.saturating_mul(16) } else { 0 };
        most_held = size.saturating_add(stored_size).saturating_add(entries).max(most_held);
        if !is_dictionary {
            values = values.saturating_add(page.header.values);
        }
        pages.push(page);
        position = next;
    }
    if values != chunk.num_values() as u64 {
        return Err(damaged(first));
    }
    // Ordinary pages of a thousand columns would cost a thousand questions to the system.
    if most_held > 8 << 20 {
        require_room(most_held as usize)?;
    }
    Ok(pages)
}
