//! Records as Arrow tables, for Parquet and Arrow IPC: one row for each record.
//!
//! The columns have the [stored names](crate::format::kit::stored). `data` has a record's values as
//! one flat list, or as a plain value for the records of a flat list. The rest is in JSON:
//!
//! | Metadata | Of | Content |
//! | --- | --- | --- |
//! | `featio.shape`, `featio.names` | the schema | the records' shape, and a name for each of their values |
//! | `featio.fields` | the schema | the columns that are fields |
//! | `featio.target_type` | the schema | the type of the numbers that the labels spell |
//! | `featio.classes` | the file | the class list |
//!
//! To read any table, [`ipc`] or [`parquet`] opens it as a [`file::TableFile`], and [`table`] makes a
//! container of that, with the [`roles`] of its columns. [`read`] has the file cut into pieces, and
//! [`in_place`] fetches any rows. Of Arrow's arrays, [`decode`] then makes records, which
//! [`annotate`] describes.

mod annotate;
mod cells;
mod classes;
mod column;
mod decode;
mod file;
mod folders;
mod form;
mod in_place;
mod ipc;
mod lists;
#[cfg(feature = "parquet")]
mod parquet;
mod read;
mod roles;
mod table;
mod tensor;
#[cfg(test)]
mod tests;
mod texts;
mod wide;
mod write;

use arrow_schema::DataType;

use crate::base::values::Dtype;
use crate::format::*;

pub const FORMATS: &[Format] = &[
    #[cfg(feature = "parquet")]
    Format {
        detect: parquet::detect,
        reading: Some(Reading::Container(|reader, context| {
            table::open(parquet::open(reader, context)?, context)
        })),
        is_companion: Some(folders::is_parquet_companion),
        destination: Some(Destination::Stream(parquet::begin)),
        ..of_tables(Format::named("parquet", &["parquet", "pq"], "Apache Parquet"))
    },
    Format {
        detect: ipc::detect,
        reading: Some(Reading::Container(|reader, context| {
            table::open(ipc::open(reader, context)?, context)
        })),
        is_companion: Some(folders::is_arrow_companion),
        destination: Some(Destination::Stream(ipc::begin)),
        ..of_tables(Format::named(
            "arrow",
            &["arrow", "feather", "ipc", "arrows"],
            "Arrow IPC file or stream",
        ))
    },
];

/// What both formats have in common.
const fn of_tables(format: Format) -> Format {
    Format {
        takes: &["columns", "label-column", "compress"],
        expands: true,
        holds: |dtype| dtype.is_plain() || dtype == Dtype::Bool,
        labels: LabelStorage::Texts,
        holds_ids: true,
        holds_fields: true,
        ..format
    }
}

const FIELDS_KEY: &str = "featio.fields";
const TARGET_TYPE_KEY: &str = "featio.target_type";
const CLASSES_KEY: &str = "featio.classes";
const NAMES_KEY: &str = "featio.names";
const SHAPE_KEY: &str = "featio.shape";

fn arrow_type(dtype: Dtype) -> DataType {
    match dtype {
        Dtype::Bool => DataType::Boolean,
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

/// The type of an array whose buffer holds values just as featio does.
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
