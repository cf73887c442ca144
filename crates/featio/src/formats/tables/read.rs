//! Arrow batches into records: featio's own layout, a column of lists, or plain numeric columns.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};

use super::{SHAPE_KEY, dtype_of};
use crate::base::error::{Error, Place, Result};
use crate::base::values::{Dtype, Values, with_type};
use crate::base::wording::tuple;
use crate::format::kit::columns::resolve;
use crate::format::kit::container::{ArrayInfo, no_such_array, position};
use crate::format::kit::foreign::guarded;
use crate::format::kit::layout::{DATA, stored_source};
use crate::format::*;
use crate::records::cast;
use crate::records::*;

/// The column that the options ask for: `--key`, `data`, or the only one.
fn pick<'a>(names: &[&'a str], context: &Context) -> Result<&'a str> {
    let owned: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
    let key = context.options.key.as_deref();
    let only = (names.len() == 1 && key.is_none()).then_some(0);
    let key = key.unwrap_or(DATA);
    let describe = |index: usize| ArrayInfo::unreadable(names[index], "a column");
    let found = position(&owned, key).or(only).map(|index| names[index]);
    found.ok_or_else(|| no_such_array(key, FormatOption::Key, &owned, describe))
}

fn is_list(data_type: &DataType) -> bool {
    matches!(data_type, DataType::List(_) | DataType::LargeList(_) | DataType::FixedSizeList(..))
}

/// A numeric array's values. A null becomes NaN, or is an error among integers.
fn numbers(array: &dyn Array, tally: &mut Tally, place: Place) -> Result<Values> {
    let dtype = dtype_of(array.data_type()).ok_or_else(|| {
        Error::unsupported(format!("a column holds {}, not integers or floats", array.data_type()))
    })?;
    let (data, size) = (array.to_data(), dtype.size());
    let mut values =
        Values::from_bytes(dtype, &data.buffers()[0][data.offset() * size..][..data.len() * size])?;
    if array.null_count() > 0 {
        let nan = cast(&vec![f32::NAN].into(), dtype, tally, |_| 0).map_err(|_| {
            Error::corrupt(format!("a value is missing, and {dtype} has no NaN")).at(place)
        })?;
        let slots = values.as_bytes_mut().chunks_exact_mut(size).enumerate();
        slots
            .filter(|(index, _)| array.is_null(*index))
            .for_each(|(_, slot)| slot.copy_from_slice(nan.as_bytes()));
        tally.count(Event::Missing, array.null_count() as u64, place);
    }
    Ok(values)
}

/// The values inside a list array, and each list's length.
fn unlist(array: &ArrayRef) -> Result<(ArrayRef, Vec<usize>)> {
    fn of<O: arrow_array::OffsetSizeTrait>(
        list: &arrow_array::GenericListArray<O>,
    ) -> (ArrayRef, Vec<usize>) {
        let (start, end) = (list.offsets()[0].as_usize(), list.offsets()[list.len()].as_usize());
        (list.values().slice(start, end - start), list.offsets().lengths().collect())
    }
    Ok(match array.data_type() {
        _ if array.null_count() > 0 => return Err(Error::corrupt("a row has no list of values")),
        DataType::List(_) => of(array.as_list::<i32>()),
        DataType::LargeList(_) => of(array.as_list::<i64>()),
        DataType::FixedSizeList(_, len) => {
            (array.as_fixed_size_list().values().clone(), vec![*len as usize; array.len()])
        }
        other => return Err(Error::corrupt(format!("a column holds {other} where lists belong"))),
    })
}

/// The values inside lists of lists, and the sizes that all rows share.
fn unnest(array: &ArrayRef) -> Result<(ArrayRef, Vec<usize>)> {
    let (mut array, mut sizes) = (array.clone(), Vec::new());
    while is_list(array.data_type()) {
        let fixed =
            if let DataType::FixedSizeList(_, len) = array.data_type() { *len as usize } else { 0 };
        let lengths;
        (array, lengths) = unlist(&array)?;
        if let Some(other) = lengths.iter().find(|&&length| length != lengths[0]) {
            return Err(Error::corrupt(format!(
                "its lists differ in length: {} and {other}",
                lengths[0]
            )));
        }
        sizes.push(lengths.first().copied().unwrap_or(fixed));
    }
    Ok((array, sizes))
}

/// A column of `T`s, with the number in each row. `None` unless it is complete and of that type.
fn table<T: crate::Element>(array: Option<&ArrayRef>) -> Option<Table<T>> {
    let (values, sizes) = unnest(array?).ok().filter(|(values, _)| values.null_count() == 0)?;
    let cells = numbers(&values, &mut Tally::default(), Place::default()).ok()?.into_vec()?;
    Some(Table { width: product(&sizes), cells }).filter(|table| table.width > 0)
}

