//! A short cut for row groups in featio's own [layout](super::layout): each page of `data` is a
//! piece, whose values are pointed at instead of decoded.

use std::sync::{Arc, LazyLock};

use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::Compression;

use super::super::decode::{Decoder, Features};
use super::super::dtype_of;
use super::super::file::{Batch, Part, Pieces, from_record};
use super::ParquetFile;
use super::layout::{self, Coding};
use super::pages::{self, DATA_PAGE, DICTIONARY_PAGE, Page, PageHeader};
use super::rows::RowReader;
use crate::base::error::{Error, Place, Result};
use crate::base::values::Dtype;
use crate::format::Piece;
use crate::format::kit::foreign::guarded;
use crate::records::{Annotations, Chunk, Data, Tally};

/// What the pages of `data` should hold.
#[derive(Clone, Copy)]
struct Expected {
    dtype: Dtype,
    /// The length of a row's list, if it is one.
    width: Option<usize>,
    is_compressed: bool,
}

/// A page of `data`.
struct Block {
    page: Page,
    rows: usize,
    /// What must come before its values.
    prefix: Bytes,
}

impl Expected {
    /// None unless the records are wanted just as featio stored them.
    fn of(file: &ParquetFile, part: Part, decoder: &Decoder) -> Option<Self> {
        let Features::One(column) = &decoder.features else { return None };
        let is_ours = layout::is_ours(file.metadata.metadata().file_metadata().created_by());
        if !is_ours
            || column.as_root() != Some(0)
            || column.field.extension_type_metadata().is_some()
        {
            return None;
        }
        let (cells, width) = match column.data_type() {
            DataType::FixedSizeList(item, width @ 1..) => (item.data_type(), Some(*width as usize)),
            plain => (plain, None),
        };
        let dtype = dtype_of(cells).filter(|&dtype| dtype == decoder.schema.dtype)?;
        let is_compressed = match file.chunks(part, 0)[0].compression() {
            Compression::UNCOMPRESSED => false,
            Compression::ZSTD(_) => true,
            _ => return None,
        };
        Some(Self { dtype, width, is_compressed })
    }

    /// A page's body, checked and unpacked.
    fn unpack(self, header: PageHeader, start: u64, stored: Bytes) -> Result<Bytes> {
        if header.crc.is_some_and(|crc| crc != crc32fast::hash(&stored)) {
            let cause = "damaged: a page does not match its checksum";
            return Err(Error::corrupt(cause).at(Place::byte(start)));
        }
        let body = match self.is_compressed {
            true => zstd::bulk::decompress(&stored, header.size as usize).ok().map(Bytes::from),
            false => Some(stored),
        };
        body.filter(|body| body.len() as u64 == header.size).ok_or_else(|| pages::damaged(start))
    }

    fn is_dictionary(self, page: &Page) -> Result<bool> {
        let header = page.header;
        Ok(header.kind == DICTIONARY_PAGE
            && header.values == layout::entries(self.dtype) as u64
            && self.unpack(header, page.start, page.body.read()?)?
                == layout::dictionary(self.dtype))
    }

    /// None unless the page's header is what featio writes. Most pages are as long as the `last`.
    fn block(self, page: Page, last: Option<&Block>) -> Option<Block> {
        let header = page.header;
        let coding = Coding::verbatim(self.dtype);
        let values = header.values as usize;
        let width = self.width.unwrap_or(1);
        let value_bytes =
            values.checked_mul(self.dtype.size()).filter(|&len| len as u64 <= header.size)?;
        let rows = values / width;
        let prefix = match last.filter(|last| last.rows == rows) {
            Some(last) => last.prefix.clone(),
            None => [layout::fixed_levels(self.width, rows), coding.lead(self.dtype, values)]
                .concat()
                .into(),
        };
        let size = prefix.len() + value_bytes + coding.padding(self.dtype, values);
        let is_as_written = header.kind == DATA_PAGE
            && header.encoding == coding.encoding()
            && header.size == size as u64
            && rows > 0
            && values.is_multiple_of(width);
        is_as_written.then_some(Block { page, rows, prefix })
    }

    fn blocks(self, pages: Vec<Page>) -> Result<Option<Vec<Block>>> {
        let mut pages = pages.into_iter();
        if Coding::verbatim(self.dtype) == Coding::Indexed
            && !pages.next().map_or(Ok(false), |page| self.is_dictionary(&page))?
        {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        for page in pages {
            let Some(block) = self.block(page, blocks.last()) else { return Ok(None) };
            blocks.push(block);
        }
        Ok(Some(blocks))
    }

    fn values(self, block: &Block, stored: Bytes) -> Result<Data> {
        let Page { header, start, .. } = block.page;
        let body = self.unpack(header, start, stored)?;
        if !body.starts_with(&block.prefix) {
            return Err(pages::damaged(start));
        }
        let values =
            block.prefix.len()..block.prefix.len() + header.values as usize * self.dtype.size();
        Ok(Data::Spans(body, vec![values]))
    }
}

/// What a row group says about its records beside their values.
fn annotations_of(file: &ParquetFile, part: Part, decoder: &Decoder) -> Result<Annotations> {
    let roots = &decoder.roots[1..];
    let mut batch = Batch::without_arrays(part.rows);
    if !roots.is_empty() {
        file.limits.check_memory(file.decoded_bytes(part, roots) as u64)?;
        batch =
            batch.with(roots, &RowReader::new(file, part, roots, 0, part.rows)?.next_batch()?)?;
    }
    decoder.annotator.annotations(&batch, part.first, &mut Tally::default())
}

/// The pieces of a row group, unless it must be read in the general way.
pub fn cut(file: &Arc<ParquetFile>, part: Part, decoder: &Arc<Decoder>) -> Result<Option<Pieces>> {
    let is_data_needed_twice = decoder.annotator.columns().any(|column| column.root() == Some(0));
    let expected = Expected::of(file, part, decoder).filter(|_| !is_data_needed_twice);
    let Some(expected) = expected else { return Ok(None) };
    let blocks = expected.blocks(file.pages(&file.chunks(part, 0)[0])?.to_vec())?;
    let has_all_rows =
        |blocks: &Vec<Block>| blocks.iter().map(|own| own.rows).sum::<usize>() == part.rows;
    let Some(blocks) = blocks.filter(has_all_rows) else { return Ok(None) };

    let file = file.clone();
    let schema = decoder.schema.clone();
    let decoder = decoder.clone();
    let columns =
        Arc::new(LazyLock::new(move || guarded(|| annotations_of(&file, part, &decoder))));
    let mut done = 0;
    Ok(Some(Box::new(blocks.into_iter().map(move |block| {
        let rows = done..done + block.rows;
        done = rows.end;
        let count = rows.len();
        let size = block.page.header.size as usize;
        let body = block.page.body.clone();
        let columns = columns.clone();
        let schema = schema.clone();
        let decode = move |stored: Bytes| {
            let first = part.first + rows.start as u64;
            let placed = |error: Error| error.at(Place::record_at(first, block.page.start));
            let data = expected.values(&block, stored).map_err(placed)?;
            let columns = from_record(part.first, || (**columns).as_ref().map_err(Error::clone))?;
            Ok(Chunk::new(schema, data, columns.slice(rows)))
        };
        // Spans of a piece's own bytes are taken to lie in the file, which unpacked ones do not.
        match expected.is_compressed {
            true => Piece::computed(count, size, move || decode(body.read()?)),
            false => Piece::new(body, Some(count), decode),
        }
    }))))
}
