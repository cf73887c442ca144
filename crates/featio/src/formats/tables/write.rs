//! Records into Arrow batches.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{Field, SchemaRef};

use super::{SHAPE_KEY, VALUES_PER_BATCH, arrow_type};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Element};
use crate::format::kit::foreign::foreign;
use crate::format::{Setup, field};
use crate::records::{Classes, Columns, RecordsView, Table};

pub fn classes_json(all: &Columns) -> Option<String> {
    all.classes().map(|classes| serde_json::json!(classes).to_string())
}

fn numbers(dtype: Dtype, bytes: &[u8]) -> Result<ArrayRef> {
    let builder = new_empty_array(&arrow_type(dtype)).to_data().into_builder();
    let data = builder
        .len(bytes.len() / dtype.size())
        .buffers(vec![Buffer::from_slice_ref(bytes)])
        .build();
    Ok(make_array(data.map_err(foreign)?))
}

fn item(values: &ArrayRef) -> Arc<Field> {
    Arc::new(Field::new_list_field(values.data_type().clone(), true))
}

fn lists(width: usize, values: ArrayRef) -> Result<ArrayRef> {
    if width == 0 {
        return Err(Error::unsupported("a table cannot hold empty records"));
    }
    let lists =
        FixedSizeListArray::try_new(item(&values), field(width, "a record length")?, values, None);
    Ok(Arc::new(lists.map_err(foreign)?))
}

fn rows_of<T: Element>(table: &Table<T>) -> Result<ArrayRef> {
    lists(table.width, numbers(T::DTYPE, bytemuck::cast_slice(&table.cells))?)
}

/// Makes batches with the columns that the first records call for.
pub struct Builder {
    pub schema: SchemaRef,
    classes: Option<Classes>,
}

impl Builder {
    pub fn new(setup: &Setup) -> Result<Self> {
        let classes = setup.classes.cloned().filter(|_| setup.schema.labelled);
        let none = RecordsView {
            schema: setup.schema.clone(),
            bytes: &[],
            columns: &setup.first.slice(0..0),
        };
        let mut columns = columns(&none, classes.as_ref())?;
        columns.retain(|(name, _)| *name != "source" || !setup.first.sources.is_empty());
        let fields =
            columns.iter().map(|(name, array)| Field::new(*name, array.data_type().clone(), true));
        let shape = setup
            .schema
            .sizes()
            .map(|sizes| (SHAPE_KEY.to_owned(), serde_json::json!(sizes).to_string()));
        let metadata: std::collections::HashMap<_, _> = shape.into_iter().collect();
        Ok(Self {
            schema: Arc::new(arrow_schema::Schema::new_with_metadata(
                fields.collect::<Vec<_>>(),
                metadata,
            )),
            classes,
        })
    }

    /// Hands `records` to `write` in batches of bounded size.
    pub fn write(
        &self,
        records: &RecordsView,
        mut write: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let values = records.bytes.len() / records.schema.dtype.size();
        let rows = (VALUES_PER_BATCH / (values / records.len().max(1)).max(8)).max(1);
        records.in_batches(rows, |batch| {
            let made = columns(batch, self.classes.as_ref())?;
            let column =
                |field: &Arc<Field>| match made.iter().find(|(name, _)| name == field.name()) {
                    Some((_, array)) => array.clone(),
                    None => new_null_array(field.data_type(), batch.len()),
                };
            let arrays = self.schema.fields().iter().map(column).collect();
            write(&RecordBatch::try_new(self.schema.clone(), arrays).map_err(foreign)?)
        })
    }
}

fn columns(
    batch: &RecordsView,
    classes: Option<&Classes>,
) -> Result<Vec<(&'static str, ArrayRef)>> {
    let (all, values) = (batch.columns, numbers(batch.schema.dtype, batch.bytes)?);
    let mut columns = match (&all.shapes, batch.schema.sizes()) {
        (Some(shapes), _) => {
            let offsets =
                OffsetBuffer::from_lengths((0..all.len).map(|record| shapes.size(record)));
            let data =
                LargeListArray::try_new(item(&values), offsets, values, None).map_err(foreign)?;
            vec![("data", Arc::new(data) as ArrayRef), ("shape", rows_of(shapes)?)]
        }
        (None, Some([])) => vec![("data", values)],
        (None, _) => vec![("data", lists(batch.schema.width().unwrap_or(0), values)?)],
    };
    if let Some(labels) = &all.labels {
        columns.push((
            "label",
            Arc::new(StringArray::from_iter_values((0..all.len).map(|record| labels.text(record)))),
        ));
        columns.extend(classes.map(|classes| {
            ("label_id", Arc::new(Int32Array::from(labels.ids(classes))) as ArrayRef)
        }));
    }
    let sources = (0..all.len).map(|record| all.sources.of(record).map(|source| &source.name));
    columns.push(("source", Arc::new(sources.collect::<StringArray>())));
    columns.extend(
        all.frames.clone().map(|frames| ("frame", Arc::new(Int64Array::from(frames)) as ArrayRef)),
    );
    columns.extend(all.boxes.as_ref().map(rows_of).transpose()?.map(|boxes| ("box", boxes)));
    Ok(columns)
}
