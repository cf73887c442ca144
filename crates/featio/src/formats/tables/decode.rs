//! Arrow's arrays into records, on any thread.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, new_empty_array};
use serde::de::DeserializeOwned;

use super::cells::{data, numbers};
use super::choose::{Choice, Features, Label};
use super::column::{Column, names};
use super::file::{Batch, Outline, TableFile, from_record};
use super::lists::{first_lengths, innermost, misfit, stated_lengths, unlist, unnest};
use super::tensor::Tensor;
use super::texts::{Texts, decoder_for};
use super::{NAMES_KEY, SHAPE_KEY};
use crate::base::error::{Error, Place, Result};
use crate::base::limits::Limits;
use crate::base::memory::MemoryBudget;
use crate::base::names::NameDecoder;
use crate::base::parallel::lock;
use crate::base::values::{Dtype, Element, Values, with_type};
use crate::base::wording::tuple;
use crate::format::Context;
use crate::format::kit::layout::stored_source;
use crate::format::kit::stored::DATA;
use crate::records::*;

/// What a record costs beside its values, roughly: a label, a source and where its list lies.
const RECORD_OVERHEAD: usize = 32;

pub struct Decoder {
    pub schema: Schema,
    pub names: Option<ColumnNames>,
    pub choice: Choice,
    /// The lengths of the nested lists in each row of a column of values.
    pub lengths: Vec<usize>,
    /// The bytes that a record takes once it is decoded, and cast if that is asked for.
    pub record_bytes: usize,
    /// The fields to read, in the file's order.
    pub roots: Vec<usize>,
    /// A tensor whose values are not stored in C order.
    permuted: Option<Tensor>,
    classes: Option<Classes>,
    source_prefix: Option<String>,
    sources: Mutex<(HashMap<String, Arc<Source>>, MemoryBudget)>,
    name_decoder: NameDecoder,
    limits: Limits,
}

/// The lengths of a column's nested lists. Those that the type leaves open show in the first rows.
fn lengths_of(file: &dyn TableFile, column: &Column, context: &Context) -> Result<Vec<usize>> {
    let stated: Option<Vec<_>> = stated_lengths(column.data_type()).into_iter().collect();
    let limits = &context.options.limits;
    let charge = |lengths: &[usize]| {
        let size = column.dtype().map_or(1, Dtype::size);
        limits.check_record(product(lengths).saturating_mul(size) as u64)
    };
    match (stated, file.outline().parts.first()) {
        (Some(lengths), _) => charge(&lengths).map(|()| lengths),
        (None, None) => first_lengths(&new_empty_array(column.data_type())),
        (None, Some(&part)) => from_record(0, || {
            let rows = column.within(&file.first_rows(part, column.root)?);
            let lengths = first_lengths(&rows)?;
            charge(&lengths)?;
            let checked = (context.piece / product(&lengths).max(1)).clamp(1, rows.len());
            unnest(&rows.slice(0, checked), &lengths, 0)
                .map_err(|error| error.within(&column.name))?;
            Ok(lengths)
        }),
    }
}

/// What featio stored in the schema's metadata about the column `data`.
fn stored<T: DeserializeOwned>(outline: &Outline, column: &Column, key: &str) -> Option<T> {
    let json = outline.schema.metadata().get(key).filter(|_| column.name == DATA)?;
    serde_json::from_str(json).ok()
}

/// The type to deliver. Columns of different types share f64, or the type that is asked for.
/// Integers are cast here if floats are asked for, since only floats can stand for missing ones.
fn common_dtype(columns: &[Column], outline: &Outline, asked: Option<Dtype>) -> Result<Dtype> {
    let dtypes = columns.iter().map(Column::dtype).collect::<Result<Vec<_>>>()?;
    if dtypes.is_empty() || dtypes.iter().any(|&dtype| dtype != dtypes[0]) {
        return Ok(asked.unwrap_or(Dtype::F64));
    }
    let may_need_nan = !dtypes[0].is_float() && !outline.is_complete;
    Ok(asked.filter(|asked| asked.is_float() && may_need_nan).unwrap_or(dtypes[0]))
}

