//! Pages of strings whose lengths are stored as differences. The crate makes room for as many
//! lengths as a run of them states, so that number is checked first.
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
use super::pages::{PageHeader, varint};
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

/// What follows a run, unless it is cut short or has over `most` values.
fn after_run(mut bytes: &[u8], most: u64) -> Option<&[u8]> {
    let block_values = varint(&mut bytes).ok()?;
    let parts = varint(&mut bytes).ok()?;
    let part_values = block_values.checked_div(parts).filter(|&values| values > 0)?;
    let mut left = varint(&mut bytes).ok().filter(|&values| values <= most)?.saturating_sub(1);
    varint(&mut bytes).ok()?;
    while left > 0 {
        varint(&mut bytes).ok()?;
        let widths = bytes.split_off(..parts as usize)?;
        for &bits in widths.iter().take(left.div_ceil(part_values) as usize) {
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

pub fn check(file: &ParquetFile, part: Part, chunk: &ColumnChunkMetaData) -> Result<()> {
    let stored = Arc::new(Stored(file.bytes.clone()));
    for page in SerializedPageReader::new(stored, chunk, part.rows, None).map_err(foreign)? {
        let page = page.map_err(foreign)?;
        let most = u64::from(page.num_values());
        file.limits.check_memory(most * 8)?;
        let mut rest = values_of(&page, chunk);
        for _ in 0..runs(page.encoding() as i64) {
            let damaged =
                || Error::corrupt("damaged: the lengths of strings do not fit their page");
            rest = Some(rest.and_then(|bytes| after_run(bytes, most)).ok_or_else(damaged)?);
        }
    }
    Ok(())
}
