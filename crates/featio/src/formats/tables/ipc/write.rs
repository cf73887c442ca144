//! Writing Arrow's file format.

use std::fs::File;
use std::io::BufWriter;

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};

use super::super::CLASSES_KEY;
use super::super::write::{Builder, classes_json};
use crate::base::error::Result;
use crate::format::kit::foreign::foreign;
use crate::format::{Encoder, Setup};
use crate::records::{Annotations, RecordsView};

/// The values that one batch aims for.
const VALUES_PER_BATCH: usize = 1 << 19;

struct IpcEncoder {
    writer: FileWriter<BufWriter<File>>,
    builder: Builder,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let builder = Builder::new(setup)?;
    let compression = setup.options.compress.then_some(CompressionType::ZSTD);
    let options = IpcWriteOptions::default().try_with_compression(compression).map_err(foreign)?;
    let writer = FileWriter::try_new_with_options(BufWriter::new(file), &builder.schema, options);
    Ok(Box::new(IpcEncoder { writer: writer.map_err(foreign)?, builder }))
}

impl Encoder for IpcEncoder {
    fn write(&mut self, records: &RecordsView) -> Result<()> {
        let values = records.bytes.len() / records.schema.dtype.size();
        let rows = (VALUES_PER_BATCH / (values / records.len().max(1)).max(8)).max(1);
        records
            .in_batches(rows, |some| self.writer.write(&self.builder.batch(some)?).map_err(foreign))
    }

    fn finish(mut self: Box<Self>, all: &Annotations) -> Result<()> {
        if let Some(classes) = classes_json(all) {
            self.writer.write_metadata(CLASSES_KEY, classes);
        }
        self.writer.finish().map_err(foreign)?;
        self.writer.flush().map_err(foreign)
    }
}
