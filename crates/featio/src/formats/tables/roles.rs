//! What the columns of a table are for, by their names and by what their writer noted.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use serde::Deserialize;
use serde_json::Value;

use super::cells::is_text;
use super::column::{Column, Origin};
use super::folders::Partition;
use super::lists::innermost;
use super::table::Table;
use super::{FIELDS_KEY, SHAPE_KEY};
use crate::base::error::Result;
use crate::format::Context;
use crate::format::kit::container::Role;
use crate::format::kit::stored::DATA;
use crate::format::kit::stored::column::{BOX, FRAME, LABEL, LABEL_ID, SHAPE, SOURCE};

/// What Dask calls an index that has no name.
const DASK_INDEX: &str = "__null_dask_index__";

#[derive(Default, Deserialize)]
struct Pandas {
    index_columns: Vec<Value>,
}

/// An index of pandas that has no column.
#[derive(Deserialize)]
struct Range {
    name: Option<String>,
    start: i64,
    step: i64,
}

fn is_unnamed_index(column: &Column) -> bool {
    column.name.starts_with("__index_level_") || column.name == DASK_INDEX
}

/// Whether an index without a name only counts the rows. Dask counts within each part, and the files
/// of a folder may go on with one another's count.
fn is_plain_count(table: &Table, column: &Column, is_alone: bool) -> Result<bool> {
    if *column.data_type() != DataType::Int64 {
        return Ok(false);
    } else if column.name == DASK_INDEX {
        return Ok(true);
    }
    let mut start = is_alone.then_some(0);
    let counts = table.all_batches(&[column], |batch, first| {
        let numbers = column.array(batch, first);
        let Some(numbers) = numbers.as_primitive_opt::<Int64Type>() else { return Ok(false) };
        let start = *start.get_or_insert(numbers.value(0));
        let counted = (first..).take(batch.rows).map(|row| start.checked_add_unsigned(row));
        Ok(numbers.iter().eq(counted))
    });
    // A column that cannot be read gives its error if it is used.
    counts.or_else(|error| if error.stops_the_run() { Err(error) } else { Ok(false) })
}

/// The column that a range stands for, unless it only counts the rows. The files of a folder may go
/// on with one another's count.
fn range_column(described: &Value, is_alone: bool) -> Option<Column> {
    let Range { name, start, step } = Range::deserialize(described).ok()?;
    let is_count = name.is_none() && step == 1 && (start == 0 || !is_alone);
    (!is_count).then(|| Column::of_range(name.as_deref().unwrap_or("index"), start, step))
}

/// The names of a `ClassLabel` of Hugging Face, or of a list of those.
fn class_names(feature: &Value) -> Option<Arc<[String]>> {
    if feature.get("_type")? != "ClassLabel" {
        return class_names(feature.get("feature")?);
    }
    Vec::deserialize(feature.get("names")?).ok().map(Into::into)
}

/// Whether featio wrote a column beside `data`. One of the same name but of another type is
/// another program's.
fn is_beside(data: &Column, column: &Column) -> bool {
    let is_lists_of = |cells| column.is_lists() && *innermost(column.data_type()) == cells;
    let may_vary =
        matches!(data.data_type(), DataType::LargeList(item) if !item.data_type().is_nested());
    match &column.name[..] {
        SHAPE => may_vary && is_lists_of(DataType::Int64),
        SOURCE => column.is_numbers() || is_text(column.data_type()),
        FRAME => *column.data_type() == DataType::Int64,
        BOX => is_lists_of(DataType::Int32),
        _ => false,
    }
}

/// Every column, with the members of a struct after the struct.
pub fn columns(table: &Table, context: &Context) -> Result<Vec<(Column, Role)>> {
    let schema = &table.file.outline().schema;
    let features = table.metadata::<Value>("huggingface").unwrap_or_default();
    let mut roots = Vec::new();
    for (root, field) in schema.fields().iter().enumerate() {
        let mut column = Column::new(field.clone(), Origin::Stored { root, path: Vec::new() });
        if innermost(column.data_type()).is_integer() {
            column.class_names = class_names(&features["info"]["features"][field.name()]);
        }
        roots.push(column);
    }
    let index = table.metadata::<Pandas>("pandas").unwrap_or_default().index_columns;
    let fields: HashSet<String> = table.metadata(FIELDS_KEY).unwrap_or_default();
    let named = |name: &str| roots.iter().find(|own| own.name == name);
    let data =
        named(DATA).filter(|own| own.is_lists() || schema.metadata().contains_key(SHAPE_KEY));
    let has_words = named(LABEL).is_some_and(|own| is_text(own.data_type()));

    let mut all = Vec::new();
    for column in &roots {
        let role = if is_unnamed_index(column)
            && index.len() <= 1
            && is_plain_count(table, column, context.entry.explicit)?
        {
            continue;
        } else if is_unnamed_index(column) || index.iter().any(|name| *name == column.name) {
            Role::Index
        } else if fields.contains(&column.name) {
            Role::Field(column.name.clone())
        } else if data.is_some_and(|data| is_beside(data, column))
            || (column.name == LABEL_ID && has_words && column.data_type().is_integer())
        {
            Role::Implied
        } else {
            Role::Ordinary
        };
        all.push((column.clone(), role));
        if matches!(column.data_type(), DataType::Struct(_)) {
            all.extend(column.clone().members().into_iter().map(|own| (own, Role::Member)));
        }
    }
    let ranges = index.iter().filter_map(|own| range_column(own, context.entry.explicit));
    all.extend(ranges.map(|column| (column, Role::Index)));
    for Partition { key, value } in Partition::of(context.entry, context.names) {
        if all.iter().all(|(own, _)| own.name != key) {
            all.push((Column::of_partition(&key, value), Role::Extra));
        }
    }
    Ok(all)
}
