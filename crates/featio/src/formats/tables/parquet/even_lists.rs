//! A short cut for a column of lists that all have one length, such as embeddings.
//!
//! The crate decodes a column on one thread, and spends most of its time on the levels. If those
//! are all as expected, each page's values have a known place in the result, so any thread can take
//! any page. Anything else, such as a missing value, leaves the column to the general way.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page as Unpacked, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::ParquetFile;
use super::pages::{DICTIONARY_PAGE, Page};
use super::runs::for_each_run;
use super::stored::Stored;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::base::values::Dtype;
use crate::format::kit::at_once::AtOnce;
use crate::format::kit::foreign::guarded;

/// A thread takes pages until they have this many bytes, so that two seldom meet on a page of memory.
const TASK: usize = 4 << 20;

/// The column within one row group.
struct Column<'a> {
    chunk: &'a ColumnChunkMetaData,
    pages: Arc<[Page]>,
    stored: Arc<Stored>,
    /// The bytes of a value, and the values of a row.
    size: usize,
    width: usize,
    dictionary: OnceLock<Option<Bytes>>,
}

/// Levels that follow their length, as they do in the first kind of page.
fn counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..len as usize)
}

fn look_up<const SIZE: usize>(keys: &[u8], dictionary: &[u8], into: &mut [u8]) -> Option<()> {
    let (entries, mut rest) = (dictionary.as_chunks::<SIZE>().0, into.as_chunks_mut::<SIZE>().0);
    let (&bits, keys) = keys.split_first()?;
    for_each_run(keys, bits, rest.len(), |key, count| {
        let entry = *entries.get(key)?;
        rest.split_off_mut(..count).map(|own| own.fill(entry))
    })
}

impl Column<'_> {
    /// The crate verifies the checksum of a page, and unpacks it.
    fn unpacked(&self, page: usize) -> Option<Unpacked> {
        let start = self.pages[page].start;
        let passed = (start - self.pages[0].start) as i64;
        let rest = (self.chunk.clone().into_builder())
            .set_dictionary_page_offset(None)
            .set_data_page_offset(start as i64)
            .set_total_compressed_size(self.chunk.compressed_size() - passed);
        let mut reader =
            SerializedPageReader::new(self.stored.clone(), &rest.build().ok()?, 0, None).ok()?;
        reader.get_next_page().ok()?
    }

    fn dictionary(&self) -> Option<&Bytes> {
        let entries = || match self.unpacked(0)? {
            Unpacked::DictionaryPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY,
                ..
            } => (buf.len() == num_values as usize * self.size).then_some(buf),
            _ => None,
        };
        self.dictionary.get_or_init(entries).as_ref()
    }

    /// `Some` if all `count` values after the first `before` are there, and a row starts with just
    /// those whose place is a multiple of the width.
    fn check_levels(
        &self,
        [repetitions, definitions]: [&[u8]; 2],
        before: usize,
        count: usize,
    ) -> Option<()> {
        let highest = self.chunk.column_descr().max_def_level() as usize;
        let bits = (usize::BITS - highest.leading_zeros()) as u8;
        for_each_run(definitions, bits, count, |level, _| (level == highest).then_some(()))?;
        let mut left_in_row = before.next_multiple_of(self.width) - before;
        for_each_run(repetitions, 1, count, |level, count| {
            left_in_row = match (level, left_in_row) {
                (0, 0) if count == 1 || self.width == 1 => self.width - 1,
                (1, _) => left_in_row.checked_sub(count)?,
                _ => return None,
            };
            Some(())
        })
    }

    fn fill(&self, page: usize, before: usize, into: &mut [u8]) -> Option<()> {
        let page = self.unpacked(page)?;
        let mut rest = &page.buffer()[..];
        let levels = match page {
            Unpacked::DataPage {
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                ..
            } => [counted(&mut rest)?, counted(&mut rest)?],
            Unpacked::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => [
                rest.split_off(..rep_levels_byte_len as usize)?,
                rest.split_off(..def_levels_byte_len as usize)?,
            ],
            _ => return None,
        };
        self.check_levels(levels, before, into.len() / self.size)?;
        match (page.encoding(), self.size) {
            (Encoding::PLAIN, _) => {
                rest.get(..into.len()).map(|values| into.copy_from_slice(values))
            }
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, 2) => {
                look_up::<2>(rest, self.dictionary()?, into)
            }
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, 4) => {
                look_up::<4>(rest, self.dictionary()?, into)
            }
            (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, 8) => {
                look_up::<8>(rest, self.dictionary()?, into)
            }
            _ => None,
        }
    }
}