impl Decoder {
    pub fn new(file: &dyn TableFile, choice: Choice, context: &Context) -> Result<Self> {
        let outline = file.outline();
        let asked = context.options.dtype;
        let dtype = common_dtype(choice.feature_columns(), outline, asked)?;
        let used = choice.feature_columns().iter().chain(choice.other_columns());
        let roots: BTreeSet<_> = used.map(|column| column.root).collect();
        let has_usual_labels = choice.label.as_ref().is_some_and(Label::is_usual);
        let classes = outline.classes.as_deref().filter(|_| has_usual_labels);
        let mut decoder = Self {
            schema: Schema::fixed(dtype, []).labelled(choice.label.is_some()),
            names: None,
            lengths: Vec::new(),
            record_bytes: 0,
            roots: roots.into_iter().collect(),
            permuted: None,
            classes: classes.and_then(|json| serde_json::from_str(json).ok()),
            source_prefix: context.source_prefix.map(str::to_owned),
            sources: Mutex::new((HashMap::new(), MemoryBudget::new(context.options.limits))),
            name_decoder: context.names.clone(),
            limits: context.options.limits,
            choice: choice.clone(),
        };
        match (&choice.features, &choice.beside.shape) {
            (Features::Matrix(columns), _) => {
                decoder.schema.shape = Shape::Fixed(vec![columns.len()]);
                decoder.names = Some(names(columns).into());
            }
            (Features::One(_), Some(shapes)) => match lengths_of(file, shapes, context)?[..] {
                [rank] if rank > 0 => decoder.schema.shape = Shape::Varying(rank),
                _ => return Err(misfit()),
            },
            (Features::One(column), None) => decoder.find_shape(file, column, context)?,
        }
        let size = dtype.size().max(asked.map_or(0, Dtype::size));
        let width = decoder.schema.width().unwrap_or(0);
        decoder.record_bytes = width.saturating_mul(size).saturating_add(RECORD_OVERHEAD);
        Ok(decoder)
    }

    fn find_shape(
        &mut self,
        file: &dyn TableFile,
        column: &Column,
        context: &Context,
    ) -> Result<()> {
        let outline = file.outline();
        self.lengths = lengths_of(file, column, context)?;
        let tensor = Tensor::of(&column.field).map_err(|error| error.within(&column.name))?;
        let stated =
            tensor.as_ref().map(Tensor::sizes).or_else(|| stored(outline, column, SHAPE_KEY));
        let sizes = stated.unwrap_or_else(|| self.lengths.clone());
        if product(&sizes) != product(&self.lengths) && outline.rows > 0 {
            let found = tuple(&self.lengths);
            let stated = tuple(&sizes);
            return Err(Error::corrupt(format!(
                "rows of shape {found} cannot have the shape {stated}"
            )));
        }
        let names: Option<ColumnNames> = stored(outline, column, NAMES_KEY);
        self.names = names.filter(|names| sizes == [names.len()]);
        self.permuted = tensor.filter(Tensor::is_permuted);
        self.schema.shape = Shape::Fixed(sizes);
        Ok(())
    }

    pub fn has_sources(&self) -> bool {
        self.choice.beside.source.is_some() || self.choice.matched.is_some()
    }

    /// The records of a batch, whose first row is the record `first` of the file.
    pub fn chunk(&self, batch: &Batch, first: u64) -> Result<Chunk> {
        let mut tally = Tally::default();
        let columns = self.columns(batch, first, &mut tally)?;
        let data = match &self.choice.features {
            Features::Matrix(all) => Data::Owned(self.matrix(all, batch, first, &mut tally)?),
            Features::One(column) => self
                .values(&array_of(column, batch), columns.shapes.as_ref(), first, &mut tally)
                .map_err(|error| error.within(&column.name))?,
        };
        Ok(Chunk { schema: self.schema.clone(), data, annotations: columns, tally })
    }