fn texts(array: &dyn Array) -> Result<Vec<String>> {
    fn own<'a>(texts: impl Iterator<Item = Option<&'a str>>) -> Vec<String> {
        texts.map(|text| text.unwrap_or(gb::UNLABELLED).to_owned()).collect()
    }
    Ok(match array.data_type() {
        DataType::Utf8 => own(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => own(array.as_string::<i64>().iter()),
        DataType::Utf8View => own(array.as_string_view().iter()),
        DataType::Dictionary(..) if array.null_count() == array.len() => {
            own((0..array.len()).map(|_| None))
        }
        DataType::Dictionary(..) => {
            let (keys, table) = (
                array.as_any_dictionary().normalized_keys(),
                texts(array.as_any_dictionary().values())?,
            );
            own(keys
                .iter()
                .enumerate()
                .map(|(row, &key)| array.is_valid(row).then(|| table[key].as_str())))
        }
        _ => {
            let values = numbers(array, &mut Tally::default(), Place::default())?;
            (0..values.len()).map(|index| values.text(index)).collect()
        }
    })
}

/// Which columns hold what.
struct Mapping {
    /// One column of lists or values, or several that form a matrix.
    values: Vec<usize>,
    is_matrix: bool,
    dtype: Option<Dtype>,
    label: Option<usize>,
    /// Whether the columns beside `data` are featio's.
    own: bool,
    shape: Option<Vec<usize>>,
    classes: Option<Classes>,
    source_prefix: Option<String>,
    sources: HashMap<String, Arc<Source>>,
    done: u64,
}

impl Mapping {
    fn new(schema: &SchemaRef, classes: Option<&str>, context: &Context) -> Result<Self> {
        let (options, fields) = (context.options, schema.fields());
        let names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
        let find = |wanted: &str| names.iter().position(|name| name == wanted);
        let label = match &options.label_column {
            Some(column) => Some(resolve(column, &names, names.len())?[0]),
            None => find("label").filter(|_| options.key.as_deref() != Some("label")),
        };
        let others = || {
            (0..names.len())
                .filter(|&i| Some(i) != label && !names[i].starts_with("__index_level_"))
        };
        let lists: Vec<_> = others()
            .filter(|&i| is_list(fields[i].data_type()))
            .map(|i| names[i].as_str())
            .collect();
        let (mut values, mut is_matrix) = (others().collect::<Vec<_>>(), true);
        if let Some(columns) = &options.columns {
            values = columns
                .iter()
                .map(|c| resolve(c, &names, names.len()))
                .collect::<Result<Vec<_>>>()?
                .concat();
        } else if options.key.is_some() || find(DATA).is_some() || !lists.is_empty() {
            let all: Vec<_> = names.iter().map(String::as_str).collect();
            let among = if options.key.is_none() && find(DATA).is_none() { &lists } else { &all };
            (values, is_matrix) = (find(pick(among, context)?).into_iter().collect(), false);
        }
        if let Some(&word) =
            values.iter().find(|&&i| is_matrix && dtype_of(fields[i].data_type()).is_none())
        {
            return Err(Error::corrupt(format!("the column \"{}\" holds no numbers", names[word]))
                .with_hint("use --label-column or --columns"));
        }
        let first = values
            .first()
            .map(|&i| &fields[i])
            .ok_or_else(|| Error::corrupt("it has no column of numbers"))?;
        let own = !is_matrix && first.name() == DATA;
        let stated = schema
            .metadata()
            .get(SHAPE_KEY)
            .filter(|_| own)
            .and_then(|json| serde_json::from_str(json).ok());
        let tensor = first
            .metadata()
            .get("ARROW:extension:metadata")
            .and_then(|json| serde_json::from_str::<Meta>(json).ok());
        let tensor =
            tensor.and_then(|tensor| serde_json::from_value(tensor.get("shape")?.clone()).ok());
        let alike = values.iter().all(|&i| fields[i].data_type() == first.data_type());
        Ok(Self {
            dtype: (!alike).then(|| options.dtype.unwrap_or(Dtype::F64)),
            shape: stated.or(tensor),
            classes: classes
                .filter(|_| label == find("label"))
                .and_then(|json| serde_json::from_str(json).ok()),
            source_prefix: context.source_prefix.map(str::to_owned),
            sources: HashMap::new(),
            done: 0,
            values,
            is_matrix,
            label,
            own,
        })
    }

