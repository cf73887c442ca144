//! Apache Parquet, holding a [table](super).
//!
//! | Part | Content |
//! | --- | --- |
//! | Start | `PAR1` |
//! | Row groups | for each column a run of [pages] |
//! | End | the metadata, its u32 length, `PAR1` |
//!
//! | A row group that | Is read by |
//! | --- | --- |
//! | featio wrote, with records of one shape | [`blocks`], a page at a time and without decoding |
//! | has too many columns to hold a page of each | [`spooled`], a few columns at a time |
//! | is any other | [`rows`] |
//!
//! Some rows of a column are found by [`seek`], and [`even_lists`] reads all rows of other programs' lists.

mod blocks;
mod deltas;
mod even_lists;
mod layout;
mod pages;
mod rows;
mod runs;
mod seek;
mod spooled;
mod stored;
mod views;
mod write;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, BinaryViewArray};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::column::page::{Page as DecodedPage, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetStatisticsPolicy};
use parquet::file::serialized_reader::SerializedPageReader;

use self::pages::Page;
use self::rows::RowReader;
use self::stored::Stored;
pub use self::write::begin;
use super::CLASSES_KEY;
use super::decode::Decoder;
use super::file::{
    Batch, Outline, Part, Pieces, RowSource, TableFile, check_is_one_file, miscounted,
};
use super::lists::first_lengths;
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::{MemoryBudget, require_room};
use crate::base::values::Dtype;
use crate::format::kit::at_once::AtOnce;
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::*;
use crate::records::product;
use crate::source::{Reader, Region};

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED: &[u8] = b"PARE";
/// The metadata's length and the magic.
const TAIL: u64 = 8;
/// The bytes that the crate's structs take for one of the stored metadata.
const METADATA_GROWTH: usize = 16;
/// The most columns of row groups whose pages are remembered.
const MOST_REMEMBERED: usize = 256;

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.starts_with(MAGIC))
}

struct ParquetFile {
    bytes: Region,
    metadata: ArrowReaderMetadata,
    outline: Outline,
    /// For each root, its columns as Parquet counts them: one for each leaf of its type.
    leaves: Vec<Range<usize>>,
    flags_wrongly: bool,
    /// The pages of long columns, by where those start and how many bytes and values they have.
    remembered: Mutex<HashMap<[i64; 3], Arc<[Page]>>>,
    limits: Limits,
    piece: usize,
}

fn load_metadata(bytes: &Region, limits: &Limits) -> Result<ArrowReaderMetadata> {
    let end = bytes.len() - TAIL;
    let tail = bytes.slice(end, TAIL).read()?;
    let len = u64::from(le::<u32>(&tail, 0));
    if tail.ends_with(ENCRYPTED) {
        return Err(Error::unsupported("featio does not read encrypted Parquet"));
    }
    if !tail.ends_with(MAGIC) || len > end {
        let cause = "damaged or cut short: the footer does not fit the file";
        return Err(Error::corrupt(cause).at(Place::byte(end)));
    }
    limits.check_memory(len)?;
    require_room(len as usize * METADATA_GROWTH)?;
    let options = ArrowReaderOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let load = |options| {
        guarded(|| ArrowReaderMetadata::load(&Stored::new(bytes), options).map_err(foreign))
    };
    // The Arrow schema that a writer adds may have a type that the crate lacks, as Polars' Int128.
    // Parquet's own schema then serves.
    let metadata = load(options.clone()).or_else(|error| match error.stops_the_run() {
        true => Err(error),
        false => load(options.with_skip_arrow_metadata(true)).map_err(|_| error),
    })?;
    check_is_one_file(bytes, MAGIC, (end - len).saturating_sub(last_claimed(&metadata)))?;
    Ok(metadata)
}

/// Where the last of the pages, indexes and filters ends.
fn last_claimed(metadata: &ArrowReaderMetadata) -> u64 {
    let ends = |chunk: &ColumnChunkMetaData| {
        let first_page = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let end = |start: Option<i64>, len: Option<i32>| {
            start.unwrap_or(0).saturating_add(len.unwrap_or(0).into())
        };
        [
            first_page.saturating_add(chunk.compressed_size()),
            end(chunk.column_index_offset(), chunk.column_index_length()),
            end(chunk.offset_index_offset(), chunk.offset_index_length()),
            end(chunk.bloom_filter_offset(), chunk.bloom_filter_length()),
        ]
    };
    let chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
    chunks.flat_map(ends).fold(0, i64::max) as u64
}

