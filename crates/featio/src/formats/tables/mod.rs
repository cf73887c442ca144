//! Records as Arrow tables, for Parquet and Arrow IPC: one row for each record.
//!
//! | Column | Content |
//! | --- | --- |
//! | `data` | the record's values as one flat list, or a plain value for a flat list's records |
//! | `shape` | its sizes, for records of varying shape |
//! | `label`, `label_id` | its label, and with `--classes` the label's id |
//! | `source`, `frame`, `box` | where they apply |
//!
//! The schema's metadata has the records' shape as `featio.shape` and the names of their values as
//! `featio.names`, and the file's has the class list as `featio.classes`, all in JSON.
//!
//! To read any table, [`ipc`] or [`parquet`] opens it as a [`file::TableFile`]. [`choose`] says which
//! columns hold what, [`read`] has the file cut into pieces, and in each piece [`decode`] makes
//! records of Arrow's arrays.

mod cells;
mod choose;
mod column;
mod decode;
mod file;
mod folders;
mod ipc;
mod lists;
#[cfg(feature = "parquet")]
mod parquet;
mod read;
mod tensor;
#[cfg(test)]
mod tests;
mod texts;
mod write;

use arrow_schema::DataType;

use crate::base::values::Dtype;
use crate::format::*;

pub const FORMATS: &[Format] = &[
    #[cfg(feature = "parquet")]
    Format {
        takes: OPTIONS,
        detect: parquet::detect,
        reading: Some(Reading::Records(|reader, context| {
            read::scan(parquet::open(reader, context)?, context)
        })),
        list: Some(|reader, context| read::list(&parquet::open(reader, context)?, context)),
        is_companion: Some(folders::is_parquet_companion),
        expands: true,
        destination: Some(Destination::Stream(parquet::begin)),
        labels: LabelStorage::Texts,
        ..Format::named("parquet", &["parquet", "pq"], "Apache Parquet")
    },
    Format {
        takes: OPTIONS,
        detect: ipc::detect,
        reading: Some(Reading::Records(|reader, context| {
            read::scan(ipc::open(reader, context)?, context)
        })),
        list: Some(|reader, context| read::list(&ipc::open(reader, context)?, context)),
        is_companion: Some(folders::is_arrow_companion),
        expands: true,
        destination: Some(Destination::Stream(ipc::begin)),
        labels: LabelStorage::Texts,
        ..Format::named("arrow", &["arrow", "feather", "ipc", "arrows"], "Arrow IPC file or stream")
    },
];

const OPTIONS: &[&str] = &["key", "label-key", "columns", "label-column", "compress"];

const CLASSES_KEY: &str = "featio.classes";
const NAMES_KEY: &str = "featio.names";
const SHAPE_KEY: &str = "featio.shape";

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
        other => unreachable!("a table holds no {other}"),
    }
}

fn dtype_of(data_type: &DataType) -> Option<Dtype> {
    Dtype::ALL.iter().copied().find(|&dtype| dtype.is_plain() && arrow_type(dtype) == *data_type)
}

/// Floats are stored as they are, and Parquet stores bytes by way of a dictionary.
#[cfg(test)]
pub fn samples() -> Vec<Sample> {
    let of_format = |format: &Format| {
        let floats = Sample::counting::<f32>(format.name, &[3, 2, 2]).labelled(&["a", "b"]);
        [floats, Sample::counting::<u8>(format.name, &[3, 35])]
    };
    FORMATS.iter().flat_map(of_format).collect()
}
