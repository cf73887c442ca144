//! Records into Arrow batches.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{Field, SchemaRef};

use super::{FIELDS_KEY, NAMES_KEY, SHAPE_KEY, TARGET_TYPE_KEY, arrow_type};
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;
use crate::base::values::{Dtype, Element};
use crate::format::kit::array::converted;
use crate::format::kit::foreign::foreign;
use crate::format::kit::stored::{DATA, KNOWN_FIELDS, check_field_names, column, is_known_field};
use crate::format::{Setup, field};
use crate::records::{Annotations, Classes, RecordsView, SmallArray, Table};

pub fn classes_json(all: &Annotations) -> Option<String> {
    all.class_table().map(|classes| serde_json::to_string(&classes).unwrap_or_default())
}

fn numbers(dtype: Dtype, bytes: &[u8]) -> Result<ArrayRef> {
    // The crate's writer copies the values once more.
    if bytes.len() > 16 << 20 {
        require_room(2 * bytes.len())?;
    }
    if dtype == Dtype::Bool {
        return Ok(Arc::new(BooleanArray::new(
            bytes.iter().map(|&byte| byte != 0).collect(),
            None,
        )));
    }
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

/// Fails unless there is room for a column of texts, in which each row has its own copy.
fn check_texts(bytes: usize) -> Result<()> {
    field::<i32>(bytes, "the length of a batch's labels or names")?;
    require_room(4 * bytes)
}

/// The column `data`.
fn data_array(records: &RecordsView) -> Result<ArrayRef> {
    let values = numbers(records.schema.dtype, records.bytes)?;
    match (&records.annotations.shapes, records.schema.sizes()) {
        (Some(shapes), _) => {
            let lengths = (0..records.len()).map(|record| shapes.size(record));
            let offsets = OffsetBuffer::from_lengths(lengths);
            let lists = LargeListArray::try_new(item(&values), offsets, values, None);
            Ok(Arc::new(lists.map_err(foreign)?))
        }
        (None, Some([])) => Ok(values),
        (None, _) => lists(records.schema.width().unwrap_or(0), values),
    }
}

fn strings(strings: &[String]) -> Result<ArrayRef> {
    check_texts(strings.iter().map(String::len).sum())?;
    Ok(Arc::new(StringArray::from_iter_values(strings)))
}

/// A field as a column, with a level of lists for each axis of its rows.
fn field_array(field: &SmallArray) -> Result<ArrayRef> {
    let (shape, values) = match field {
        SmallArray::Strings(own) => return strings(own),
        SmallArray::Numbers(shape, values) => (shape, values),
    };
    let cells = match values.dtype() {
        Dtype::BF16 => numbers(Dtype::F32, converted(values.clone(), Dtype::F32)?.as_bytes()),
        dtype if dtype.is_complex() => {
            Err(Error::unsupported("a table cannot hold complex numbers"))
        }
        dtype => numbers(dtype, values.as_bytes()),
    };
    shape[1..].iter().try_rfold(cells?, |items, &width| lists(width, items))
}

/// The columns beside `data` that these records call for, in the order of the file.
fn other_arrays<'a>(
    all: &'a Annotations,
    classes: Option<&Classes>,
) -> Result<Vec<(&'a str, ArrayRef)>> {
    let mut arrays: Vec<(_, ArrayRef)> = Vec::new();
    if let Some(shapes) = &all.shapes {
        arrays.push((column::SHAPE, rows_of(shapes)?));
    }
    if let Some(labels) = &all.labels {
        let texts: Vec<_> = (0..all.len).map(|record| labels.text(record)).collect();
        check_texts(texts.iter().map(|text| text.len()).sum())?;
        arrays.push((column::LABEL, Arc::new(StringArray::from_iter_values(texts))));
        if let Some(classes) = classes {
            arrays.push((column::LABEL_ID, Arc::new(Int32Array::from(labels.ids(classes)))));
        }
    }
    if let Some(ids) = &all.ids {
        arrays.push((column::ID, strings(ids)?));
    }
    if !all.sources.is_empty() {
        check_texts(all.sources.runs().map(|(source, run)| source.name.len() * run.len()).sum())?;
        let names = (0..all.len).map(|record| all.sources.of(record).map(|source| &source.name));
        arrays.push((column::SOURCE, Arc::new(names.collect::<StringArray>())));
    }
    for (name, field) in &all.fields {
        let known = KNOWN_FIELDS.iter().find(|(own, _)| own == name && is_known_field(all, name));
        let array = field_array(field).map_err(|error| error.within(name))?;
        arrays.push((known.map_or(&name[..], |(_, column)| *column), array));
    }
    Ok(arrays)
}

fn metadata(setup: &Setup) -> HashMap<String, String> {
    let first = setup.first;
    let fields =
        first.fields.iter().map(|(name, _)| name).filter(|own| !is_known_field(first, own));
    let fields = Some(Vec::from_iter(fields)).filter(|all| !all.is_empty());
    let pairs = [
        (SHAPE_KEY, serde_json::json!(setup.schema.sizes())),
        (NAMES_KEY, serde_json::json!(first.names())),
        (FIELDS_KEY, serde_json::json!(fields)),
        (TARGET_TYPE_KEY, serde_json::json!(first.target_type)),
    ];
    let present = pairs.into_iter().filter(|(_, json)| !json.is_null());
    present.map(|(key, json)| (key.to_owned(), json.to_string())).collect()
}

/// Makes batches with the columns that the first records call for. `data` is the first.
pub struct Builder {
    pub schema: SchemaRef,
    classes: Option<Classes>,
}

impl Builder {
    pub fn new(setup: &Setup) -> Result<Self> {
        check_field_names(setup.first, &column::ALL)?;
        let classes = setup.classes.cloned().filter(|_| setup.schema.labelled);
        let annotations =
            Annotations { sources: setup.first.sources.clone(), ..setup.first.slice(0..0) };
        let none =
            RecordsView { schema: setup.schema.clone(), bytes: &[], annotations: &annotations };
        let mut arrays = vec![(DATA, data_array(&none)?)];
        arrays.extend(other_arrays(&annotations, classes.as_ref())?);
        let field =
            |(name, array): (&str, ArrayRef)| Field::new(name, array.data_type().clone(), true);
        let fields: Vec<_> = arrays.into_iter().map(field).collect();
        let schema = arrow_schema::Schema::new_with_metadata(fields, metadata(setup));
        Ok(Self { schema: Arc::new(schema), classes })
    }

    /// An array for each field but `data`. One that these records lack is all nulls.
    pub fn beside_data(&self, annotations: &Annotations) -> Result<Vec<ArrayRef>> {
        let made = other_arrays(annotations, self.classes.as_ref())?;
        let array = |field: &Arc<Field>| match made.iter().find(|(name, _)| name == field.name()) {
            Some((_, array)) => array.clone(),
            None => new_null_array(field.data_type(), annotations.len),
        };
        Ok(self.schema.fields()[1..].iter().map(array).collect())
    }

    pub fn batch(&self, records: &RecordsView) -> Result<RecordBatch> {
        let mut arrays = vec![data_array(records)?];
        arrays.extend(self.beside_data(records.annotations)?);
        RecordBatch::try_new(self.schema.clone(), arrays).map_err(foreign)
    }
}