fn leaves_of_roots(metadata: &ArrowReaderMetadata) -> Result<Vec<Range<usize>>> {
    let schema = metadata.parquet_schema();
    let roots: Vec<_> =
        (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
    let start = |root| roots.partition_point(|&own| own < root);
    let count = metadata.schema().fields().len();
    let leaves: Vec<_> = (0..count).map(|root| start(root)..start(root + 1)).collect();
    // The crate leaves a group without columns out of its schema, which would shift all after it.
    if leaves.iter().any(Range::is_empty) || start(count) != roots.len() {
        return Err(Error::unsupported("its schema has a group without columns"));
    }
    Ok(leaves)
}

pub fn open(reader: &mut Reader, context: &Context) -> Result<Arc<dyn TableFile>> {
    header_bytes(reader, MAGIC.len() as u64 + TAIL, context)?;
    let bytes = reader.rest_with_progress(context.options)?;
    let limits = context.options.limits;
    let metadata = load_metadata(&bytes, &limits)?;
    let about = metadata.metadata().file_metadata();
    let sizes = metadata.metadata().row_groups().iter().map(|group| group.num_rows());
    let mut pairs = about.key_value_metadata().into_iter().flatten();
    let outline = Outline {
        classes: pairs.find(|pair| pair.key == CLASSES_KEY).and_then(|pair| pair.value.clone()),
        is_complete: layout::is_ours(about.created_by()),
        ..Outline::new(metadata.schema().clone(), sizes)?
    };
    if u64::try_from(about.num_rows()) != Ok(outline.rows) {
        return Err(miscounted());
    }
    let leaves = leaves_of_roots(&metadata)?;
    Ok(Arc::new(ParquetFile {
        flags_wrongly: stored::flags_wrongly(about.created_by()),
        metadata: guarded(|| Ok(views::with_string_views(metadata)))?,
        remembered: Mutex::default(),
        piece: context.piece,
        bytes,
        outline,
        leaves,
        limits,
    }))
}

impl ParquetFile {
    /// The stored columns of a root within a row group.
    fn chunks(&self, part: Part, root: usize) -> &[ColumnChunkMetaData] {
        &self.metadata.metadata().row_group(part.index).columns()[self.leaves[root].clone()]
    }

    /// The checked pages of a column. Never waiting for the lock keeps a forked child safe from one
    /// that its parent held.
    fn pages(&self, chunk: &ColumnChunkMetaData) -> Result<Arc<[Page]>> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let key = [start, chunk.compressed_size(), chunk.num_values()];
        if let Some(known) = self.remembered.try_lock().ok().and_then(|all| all.get(&key).cloned())
        {
            return Ok(known);
        }
        let pages: Arc<[Page]> = pages::checked(&self.bytes, chunk, &self.limits)?.into();
        if pages.len() > 2
            && let Ok(mut all) = self.remembered.try_lock()
        {
            if all.len() == MOST_REMEMBERED {
                all.clear();
            }
            all.insert(key, pages.clone());
        }
        Ok(pages)
    }

    /// The entries of a column's dictionary page, if it has one of strings. Each follows its length.
    fn dictionary(&self, part: Part, chunk: &ColumnChunkMetaData) -> Result<Option<ArrayRef>> {
        let is_dictionary = |page: &Page| page.header.kind == pages::DICTIONARY_PAGE;
        if chunk.column_type() != Type::BYTE_ARRAY
            || !self.pages(chunk)?.first().is_some_and(is_dictionary)
        {
            return Ok(None);
        }
        let reader =
            SerializedPageReader::new(Stored::new(&self.bytes).into(), chunk, part.rows, None);
        let page = reader.and_then(|mut pages| pages.get_next_page()).map_err(foreign)?;
        let Some(DecodedPage::DictionaryPage { buf, num_values, .. }) = page else {
            return Ok(None);
        };
        let mut rest = &buf[..];
        let entries = std::iter::from_fn(|| {
            let len = le::<u32>(rest.split_off(..4)?, 0);
            rest.split_off(..len as usize)
        });
        Ok(Some(Arc::new(BinaryViewArray::from_iter_values(entries.take(num_values as usize)))))
    }

    /// The bytes that some roots of a row group take in the crate's decoder, which holds each value
    /// as about eight bytes and two levels, unless it is bytes of a greater fixed length.
    fn decoded_bytes(&self, part: Part, roots: &[usize]) -> usize {
        let bytes = |chunk: &ColumnChunkMetaData| {
            let size = (chunk.column_descr().type_length().max(8)) as usize;
            (chunk.num_values() as usize)
                .saturating_mul(size)
                .max(chunk.uncompressed_size() as usize)
        };
        let chunks = roots.iter().flat_map(|&root| self.chunks(part, root));
        chunks.map(bytes).fold(0, usize::saturating_add)
    }

    /// The rows of some roots that take about `bytes` in the crate's decoder.
    fn rows_in(&self, bytes: usize, part: Part, roots: &[usize]) -> usize {
        let row_bytes = (self.decoded_bytes(part, roots) / part.rows).max(64);
        (bytes / row_bytes).clamp(1, part.rows)
    }

    fn head(&self, part: Part, root: usize, rows: usize) -> Result<ArrayRef> {
        let batch = RowReader::new(self, part, &[root], 0, rows)?.next_batch()?;
        Ok(batch.column(0).clone())
    }
}

