//! Arrow's arrays into records, on any thread.

use arrow_array::ArrayRef;

use super::NAMES_KEY;
use super::annotate::{Annotator, require_exact};
use super::cells::data;
use super::column::Column;
use super::file::Batch;
use super::form::Form;
use super::lists::{unlist, with_shapes};
use super::table::{Table, roots_of};
use super::wide::{bands, paste};
use crate::base::error::{Error, Result};
use crate::base::values::{Dtype, Values};
use crate::format::kit::stored::DATA;
use crate::records::{self, Annotations, Chunk, ColumnNames, Data, Schema, Shape, Tally};

/// What a record costs beside its values and fields, roughly: a label, a source and where its list lies.
const RECORD_OVERHEAD: usize = 32;

/// The columns that give the values.
#[derive(Clone)]
pub enum Features {
    /// A column whose rows are the records.
    One(Column),
    /// Columns of plain numbers, side by side.
    Matrix(Vec<Column>),
}

impl Features {
    pub fn columns(&self) -> &[Column] {
        match self {
            Self::One(column) => std::slice::from_ref(column),
            Self::Matrix(columns) => columns,
        }
    }

    /// The type to deliver. Columns of different types share f64, or the type that is asked for.
    /// Integers are cast here if floats are asked for, since only floats can stand for missing ones.
    pub fn dtype(&self, table: &Table) -> Result<Dtype> {
        let asked = table.asked_type();
        let dtypes = self.columns().iter().map(Column::dtype).collect::<Result<Vec<_>>>()?;
        if dtypes.iter().any(|&dtype| dtype != dtypes[0]) {
            return Ok(asked.unwrap_or(Dtype::F64));
        }
        let may_need_nan = !dtypes[0].is_float() && !table.file.outline().is_complete;
        Ok(asked.filter(|asked| asked.is_float() && may_need_nan).unwrap_or(dtypes[0]))
    }

    /// A name for each value of a record.
    pub fn names(&self, table: &Table, schema: &Schema) -> Option<ColumnNames> {
        let names: ColumnNames = match self {
            Self::Matrix(columns) => columns.iter().map(|own| own.name.clone()).collect(),
            Self::One(column) => table.metadata(NAMES_KEY).filter(|_| column.name == DATA)?,
        };
        (schema.sizes() == Some(&[names.len()])).then_some(names)
    }
}

pub struct Decoder {
    pub schema: Schema,
    pub features: Features,
    /// That of a single column, unless another has its shapes.
    pub form: Form,
    pub annotator: Annotator,
    /// The bytes that a record takes once it is decoded, and cast if that is asked for.
    pub record_bytes: usize,
    /// The fields to read, in the file's order.
    pub roots: Vec<usize>,
    /// The name that an error in a single column gets. It is empty if the caller adds one.
    blamed: String,
    may_round: bool,
}

impl Decoder {
    pub fn new(
        table: &Table,
        features: Features,
        form: Form,
        dtype: Dtype,
        annotator: Annotator,
        blamed: &str,
    ) -> Self {
        let stored_rank = annotator.shapes.as_ref().map(|&(_, rank)| rank);
        let shape = match (&features, stored_rank.or(form.varying_rank)) {
            (Features::Matrix(columns), _) => Shape::Fixed(vec![columns.len()]),
            (Features::One(_), Some(rank)) => Shape::Varying(rank),
            (Features::One(_), None) => Shape::Fixed(form.sizes.clone()),
        };
        let schema = Schema { dtype, shape, labelled: annotator.has_labels() };
        let size = dtype.size().max(table.options.dtype.map_or(0, Dtype::size));
        let value_bytes = schema.width().unwrap_or(0).saturating_mul(size);
        Self {
            record_bytes: value_bytes
                .saturating_add(annotator.field_bytes())
                .saturating_add(RECORD_OVERHEAD),
            roots: roots_of(features.columns().iter().chain(annotator.columns())),
            blamed: blamed.into(),
            may_round: table.asked_type().is_some(),
            schema,
            features,
            form,
            annotator,
        }
    }

    /// The records of a batch, whose first row is the record `first` of the file.
    pub fn chunk(&self, batch: &Batch, first: u64) -> Result<Chunk> {
        let mut tally = Tally::default();
        let mut annotations = self.annotator.annotations(batch, first, &mut tally)?;
        let data = match &self.features {
            Features::Matrix(all) => Data::Owned(self.matrix(all, batch, first, &mut tally)?),
            Features::One(column) => self
                .values(&column.array(batch, first), &mut annotations.shapes, first, &mut tally)
                .map_err(|error| error.within(&self.blamed))?,
        };
        Ok(Chunk { schema: self.schema.clone(), data, annotations, tally })
    }

    fn values(
        &self,
        array: &ArrayRef,
        shapes: &mut Option<records::Table<i64>>,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Data> {
        let dtype = self.schema.dtype;
        let (cells, shapes) = match (shapes.as_ref(), self.form.varying_rank) {
            (Some(stored), _) => (unlist(array, |row| stored.size(row), first)?, stored),
            (None, Some(_)) => {
                let (cells, own) = with_shapes(array, first)?;
                (cells, &*shapes.insert(own))
            }
            (None, None) => return self.form.data(array, dtype, first, tally),
        };
        let record_of = |index: usize| {
            let mut end = 0;
            let is_before = |&row: &usize| {
                end += shapes.size(row);
                end <= index
            };
            first + (0..array.len()).take_while(is_before).count() as u64
        };
        data(&cells, dtype, tally, record_of)
    }

    /// One column of a matrix, in the type of all.
    pub fn column(
        &self,
        column: &Column,
        batch: &Batch,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Chunk> {
        let (array, dtype) = (column.array(batch, first), self.schema.dtype);
        let mut read = || {
            let data = data(&array, dtype, tally, |row| first + row as u64)?;
            if !self.may_round {
                require_exact(tally).map_err(|error| {
                    error.with_hint("leave the column out with --columns, or choose a --dtype")
                })?;
            }
            Ok(Chunk::new(Schema::fixed(dtype, []), data, Annotations::new(batch.rows)))
        };
        read().map_err(|error: Error| error.within(&column.name))
    }

    fn matrix(
        &self,
        all: &[Column],
        batch: &Batch,
        first: u64,
        tally: &mut Tally,
    ) -> Result<Values> {
        let dtype = self.schema.dtype;
        let mut matrix = Values::zeros(dtype, batch.rows * all.len())?;
        for (start, columns) in bands(all).filter(|_| batch.rows > 0) {
            let read = |column: &Column| self.column(column, batch, first, tally);
            let band = columns.iter().map(read).collect::<Result<Vec<_>>>()?;
            paste(&band, 0, matrix.as_bytes_mut(), (start, all.len()));
        }
        Ok(matrix)
    }
}
