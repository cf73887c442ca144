//! Reading one column of a row group from any page on.
//!
//! The header of a page counts its values and not its rows. Where all rows have one width, a page
//! that comes after whole rows still shows its first row, and the pages before it need not be read.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_select::concat::concat;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{self as of_crate, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result as CrateResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::super::file::{Part, RowSource};
use super::ParquetFile;
use super::pages::{DICTIONARY_PAGE, Page};
use super::rows::{RowReader, checked_bytes};
use super::stored::Stored;
use crate::base::error::Result;
use crate::format::kit::foreign::foreign;

/// The bytes that the crate decodes at a time.
const STEP_BYTES: usize = 128 << 10;
/// The encodings whose values are keys to the dictionary.
const KEYED: [i64; 2] = [2, 8];

/// A page that begins with a row.
#[derive(Clone, Copy)]
struct Start {
    row: usize,
    /// Its position among the column's pages.
    page: usize,
}

fn starts(pages: &[Page], width: usize) -> Vec<Start> {
    let mut starts = Vec::new();
    let mut values = 0usize;
    for (page, Page { header, .. }) in pages.iter().enumerate() {
        if header.kind != DICTIONARY_PAGE {
            starts.extend(
                values.is_multiple_of(width).then_some(Start { row: values / width, page }),
            );
            values += header.values as usize;
        }
    }
    starts
}

/// The width of all rows, if several pages and their total each hold whole rows of it. Rows of
/// differing widths all but never come out like that.
pub fn evident_width(pages: &[Page], values: usize, rows: usize) -> Option<usize> {
    const LEAST_PAGES: usize = 4;
    let width = Some(values / rows).filter(|&width| width > 1 && values.is_multiple_of(rows))?;
    let count = pages.iter().filter(|page| page.header.kind != DICTIONARY_PAGE).count();
    (count >= LEAST_PAGES && starts(pages, width).len() == count).then_some(width)
}

/// A dictionary, and then pages that come some way after it.
struct AfterDictionary {
    dictionary: Option<of_crate::Page>,
    rest: SerializedPageReader<Stored>,
}

impl Iterator for AfterDictionary {
    type Item = CrateResult<of_crate::Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for AfterDictionary {
    fn get_next_page(&mut self) -> CrateResult<Option<of_crate::Page>> {
        self.dictionary.take().map_or_else(|| self.rest.get_next_page(), |page| Ok(Some(page)))
    }

    fn peek_next_page(&mut self) -> CrateResult<Option<PageMetadata>> {
        match self.dictionary {
            Some(_) => Ok(Some(PageMetadata { num_rows: None, num_levels: None, is_dict: true })),
            None => self.rest.peek_next_page(),
        }
    }

    fn skip_next_page(&mut self) -> CrateResult<()> {
        self.dictionary.take().map_or_else(|| self.rest.skip_next_page(), |_| Ok(()))
    }
}

struct OneColumn(Option<AfterDictionary>);

impl Iterator for OneColumn {
    type Item = CrateResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneColumn {}

/// What the crate takes for a row group: the rest of one column.
struct Rest<'a> {
    file: &'a ParquetFile,
    part: Part,
    stored: Arc<Stored>,
    chunk: &'a ColumnChunkMetaData,
    pages: &'a [Page],
    start: Start,
}

impl RowGroups for Rest<'_> {
    fn num_rows(&self) -> usize {
        self.part.rows - self.start.row
    }

    fn column_chunks(&self, _: usize) -> CrateResult<Box<dyn PageIterator>> {
        let reader =
            |chunk| SerializedPageReader::new(self.stored.clone(), chunk, self.num_rows(), None);
        let later = &self.pages[self.start.page..];
        let is_keyed = later.iter().any(|page| KEYED.contains(&page.header.encoding));
        let has_dictionary = self.pages[0].header.kind == DICTIONARY_PAGE;
        let dictionary =
            if is_keyed && has_dictionary { reader(self.chunk)?.get_next_page()? } else { None };
        let passed = (later[0].start - self.pages[0].start) as i64;
        let rest = (self.chunk.clone().into_builder())
            .set_dictionary_page_offset(None)
            .set_data_page_offset(later[0].start as i64)
            .set_total_compressed_size(self.chunk.compressed_size() - passed)
            .build()?;
        Ok(Box::new(OneColumn(Some(AfterDictionary { dictionary, rest: reader(&rest)? }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata().row_group(self.part.index)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file.metadata.metadata()
    }
}

impl Rest<'_> {
    fn reader(&self, root: usize, step: usize) -> CrateResult<ParquetRecordBatchReader> {
        let schema = self.file.metadata.parquet_schema();
        let fields = self.file.metadata.schema().fields();
        let wanted = ProjectionMask::roots(schema, [root]);
        let levels = parquet_to_arrow_field_levels(schema, wanted, Some(fields))?;
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, self, step, None)
    }
}

struct Cursor {
    reader: RowReader,
    starts: Vec<Start>,
    /// The rows that were decoded last, and their array.
    held: Range<usize>,
    array: Option<ArrayRef>,
}

fn start_for(starts: &[Start], row: usize) -> Option<Start> {
    starts[..starts.partition_point(|start| start.row <= row)].last().copied()
}

pub fn rows_from(
    file: &ParquetFile,
    part: Part,
    root: usize,
    row: usize,
    width: Option<usize>,
) -> Result<Box<dyn RowSource>> {
    let step = file.rows_in(STEP_BYTES, part, &[root]);
    let chunks = file.chunks(part, root);
    let chunk = &chunks[0];
    let is_plain = chunk.column_descr().max_rep_level() == 0;
    let fits = |&width: &usize| {
        chunks.len() == 1
            && width > 0
            && part.rows.checked_mul(width) == Some(chunk.num_values() as usize)
    };
    let pages = file.pages(chunk)?;
    let width = if is_plain { Some(1) } else { width };
    let starts = width.filter(fits).map(|width| starts(&pages, width)).unwrap_or_default();
    let (reader, first) = match start_for(&starts, row).filter(|start| start.row > 0) {
        None => (RowReader::new(file, part, &[root], 0, step)?, 0),
        // The crate passes over the pages of a plain column by itself.
        Some(_) if is_plain => (RowReader::new(file, part, &[root], row, step)?, row),
        Some(start) => {
            let stored = Arc::new(checked_bytes(file, part, &[root], step)?);
            let rest = Rest { file, part, stored, chunk, pages: &pages, start };
            (
                RowReader::of(rest.reader(root, step).map_err(foreign)?, rest.num_rows(), step),
                start.row,
            )
        }
    };
    Ok(Box::new(Cursor { reader, starts, held: first..first, array: None }))
}

impl RowSource for Cursor {
    fn reaches(&self, row: usize) -> bool {
        row >= self.held.start
            && start_for(&self.starts, row).is_none_or(|own| own.row <= self.held.end)
    }

    fn read(&mut self, mut rows: Range<usize>) -> Result<ArrayRef> {
        let mut parts = Vec::new();
        while !rows.is_empty() {
            match &self.array {
                Some(array) if rows.start < self.held.end => {
                    let len = rows.end.min(self.held.end) - rows.start;
                    parts.push(array.slice(rows.start - self.held.start, len));
                    rows.start += len;
                }
                _ => {
                    let batch = self.reader.next_batch()?;
                    self.held = self.held.end..self.held.end + batch.num_rows();
                    self.array = Some(batch.column(0).clone());
                }
            }
        }
        concat(&parts.iter().map(|part| &**part).collect::<Vec<&dyn Array>>()).map_err(foreign)
    }
}
