//! Writing Parquet.
//!
//! `data` is a row group's first column, so its [pages](super::layout) go straight to the file. The
//! crate encodes the other columns, and holds them until the group ends. It does not know of
//! `data`, so the metadata is put together here.

use std::borrow::Cow;
use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, ArrowWriter, encode_arrow_schema,
};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::SchemaDescPtr;

use super::super::CLASSES_KEY;
use super::super::write::{Builder, classes_json};
use super::layout::{self, CREATED_BY, Coding};
use super::pages::{DATA_PAGE, DICTIONARY_PAGE, PLAIN, PageHeader};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::values::Dtype;
use crate::format::kit::foreign::foreign;
use crate::format::{Encoder, Setup, field};
use crate::records::{Annotations, RecordsView};

/// Readers hold a row group at a time. It ends once it has this many bytes, or this many rows.
const GROUP_BYTES: usize = 32 << 20;
const GROUP_ROWS: usize = 1 << 20;
/// Rows that are encoded at a time, which bounds the labels held as text.
const BATCH_ROWS: usize = 1 << 18;
/// A page is a reader's piece, and should fit a core's own cache.
const PAGE_BYTES: usize = 256 << 10;

/// A page, ready to be written.
struct Page<'a> {
    header: PageHeader,
    body: Vec<Cow<'a, [u8]>>,
}

impl<'a> Page<'a> {
    /// Completes a header that has the kind, the encoding and the number of values.
    fn new(header: PageHeader, mut body: Vec<Cow<'a, [u8]>>, compress: bool) -> Result<Self> {
        let size = |body: &[Cow<[u8]>]| {
            field::<i32>(body.iter().map(|part| part.len()).sum(), "a record's size")
        };
        let unpacked = size(&body)?;
        if compress {
            let level = ZstdLevel::default().compression_level();
            body = vec![zstd::bulk::compress(&body.concat(), level)?.into()];
        }
        let mut crc = crc32fast::Hasher::new();
        body.iter().for_each(|part| crc.update(part));
        let header = PageHeader {
            size: unpacked as u64,
            stored_size: size(&body)? as u64,
            crc: Some(crc.finalize()),
            ..header
        };
        Ok(Self { header, body })
    }
}

/// The whole records of one page.
struct Slice<'a> {
    bytes: &'a [u8],
    rows: usize,
    /// The number of values in each, for records of varying shape.
    lengths: Option<Vec<usize>>,
}

fn slices<'a>(records: &RecordsView<'a>) -> Vec<Slice<'a>> {
    let size = records.schema.dtype.size();
    let Some(shapes) = &records.annotations.shapes else {
        let row_bytes = records.bytes.len() / records.len();
        let pages = records.bytes.chunks((PAGE_BYTES / row_bytes).max(1) * row_bytes);
        return pages
            .map(|bytes| Slice { bytes, rows: bytes.len() / row_bytes, lengths: None })
            .collect();
    };
    let mut slices = Vec::new();
    let mut rest = records.bytes;
    let mut lengths = Vec::new();
    let mut len = 0;
    for record in 0..records.len() {
        lengths.push(shapes.size(record));
        len += shapes.size(record) * size;
        if len >= PAGE_BYTES || record + 1 == records.len() {
            let bytes = rest.split_off(..std::mem::take(&mut len)).unwrap_or_default();
            slices.push(Slice {
                bytes,
                rows: lengths.len(),
                lengths: Some(std::mem::take(&mut lengths)),
            });
        }
    }
    slices
}

/// How the pages of a row group are made.
#[derive(Clone, Copy)]
struct Paging {
    dtype: Dtype,
    is_lists: bool,
    coding: Coding,
    compress: bool,
}

impl Paging {
    fn dictionary(self) -> Result<Page<'static>> {
        let values = layout::entries(self.dtype) as u64;
        let header =
            PageHeader { kind: DICTIONARY_PAGE, encoding: PLAIN, values, ..Default::default() };
        Page::new(header, vec![layout::dictionary(self.dtype).into()], self.compress)
    }

    fn page(self, slice: Slice<'_>) -> Result<Page<'_>> {
        let Self { dtype, coding, .. } = self;
        let values = slice.bytes.len() / dtype.size();
        let levels = match &slice.lengths {
            Some(lengths) => layout::varying_levels(lengths),
            None => layout::fixed_levels(self.is_lists.then_some(values / slice.rows), slice.rows),
        };
        let empty_lists = slice.lengths.iter().flatten().filter(|&&length| length == 0).count();
        let block = match coding {
            Coding::Widened => layout::widened(dtype, slice.bytes).into(),
            Coding::Bits => layout::bits(slice.bytes).into(),
            _ => slice.bytes.into(),
        };
        let padding = vec![0; coding.padding(dtype, values)];
        let body = vec![levels.into(), coding.lead(dtype, values).into(), block, padding.into()];
        let header = PageHeader {
            kind: DATA_PAGE,
            encoding: coding.encoding(),
            values: (values + empty_lists) as u64,
            ..Default::default()
        };
        Page::new(header, body, self.compress)
    }
}

/// What the open row group has of `data`.
struct Group {
    paging: Paging,
    start: usize,
    /// Where the pages after the dictionary start.
    data_start: usize,
    rows: usize,
    values: u64,
    unpacked_bytes: usize,
}

