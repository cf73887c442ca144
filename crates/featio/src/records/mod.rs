//! The one in-memory value: a schema, flat values and what is known of each record.

mod annotations;
mod cast;
mod chunk;
mod drawing;
mod fields;
pub(crate) mod gb;
pub(crate) mod groups;
mod labels;
mod queue;
mod sources;
mod sparse;
mod tally;
mod targets;

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::annotations::Annotations;
pub(crate) use self::annotations::{ColumnNames, Table};
pub(crate) use self::cast::{Exact, Scalar, cast};
pub(crate) use self::chunk::{Chunk, Data};
pub(crate) use self::drawing::Drawing;
pub use self::fields::SmallArray;
pub(crate) use self::fields::{BOXES, FRAMES};
pub(crate) use self::labels::{Classes, Coding, Labels, Names, intern};
pub(crate) use self::queue::RecordQueue;
pub use self::sources::Meta;
pub(crate) use self::sources::{Header, Source, Sources, meta};
pub use self::sparse::Positions;
pub(crate) use self::tally::{Cause, Event, Tally};
pub(crate) use self::targets::{canonical_label, joined_by_row, label_texts};
use crate::base::error::{Error, Result, Warning};
use crate::base::values::{Dtype, Element, Values, with_type};
use crate::base::wording::tuple;

/// The shape of one record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shape {
    Fixed(Vec<usize>),
    /// Each record has its own shape, of this rank.
    Varying(usize),
    /// Each record is a vector of this length, of which only some values are stored.
    Sparse(usize),
}

/// What all records of one array have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub dtype: Dtype,
    pub shape: Shape,
    pub labelled: bool,
}

impl Schema {
    pub fn fixed(dtype: Dtype, shape: impl Into<Vec<usize>>) -> Self {
        Self { dtype, shape: Shape::Fixed(shape.into()), labelled: false }
    }

    pub fn varying(dtype: Dtype, rank: usize) -> Self {
        Self { dtype, shape: Shape::Varying(rank), labelled: false }
    }

    pub fn sparse(dtype: Dtype, width: usize) -> Self {
        Self { dtype, shape: Shape::Sparse(width), labelled: false }
    }

    /// The length of a record, if records are sparse.
    pub fn sparse_width(&self) -> Option<usize> {
        if let Shape::Sparse(width) = self.shape { Some(width) } else { None }
    }

    pub fn labelled(self, labelled: bool) -> Self {
        Self { labelled, ..self }
    }

    pub fn sizes(&self) -> Option<&[usize]> {
        match &self.shape {
            Shape::Fixed(sizes) => Some(sizes),
            Shape::Varying(_) | Shape::Sparse(_) => None,
        }
    }

    /// Values in a record, if all are alike.
    pub fn width(&self) -> Option<usize> {
        self.sizes().map(product)
    }

    /// The shape of the array that holds `records` records and `values` values.
    pub fn array_shape(&self, records: usize, values: usize) -> Vec<usize> {
        match &self.shape {
            Shape::Fixed(sizes) => [&[records], &sizes[..]].concat(),
            Shape::Varying(_) => vec![values],
            Shape::Sparse(width) => vec![records, *width],
        }
    }

    /// The values in a range of records.
    pub fn values_in(&self, annotations: &Annotations, records: Range<usize>) -> usize {
        match (&annotations.shapes, &annotations.positions) {
            (Some(shapes), _) => records.map(|record| shapes.size(record)).sum(),
            (_, Some(positions)) => positions.values_of(records).len(),
            _ => records.len() * self.width().unwrap_or(0),
        }
    }

    /// The records' shape, or the error of a format that needs a single one.
    pub fn sizes_for(&self, format: &str) -> Result<&[usize]> {
        self.sizes().ok_or_else(|| {
            Error::unsupported(format!("{format} cannot hold records of varying shape"))
                .with_hint("write npz, which keeps each shape, or make them alike with --resize")
        })
    }
}

/// Multiplies sizes, stopping at the largest `usize` so that a size check fails instead of wrapping.
pub(crate) fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size))
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let labelled = if self.labelled { "labelled " } else { "" };
        let dtype = self.dtype;
        match &self.shape {
            Shape::Fixed(sizes) => write!(f, "{labelled}{dtype} records of shape {}", tuple(sizes)),
            Shape::Varying(rank) => write!(f, "{labelled}{dtype} records of {rank} varying sizes"),
            Shape::Sparse(width) => write!(f, "{labelled}{dtype} sparse records of {width} values"),
        }
    }
}

/// Values of one type whose first axis counts records, with their [`Annotations`].
#[derive(Clone, Debug)]
pub struct Records {
    pub(crate) schema: Schema,
    pub(crate) values: Values,
    pub(crate) annotations: Annotations,
    pub(crate) warnings: Vec<Warning>,
}

impl Records {
    pub(crate) fn from_parts(schema: Schema, values: Values, annotations: Annotations) -> Self {
        Self { schema, values, annotations, warnings: Vec::new() }
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.annotations.len
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the values.
    pub fn dtype(&self) -> Dtype {
        self.schema.dtype
    }

    /// The shape of the whole array. Records of varying shape lie end to end on one axis.
    pub fn shape(&self) -> Vec<usize> {
        self.schema.array_shape(self.len(), self.values.len())
    }

    /// All values in C order. Sparse records have only those that are stored: see
    /// [`Annotations::positions`].
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// All values in C order, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        self.values.as_slice()
    }