/// Whether a column is one level of lists, whose stored values are those of `dtype`.
fn is_stored_as(chunk: &ColumnChunkMetaData, dtype: Dtype) -> bool {
    let about = chunk.column_descr();
    let is_same = match (chunk.column_type(), dtype) {
        (Type::FLOAT, Dtype::F32) | (Type::DOUBLE, Dtype::F64) => true,
        (Type::INT32, Dtype::I32 | Dtype::U32) | (Type::INT64, Dtype::I64 | Dtype::U64) => true,
        (Type::FIXED_LEN_BYTE_ARRAY, Dtype::F16) => about.type_length() == 2,
        _ => false,
    };
    is_same && about.max_rep_level() == 1
}

/// See [`TableFile::fill_with_lists`](super::super::file::TableFile::fill_with_lists).
pub fn fill(
    file: &ParquetFile,
    root: usize,
    (dtype, width): (Dtype, usize),
    mut into: &mut [u8],
    at_once: &AtOnce,
) -> Result<bool> {
    // The pages that featio wrote have a shorter cut still.
    if file.outline.is_complete {
        return Ok(false);
    }
    let mut columns = Vec::new();
    for &part in &file.outline.parts {
        at_once.options.report(0, 0)?;
        let [chunk] = file.chunks(part, root) else { return Ok(false) };
        let is_even =
            is_stored_as(chunk, dtype) && chunk.num_values() as usize == part.rows * width;
        let Some(Ok(pages)) = is_even.then(|| file.pages(chunk)) else { return Ok(false) };
        let mut stored = Stored::new(&file.bytes);
        stored.correct_flags(&pages, file.flags_wrongly);
        let (stored, size) = (Arc::new(stored), dtype.size());
        columns.push(Column { chunk, pages, stored, size, width, dictionary: OnceLock::new() });
    }
    // The pages' counts were checked against their column's, so together they fill the result.
    let (mut tasks, mut bytes) = (vec![Vec::new()], 0);
    for column in &columns {
        let mut before = 0;
        for (page, Page { header, .. }) in column.pages.iter().enumerate() {
            if header.kind == DICTIONARY_PAGE {
                continue;
            }
            let room =
                into.split_off_mut(..header.values as usize * column.size).unwrap_or_default();
            if bytes >= TASK {
                tasks.push(Vec::new());
                bytes = 0;
            }
            bytes += room.len();
            tasks.last_mut().expect("there is a first").push((column, page, before, room));
            before += header.values as usize;
        }
    }
    let (all, mut done) = (tasks.len(), 0);
    let fill = |_, pages: Vec<(&Column, usize, usize, &mut [u8])>| {
        guarded(|| {
            let filled = pages
                .into_iter()
                .try_for_each(|(column, page, before, room)| column.fill(page, before, room));
            filled.ok_or_else(|| Error::unsupported("its lists are not plain"))
        })
    };
    let note = |filled: Result<()>| {
        done += 1;
        filled.and_then(|()| at_once.report(done, all))
    };
    match parallel::ordered(at_once.options.threads, tasks.into_iter(), |_| 0, fill, note) {
        Err(error) if error.stops_the_run() => Err(error),
        filled => Ok(filled.is_ok()),
    }
}
