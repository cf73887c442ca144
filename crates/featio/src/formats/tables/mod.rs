//! Records as Arrow tables, for Parquet and Arrow IPC: one row for each record.
//!
//! | Column | Content |
//! | --- | --- |
//! | `data` | the record's values as one flat list, or a plain value for a flat list's records |
//! | `shape` | its sizes, for records of varying shape |
//! | `label`, `label_id` | its label, and with `--classes` the label's id |
//! | `source`, `frame`, `box` | where they apply |
//!
//! The schema's metadata has the records' shape as `featio.shape`, and the file's has the class list
//! as `featio.classes`, both in JSON.

mod ipc;
#[cfg(feature = "parquet")]
mod parquet;
mod read;
mod write;

use arrow_schema::DataType;

use self::read::scan;
use self::write::{Builder, classes_json};
use crate::base::values::Dtype;
use crate::format::*;

pub const FORMATS: &[Format] = &[
    #[cfg(feature = "parquet")]
    Format {
        takes: OPTIONS,
        detect: parquet::detect,
        reading: Some(Reading::Records(parquet::scan)),
        expands: true,
        destination: Some(Destination::Stream(parquet::begin)),
        labels: LabelStorage::Texts,
        ..Format::named("parquet", &["parquet", "pq"], "Apache Parquet")
    },
    Format {
        takes: OPTIONS,
        detect: ipc::detect,
        reading: Some(Reading::Records(ipc::scan)),
        expands: true,
        destination: Some(Destination::Stream(ipc::begin)),
        labels: LabelStorage::Texts,
        ..Format::named("arrow", &["arrow", "feather", "ipc"], "Arrow IPC file")
    },
];

const OPTIONS: &[FormatOption] =
    &[FormatOption::Key, FormatOption::Columns, FormatOption::LabelColumn, FormatOption::Compress];

pub const CLASSES_KEY: &str = "featio.classes";
const SHAPE_KEY: &str = "featio.shape";

/// The values that one batch of rows aims for. Parquet needs about 20 bytes of its own for each.
pub const VALUES_PER_BATCH: usize = 1 << 19;

fn arrow_type(dtype: Dtype) -> DataType {
    match dtype {
        Dtype::U8 => DataType::UInt8,
        Dtype::I8 => DataType::Int8,
        Dtype::U16 => DataType::UInt16,
        Dtype::I16 => DataType::Int16,
        Dtype::U32 => DataType::UInt32,
        Dtype::I32 => DataType::Int32,
        Dtype::U64 => DataType::UInt64,
        Dtype::I64 => DataType::Int64,
        Dtype::F16 => DataType::Float16,
        Dtype::F32 => DataType::Float32,
        Dtype::F64 => DataType::Float64,
    }
}

fn dtype_of(data_type: &DataType) -> Option<Dtype> {
    Dtype::ALL.iter().copied().find(|&dtype| arrow_type(dtype) == *data_type)
}

#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    FORMATS
        .iter()
        .map(|format| Sample::counting::<f32>(format.name, &[3, 2, 2]).labelled(&["a", "b"]))
        .collect()
}
