//! The blocks of an xz file, which its index lists.
//!
//! | Part | Content |
//! | --- | --- |
//! | Header | 6 bytes of signature, 2 of flags, and their CRC-32 |
//! | Blocks | each padded to a multiple of 4 bytes |
//! | Index | 0, the number of blocks, each one's stored and unpacked size, padding, a CRC-32 |
//! | Footer | a CRC-32, the index's length in words less one, the flags, `YZ` |
//!
//! The numbers of the index have seven bits in a byte, the lowest first.

use std::io::{Cursor, Read};

use prost::encoding::{decode_varint, encode_varint};

use super::Streams;
use crate::source::reader::Stream;
use crate::source::region::Region;

const HEADER: u64 = 12;
const FOOTER: u64 = 12;
/// An index of more bytes lists blocks so small or so many that it is not worth holding.
const LONGEST_INDEX: u64 = 1 << 20;

/// The index and the footer of a stream whose blocks have these stored and unpacked sizes.
fn ending(blocks: &[[u64; 2]], flags: &[u8]) -> Vec<u8> {
    let mut index = vec![0];
    encode_varint(blocks.len() as u64, &mut index);
    blocks.as_flattened().iter().for_each(|&size| encode_varint(size, &mut index));
    index.resize(index.len().next_multiple_of(4), 0);
    let about = [&(index.len() as u32 / 4).to_le_bytes(), flags].concat();
    let [of_index, of_footer] = [&index, &about].map(|own| crc32fast::hash(own).to_le_bytes());
    [&index[..], &of_index, &of_footer, &about, b"YZ"].concat()
}

/// The blocks and the unpacked size of the largest, if the file is one stream of several blocks.
pub fn streams(file: &Region) -> Option<(Streams, usize)> {
    let header = file.slice(0, HEADER).read().ok()?;
    let footer = file.slice(file.len().checked_sub(FOOTER)?, FOOTER).read().ok()?;
    let index_len = 4 * (u64::from(u32::from_le_bytes(footer[4..8].try_into().ok()?)) + 1);
    let end = file.len().checked_sub(FOOTER + index_len).filter(|_| index_len <= LONGEST_INDEX)?;
    let stored = file.slice(end, u64::MAX).read().ok()?;
    let mut rest = &stored[1..];
    let mut number = || decode_varint(&mut rest).ok().filter(|&size| size < 1 << 40);
    let blocks =
        (0..number()?).map(|_| Some([number()?, number()?])).collect::<Option<Vec<_>>>()?;
    let padded = |[stored, _]: [u64; 2]| stored.next_multiple_of(4);
    // Writing the ending again checks all of it.
    let is_usual = blocks.len() > 1
        && stored == ending(&blocks, &header[6..8])
        && HEADER + blocks.iter().copied().map(padded).sum::<u64>() == end;
    let largest = blocks.iter().map(|&[_, size]| size as usize).max().filter(|_| is_usual)?;
    let (file, mut start) = (file.clone(), HEADER);
    let stream = move |block| {
        let bytes = file.slice(start, padded(block));
        start += bytes.len();
        let ending = Cursor::new(ending(&[block], &header[6..8]));
        Some(Box::new(Cursor::new(header.clone()).chain(bytes.reader()).chain(ending)) as Stream)
    };
    Some((Box::new(blocks.into_iter().map(stream)), largest))
}