    fn values(
        &self,
        array: &ArrayRef,
        shapes: Option<&Table<i64>>,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Data> {
        let dtype = self.schema.dtype;
        if let Some(shapes) = shapes {
            let cells = unlist(array, |row| shapes.size(row), first)?;
            let record_of = |index: usize| {
                let mut end = 0;
                let is_before = |&row: &usize| {
                    end += shapes.size(row);
                    end <= index
                };
                first + (0..array.len()).take_while(is_before).count() as u64
            };
            return data(&cells, dtype, tally, record_of);
        }
        let cells = unnest(array, &self.lengths, first)?;
        let record_of = |index: usize| first + (index / product(&self.lengths)) as u64;
        match &self.permuted {
            Some(tensor) => {
                Ok(Data::Owned(tensor.reorder(&numbers(&cells, dtype, tally, record_of)?)))
            }
            None => data(&cells, dtype, tally, record_of),
        }
    }

    fn matrix(
        &self,
        all: &[Column],
        batch: &Batch,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Values> {
        // This many columns at a time fill whole cache lines of each row.
        const BAND: usize = 16;
        let dtype = self.schema.dtype;
        let mut matrix = Values::zeros(dtype, batch.rows * all.len())?;
        for start in (0..all.len()).step_by(BAND).filter(|_| batch.rows > 0) {
            let read = |column: &Column| {
                numbers(&array_of(column, batch), dtype, tally, |row| first + row as u64)
                    .map_err(|error| error.within(&column.name))
            };
            let band = all[start..].iter().take(BAND).map(read).collect::<Result<Vec<_>>>()?;
            with_type!(dtype, T => {
                let band: Vec<&[T]> = band.iter().filter_map(Values::as_slice).collect();
                let cells: &mut [T] = bytemuck::cast_slice_mut(matrix.as_bytes_mut());
                for (row, cells) in cells.chunks_exact_mut(all.len()).enumerate() {
                    for (cell, column) in cells[start..].iter_mut().zip(&band) {
                        *cell = column[row];
                    }
                }
            });
        }
        Ok(matrix)
    }

    /// All that a batch says about its records beside their values.
    pub fn columns(&self, batch: &Batch, first: u64, tally: &mut Tally) -> Result<Annotations> {
        let beside = &self.choice.beside;
        let labels = self.labels(batch, first, tally)?;
        // Another program may have changed the labels and kept the metadata.
        let covers = |classes: &Classes| {
            labels.as_ref().is_some_and(|labels| !labels.ids(classes).contains(&-1))
        };
        let frames = integers::<i64>(beside.frame.as_ref(), batch, &[])?;
        let frames = frames.map(|own| (FRAMES.into(), SmallArray::list(own.cells)));
        let boxes = integers::<i32>(beside.boxes.as_ref(), batch, &[4])?;
        let boxes = boxes
            .map(|own| (BOXES.into(), SmallArray::Numbers(vec![batch.rows, 4], own.cells.into())));
        Ok(Annotations {
            classes: self.classes.clone().filter(covers),
            labels,
            sources: self.sources(batch)?,
            fields: frames.into_iter().chain(boxes).collect(),
            shapes: beside.shape.as_ref().map(|column| self.shapes(column, batch)).transpose()?,
            ..Annotations::new(batch.rows)
        })
    }

    fn shapes(&self, column: &Column, batch: &Batch) -> Result<Table<i64>> {
        let Shape::Varying(rank) = self.schema.shape else { return Err(misfit()) };
        let shapes = integers::<i64>(Some(column), batch, &[rank])?;
        shapes.filter(|shapes| shapes.cells.iter().all(|&size| size >= 0)).ok_or_else(misfit)
    }

    /// The texts of `cells`, which are those of a column.
    fn texts(&self, column: &Column, cells: &ArrayRef) -> Result<Texts> {
        let names = decoder_for(innermost(column.data_type()), &self.name_decoder);
        Texts::of(cells, &names, self.limits)
    }

    fn labels(&self, batch: &Batch, first: u64, tally: &mut Tally) -> Result<Option<Labels>> {
        let texts = match &self.choice.label {
            None => return Ok(None),
            Some(Label::Folder(_, value)) => {
                Texts::repeated(value.as_deref(), batch.rows, self.limits)?
            }
            Some(Label::Column(column)) => {
                let not_single = |error: Error| match error.stops_the_run() {
                    true => error,
                    false => {
                        Error::corrupt("labels are one value for each record").at(error.place())
                    }
                };
                let ones = vec![1; stated_lengths(column.data_type()).len()];
                let cells = unnest(&array_of(column, batch), &ones, first).map_err(not_single);
                let texts = cells.and_then(|cells| self.texts(column, &cells));
                texts.map_err(|error| error.within(&column.name))?
            }
        };
        if let Some((count, row)) = texts.missing {
            tally.count(Event::MissingLabel, count, Place::record(first + row as u64));
        }
        Ok(Some(Labels { coding: Coding::Table(texts.table), keys: texts.keys }))
    }

    /// All pieces share one source of a name, so that their runs join.
    fn source(&self, name: &str) -> Result<Arc<Source>> {
        let (known, budget) = &mut *lock(&self.sources);
        if let Some(source) = known.get(name) {
            return Ok(source.clone());
        }
        budget.charge(2 * name.len() + size_of::<Source>() + 128)?;
        let source = stored_source(name, self.source_prefix.as_deref());
        known.insert(name.to_owned(), source.clone());
        Ok(source)
    }

    fn sources(&self, batch: &Batch) -> Result<Sources> {
        if let Some(name) = &self.choice.matched {
            return Ok(Sources::single(self.source(name)?, batch.rows));
        }
        let mut sources = Sources::default();
        let Some(column) = &self.choice.beside.source else { return Ok(sources) };
        let texts = self.texts(column, &array_of(column, batch));
        let texts = texts.map_err(|error| error.within(&column.name))?;
        let named: Vec<_> =
            texts.table.iter().map(|name| self.source(name)).collect::<Result<_>>()?;
        for run in texts.keys.chunk_by(|a, b| a == b) {
            sources.push(&named[run[0] as usize], run.len());
        }
        Ok(sources)
    }
}

fn array_of(column: &Column, batch: &Batch) -> ArrayRef {
    column.within(&batch.arrays[&column.root])
}

/// A column of integers in lists of `lengths`, unless any is missing.
fn integers<T: Element>(
    column: Option<&Column>,
    batch: &Batch,
    lengths: &[usize],
) -> Result<Option<Table<T>>> {
    let Some(column) = column else { return Ok(None) };
    let cells = unnest(&array_of(column, batch), lengths, 0);
    match cells.and_then(|cells| numbers(&cells, T::DTYPE, &mut Tally::default(), |_| 0)) {
        Ok(cells) => Ok(cells.into_vec().map(|cells| Table { width: product(lengths), cells })),
        Err(error) if error.stops_the_run() => Err(error),
        Err(_) => Ok(None),
    }
}
