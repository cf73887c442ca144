//! Arrow's IPC file format, also called Feather, holding a [table](super).
//!
//! The file ends with a footer that lists its blocks, the footer's i32 length, and `ARROW1`.

use std::fs::File;
use std::io::BufWriter;
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use arrow_ipc::{Block, CompressionType};

use super::{Builder, CLASSES_KEY, classes_json};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::*;
use crate::records::{Columns, RecordsView};
use crate::source::{Reader, Region};

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.starts_with(b"ARROW1"))
}

fn damaged(byte: u64) -> Error {
    Error::corrupt("damaged or cut short: the footer does not fit the file").at(Place::byte(byte))
}

/// A block's bytes and its number of rows. The sizes that it states are checked here, because
/// the decoder allocates on their word.
fn checked(file: &Region, block: &Block, limits: &Limits) -> Result<(Region, u64)> {
    let (start, head_len) = (block.offset() as u64, block.metaDataLength() as u64);
    let whole = file.slice(start, head_len.saturating_add(block.bodyLength() as u64));
    if head_len < 8 || Some(whole.len()) != head_len.checked_add(block.bodyLength() as u64) {
        return Err(damaged(start));
    }
    let head = whole.slice(0, head_len).read()?.to_vec();
    let message = arrow_ipc::root_as_message(&head[if head[..4] == [0xff; 4] { 8 } else { 4 }..])
        .map_err(|_| damaged(start))?;
    let batch =
        message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
    let batch = batch.ok_or_else(|| damaged(start))?;
    for buffer in batch
        .buffers()
        .into_iter()
        .flatten()
        .filter(|b| batch.compression().is_some() && b.length() >= 8)
    {
        let prefix = whole.slice(head_len.saturating_add(buffer.offset() as u64), 8).read()?;
        let inflated =
            prefix.get(..8).map(|prefix| le::<i64>(prefix, 0)).ok_or_else(|| damaged(start))?;
        // No codec that Arrow allows packs tighter than this.
        if inflated / 40_000 > buffer.length() {
            return Err(damaged(start));
        }
        limits.check_memory(inflated.max(0) as u64)?;
    }
    limits.check_memory(whole.len())?;
    Ok((whole, u64::try_from(batch.length()).map_err(|_| damaged(start))?))
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    header_bytes(reader, 18, context)?;
    let (file, limits) = (reader.rest()?, &context.options.limits);
    let end = file.len() - 10;
    let len =
        read_footer_length(le(&file.slice(end, 10).read()?, 0)).map_err(|_| damaged(end))? as u64;
    let footer =
        file.slice(end.checked_sub(len).ok_or_else(|| damaged(end))?, len).read()?.to_vec();
    guarded(|| {
        let footer = arrow_ipc::root_as_footer(&footer).map_err(|_| damaged(end))?;
        let stated =
            footer.schema().filter(|schema| schema.endianness().equals_to_target_endianness());
        let schema = Arc::new(
            arrow_ipc::convert::try_fb_to_schema(stated.ok_or_else(|| damaged(end))?)
                .map_err(foreign)?,
        );
        let mut decoder = FileDecoder::new(schema.clone(), footer.version());
        for block in footer.dictionaries().into_iter().flatten() {
            decoder
                .read_dictionary(block, &Buffer::from(checked(&file, block, limits)?.0.read()?))
                .map_err(foreign)?;
        }
        let blocks = footer
            .recordBatches()
            .into_iter()
            .flatten()
            .map(|block| Ok((*block, checked(&file, block, limits)?)));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let count = blocks.iter().fold(0u64, |count, (_, (_, rows))| count.saturating_add(*rows));
        let decode = move |(block, (bytes, _)): (Block, (Region, u64))| {
            let batch =
                decoder.read_record_batch(&block, &Buffer::from(bytes.read()?)).map_err(foreign)?;
            batch.ok_or_else(|| damaged(block.offset() as u64))
        };
        let mut pairs = footer.custom_metadata().into_iter().flatten();
        let classes =
            pairs.find(|pair| pair.key() == Some(CLASSES_KEY)).and_then(|pair| pair.value());
        super::scan(schema, (classes, count), blocks.into_iter().map(decode), context)
    })
}

struct IpcEncoder {
    writer: FileWriter<BufWriter<File>>,
    builder: Builder,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let builder = Builder::new(setup)?;
    let options = IpcWriteOptions::default()
        .try_with_compression(setup.options.compress.then_some(CompressionType::ZSTD));
    let writer = FileWriter::try_new_with_options(
        BufWriter::new(file),
        &builder.schema,
        options.map_err(foreign)?,
    );
    Ok(Box::new(IpcEncoder { writer: writer.map_err(foreign)?, builder }))
}

impl Encoder for IpcEncoder {
    fn write(&mut self, records: &RecordsView) -> Result<()> {
        self.builder.write(records, |batch| self.writer.write(batch).map_err(foreign))
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        if let Some(classes) = classes_json(all) {
            self.writer.write_metadata(CLASSES_KEY, classes);
        }
        self.writer.finish().map_err(foreign)?;
        self.writer.flush().map_err(foreign)
    }
}