    /// The array, if its values are of type `T`.
    #[cfg(feature = "ndarray")]
    pub fn as_array<T: Element>(&self) -> Option<ndarray::ArrayViewD<'_, T>> {
        ndarray::ArrayViewD::from_shape(self.shape(), self.as_slice()?).ok()
    }

    /// Each record's shape, and its range within the values.
    pub fn extents(&self) -> impl Iterator<Item = (Vec<usize>, Range<usize>)> {
        self.view().extents()
    }

    /// Each record's label, id, source and fields.
    pub fn columns(&self) -> &Annotations {
        &self.annotations
    }

    /// What came up while reading.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Takes the values and columns apart without a copy.
    pub fn into_parts(self) -> (Values, Annotations) {
        (self.values, self.annotations)
    }

    /// Borrows the records, for [`write`](crate::write).
    pub fn view(&self) -> RecordsView<'_> {
        RecordsView {
            schema: self.schema.clone(),
            bytes: self.values.as_bytes(),
            annotations: &self.annotations,
        }
    }
}

/// Borrowed records, ready to be written.
#[derive(Clone, Debug)]
pub struct RecordsView<'a> {
    pub(crate) schema: Schema,
    /// Aligned for the schema's type.
    pub(crate) bytes: &'a [u8],
    pub(crate) annotations: &'a Annotations,
}

impl<'a> RecordsView<'a> {
    /// Views `values` as an array of `shape`, whose first axis counts the records of `columns`.
    pub fn new<T: Element>(
        values: &'a [T],
        shape: &[usize],
        annotations: &'a Annotations,
    ) -> Result<Self> {
        let schema = match (&annotations.shapes, &annotations.positions, shape) {
            (Some(shapes), ..) => Schema::varying(T::DTYPE, shapes.width),
            (_, Some(_), &[_, width]) => Schema::sparse(T::DTYPE, width),
            _ => Schema::fixed(T::DTYPE, shape.get(1..).unwrap_or_default()),
        };
        let needed = schema.values_in(annotations, 0..annotations.len);
        if needed != values.len() || schema.array_shape(annotations.len, needed) != shape {
            return Err(Error::option(format!(
                "{} values of shape {} do not fit {} records",
                values.len(),
                tuple(shape),
                annotations.len
            )));
        }
        let schema = schema.labelled(annotations.labels.is_some());
        Ok(Self { schema, bytes: bytemuck::cast_slice(values), annotations })
    }

    /// Like [`new`](Self::new), for the bytes of values whose type is known only at run time.
    pub fn from_bytes(
        dtype: Dtype,
        bytes: &'a [u8],
        shape: &[usize],
        annotations: &'a Annotations,
    ) -> Result<Self> {
        with_type!(dtype, T => {
            let values = if bytes.is_empty() { Ok(&[][..]) } else { bytemuck::try_cast_slice::<u8, T>(bytes) };
            let misfit = |_| Error::option(format!("the bytes are not whole, aligned {dtype} values"));
            Self::new(values.map_err(misfit)?, shape, annotations)
        })
    }

    /// A copy.
    pub fn to_records(&self) -> Result<Records> {
        self.cast(self.schema.dtype)
    }

    /// A copy in another type. A value that an integer type cannot hold is an error, and range
    /// that a float loses is among the result's warnings.
    pub fn cast(&self, dtype: Dtype) -> Result<Records> {
        let values = Values::from_bytes(self.schema.dtype, self.bytes)?;
        let mut chunk =
            Chunk::new(self.schema.clone(), Data::Owned(values), self.annotations.clone());
        chunk.cast(dtype, 0)?;
        let warnings = chunk.tally.summary().collect();
        Ok(Records { warnings, ..chunk.into_records()? })
    }

    pub(crate) fn len(&self) -> usize {
        self.annotations.len
    }

    pub(crate) fn values<T: Element>(&self) -> &'a [T] {
        if self.bytes.is_empty() { &[] } else { bytemuck::cast_slice(self.bytes) }
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = (Vec<usize>, Range<usize>)> + use<'a> {
        let sizes = self.schema.sizes().unwrap_or_default().to_vec();
        let annotations = self.annotations;
        let mut start = 0;
        (0..annotations.len).map(move |record| {
            let own =
                |shapes: &Table<i64>| shapes.row(record).iter().map(|&s| s as usize).collect();
            let shape: Vec<usize> = annotations.shapes.as_ref().map_or_else(|| sizes.clone(), own);
            let stored =
                annotations.positions.as_ref().map(|own| vec![own.of_record(record).len()]);
            let shape = stored.unwrap_or(shape);
            let range = start..start + product(&shape);
            start = range.end;
            (shape, range)
        })
    }

    /// Hands the records to `user`, `count` at a time. No records make one empty batch.
    pub(crate) fn in_batches(
        &self,
        count: usize,
        mut user: impl FnMut(&RecordsView) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.bytes;
        (0..self.len().max(1)).step_by(count).try_for_each(|start| {
            let records = start..(start + count).min(self.len());
            let bytes = rest;
            let len =
                self.schema.values_in(self.annotations, records.clone()) * self.schema.dtype.size();
            rest = &bytes[len..];
            user(&RecordsView {
                schema: self.schema.clone(),
                bytes: &bytes[..len],
                annotations: &self.annotations.slice(records),
            })
        })
    }

    /// Each record's shape and bytes.
    pub(crate) fn each(&self) -> impl Iterator<Item = (Vec<usize>, &'a [u8])> + use<'a> {
        let bytes = self.bytes;
        let size = self.schema.dtype.size();
        self.extents()
            .map(move |(shape, range)| (shape, &bytes[range.start * size..range.end * size]))
    }
}
