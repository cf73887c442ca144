//! Pages of strings whose lengths are stored as differences. The crate makes room for as many
//! lengths as a run of them states, and copies each shared prefix, so both are checked first.
//!
//! | Part of a run | Content, in varints unless said |
//! | --- | --- |
//! | Header | the values of a block, its number of parts, the values of the run, the first value |
//! | Each block | the least difference, a byte for each part with its bits per value, the parts in use |
//!
//! Strings that share prefixes have two runs: the lengths of the prefixes, and those of the rest.

use std::sync::Arc;

use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::super::file::Part;
use super::pages::{PageHeader, integer, varint};
use super::runs::unpacked;
use super::{ParquetFile, Stored};
use crate::base::error::{Error, Result};
use crate::format::kit::foreign::foreign;
use crate::format::le;

/// The number of runs that the values of a page start with.
fn runs(encoding: i64) -> usize {
    const DELTA_LENGTH_BYTE_ARRAY: i64 = 6;
    const DELTA_BYTE_ARRAY: i64 = 7;
    match encoding {
        DELTA_LENGTH_BYTE_ARRAY => 1,
        DELTA_BYTE_ARRAY => 2,
        _ => 0,
    }
}

pub fn has_runs(header: &PageHeader) -> bool {
    runs(header.encoding) > 0
}

/// Hands each length of a run to `user`, and gives what follows the run, unless it is cut short or
/// has over `most` values.
fn after_run(mut bytes: &[u8], most: u64, mut user: impl FnMut(u32)) -> Option<&[u8]> {
    let block_values = varint(&mut bytes).ok()?;
    let parts = varint(&mut bytes).ok()?;
    let part_values = block_values.checked_div(parts).filter(|&values| values > 0)?;
    let mut left = varint(&mut bytes).ok().filter(|&values| values <= most)?.saturating_sub(1);
    let mut length = integer(&mut bytes).ok()? as u32;
    user(length);
    while left > 0 {
        let least = integer(&mut bytes).ok()? as u32;
        let widths = bytes.split_off(..parts as usize)?;
        for &bits in widths.iter().take(left.div_ceil(part_values) as usize) {
            if bits > 32 {
                return None;
            }
            for index in 0..part_values.min(left) {
                length =
                    length.wrapping_add(least).wrapping_add(unpacked(bytes, index, bits) as u32);
                user(length);
            }
            // Writers may leave the last part's padding out.
            let len = part_values.saturating_mul(bits.into()) / 8;
            bytes = bytes.get(len as usize..).unwrap_or_default();
            left = left.saturating_sub(part_values);
        }
    }
    Some(bytes)
}

/// What follows the levels of a page.
fn values_of<'a>(page: &'a Page, chunk: &ColumnChunkMetaData) -> Option<&'a [u8]> {
    if let Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } = page {
        return buf.get(*def_levels_byte_len as usize + *rep_levels_byte_len as usize..);
    }
    let column = chunk.column_descr();
    let mut bytes = &page.buffer()[..];
    for _ in [column.max_rep_level(), column.max_def_level()].iter().filter(|&&most| most > 0) {
        let len = le::<u32>(bytes.split_off(..4)?, 0);
        bytes.split_off(..len as usize)?;
    }
    Some(bytes)
}

/// Gives the most bytes that the prefixes of any `values` strings of a column take.
pub fn check(
    file: &ParquetFile,
    stored: &Stored,
    part: Part,
    chunk: &ColumnChunkMetaData,
    values: u64,
) -> Result<u64> {
    let stored = Arc::new(stored.clone());
    let (mut longest, mut all) = (0, 0u64);
    for page in SerializedPageReader::new(stored, chunk, part.rows, None).map_err(foreign)? {
        let page = page.map_err(foreign)?;
        let most = u64::from(page.num_values());
        file.limits.check_expansion(most * 8, file.bytes.len())?;
        file.limits.check_room(most as usize * 8)?;
        let mut rest = values_of(&page, chunk);
        for runs_after in (0..runs(page.encoding() as i64)).rev() {
            let count = |length: u32| {
                let prefix = if runs_after > 0 { u64::from(length) } else { 0 };
                (longest, all) = (prefix.max(longest), all.saturating_add(prefix));
            };
            let damaged =
                || Error::corrupt("damaged: the lengths of strings do not fit their page");
            rest = Some(rest.and_then(|bytes| after_run(bytes, most, count)).ok_or_else(damaged)?);
        }
    }
    Ok(all.min(longest.saturating_mul(values)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_a_first_length_and_packed_differences() {
        // One block of 8 in one part: 7, then differences of -2 plus 0, 0, 0, 3, 3, 3, 3 in 2 bits.
        let run = [8, 1, 8, 14, 3, 2, 0b1100_0000, 0b0011_1111, b'!'];
        let mut lengths = Vec::new();
        assert_eq!(after_run(&run, 8, |length| lengths.push(length)), Some(&b"!"[..]));
        assert_eq!(lengths, [7, 5, 3, 1, 2, 3, 4, 5]);
        assert_eq!(after_run(&run, 7, drop), None);
    }
}