impl TableFile for ParquetFile {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn stored_bytes(&self) -> u64 {
        self.bytes.len()
    }

    fn first_rows(&self, part: Part, root: usize) -> Result<ArrayRef> {
        self.head(part, root, self.rows_in(self.piece, part, &[root]))
    }

    /// Only the innermost values are counted, so lists of lists must also show their first row.
    fn may_differ(&self, part: Part, root: usize, lengths: &[usize]) -> Result<bool> {
        let expected = part.rows.saturating_mul(product(lengths));
        Ok(self.chunks(part, root)[0].num_values() != expected as i64
            || lengths.len() > 1 && first_lengths(&self.head(part, root, 1)?)? != lengths)
    }

    fn evident_length(&self, part: Part, root: usize) -> Result<Option<usize>> {
        let chunk = &self.chunks(part, root)[0];
        Ok(seek::evident_width(&self.pages(chunk)?, chunk.num_values() as usize, part.rows))
    }

    /// Row groups mostly repeat one dictionary, which is then given once.
    fn dictionaries(&self, root: usize) -> Result<Vec<ArrayRef>> {
        let mut budget = MemoryBudget::new(self.limits);
        let mut all = Vec::new();
        for &part in &self.outline.parts {
            let own = guarded(|| self.dictionary(part, &self.chunks(part, root)[0]))?;
            if let Some(own) = own.filter(|own| all.last() != Some(own)) {
                budget.charge(own.get_array_memory_size())?;
                all.push(own);
            }
        }
        Ok(all)
    }

    fn reads_single_rows(&self) -> bool {
        false
    }

    fn rows_from(
        &self,
        part: Part,
        root: usize,
        row: usize,
        width: Option<usize>,
    ) -> Result<Box<dyn RowSource>> {
        seek::rows_from(self, part, root, row, width)
    }

    fn whole_batch(&self, part: Part, roots: &[usize]) -> Result<Batch> {
        Batch::without_arrays(part.rows)
            .with(roots, &RowReader::new(self, part, roots, 0, part.rows)?.next_batch()?)
    }

    fn fill_with_lists(
        &self,
        root: usize,
        form: (Dtype, usize),
        into: &mut [u8],
        at_once: &AtOnce,
    ) -> Result<bool> {
        even_lists::fill(self, root, form, into, at_once)
    }

    fn cut(self: Arc<Self>, part: Part, decoder: &Arc<Decoder>) -> Result<Pieces> {
        if let Some(pieces) = blocks::cut(&self, part, decoder)? {
            return Ok(pieces);
        }
        // A damaged count must not turn into pieces without end.
        for chunk in decoder.roots.iter().flat_map(|&root| self.chunks(part, root)) {
            if chunk.num_values() < part.rows as i64 {
                return Err(miscounted());
            }
        }
        match spooled::is_needed(&self, part, &decoder.roots) {
            true => Ok(spooled::cut(self, part, decoder.clone())),
            false => Ok(rows::cut(self, part, decoder.clone())),
        }
    }
}
