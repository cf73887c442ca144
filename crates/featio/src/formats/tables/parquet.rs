//! Apache Parquet, holding a [table](super).

use std::fs::File;
use std::io::BufReader;

use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnPath;

use super::{Builder, CLASSES_KEY, VALUES_PER_BATCH, classes_json};
use crate::base::error::{Error, Result};
use crate::format::kit::foreign::{foreign, guarded};
use crate::format::*;
use crate::records::{Columns, RecordsView};
use crate::source::{Reader, Region, RegionReader};

/// A row group is held until it is complete. By rows alone, the default would make it 16 GiB at
/// 4,096 floats a row.
const ROW_GROUP: usize = 32 << 20;

pub fn detect(probe: &Probe) -> Match {
    Match::sure_if(probe.head.starts_with(b"PAR1"))
}

struct Parquet(Region);

impl Length for Parquet {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for Parquet {
    type T = BufReader<RegionReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.0.slice(start, u64::MAX).reader()))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        let part = self.0.slice(start, len as u64);
        if part.len() < len as u64 {
            return Err(ParquetError::EOF(format!("{len} bytes are missing at byte {start}")));
        }
        part.read().map_err(|error| ParquetError::External(Box::new(error)))
    }
}

pub fn scan(reader: &mut Reader, context: &Context) -> Result<Scan> {
    header_bytes(reader, 12, context)?;
    let region = reader.rest()?;
    guarded(|| {
        let builder = ParquetRecordBatchReaderBuilder::try_new(Parquet(region)).map_err(foreign)?;
        let (metadata, schema) = (builder.metadata().clone(), builder.schema().clone());
        let count = u64::try_from(metadata.file_metadata().num_rows())
            .map_err(|_| Error::corrupt("the row count is negative"))?;
        let columns = metadata.row_groups().iter().flat_map(|group| group.columns());
        let values =
            columns.fold(0u64, |sum, column| sum.saturating_add(column.num_values() as u64));
        context.options.limits.check_record(values / count.max(1))?;
        let rows = (VALUES_PER_BATCH as u64 / (values / count.max(1)).max(8)).max(1);
        let batches = builder.with_batch_size(rows as usize).build().map_err(foreign)?;
        let pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
        let classes =
            pairs.filter(|pair| pair.key == CLASSES_KEY).find_map(|pair| pair.value.as_deref());
        super::scan(schema, (classes, count), batches.map(|batch| batch.map_err(foreign)), context)
    })
}

struct ParquetEncoder {
    writer: ArrowWriter<File>,
    builder: Builder,
}

pub fn begin(file: File, setup: &Setup) -> Result<Box<dyn Encoder>> {
    let builder = Builder::new(setup)?;
    let compression = if setup.options.compress {
        Compression::ZSTD(ZstdLevel::default())
    } else {
        Compression::UNCOMPRESSED
    };
    let data = ColumnPath::new(["data", "list", "item"].map(String::from).to_vec());
    // Parquet widens small integers to 32 bits, which only a dictionary undoes.
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_column_dictionary_enabled(data.clone(), setup.schema.dtype.size() < 4)
        .set_column_statistics_enabled(data, EnabledStatistics::None);
    let writer = ArrowWriter::try_new(file, builder.schema.clone(), Some(properties.build()))
        .map_err(foreign)?;
    Ok(Box::new(ParquetEncoder { writer, builder }))
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, records: &RecordsView) -> Result<()> {
        self.builder.write(records, |batch| {
            self.writer.write(batch).map_err(foreign)?;
            if self.writer.in_progress_size() >= ROW_GROUP {
                self.writer.flush().map_err(foreign)
            } else {
                Ok(())
            }
        })
    }

    fn finish(mut self: Box<Self>, all: &Columns) -> Result<()> {
        if let Some(classes) = classes_json(all) {
            self.writer.append_key_value_metadata(KeyValue::new(CLASSES_KEY.into(), classes));
        }
        self.writer.close().map(drop).map_err(foreign)
    }
}