    fn matrix(&self, batch: &RecordBatch, tally: &mut Tally) -> Result<Values> {
        let mut columns = Vec::new();
        for &index in &self.values {
            let column = numbers(batch.column(index), tally, Place::record(self.done))?;
            columns.push(self.dtype.map_or(Ok(column.clone()), |dtype| {
                cast(&column, dtype, tally, |row| self.done + row as u64)
            })?);
        }
        Ok(with_type!(columns[0].dtype(), T => {
            let columns: Vec<&[T]> = columns.iter().filter_map(Values::as_slice).collect();
            (0..batch.num_rows()).flat_map(|row| columns.iter().map(move |column| column[row])).collect::<Vec<_>>().into()
        }))
    }

    fn chunk(&mut self, batch: &RecordBatch) -> Result<Chunk> {
        let (mut tally, place) = (Tally::default(), Place::record(self.done));
        let beside = |name| batch.column_by_name(name).filter(|_| self.own);
        let data = batch.column(self.values[0]);
        let shapes = table::<i64>(beside("shape"))
            .filter(|_| matches!(data.data_type(), DataType::LargeList(_)));
        let (values, shape) = if self.is_matrix {
            (self.matrix(batch, &mut tally)?, Shape::Fixed(vec![self.values.len()]))
        } else if let Some(shapes) = &shapes {
            let (values, lengths) = unlist(data)?;
            if shapes.cells.iter().any(|&size| size < 0)
                || !lengths.iter().enumerate().all(|(row, &len)| len == shapes.size(row))
            {
                return Err(Error::corrupt("the column \"shape\" does not fit \"data\""));
            }
            (numbers(&values, &mut tally, place)?, Shape::Varying(shapes.width))
        } else {
            let (values, sizes) = unnest(data)?;
            if let Some(stated) =
                self.shape.as_ref().filter(|stated| product(stated) != product(&sizes))
            {
                return Err(Error::corrupt(format!(
                    "rows of shape {} cannot have the shape {}",
                    tuple(&sizes),
                    tuple(stated)
                )));
            }
            (
                numbers(&values, &mut tally, place)?,
                Shape::Fixed(self.shape.clone().unwrap_or(sizes)),
            )
        };
        let labels = self
            .label
            .map(|index| texts(batch.column(index)).map(Labels::from_texts))
            .transpose()?;
        // Another program may have changed the labels and kept the metadata.
        let covers = |classes: &Classes| {
            labels.as_ref().is_some_and(|labels| !labels.ids(classes).contains(&-1))
        };
        let mut columns = Columns {
            classes: self.classes.clone().filter(covers),
            frames: table(beside("frame"))
                .filter(|frames| frames.width == 1)
                .map(|frames| frames.cells),
            boxes: table(beside("box")).filter(|boxes| boxes.width == 4),
            labels,
            shapes,
            ..Columns::new(batch.num_rows())
        };
        for name in beside("source").map(|column| texts(column)).transpose()?.into_iter().flatten()
        {
            let source = self
                .sources
                .entry(name)
                .or_insert_with_key(|name| stored_source(name, self.source_prefix.as_deref()));
            columns.sources.push(source, 1);
        }
        self.done += batch.num_rows() as u64;
        let schema = Schema { dtype: values.dtype(), shape, labelled: columns.labels.is_some() };
        Ok(Chunk { schema, data: Data::Owned(values), columns, tally })
    }
}

/// `classes` is the file's class list as JSON, and `count` its number of rows.
pub fn scan(
    schema: SchemaRef,
    (classes, count): (Option<&str>, u64),
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    context: &Context,
) -> Result<Scan> {
    let mut mapping = Mapping::new(&schema, classes, context)?;
    let has_sources = mapping.own && schema.column_with_name("source").is_some();
    let mut batches =
        batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
    // Lists of no fixed size show their length only in the first rows.
    let first = batches.next().transpose()?.unwrap_or_else(|| RecordBatch::new_empty(schema));
    let first = mapping.chunk(&first)?;
    let (schema, mut first) = (first.schema.clone(), Some(first));
    let cutter = Box::new(move |_: &mut crate::source::Reader| {
        let place = Place::record(mapping.done);
        let next = || batches.next().map(|batch| mapping.chunk(&batch?)).transpose();
        let chunk = first
            .take()
            .map_or_else(|| guarded(next), |first| Ok(Some(first)))
            .map_err(|error| error.at(place))?;
        if chunk.is_none() && mapping.done != count {
            return Err(Error::corrupt(format!("the footer promises {count} rows")).at(place));
        }
        Ok(chunk.map(Piece::ready))
    });
    Ok(Scan { has_sources, ..Scan::new(schema, Some(count), cutter) })
}