impl Group {
    fn write(&mut self, page: Page, file: &mut ArrowWriter<File>) -> Result<()> {
        let header = page.header.encode();
        file.write_all(&header)?;
        page.body.iter().try_for_each(|part| file.write_all(part))?;
        self.unpacked_bytes += header.len() + page.header.size as usize;
        match page.header.kind {
            DATA_PAGE => self.values += page.header.values,
            _ => self.data_start = file.bytes_written(),
        }
        Ok(())
    }
}

struct ParquetEncoder {
    /// The crate's writer, for the columns beside `data`. It is never closed.
    writer: ArrowWriter<File>,
    beside_data: SchemaRef,
    builder: Builder,
    schema: SchemaDescPtr,
    compression: Compression,
    threads: Option<usize>,
    open: Option<Group>,
    groups: Vec<RowGroupMetaData>,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let builder = Builder::new(setup)?;
    let compression = match setup.options.compress {
        true => Compression::ZSTD(ZstdLevel::default()),
        false => Compression::UNCOMPRESSED,
    };
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(None)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let beside_data = Arc::new(arrow_schema::Schema::new(&builder.schema.fields()[1..]));
    let writer = ArrowWriter::try_new(file, beside_data.clone(), Some(properties.build()));
    Ok(Box::new(ParquetEncoder {
        writer: writer.map_err(foreign)?,
        beside_data,
        schema: Arc::new(ArrowSchemaConverter::new().convert(&builder.schema).map_err(foreign)?),
        builder,
        compression,
        // Without compression, making a page is too little work to hand to another thread.
        threads: if setup.options.compress { setup.threads } else { Some(1) },
        open: None,
        groups: Vec::new(),
    }))
}

impl ParquetEncoder {
    fn begin_group(&mut self, first: &RecordsView) -> Result<Group> {
        let dtype = first.schema.dtype;
        let paging = Paging {
            dtype,
            is_lists: first.schema.sizes() != Some(&[]),
            coding: Coding::to_write(dtype, first.bytes.len() / dtype.size()),
            compress: self.compression != Compression::UNCOMPRESSED,
        };
        let start = self.writer.bytes_written();
        let mut group =
            Group { paging, start, data_start: start, rows: 0, values: 0, unpacked_bytes: 0 };
        if paging.coding == Coding::Indexed {
            group.write(paging.dictionary()?, &mut self.writer)?;
        }
        Ok(group)
    }

    fn write_batch(&mut self, records: &RecordsView) -> Result<()> {
        let mut group = self.open.take().map_or_else(|| self.begin_group(records), Ok)?;
        let paging = group.paging;
        parallel::ordered(
            self.threads,
            slices(records).into_iter(),
            |slice| slice.bytes.len(),
            |_, slice| paging.page(slice),
            |page| group.write(page?, &mut self.writer),
        )?;
        group.rows += records.len();
        let arrays = self.builder.beside_data(records.annotations)?;
        if !arrays.is_empty() {
            let batch = RecordBatch::try_new(self.beside_data.clone(), arrays).map_err(foreign)?;
            self.writer.write(&batch).map_err(foreign)?;
        }
        let bytes = group.unpacked_bytes + self.writer.in_progress_size();
        if bytes >= GROUP_BYTES || group.rows >= GROUP_ROWS {
            return self.end_group(&group);
        }
        self.open = Some(group);
        Ok(())
    }

    fn data_chunk(&self, group: &Group) -> Result<ColumnChunkMetaData> {
        let is_indexed = group.paging.coding == Coding::Indexed;
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        encodings.extend(is_indexed.then_some(Encoding::RLE_DICTIONARY));
        ColumnChunkMetaData::builder(self.schema.column(0))
            .set_encodings(encodings)
            .set_compression(self.compression)
            .set_num_values(group.values as i64)
            .set_total_compressed_size((self.writer.bytes_written() - group.start) as i64)
            .set_total_uncompressed_size(group.unpacked_bytes as i64)
            .set_dictionary_page_offset(is_indexed.then_some(group.start as i64))
            .set_data_page_offset(group.data_start as i64)
            .build()
            .map_err(foreign)
    }

    fn end_group(&mut self, group: &Group) -> Result<()> {
        let mut chunks = vec![self.data_chunk(group)?];
        self.writer.flush().map_err(foreign)?;
        if let Some(beside_data) = self.writer.flushed_row_groups().last() {
            chunks.extend_from_slice(beside_data.columns());
        }
        let metadata = RowGroupMetaData::builder(self.schema.clone())
            .set_num_rows(group.rows as i64)
            .set_file_offset(group.start as i64)
            .set_total_byte_size(chunks.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(chunks);
        self.groups.push(metadata.build().map_err(foreign)?);
        Ok(())
    }
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, records: &RecordsView) -> Result<()> {
        match records.len() {
            0 => Ok(()),
            _ => records.in_batches(BATCH_ROWS, |some| self.write_batch(some)),
        }
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        if let Some(group) = self.open.take() {
            self.end_group(&group)?;
        }
        let arrow_schema = encode_arrow_schema(&self.builder.schema);
        let mut pairs = vec![KeyValue::new(ARROW_SCHEMA_META_KEY.into(), arrow_schema)];
        pairs.extend(classes_json(all).map(|classes| KeyValue::new(CLASSES_KEY.into(), classes)));
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let about =
            FileMetaData::new(1, rows, Some(CREATED_BY.into()), Some(pairs), self.schema, None);
        let metadata = ParquetMetaData::new(about, self.groups);
        // The crate's own buffer would be flushed when it is dropped, where an error is lost.
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish().map_err(foreign)?;
        self.writer.write_all(&footer)?;
        Ok(self.writer.sync()?)
    }
}
